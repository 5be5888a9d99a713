//! Finds the tiles of a film that are still noisy.
//!
//! A tile's count doubles in each round, and its error is how far the last round moved its pixels: half the gap
//! between two halves of the samples (Dammertz et al. 2010, "A Hierarchical Automatic Stopping Condition for Monte
//! Carlo Global Illumination"). Unlike the variance of single samples, that sees what stratification gains.
//!
//! A verdict rests on the tile's own pixels and on correctly rounded operations, so it is the same everywhere.
//! A change to the verdicts needs a new `HOST_REVISION` in the renderer, or old checkpoints would be mixed in.

use std::ops::Range;

use glam::Vec4;
use rayon::prelude::*;

use super::{Band, Film, TILE, cut, mean};
use crate::image::Look;
use crate::kernel::host::Pixel;

/// No tile is called clean with fewer samples.
const FEWEST_SAMPLES: u32 = 16;

/// What keeps a tile going although its pixels hold still. Neither applies to a tile that shows only the sky.
#[derive(Default)]
pub struct Caution {
    /// Whether each pixel of the film shows a surface. A tile that does, and has seen no light, is not called clean.
    pub covered: Vec<bool>,
    /// The paths that such a tile needs in all, to meet the rare ones that bring some of the scene's light.
    pub fewest_paths: u32,
}

impl Film {
    /// After [`crate::Stop::Noise`], the share of its pixels whose tiles have not been found to be within `level`.
    pub fn share_noisier_than(&self, level: f32, look: &Look) -> f64 {
        if self.halfway.len() < self.pixels.len() {
            return 1.0;
        }
        let (gain, mut start, mut noisy) = (look.gain(), 0, 0);
        for band in self.region.bands(self.part) {
            let (pixels, halfway) = (&self.pixels[start..], &self.halfway[start..]);
            let tiles = Tile::across(band).filter(|tile| tile.excess(pixels, halfway, level, gain) > 1.0);
            noisy += tiles.map(|tile| tile.area()).sum::<usize>();
            start += band.area();
        }
        noisy as f64 / self.pixels.len().max(1) as f64
    }

    /// Doubles the goal of each tile that is noisier than `level`, up to `cap`. Each pixel must be at its goal.
    ///
    /// Returns a guess at the paths that this round and the later ones will take, which is 0 once the film is done.
    pub(crate) fn plan_round(&mut self, level: f32, cap: u32, look: &Look, caution: &Caution) -> u64 {
        // A tile that is behind the others was clean in an earlier round.
        let (gain, latest) = (look.gain(), self.most_samples());
        self.noise = Some(level);
        self.halfway.resize(self.pixels.len(), [0.0; 4]);
        if latest >= cap {
            return 0;
        }
        let goal = (2 * latest).max(FEWEST_SAMPLES / 2).min(cap);
        let bands = || self.region.bands(self.part);
        let starts = bands().scan(0, |next, band| Some((band, std::mem::replace(next, *next + band.area()))));
        let bands = (Vec::from_iter(starts), cut(&mut self.pixels, bands()), cut(&mut self.halfway, bands()));
        let plan_band = |((band, start), pixels, halfway): ((Band, usize), &mut [Pixel], &mut [[f32; 4]])| {
            let mut expected = 0;
            for tile in Tile::across(band) {
                if pixels[tile.columns.start].count < latest {
                    continue;
                }
                let excess = tile.excess(pixels, halfway, level, gain);
                let covered = || tile.indices().filter(|index| caution.covered.get(start + index) == Some(&true));
                let is_early = (latest as usize) * TILE * TILE < caution.fewest_paths as usize;
                let is_unlit = || covered().all(|index| pixels[index].sum[..3] == [0.0; 3]);
                if excess > 1.0 || covered().next().is_some() && (is_early || is_unlit()) {
                    for index in tile.indices() {
                        (halfway[index], pixels[index].goal) = (mean(&pixels[index]), goal);
                    }
                    let needed = ((excess * latest.max(1) as f32) as u32).min(cap).next_power_of_two().clamp(goal, cap);
                    expected += u64::from(needed - latest) * tile.area() as u64;
                }
            }
            expected
        };
        bands.into_par_iter().map(plan_band).sum()
    }
}

/// Part of a band of up to [`TILE`] rows.
struct Tile {
    columns: Range<usize>,
    rows: usize,
    band_width: usize,
}

impl Tile {
    fn across(Band { width: band_width, rows }: Band) -> impl Iterator<Item = Self> {
        (0..band_width).step_by(TILE).map(move |x| Self { columns: x..band_width.min(x + TILE), rows, band_width })
    }

    fn area(&self) -> usize {
        self.columns.len() * self.rows
    }

    fn indices(&self) -> impl Iterator<Item = usize> {
        (0..self.rows).flat_map(move |y| self.columns.clone().map(move |x| y * self.band_width + x))
    }

    /// Its squared error over the square of `level`, which is about the factor by which its count must grow.
    fn excess(&self, pixels: &[Pixel], halfway: &[[f32; 4]], level: f32, gain: f32) -> f32 {
        let count = pixels[self.columns.start].count;
        if count < FEWEST_SAMPLES {
            return f32::INFINITY;
        }
        let squared_error = |index: usize| {
            let gap = (seen(mean(&pixels[index]), gain) - seen(halfway[index], gain)) / level;
            let [red, green, blue, alpha] = (gap * gap).to_array();
            ((red + green + blue) / 3.0).max(alpha)
        };
        // A round that the cap cut short has moved the pixels less.
        let half = count.next_power_of_two() / 2;
        self.indices().map(squared_error).sum::<f32>() / self.area() as f32 * (half as f32 / (count - half) as f32)
    }
}

/// How far apart two greys are, on the scale of the noise level.
pub fn visible_gap(one: f32, other: f32, look: &Look) -> f32 {
    (seen([one; 4], look.gain()).x - seen([other; 4], look.gain()).x).abs()
}

/// A pixel on a scale whose steps are about equally visible. Up to white, its slope is close to that of sRGB.
/// Above, it levels off towards 2, so that highlights count but a lamp's edge does not take all the samples.
fn seen([red, green, blue, alpha]: [f32; 4], gain: f32) -> Vec4 {
    /// Gives black the slope that it has in sRGB.
    const TOE: f32 = 0.0015;
    let [red, green, blue] = [red, green, blue].map(|value| {
        let root = ((value * gain).max(0.0) + TOE).sqrt();
        if root < 1.0 { root } else { 2.0 - 1.0 / root }
    });
    Vec4::new(red, green, blue, alpha)
}
