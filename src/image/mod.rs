//! Finished images: tone mapping and files.

mod look;

pub use look::{Encoding, Look, Tonemap, srgb_to_linear};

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
    /// The pixel `x` from the left and `y` from the top.
    pub fn pixel(&self, x: u32, y: u32) -> [f32; 4] {
        self.pixels[y as usize * self.width as usize + x as usize]
    }
}
