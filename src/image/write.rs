//! From an image to a file's bytes.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use ::image::codecs::hdr::HdrEncoder;
use ::image::codecs::jpeg::JpegEncoder;
use ::image::{ExtendedColorType, ImageEncoder, Rgb};
use glam::{Vec3, Vec4};
use rayon::prelude::*;

use super::look::linear_level;
use super::{Encoding, Extras, Format, Image, Look, netpbm, openexr};
use crate::{Error, Result, file};

const JPEG_QUALITY: u8 = 95;

impl Image {
    /// Writes the file whole or not at all, in the format that its extension names.
    pub fn write(&self, path: impl AsRef<Path>, look: &Look) -> Result<()> {
        let path = path.as_ref();
        file::write(path, &self.encode(Format::from_path(path)?, look)?)
    }

    /// The bytes of a file. A format without alpha gets the image over black.
    ///
    /// Of `look`, formats that hold radiance take only the exposure.
    pub fn encode(&self, format: Format, look: &Look) -> Result<Vec<u8>> {
        self.encode_with(format, look, &Extras::default())
    }

    /// As [`Image::encode`]. Only an EXR takes the extras.
    pub(crate) fn encode_with(&self, format: Format, look: &Look, extras: &Extras) -> Result<Vec<u8>> {
        let (width, height, count) = (self.width, self.height, self.pixels.len());
        if count == 0 || count as u64 != u64::from(width) * u64::from(height) {
            return Err(Error::Invalid(format!("cannot encode {count} pixels as a {width}x{height} image")));
        }
        if extras.layers.iter().any(|it| (it.image.width, it.image.pixels.len()) != (width, count)) {
            return Err(Error::Invalid(format!("each pass must be {width}x{height}, as the image is")));
        }
        self.try_encode(format, look, extras)
            .map_err(|cause| Error::Invalid(format!("cannot encode the image: {cause}")))
    }

    fn try_encode(&self, format: Format, look: &Look, extras: &Extras) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let (width, height) = (self.width, self.height);
        let mut bytes = Vec::new();
        match format {
            Format::Ppm => netpbm::write_binary(&mut bytes, width, height, &self.rgb8(look))?,
            Format::PlainPpm => netpbm::write_plain(&mut bytes, width, height, &self.rgb8(look))?,
            Format::Png => {
                let has_alpha = !self.is_opaque();
                let levels =
                    if has_alpha { self.rgba8(look).into_flattened() } else { self.rgb8(look).into_flattened() };
                let mut encoder = png_encoder(&mut bytes, (width, height), has_alpha, look.encoding);
                encoder.set_filter(png::Filter::Paeth);
                let mut writer = encoder.write_header()?;
                writer.write_image_data(&levels)?;
                writer.finish()?;
            }
            Format::Jpeg => {
                let encoder = JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY);
                encoder.write_image(self.rgb8(look).as_flattened(), width, height, ExtendedColorType::Rgb8)?;
            }
            Format::Exr => openexr::write(&mut bytes, &self.exposed(look), extras)?,
            Format::Pfm => netpbm::write_floats(&mut bytes, &self.exposed(look))?,
            Format::Hdr => {
                let gain = look.gain();
                let colors = self.map(|pixel| rounded_for_rgbe(pixel.truncate() * gain));
                HdrEncoder::new(&mut bytes).encode(&colors, width as usize, height as usize)?;
            }
        }
        Ok(bytes)
    }

    /// The 8-bit levels of the image over black.
    pub fn rgb8(&self, look: &Look) -> Vec<[u8; 3]> {
        let levels = look.levels();
        self.map(|pixel| levels(pixel.truncate()))
    }

    /// The 8-bit levels of the image, with straight alpha.
    pub fn rgba8(&self, look: &Look) -> Vec<[u8; 4]> {
        let levels = look.levels();
        self.map(|pixel| {
            let [red, green, blue] = if pixel.w > 0.0 { levels(pixel.truncate() / pixel.w) } else { [0; 3] };
            [red, green, blue, linear_level(pixel.w)]
        })
    }

    fn exposed(&self, look: &Look) -> Cow<'_, Self> {
        if look.exposure == 0.0 {
            return Cow::Borrowed(self);
        }
        let gain = Vec3::splat(look.gain()).extend(1.0);
        // The exposure saturates, but hides no infinity or NaN that the image already has.
        let expose =
            |pixel: Vec4| Vec4::select(pixel.is_finite_mask(), (pixel * gain).clamp(Vec4::MIN, Vec4::MAX), pixel);
        Cow::Owned(Self { pixels: self.map(|pixel| expose(pixel).to_array()), ..*self })
    }

    fn map<T: Send>(&self, convert: impl Fn(Vec4) -> T + Sync) -> Vec<T> {
        self.pixels.par_iter().with_min_len(1 << 14).map(|&pixel| convert(pixel.into())).collect()
    }
}

/// Starts an 8-bit PNG, still or animated, that says how its levels are encoded (PNG specification, section 11.3.2).
pub(crate) fn png_encoder<W: Write>(
    file: W,
    (width, height): (u32, u32),
    has_alpha: bool,
    encoding: Encoding,
) -> png::Encoder<'static, W> {
    let mut encoder = png::Encoder::new(file, width, height);
    encoder.set_color(if has_alpha { png::ColorType::Rgba } else { png::ColorType::Rgb });
    encoder.set_compression(png::Compression::Fast);
    match encoding {
        Encoding::Srgb => encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual),
        Encoding::Linear => encoder.set_source_gamma(png::ScaledFloat::new(1.0)),
    }
    encoder
}

/// Adds half a step, since the encoder truncates, and keeps within the range of its exponent.
fn rounded_for_rgbe(color: Vec3) -> Rgb<f32> {
    const EXPONENT_BITS: u32 = 0x7f80_0000;
    let color = color.map(|value| if value > 1e-32 { value.min(1e38) } else { 0.0 });
    let half_step = f32::from_bits(color.max_element().to_bits() & EXPONENT_BITS) / 256.0;
    Rgb((color + half_step).to_array())
}
