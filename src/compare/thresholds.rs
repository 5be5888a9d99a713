//! Judges images whose origin is unknown.

use glam::{DVec4, UVec3, Vec4};
use serde::Serialize;

use super::layer::Meaning;
use super::measure::{around, describe_shift, index};
use super::tiles::{SIDE, Tiles};
use super::{Faults, lines, scale};
use crate::image::Image;

/// How far two images may differ and still be equivalent. Shares run from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Thresholds {
    /// A pixel that is off by more sRGB levels of 255 is an outlier. A dim image is brightened first, and pixels
    /// above white are scaled down to it.
    pub tolerance: u8,
    /// The share of the image that may be outliers.
    pub max_outliers: f64,
    /// The share of any 8x8 tile that may be outliers. Those that are far off and touch count three times.
    pub max_tile_outliers: f64,
    /// The share by which the mean of a channel may differ, in linear light.
    pub max_bias: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { tolerance: 1, max_outliers: 0.005, max_tile_outliers: 0.125, max_bias: 0.003 }
    }
}

/// A pixel is far off at this many times the tolerance.
const FAR: u8 = 8;
/// A path that takes another turn changes one pixel. So far-off pixels that touch each count as this many outliers of
/// their tile, and three fail it by default.
const PATCH_WEIGHT: u32 = 3;

impl Thresholds {
    /// What is wrong with the candidate. Both images are finite, and of one size.
    pub(super) fn faults(&self, reference: &Image, candidate: &Image, meaning: Meaning) -> Faults {
        let (distances, tolerance) = (scale::distances(reference, candidate, meaning), self.tolerance);
        let is_outlier = |index: &usize| distances[*index] > tolerance;
        let far = Vec::from_iter(distances.iter().map(|&distance| distance > tolerance.max(1).saturating_mul(FAR)));
        let is_far = |(x, y)| far[index(reference, x, y)];
        let in_patch = |x, y| is_far((x, y)) && around(reference, x, y, 1).filter(|&near| is_far(near)).count() > 1;
        // Outliers in x, those of them that are in patches in y, and pixels in z.
        let tiles = Tiles::new(reference, |x, y| {
            UVec3::new(is_outlier(&index(reference, x, y)).into(), in_patch(x, y).into(), 1)
        });
        let share = |count: UVec3| f64::from(count.x) / f64::from(count.z);
        let weighted = |count: UVec3| share(count.with_x(count.x + (PATCH_WEIGHT - 1) * count.y)).min(1.0);
        let excess = |count: UVec3, limit: f64| {
            format!(
                "{:.2}% of pixels are off by more than {tolerance}/255 (limit {})",
                100.0 * share(count),
                percent(limit)
            )
        };

        let mut faults = Faults::everywhere(reference, Vec::from_iter(self.bias(reference, candidate, meaning)));
        if share(tiles.total()) > self.max_outliers {
            let reason = format!("in the whole image, {}", excess(tiles.total(), self.max_outliers));
            faults.add(reason, (0..distances.len()).filter(is_outlier));
        }
        let failing = || tiles.each().filter(|&(_, count)| weighted(count) > self.max_tile_outliers);
        if let Some((tile, count)) =
            failing().max_by(|(_, one), (_, other)| weighted(*one).total_cmp(&weighted(*other)))
        {
            let finding = match share(count) > self.max_tile_outliers {
                true => excess(count, self.max_tile_outliers),
                false => format!("a line or a patch of {} pixels is far off", count.y),
            };
            let pixels = failing().flat_map(|(tile, _)| tile.indices(reference));
            faults.add(format!("in {tile}, {finding}"), pixels.filter(is_outlier));
        }
        // Limits that let a solid line pass let a dotted one pass too.
        if faults.is_empty() && self.max_tile_outliers < f64::from(PATCH_WEIGHT) / f64::from(SIDE) {
            lines::add(&mut faults, reference, &far);
        }
        faults
    }

    fn bias(&self, reference: &Image, candidate: &Image, meaning: Meaning) -> Option<String> {
        let values = |image: &Image, index: usize| Vec4::from(image.pixels[index]).as_dvec4();
        let (mut before, mut change) = (DVec4::ZERO, DVec4::ZERO);
        for index in 0..reference.pixels.len() {
            before += values(reference, index).abs();
            change += values(candidate, index) - values(reference, index);
        }
        let (allowed, channels) = (self.allowed_bias(before), meaning.channels().iter().enumerate());
        let biased = channels.filter(|&(lane, _)| change[lane].abs() > allowed[lane]);
        let shifts = Vec::from_iter(biased.map(|(lane, name)| describe_shift(name, change[lane], before[lane])));
        (!shifts.is_empty())
            .then(|| format!("in the whole image, {} (limit {})", shifts.join(", "), percent(self.max_bias)))
    }

    /// How far channels with these sums may move. One that is all but empty is measured against the others.
    pub(super) fn allowed_bias(&self, sums: DVec4) -> DVec4 {
        self.max_bias * sums.max(DVec4::splat(0.1 * sums.truncate().max_element()).with_w(0.0))
    }
}

fn percent(share: f64) -> String {
    format!("{}%", (100.0 * share) as f32)
}
