//! Finds lines and patches that are too small to move the mean of a tile.
//!
//! Pixels have independent noise, so those that it takes far off seldom touch.

use glam::DVec4;
use rayon::prelude::*;

use super::{Controls, Pair};
use crate::compare::measure::{around, index, position};
use crate::compare::{Faults, scale};

/// A pixel is far off at this many standard deviations.
const FAR: f64 = 4.0;
/// A pixel's variance is the mean of those up to this far from it.
const REACH: u32 = 2;

impl Pair<'_> {
    pub(super) fn add_patches(&self, controls: Controls, faults: &mut Faults) {
        let (image, tolerance) = (self.reference, self.limits.tolerance);
        let distances = scale::distances(image, self.candidate, self.meaning);
        let direction = |(at, &distance)| if distance > tolerance { self.direction(controls, at) } else { 0 };
        let mut directions: Vec<i8> = distances.par_iter().enumerate().map(direction).collect();

        // The more pixels noise has moved, the larger the patches that chance makes of them.
        let outliers = distances.iter().filter(|&&distance| distance > tolerance).count();
        let fewest = (2 + outliers.max(4).ilog(4)) as usize;
        let mut patches = Vec::new();
        for start in 0..directions.len() {
            let direction = std::mem::take(&mut directions[start]);
            let (mut patch, mut visited) = (Vec::from_iter((direction != 0).then_some(start)), 0);
            while let Some(&next) = patch.get(visited) {
                let (x, y) = position(image, next);
                for near in around(image, x, y, 1).map(|(x, y)| index(image, x, y)) {
                    if directions[near] == direction {
                        directions[near] = 0;
                        patch.push(near);
                    }
                }
                visited += 1;
            }
            patches.extend((patch.len() >= fewest).then_some(patch));
        }
        if let Some(largest) = patches.iter().max_by_key(|patch| patch.len()) {
            let (size, (x, y)) = (largest.len(), position(image, largest[0]));
            let reason =
                format!("from ({x}, {y}), a line or a patch of {size} pixels is off by more than noise explains");
            faults.add(reason, patches.concat());
        }
    }

    /// 1 or -1 if a pixel is far above or below the reference's, and else 0.
    fn direction(&self, controls: Controls, at: usize) -> i8 {
        let (x, y) = position(self.reference, at);
        let near = || around(self.reference, x, y, REACH).map(|(x, y)| index(self.reference, x, y));
        let pooled = near().map(|near| self.variance(controls, near)).sum::<DVec4>() / near().count() as f64;
        let variance = pooled.max(self.variance(controls, at));
        let gap = self.gap(self.reference, at);
        // All colours get the noise of the noisiest, as the others may have seen none by chance.
        let noise = DVec4::splat(variance.truncate().max_element()).with_w(variance.w).map(f64::sqrt);
        let excess = gap.abs() - FAR * noise;
        if excess.max_element() > 0.0 { gap[excess.max_position()].signum() as i8 } else { 0 }
    }
}
