//! Finds straight lines whose pixels do not touch, or are not off the same way.
//!
//! Chance is as likely to take a pixel far off beside a line as on it. So of all those in a strip, the number on its
//! middle line is binomial, however dense they are.

use glam::{IVec2, Vec2};
use rayon::prelude::*;

use super::Faults;
use super::measure::{index, position};
use crate::image::Image;

/// The pixels of a strip's middle line.
const LENGTH: i32 = 64;
/// The slopes that are tried from level to diagonal.
const SLOPES: i32 = 32;
/// How far the strip's other lines are from the middle. The nearest are left out, as a line may be thicker or slanted.
const BESIDE: [i32; 6] = [-4, -3, -2, 2, 3, 4];
/// The chance of a false alarm, which Bonferroni's correction divides among the strips.
const SIGNIFICANCE: f64 = 1e-4;
/// No fewer are significant.
const FEWEST_DOTS: usize = 8;

/// Blames the far-off pixels that line up.
pub(super) fn add(faults: &mut Faults, image: &Image, is_far: &[bool]) {
    let starts = Vec::from_iter((0..is_far.len()).filter(|&at| is_far[at]));
    let slopes = (-SLOPES..=SLOPES).map(|slope| slope as f32 / SLOPES as f32);
    let steps = slopes.flat_map(|slope| [(Vec2::new(1.0, slope), IVec2::Y), (Vec2::new(slope, 1.0), IVec2::X)]);
    let offsets = |step: Vec2| Vec::from_iter((0..LENGTH).map(|along| (along as f32 * step).round().as_ivec2()));
    let directions = Vec::from_iter(steps.map(|(step, across)| (offsets(step), across)));
    let limit = SIGNIFICANCE / (starts.len() * directions.len()) as f64;

    let line_from = |&start: &usize| {
        let (x, y) = position(image, start);
        directions.iter().find_map(|(offsets, across)| {
            let line = |shift: i32| {
                let places = offsets.iter().map(move |offset| IVec2::new(x as i32, y as i32) + offset + shift * across);
                let places = places.map(|place| place.as_uvec2());
                places.filter(|it| it.x < image.width && it.y < image.height).map(|it| index(image, it.x, it.y))
            };
            let (dots, beside) = (|| line(0).filter(|&at| is_far[at]), || BESIDE.into_iter().flat_map(line));
            let count = Some(dots().count()).filter(|&count| count >= FEWEST_DOTS)?;
            let share = line(0).count() as f64 / (line(0).count() + beside().count()) as f64;
            // The start is on the line by choice.
            (chance(count - 1, beside().filter(|&at| is_far[at]).count(), share) < limit).then(|| dots().collect())
        })
    };
    let lines: Vec<Vec<usize>> = starts.par_iter().filter_map(line_from).collect();
    if let Some(first) = lines.first() {
        let (x, y) = position(image, first[0]);
        faults.add(format!("from ({x}, {y}), far-off pixels form a dotted line"), lines.concat());
    }
}

/// The union bound on the chance that at least `on` of `on + off` pixels fall on this `share` of a strip.
fn chance(on: usize, off: usize, share: f64) -> f64 {
    (1..=on).map(|nth| share * (off + nth) as f64 / nth as f64).product()
}
