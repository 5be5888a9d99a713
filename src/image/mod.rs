//! Finished images: tone mapping and files.

mod channels;
mod format;
mod levels;
mod look;
mod netpbm;
mod openexr;
mod primaries;
mod read;
mod sky;
#[cfg(test)]
mod tests;
mod write;

pub use format::Format;
pub(crate) use levels::decode_levels;
pub use look::{Encoding, Look, Tonemap, srgb_to_linear};
pub(crate) use openexr::{Extras, Layer};
pub(crate) use write::png_encoder;

/// Linear radiance with premultiplied alpha.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Red, green, blue and alpha, top row first.
    pub pixels: Vec<[f32; 4]>,
}

impl Image {
    /// The most pixels that a file may hold: twice a 16k sky.
    pub const MAX_PIXELS: u64 = 1 << 28;

    /// The pixel `x` from the left and `y` from the top.
    pub fn pixel(&self, x: u32, y: u32) -> [f32; 4] {
        self.pixels[y as usize * self.width as usize + x as usize]
    }

    /// Whether every pixel has an alpha of 1.
    pub fn is_opaque(&self) -> bool {
        self.pixels.iter().all(|pixel| pixel[3] == 1.0)
    }

    /// An empty image of the size that a file's header claims. Pages that are never filled cost no memory.
    pub(crate) fn blank(width: usize, height: usize) -> std::io::Result<Self> {
        let count = width.saturating_mul(height);
        if count == 0 || count as u64 > Self::MAX_PIXELS {
            let most = Self::MAX_PIXELS;
            return Err(malformed(format!("its size is {width}x{height}, but an image has 1 to {most} pixels")));
        }
        crate::memory::check((count * size_of::<[f32; 4]>()) as u64)?;
        let pixels = bytemuck::try_zeroed_vec(count).map_err(|()| std::io::ErrorKind::OutOfMemory)?;
        Ok(Self { width: width as u32, height: height as u32, pixels })
    }
}

/// What is wrong with a file's contents.
pub(crate) fn malformed(problem: impl ToString) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, problem.to_string())
}
