//! Where samples add up.

mod noise;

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
    /// Each pixel's mean before its count last doubled. Empty unless the render stops on noise.
    halfway: Vec<[f32; 4]>,
    /// The level at which its tiles stop, if any.
    pub(crate) noise: Option<f32>,
}

impl Film {
    /// A film with no samples yet.
    pub fn new(region: Region) -> Self {
        let pixel = |index: usize| {
            let (x, y) = (index as u32 % region.width, index as u32 / region.width);
            Pixel { position: (region.x + x) | (region.y + y) << 16, ..Default::default() }
        };
        let count = region.width as usize * region.height as usize;
        let pixels = (0..count).into_par_iter().with_min_len(1 << 16).map(pixel).collect();
        Self { region, pixels, rays: 0, halfway: Vec::new(), noise: None }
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

    /// The samples of the pixel that has the most.
    pub fn most_samples(&self) -> u32 {
        self.pixels.iter().map(|pixel| pixel.count).max().unwrap_or(0)
    }

    /// The samples of all its pixels together.
    pub fn paths(&self) -> u64 {
        self.pixels.iter().map(|pixel| u64::from(pixel.count)).sum()
    }

    /// Each pixel's mean.
    pub fn image(&self) -> Image {
        let pixels = self.pixels.par_iter().with_min_len(1 << 16).map(mean).collect();
        Image { width: self.region.width, height: self.region.height, pixels }
    }

    /// Gives every pixel the same goal, unless it is past that.
    pub(crate) fn aim_at(&mut self, samples: u32) {
        self.pixels.iter_mut().for_each(|pixel| pixel.goal = samples.max(pixel.count));
    }

    /// The paths that would bring each pixel to its goal.
    pub(crate) fn owed(&self) -> u64 {
        self.pixels.iter().map(|pixel| u64::from(pixel.goal - pixel.count)).sum()
    }

    /// Hands `work` the pixels that are short of their goals, side by side, so that none of a GPU's lanes idles.
    pub(crate) fn with_unfinished<T>(&mut self, work: impl FnOnce(&mut [Pixel]) -> T) -> T {
        let is_unfinished = |pixel: &Pixel| pixel.count < pixel.goal;
        if self.pixels.iter().all(is_unfinished) {
            return work(&mut self.pixels);
        }
        let mut unfinished: Vec<_> = self.pixels.iter().copied().filter(is_unfinished).collect();
        let result = work(&mut unfinished);
        self.pixels.iter_mut().filter(|pixel| is_unfinished(pixel)).zip(unfinished).for_each(|(old, new)| *old = new);
        result
    }
}

fn mean(pixel: &Pixel) -> [f32; 4] {
    let [red, green, blue, background] = pixel.sum.map(|sum| sum / pixel.count.max(1) as f32);
    [red, green, blue, (1.0 - background).clamp(0.0, 1.0)]
}
