//! Tests single pixels, for the lines and patches that they form.

use glam::{DVec4, Vec4};
use rayon::prelude::*;

use super::{Controls, Pair};
use crate::compare::measure::{around, index, position};
use crate::compare::{Faults, patches, scale};
use crate::image::{Format, Image};

/// A pixel is far off at this many standard deviations.
const FAR: f64 = 3.0;
/// A pixel's variance is pooled with those up to this far from it.
const REACH: u32 = 2;
/// JPEG spreads one pixel's noise over its neighbours, so a patch must be this many times as large.
const JPEG_SPREAD: usize = 4;
/// An edge is taken to have the noise of at most this many samples, as it has in a pass.
const MOST_EDGE_SAMPLES: u32 = 64;

impl Pair<'_> {
    /// The noisier of the two images is worth about this many `samples`.
    pub(super) fn add_patches(&self, controls: Controls, samples: u32, faults: &mut Faults) {
        let (image, tolerance) = (self.reference, self.limits.tolerance);
        let distances = scale::distances(image, self.candidate, self.meaning);
        let far_off = |(at, &distance)| match distance > tolerance {
            true => patches::directions(self.gap(image, at), FAR * self.noise(controls, samples, at)),
            false => [0; 4],
        };
        let directions = distances.par_iter().enumerate().map(far_off).collect();
        let outliers = distances.iter().filter(|&&distance| distance > tolerance).count();
        let spread = if self.format == Format::Jpeg { JPEG_SPREAD } else { 1 };
        patches::add(faults, image, directions, spread * patches::least_size(outliers));
    }

    /// The standard deviation of the reference's gap in one pixel.
    fn noise(&self, controls: Controls, samples: u32, at: usize) -> DVec4 {
        let variance = self.pooled_variance(controls, at).max(self.variance(controls, at));
        let variance = variance.max(self.edge_variance(samples, at));
        // All colours get the noise of the noisiest, as the others may have seen none by chance.
        DVec4::splat(variance.truncate().max_element()).with_w(variance.w).map(f64::sqrt)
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
        contrast * contrast / f64::from(4 * samples.clamp(1, MOST_EDGE_SAMPLES))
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
