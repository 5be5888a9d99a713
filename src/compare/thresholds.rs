//! Judges images whose origin is unknown.

use glam::{DVec4, UVec2, Vec4};
use serde::Serialize;

use super::measure::describe_shift;
use super::tiles::Tiles;
use crate::image::{Image, Look};

/// How far two images may differ and still be equivalent. Shares run from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Thresholds {
    /// A pixel that is off by more sRGB levels of 255 is an outlier. Pixels above white are scaled down to it first.
    pub tolerance: u8,
    /// The share of the image that may be outliers.
    pub max_outliers: f64,
    /// The share of any 8x8 tile that may be outliers.
    pub max_tile_outliers: f64,
    /// The share by which the mean of a channel may differ, in linear light.
    pub max_bias: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { tolerance: 1, max_outliers: 0.005, max_tile_outliers: 0.125, max_bias: 0.003 }
    }
}

impl Thresholds {
    /// What is wrong with the candidate. Both images are finite, and of one size.
    pub(super) fn faults(&self, reference: &Image, candidate: &Image) -> Vec<String> {
        let levels = Look::default().levels();
        let is_outlier = |x, y| {
            let [old, new] = [reference, candidate].map(|image| Vec4::from(image.pixel(x, y)));
            let white = old.max(new).max_element().max(1.0);
            let mut colors = levels(old.truncate() / white).into_iter().zip(levels(new.truncate() / white));
            colors.any(|(old, new)| old.abs_diff(new) > self.tolerance)
                || ((old.w - new.w).abs() * 255.0).round() > f32::from(self.tolerance)
        };
        // Outliers in x, and pixels in y.
        let tiles = Tiles::new(reference, |x, y| UVec2::new(is_outlier(x, y).into(), 1));
        let share = |count: UVec2| f64::from(count.x) / f64::from(count.y);
        let excess = |place: &dyn std::fmt::Display, count: UVec2, limit: f64| {
            let (tolerance, percent, limit_percent) = (self.tolerance, 100.0 * share(count), (100.0 * limit) as f32);
            (share(count) > limit).then(|| {
                format!(
                    "in {place}, {percent:.2}% of pixels are off by more than {tolerance}/255 (limit {limit_percent}%)"
                )
            })
        };

        let mut faults = Vec::from_iter(self.bias(reference, candidate));
        faults.extend(excess(&"the whole image", tiles.total(), self.max_outliers));
        let worst = tiles.each().max_by(|(_, one), (_, other)| share(*one).total_cmp(&share(*other)));
        faults.extend(worst.and_then(|(tile, count)| excess(&tile, count, self.max_tile_outliers)));
        faults
    }

    fn bias(&self, reference: &Image, candidate: &Image) -> Option<String> {
        let sum = |image: &Image| image.pixels.iter().map(|&pixel| Vec4::from(pixel).as_dvec4()).sum::<DVec4>();
        let (before, change) = (sum(reference).abs(), sum(candidate) - sum(reference));
        // A channel that is all but empty is measured against the others.
        let scale = before.max(DVec4::splat(0.1 * before.truncate().max_element()).with_w(0.0));
        let biased = (0..4).filter(|&channel| change[channel].abs() > self.max_bias * scale[channel]);
        let shifts = Vec::from_iter(biased.map(|channel| describe_shift(channel, change[channel], before[channel])));
        let limit = (100.0 * self.max_bias) as f32;
        (!shifts.is_empty()).then(|| format!("in the whole image, {} (limit {limit}%)", shifts.join(", ")))
    }
}
