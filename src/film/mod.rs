//! Where samples add up.

mod noise;
mod part;

use rayon::prelude::*;

pub(crate) use noise::{Caution, visible_gap};
pub use part::Part;

use crate::image::Image;
use crate::kernel::host::Pixel;
use crate::pages::vec_on_huge_pages;
use crate::scene::Settings;
use crate::{Error, Result, memory};

/// The side of the squares that stop on noise together, and that parts are made of.
const TILE: usize = 8;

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

impl Region {
    pub(crate) fn whole(image: &Settings) -> Self {
        Self { x: 0, y: 0, width: image.width, height: image.height }
    }

    pub(crate) fn check_within(self, &Settings { width, height, .. }: &Settings) -> Result<()> {
        if self.x.saturating_add(self.width) > width || self.y.saturating_add(self.height) > height {
            return Err(Error::Invalid(format!("the region reaches outside the {width}x{height} image")));
        }
        Ok(())
    }

    /// Fails if this many films of a part, and this many images of it, would not fit in memory.
    pub(crate) fn check_memory(self, part: Part, films: usize, images: usize) -> Result<()> {
        let each = films * size_of::<Pixel>() + images * size_of::<[f32; 4]>();
        let bytes = self.bands(part).map(Band::area).sum::<usize>() * each;
        memory::check(bytes as u64).map_err(|cause| {
            Error::Invalid(format!(
                "a {}x{} image is too large: {cause}; render a smaller one",
                self.width, self.height
            ))
        })
    }

    /// The rows of tiles that a part has of it, from the top. Some may be empty.
    pub(crate) fn bands(self, part: Part) -> impl Iterator<Item = Band> {
        (0..self.height.div_ceil(TILE as u32)).map(move |band| Band {
            width: part.columns(self.width, band).count(),
            rows: (self.height as usize - band as usize * TILE).min(TILE),
        })
    }
}

/// A part's tiles in one row of tiles, side by side.
#[derive(Clone, Copy)]
pub(crate) struct Band {
    pub width: usize,
    pub rows: usize,
}

impl Band {
    fn area(self) -> usize {
        self.width * self.rows
    }
}

/// The running totals of a region's pixels. Any backend can go on with any film.
#[derive(Clone)]
pub struct Film {
    region: Region,
    /// Only the crate's own films are less than [`Part::WHOLE`].
    part: Part,
    /// Row after row, without the tiles of other parts.
    pub(crate) pixels: Vec<Pixel>,
    pub(crate) rays: u64,
    /// Each pixel's mean before its count last doubled. Empty unless the render stops on noise.
    pub(crate) halfway: Vec<[f32; 4]>,
    /// The level at which its tiles stop, if any.
    pub(crate) noise: Option<f32>,
}

impl Film {
    /// A film with no samples yet.
    pub fn new(region: Region) -> Self {
        Self::of_part(region, Part::WHOLE)
    }

    pub(crate) fn of_part(region: Region, part: Part) -> Self {
        let count = region.bands(part).map(Band::area).sum();
        let mut pixels = vec_on_huge_pages(count);
        pixels.par_extend(rayon::iter::repeat_n(Pixel::default(), count).with_min_len(1 << 16));
        let bands = cut(&mut pixels, region.bands(part));
        bands.into_par_iter().enumerate().with_min_len(16).for_each(|(band, pixels)| {
            let rows = region.y + (band * TILE) as u32..region.y + region.height;
            let places = rows.flat_map(|y| part.columns(region.width, band as u32).map(move |x| (region.x + x, y)));
            pixels.iter_mut().zip(places).for_each(|(pixel, (x, y))| pixel.position = x | y << 16);
        });
        Self { region, part, pixels, rays: 0, halfway: Vec::new(), noise: None }
    }

    /// A film of the same pixels, with no samples yet.
    pub(crate) fn blank(&self) -> Self {
        Self::of_part(self.region, self.part)
    }

    /// Takes all samples off it.
    pub(crate) fn clear(&mut self) {
        let clear = |pixel: &mut Pixel| *pixel = Pixel { position: pixel.position, ..Pixel::default() };
        self.pixels.par_iter_mut().with_min_len(1 << 16).for_each(clear);
    }

    pub(crate) fn part(&self) -> Part {
        self.part
    }

    /// Where each of its pixels is in a whole film of its region.
    pub(crate) fn places(&self) -> impl Iterator<Item = usize> {
        let Region { x, y, width, .. } = self.region;
        self.pixels.iter().map(move |it| (((it.position >> 16) - y) * width + (it.position & 0xffff) - x) as usize)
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
        Image { width: self.region.width, height: self.region.height, pixels: self.means() }
    }

    pub(crate) fn means(&self) -> Vec<[f32; 4]> {
        let mut means = vec_on_huge_pages(self.pixels.len());
        self.pixels.par_iter().with_min_len(1 << 16).map(mean).collect_into_vec(&mut means);
        means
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
        let first = self.pixels.iter().position(is_unfinished).unwrap_or(self.pixels.len());
        let rest = &mut self.pixels[first..];
        // A render that was stopped has a ragged edge, which is not worth a second film's memory.
        if rest.iter().filter(|pixel| !is_unfinished(pixel)).count() <= rest.len() / 32 {
            return work(rest);
        }
        let mut unfinished: Vec<_> = self.pixels.iter().copied().filter(is_unfinished).collect();
        let result = work(&mut unfinished);
        self.pixels.iter_mut().filter(|pixel| is_unfinished(pixel)).zip(unfinished).for_each(|(old, new)| *old = new);
        result
    }
}

/// Cuts a value for each pixel into bands.
fn cut<T>(mut values: &mut [T], bands: impl Iterator<Item = Band>) -> Vec<&mut [T]> {
    bands.filter_map(|band| values.split_off_mut(..band.area())).collect()
}

pub(crate) fn mean(pixel: &Pixel) -> [f32; 4] {
    let [red, green, blue, background] = pixel.sum.map(|sum| sum / pixel.count.max(1) as f32);
    [red, green, blue, (1.0 - background).clamp(0.0, 1.0)]
}
