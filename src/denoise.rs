//! Intel Open Image Denoise 2, loaded at run time. The declarations follow its header, `oidn.h`.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr;

use libloading::Library;

use crate::image::Image;
use crate::{Error, Result};

/// Names the library's file, where the system would not find it.
const VARIABLE: &str = "GPURT_OIDN";
const FILE_NAME: &str = if cfg!(windows) {
    "OpenImageDenoise.dll"
} else if cfg!(target_os = "macos") {
    "libOpenImageDenoise.2.dylib"
} else {
    "libOpenImageDenoise.so.2"
};

const DEVICE_TYPE_CPU: c_int = 1;
const FORMAT_FLOAT3: c_int = 3;

type Handle = *mut c_void;
type Name = *const c_char;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        struct Functions {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Functions {
            fn load(file: &OsStr) -> Result<Self, libloading::Error> {
                // SAFETY: the library's initialisers have no conditions, and each type is the header's. It is
                // never unloaded, since its threads outlive its devices, so the pointers stay valid.
                unsafe {
                    let library = ManuallyDrop::new(Library::new(file)?);
                    Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* })
                }
            }
        }
    };
}

functions! {
    oidnNewDevice(c_int) -> Handle;
    oidnSetDeviceInt(Handle, Name, c_int);
    oidnSetDeviceBool(Handle, Name, bool);
    oidnCommitDevice(Handle);
    oidnGetDeviceError(Handle, *mut Name) -> c_int;
    oidnReleaseDevice(Handle);
    oidnNewFilter(Handle, Name) -> Handle;
    oidnSetSharedFilterImage(Handle, Name, *mut c_void, c_int, usize, usize, usize, usize, usize);
    oidnSetFilterBool(Handle, Name, bool);
    oidnCommitFilter(Handle);
    oidnExecuteFilter(Handle);
    oidnReleaseFilter(Handle);
}

/// Removes the noise from images, on the CPU. Its result is biased, and may differ between processors.
pub struct Denoiser {
    api: Functions,
    device: Handle,
}

impl Denoiser {
    /// Loads the file that `GPURT_OIDN` names, or else the system's library. The error says how to install it.
    ///
    /// Call it before opening a GPU, whose driver may load a C++ library that is too old for the denoiser.
    pub fn load() -> Result<Self> {
        let file = std::env::var_os(VARIABLE).filter(|file| !file.is_empty()).unwrap_or(FILE_NAME.into());
        let api = Functions::load(&file).map_err(|cause| {
            Error::Unavailable(format!(
                "denoising needs Intel Open Image Denoise 2, which did not load: {cause}\n\
                 Get it from https://www.openimagedenoise.org or with `conda install -c conda-forge openimagedenoise`, \
                 and set {VARIABLE} to the path of {FILE_NAME}"
            ))
        })?;
        // SAFETY: names end in NUL, and a device is used only if it was made.
        let device = unsafe {
            let device = (api.oidnNewDevice)(DEVICE_TYPE_CPU);
            if !device.is_null() {
                (api.oidnSetDeviceInt)(device, c"numThreads".as_ptr(), rayon::current_num_threads() as c_int);
                (api.oidnSetDeviceBool)(device, c"setAffinity".as_ptr(), false);
                (api.oidnCommitDevice)(device);
            }
            device
        };
        let denoiser = Self { api, device };
        denoiser.check()?;
        Ok(denoiser)
    }

    /// Denoises an image, alpha included, guided by its albedo and normal passes.
    ///
    /// The guides may be noisy too, as with depth of field. They are denoised first, as the library's manual asks.
    pub fn denoise(&self, image: &Image, albedo: &Image, normal: &Image) -> Result<Image> {
        let (width, height) = (image.width as usize, image.height as usize);
        if [image, albedo, normal].iter().any(|it| (it.width, it.pixels.len()) != (image.width, width * height)) {
            return Err(Error::Invalid("an image and its guides must have one size".into()));
        }
        let [mut pixels, mut albedo, mut normal] = [image, albedo, normal].map(|it| it.pixels.clone());
        self.filter(width, c"albedo", &mut albedo, &[])?;
        self.filter(width, c"normal", &mut normal, &[])?;
        let guides = [(c"albedo", &*albedo), (c"normal", &*normal)];
        self.filter(width, c"color", &mut pixels, &guides)?;
        if !image.is_opaque() {
            // A caught shadow is all in the alpha.
            let mut alphas: Vec<_> = image.pixels.iter().map(|pixel| [pixel[3]; 4]).collect();
            self.filter(width, c"color", &mut alphas, &guides)?;
            for (index, (pixel, alpha)) in pixels.iter_mut().zip(alphas).enumerate() {
                // What is wholly clear or opaque stays exactly so.
                match even_alpha(image, (index % width) as u32, (index / width) as u32) {
                    Some(0.0) => *pixel = image.pixels[index],
                    Some(_) => {}
                    None => pixel[3] = alpha[1].clamp(0.0, 1.0),
                }
            }
        }
        Ok(Image { pixels, ..*image })
    }

    /// Denoises the first three channels of the input called `name`, in place. The guides have as many pixels.
    fn filter(
        &self,
        width: usize,
        name: &CStr,
        pixels: &mut [[f32; 4]],
        guides: &[(&CStr, &[[f32; 4]])],
    ) -> Result<()> {
        let (api, height, is_color) = (&self.api, pixels.len() / width.max(1), !guides.is_empty());
        let pixels = pixels.as_mut_ptr();
        let guides = guides.iter().map(|&(name, guide)| (name, guide.as_ptr().cast_mut()));
        // SAFETY: each image has `width * height` pixels and outlives the filter, which writes only to `output`.
        // The library allows that to be an input too.
        unsafe {
            let filter = (api.oidnNewFilter)(self.device, c"RT".as_ptr());
            if !filter.is_null() {
                for (name, pixels) in guides.chain([(name, pixels), (c"output", pixels)]) {
                    let (name, pixels, stride) = (name.as_ptr(), pixels.cast(), size_of::<[f32; 4]>());
                    (api.oidnSetSharedFilterImage)(filter, name, pixels, FORMAT_FLOAT3, width, height, 0, stride, 0);
                }
                (api.oidnSetFilterBool)(filter, c"hdr".as_ptr(), is_color);
                (api.oidnSetFilterBool)(filter, c"cleanAux".as_ptr(), is_color);
                (api.oidnCommitFilter)(filter);
                (api.oidnExecuteFilter)(filter);
                (api.oidnReleaseFilter)(filter);
            }
        }
        self.check()
    }

    /// The first error since the last check.
    fn check(&self) -> Result<()> {
        let mut message = ptr::null();
        // SAFETY: a null device asks why none was made. A message is a C string that lasts until the next check.
        let problem = unsafe {
            match (self.api.oidnGetDeviceError)(self.device, &mut message) {
                0 => return Ok(()),
                code if message.is_null() => format!("error {code}"),
                _ => CStr::from_ptr(message).to_string_lossy().into(),
            }
        };
        Err(Error::Unavailable(format!("Open Image Denoise failed: {problem}")))
    }
}

impl Drop for Denoiser {
    fn drop(&mut self) {
        if !self.device.is_null() {
            // SAFETY: this is the device's only handle.
            unsafe { (self.api.oidnReleaseDevice)(self.device) }
        }
    }
}

/// A pixel's alpha, if those around it have the same.
fn even_alpha(image: &Image, x: u32, y: u32) -> Option<f32> {
    let around = |at: u32, size: u32| at.saturating_sub(1)..size.min(at + 2);
    let alpha = image.pixel(x, y)[3];
    around(y, image.height).all(|y| around(x, image.width).all(|x| image.pixel(x, y)[3] == alpha)).then_some(alpha)
}
