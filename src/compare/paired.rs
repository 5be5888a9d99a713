//! A statistical test of two renders that share their random numbers.
//!
//! Between two sound backends, a path either differs by rounding or, rarely, takes another turn. So differences above
//! a floor are as often up as down, and few are as large as the grain of the image. A sign test checks the first and
//! a count of stray pixels the second, over the image and over each tile. Both only count pixels, so a firefly can
//! neither raise an alarm nor hide a fault. Pixels that are far off must not touch, either.

use std::iter::Sum;

use glam::{DVec4, UVec4, Vec3, Vec4};
use rayon::prelude::*;

use super::layer::Meaning;
use super::measure::{around, describe_shift, peak, position};
use super::tiles::{self, Tiles};
use super::{Faults, patches};
use crate::image::Image;

/// The relative difference that rounding may add up to along a path.
const ROUNDING: f32 = 5e-4;
/// The share of pixels that paths on another course may move by half the grain.
const STRAY_SHARE: f64 = 0.005;
/// The chance of a false alarm, which Bonferroni's correction divides among the tests.
const SIGNIFICANCE: f64 = 1e-4;
/// A sign test for each channel, and the count of strays.
const TESTS_PER_REGION: usize = 5;
/// A pixel is far off beyond twice the grain and this share of its brightness.
const FAR: f32 = 0.1;
/// Strays gather in a few objects, where three may touch by chance.
const SMALLEST_PATCH: usize = 4;

/// What is wrong with the candidate. Both images are finite, and of one size.
pub(super) fn faults(reference: &Image, candidate: &Image) -> Faults {
    // In the dark, rounding goes by the light nearby and not by the pixel's own.
    let brightness: f64 = reference.pixels.iter().map(|&pixel| f64::from(peak(pixel.into()))).sum();
    let dark = (0.01 * brightness / reference.pixels.len() as f64) as f32;
    let tiles = Tiles::new(reference, |x, y| Evidence::of_pixel(reference, candidate, x, y, dark));
    let whole = tiles.total();

    if whole.pixels < tiles::SIDE.pow(2) {
        let moved = whole.up + whole.down != UVec4::ZERO;
        let reason = moved.then(|| "the image differs beyond rounding, and is too small to test".into());
        return Faults::everywhere(reference, Vec::from_iter(reason));
    }

    let needed = (((tiles.each().len() + 1) * TESTS_PER_REGION) as f64 / SIGNIFICANCE).ln();
    let overall = whole.findings(needed).map(|found| format!("in the whole image, {found}"));
    let mut faults = Faults::everywhere(reference, overall.collect());
    let failing = || tiles.each().filter(|(_, tile)| tile.surprise() > needed);
    if let Some((tile, worst)) = failing().max_by(|(_, one), (_, other)| one.surprise().total_cmp(&other.surprise())) {
        let findings = worst.findings(needed).collect::<Vec<_>>().join("; ");
        let reason = format!("{} of {} tiles fail; in {tile}, {findings}", failing().count(), tiles.each().len());
        faults.add(reason, failing().flat_map(|(tile, _)| tile.indices(reference)));
    }
    let weights = (0..reference.pixels.len()).into_par_iter().map(|at| far_off(reference, candidate, at, dark));
    let least_size = patches::least_size(whole.strays as usize).max(SMALLEST_PATCH);
    patches::add(&mut faults, reference, weights.collect(), least_size);
    faults
}

/// For each channel, the sign of its change if that is far, and else 0.
fn far_off(reference: &Image, candidate: &Image, at: usize, dark: f32) -> Vec4 {
    let [old, new] = [reference, candidate].map(|image| Vec4::from(image.pixels[at]));
    let (change, floor, (x, y)) = (new - old, floor(FAR, old, new, dark), position(reference, at));
    if change.abs().cmple(floor).all() {
        return Vec4::ZERO;
    }
    let grain = grain(reference, x, y).min(grain(candidate, x, y));
    Vec4::select(change.abs().cmpgt(floor + 2.0 * grain), change.signum(), Vec4::ZERO)
}

/// For each channel, the change that is this share of a pixel.
fn floor(share: f32, old: Vec4, new: Vec4, dark: f32) -> Vec4 {
    share * Vec3::splat(peak(old).max(peak(new)) + dark).extend(1.0)
}

/// Sums over a region. Vectors have a lane for each channel.
#[derive(Clone, Copy, Default)]
struct Evidence {
    pixels: u32,
    strays: u32,
    /// Pixels that rose by more than rounding.
    up: UVec4,
    /// Pixels that fell by more than rounding.
    down: UVec4,
    change: DVec4,
    reference: DVec4,
}

impl Evidence {
    fn of_pixel(reference: &Image, candidate: &Image, x: u32, y: u32, dark: f32) -> Self {
        let [old, new] = [reference, candidate].map(|image| Vec4::from(image.pixel(x, y)));
        let change = new - old;
        let floor = floor(ROUNDING, old, new, dark);
        let (up, down) = (change.cmpgt(floor), change.cmplt(-floor));
        let stray = (up | down).any() && {
            let grain = grain(reference, x, y).min(grain(candidate, x, y));
            change.abs().cmpgt(floor + 0.5 * grain).any()
        };
        Self {
            pixels: 1,
            strays: stray.into(),
            up: <[u32; 4]>::from(up).map(|lane| lane & 1).into(),
            down: <[u32; 4]>::from(down).map(|lane| lane & 1).into(),
            change: change.as_dvec4(),
            reference: old.abs().as_dvec4(),
        }
    }

    /// A bias counts only if the region's mean has also moved by more than rounding.
    fn bias_surprise(&self, channel: usize) -> f64 {
        if self.change[channel].abs() <= f64::from(ROUNDING) * self.reference[channel] {
            return 0.0;
        }
        let (up, down) = (self.up[channel], self.down[channel]);
        surprise(up.max(down), up + down, 0.5) - 2f64.ln()
    }

    fn stray_surprise(&self) -> f64 {
        surprise(self.strays, self.pixels, STRAY_SHARE)
    }

    fn surprise(&self) -> f64 {
        (0..4).map(|channel| self.bias_surprise(channel)).fold(self.stray_surprise(), f64::max)
    }

    fn findings(&self, needed: f64) -> impl Iterator<Item = String> {
        let biased = (0..4).filter(|&channel| self.bias_surprise(channel) > needed);
        let shift = |it: usize| describe_shift(Meaning::Color.channels()[it], self.change[it], self.reference[it]);
        let shifts = Vec::from_iter(biased.map(shift));
        let strays = format!("{} of {} pixels differ by more than noise explains", self.strays, self.pixels);
        let bias = (!shifts.is_empty()).then(|| shifts.join(", "));
        bias.into_iter().chain((self.stray_surprise() > needed).then_some(strays))
    }
}

impl Sum for Evidence {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            pixels: sum.pixels + part.pixels,
            strays: sum.strays + part.strays,
            up: sum.up + part.up,
            down: sum.down + part.down,
            change: sum.change + part.change,
            reference: sum.reference + part.reference,
        })
    }
}

/// The median distance from a pixel to its neighbours: the noise there, whether or not an edge passes.
fn grain(image: &Image, x: u32, y: u32) -> f32 {
    let (mut distances, mut count) = ([0.0; 9], 0);
    for (column, row) in around(image, x, y, 1) {
        distances[count] = peak(Vec4::from(image.pixel(column, row)) - Vec4::from(image.pixel(x, y)));
        count += 1;
    }
    *distances[..count].select_nth_unstable_by(count / 2, f32::total_cmp).1
}

/// A lower bound on -ln P(at least `hits` in `trials`), if each has that `chance` (Hoeffding 1963, theorem 1).
fn surprise(hits: u32, trials: u32, chance: f64) -> f64 {
    let (hits, trials) = (f64::from(hits), f64::from(trials));
    if hits <= chance * trials {
        return 0.0;
    }
    let term = |seen: f64, chance: f64| if seen > 0.0 { seen * (seen / (trials * chance)).ln() } else { 0.0 };
    term(hits, chance) + term(trials - hits, 1.0 - chance)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn surprise_never_overstates_the_binomial_tail() {
        for chance in [0.5, STRAY_SHARE] {
            let (mut exactly, mut tail) = (chance.powi(64), 0.0);
            assert!((surprise(64, 64, chance) + exactly.ln()).abs() < 1e-9);
            for hits in (0..=64).rev() {
                tail += exactly;
                assert!(surprise(hits, 64, chance) <= 1e-9 - f64::ln(tail), "{hits} at {chance}");
                exactly *= f64::from(hits) / f64::from(65 - hits) * (1.0 - chance) / chance;
            }
        }
    }
}
