//! Where samples add up.

use rayon::prelude::*;

use crate::image::Image;
use crate::kernel::host::Pixel;

/// A rectangle of an image's pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// From the image's left edge.
    pub x: u32,
    /// From the image's top edge.
    pub y: u32,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
}

/// The running totals of a region's pixels. Any backend can go on with any film.
#[derive(Clone)]
pub struct Film {
    region: Region,
    pub(crate) pixels: Vec<Pixel>,
    pub(crate) rays: u64,
}

impl Film {
    /// A film with no samples yet.
    pub fn new(region: Region) -> Self {
        let pixel = |index: usize| {
            let (x, y) = (index as u32 % region.width, index as u32 / region.width);
            Pixel { position: (region.x + x) | (region.y + y) << 16, ..Default::default() }
        };
        let count = region.width as usize * region.height as usize;
        Self { region, pixels: (0..count).into_par_iter().with_min_len(1 << 16).map(pixel).collect(), rays: 0 }
    }

    /// The part of the image that it holds.
    pub fn region(&self) -> Region {
        self.region
    }

    /// The camera, bounce and shadow rays that were traced for it.
    pub fn rays(&self) -> u64 {
        self.rays
    }

    /// The samples that every pixel has.
    pub fn samples(&self) -> u32 {
        self.pixels.iter().map(|pixel| pixel.count).min().unwrap_or(0)
    }

    /// Each pixel's mean.
    pub fn image(&self) -> Image {
        let mean = |pixel: &Pixel| {
            let [red, green, blue, background] = pixel.sum.map(|sum| sum / pixel.count.max(1) as f32);
            [red, green, blue, (1.0 - background).clamp(0.0, 1.0)]
        };
        let pixels = self.pixels.par_iter().with_min_len(1 << 16).map(mean).collect();
        Image { width: self.region.width, height: self.region.height, pixels }
    }
}
