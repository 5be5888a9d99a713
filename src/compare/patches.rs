//! Finds lines and patches that are too small to fail a tile.
//!
//! Pixels have their own paths, so those that chance takes far off seldom touch.

use std::mem;

use glam::DVec4;

use super::Faults;
use super::measure::{around, index, position};
use crate::image::Image;

/// The smallest patch that chance does not make where it has moved this many pixels.
pub(super) fn least_size(moved: usize) -> usize {
    2 + moved.max(4).ilog(4) as usize
}

/// For each channel of a pixel: 1 or -1 if it is far above or below the reference's, and else 0.
pub(super) type Directions = [i8; 4];

/// Those of a pixel that has changed by `gap`, and is far off beyond `limit`.
pub(super) fn directions(gap: DVec4, limit: DVec4) -> Directions {
    [0, 1, 2, 3].map(|lane| if gap[lane].abs() > limit[lane] { gap[lane].signum() as i8 } else { 0 })
}

/// Blames pixels that touch, and have a channel that is far off the same way.
pub(super) fn add(faults: &mut Faults, image: &Image, mut directions: Vec<Directions>, least_size: usize) {
    let starts = (0..directions.len()).flat_map(|start| (0..4).map(move |lane| (start, lane)));
    let patches = starts.map(|(start, lane)| take_patch(image, &mut directions, start, lane));
    let patches = Vec::from_iter(patches.filter(|patch| patch.len() >= least_size));
    if let Some(largest) = patches.iter().max_by_key(|patch| patch.len()) {
        let (size, (x, y)) = (largest.len(), position(image, largest[0]));
        let reason = format!("from ({x}, {y}), a line or a patch of {size} pixels is off by more than noise explains");
        faults.add(reason, patches.concat());
    }
}

/// A flood fill, which clears the directions of the pixels that it returns.
fn take_patch(image: &Image, directions: &mut [Directions], start: usize, lane: usize) -> Vec<usize> {
    let direction = mem::take(&mut directions[start][lane]);
    let (mut patch, mut visited) = (Vec::from_iter((direction != 0).then_some(start)), 0);
    while let Some(&next) = patch.get(visited) {
        let (x, y) = position(image, next);
        for near in around(image, x, y, 1).map(|(x, y)| index(image, x, y)) {
            if directions[near][lane] == direction {
                directions[near][lane] = 0;
                patch.push(near);
            }
        }
        visited += 1;
    }
    patch
}
