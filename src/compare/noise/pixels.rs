//! Tests single pixels, for the lines and patches that they form.

use glam::{DVec4, Vec4};
use rayon::prelude::*;

use super::{Controls, Pair};
use crate::compare::layer::Meaning;
use crate::compare::measure::{around, index, position};
use crate::compare::{Faults, lines, patches, scale};
use crate::image::{Format, Image};

/// A patch may grow into any of these pixels around one.
const NEIGHBOURS: f64 = 8.0;
/// A pixel's variance is pooled with those up to this far from it.
const REACH: u32 = 2;
/// JPEG spreads one pixel's noise over its neighbours, so a patch must be this many times as large.
const JPEG_SPREAD: usize = 4;
/// A pixel may be part of a dotted line from this weight, which is that of 4 standard deviations.
const DOT_WEIGHT: f32 = 0.5;
/// An edge is taken to have the noise of at most this many samples, as it has in a pass.
const MOST_EDGE_SAMPLES: u32 = 64;

impl Pair<'_> {
    /// The noisier of the two images is worth about this many `samples`.
    pub(super) fn add_patches(&self, controls: Controls, samples: u32, faults: &mut Faults) {
        let (image, tolerance) = (self.reference, self.limits.tolerance);
        let distances = scale::distances(image, self.candidate, self.meaning);
        let weight =
            |(at, &distance)| if distance > tolerance { self.weight(controls, samples, at) } else { Vec4::ZERO };
        let weights: Vec<Vec4> = distances.par_iter().enumerate().map(weight).collect();
        let is_far = Vec::from_iter(weights.iter().map(|weight| weight.abs().max_element() >= DOT_WEIGHT));
        let outliers = distances.iter().filter(|&&distance| distance > tolerance).count();
        let spread = if self.format == Format::Jpeg { JPEG_SPREAD } else { 1 };
        patches::add(faults, image, weights, spread * patches::least_size(outliers));
        // JPEG's blocks line its errors up.
        if faults.is_empty() && self.format != Format::Jpeg {
            lines::add(faults, image, &is_far);
        }
    }

    /// Noise moves a pixel by `z` standard deviations with a chance of at most `1 / z²` (Chebyshev). A pixel counts in
    /// full if that leaves a patch one chance in 4 to grow, as [`patches::least_size`] assumes.
    fn weight(&self, controls: Controls, samples: u32, at: usize) -> Vec4 {
        let variance = self.pooled_variance(controls, at).max(self.variance(controls, at));
        let variance = variance.max(self.edge_variance(samples, at));
        // All colours get the noise of the noisiest, as the others may have seen none by chance.
        let variance =
            DVec4::splat(variance.truncate().max_element()).with_w(variance.w).max(DVec4::splat(f64::MIN_POSITIVE));
        let gap = self.gap(self.reference, at);
        ((gap * gap / variance / NEIGHBOURS).map(|odds| odds.clamp(1.0, 4.0).log2() / 2.0) * gap.signum()).as_vec4()
    }

    /// The binomial variance of a pixel that is half covered by an edge which both images show.
    ///
    /// Pooling overlooks noise that lies along one row, and the controls may all round the coverage one way.
    fn edge_variance(&self, samples: u32, at: usize) -> DVec4 {
        let (x, y) = position(self.reference, at);
        let contrast = |image: &Image| {
            let near = around(image, x, y, 1).map(|(x, y)| Vec4::from(image.pixel(x, y)).as_dvec4());
            let (low, high) = near.fold((DVec4::MAX, DVec4::MIN), |(low, high), it| (low.min(it), high.max(it)));
            high - low
        };
        let contrast = contrast(self.reference).min(contrast(self.candidate));
        // Depths and ids come from one ray.
        let most = if matches!(self.meaning, Meaning::Scalar | Meaning::Label) { 1 } else { MOST_EDGE_SAMPLES };
        contrast * contrast / f64::from(4 * samples.clamp(1, most))
    }

    /// The mean without the largest, so that a firefly hides no fault beside it.
    fn pooled_variance(&self, controls: Controls, at: usize) -> DVec4 {
        let (x, y) = position(self.reference, at);
        let (mut sum, mut largest, mut count) = (DVec4::ZERO, DVec4::ZERO, 0.0);
        for (x, y) in around(self.reference, x, y, REACH) {
            let variance = self.variance(controls, index(self.reference, x, y));
            (sum, largest, count) = (sum + variance, largest.max(variance), count + 1.0);
        }
        (sum - largest) / (count - 1.0)
    }
}
