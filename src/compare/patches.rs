//! Finds lines and patches that are too small to fail a tile.
//!
//! Pixels have their own paths, so those that chance takes far off seldom touch.

use std::mem;

use glam::Vec4;

use super::Faults;
use super::measure::{around, index, position};
use crate::image::Image;

/// The smallest patch that chance does not make where it has moved this many pixels.
pub(super) fn least_size(moved: usize) -> usize {
    2 + moved.max(4).ilog(4) as usize
}

/// Blames pixels that touch, and have a channel that is far off the same way.
///
/// A weight says how much a channel counts towards a patch's size, up to 1, and has the sign of its change.
pub(super) fn add(faults: &mut Faults, image: &Image, mut weights: Vec<Vec4>, least_size: usize) {
    let starts = (0..weights.len()).flat_map(|start| (0..4).map(move |lane| (start, lane)));
    let patches = starts.filter_map(|(start, lane)| {
        let (patch, size) = take_patch(image, &mut weights, start, lane)?;
        (size >= least_size as f32).then_some(patch)
    });
    let patches = Vec::from_iter(patches);
    if let Some(largest) = patches.iter().max_by_key(|patch| patch.len()) {
        let (size, (x, y)) = (largest.len(), position(image, largest[0]));
        let reason = format!("from ({x}, {y}), a line or a patch of {size} pixels is off by more than noise explains");
        faults.add(reason, patches.concat());
    }
}

/// A flood fill. It returns the pixels with the sum of their weights, and clears those.
fn take_patch(image: &Image, weights: &mut [Vec4], start: usize, lane: usize) -> Option<(Vec<usize>, f32)> {
    let mut sum = Some(mem::take(&mut weights[start][lane])).filter(|&weight| weight != 0.0)?;
    let (mut patch, mut visited) = (vec![start], 0);
    while let Some(&next) = patch.get(visited) {
        let (x, y) = position(image, next);
        for near in around(image, x, y, 1).map(|(x, y)| index(image, x, y)) {
            if weights[near][lane] * sum > 0.0 {
                sum += mem::take(&mut weights[near][lane]);
                patch.push(near);
            }
        }
        visited += 1;
    }
    Some((patch, sum.abs()))
}
