//! Measures differences in sRGB levels, at the images' own brightness.

use glam::{IVec3, Vec3, Vec4};
use rayon::prelude::*;

use super::layer::Meaning;
use super::measure::{peak, same_bits};
use crate::image::{Image, Look, srgb_to_linear};

const MIDDLE_GREY: f32 = 0.18;
/// However dark most of an image is, it is not raised further than this above its highlights.
const MOST_CONTRAST: f32 = 1000.0;
/// An image that is fewer stops too dark is shown as it is.
const LEAST_LIFT: i32 = 3;

/// The value that would look white if the image were well exposed: at most 1, which it is for a picture of 8 bits.
fn white(image: &Image) -> f32 {
    let peaks = image.pixels.iter().map(|&pixel| peak(pixel.into()));
    let mut peaks = Vec::from_iter(peaks.filter(|peak| peak.is_normal()));
    if peaks.is_empty() || has_8_bits(image) {
        return 1.0;
    }
    let count = peaks.len();
    let mut percentile = |percent: usize| *peaks.select_nth_unstable_by(count * percent / 100, f32::total_cmp).1;
    (percentile(50) / MIDDLE_GREY).max(percentile(99) / MOST_CONTRAST).min(1.0)
}

/// The whole stops of exposure that `look` must gain for `value` to be at most white.
pub(super) fn stops_to_white(value: f32, look: &Look) -> i32 {
    (-value.log2() - look.exposure).floor().clamp(-64.0, 64.0) as i32
}

/// The stops by which two images are brightened to be seen: 0 unless both are dim.
pub(super) fn lift(images: [&Image; 2], look: &Look) -> i32 {
    Some(stops_to_white(white(images[0]).max(white(images[1])), look)).filter(|&stops| stops >= LEAST_LIFT).unwrap_or(0)
}

/// The linear value of each sRGB level of 255.
pub(super) fn linear_levels() -> [f32; 256] {
    std::array::from_fn(|level| srgb_to_linear(level as f32 / 255.0))
}

/// Whether every colour is an sRGB level of 255.
pub(super) fn has_8_bits(image: &Image) -> bool {
    let (levels, linear) = (Look::default().levels(), linear_levels());
    image.pixels.iter().map(|&pixel| Vec4::from(pixel)).all(|pixel| {
        let rounded = levels(pixel.truncate() / pixel.w).map(|level| linear[usize::from(level)]);
        Vec3::from(rounded) * pixel.w == pixel.truncate()
    })
}

/// For each pixel, the most levels by which a channel differs. Levels go on below 0, and a pixel above white is
/// scaled down to it first.
pub(super) fn distances(reference: &Image, candidate: &Image, meaning: Meaning) -> Vec<u8> {
    let (white, levels) = (white(reference).min(white(candidate)), Look::default().levels());
    let signed = |color: Vec3| IVec3::from(levels(color.abs()).map(i32::from)) * color.signum().as_ivec3();
    let distance = |(&old, &new): (&[f32; 4], &[f32; 4])| match (same_bits(old, new), meaning) {
        (true, _) => 0,
        (false, Meaning::Label) => u8::MAX,
        (false, _) => {
            let [old, new] = [old, new].map(Vec4::from);
            let white = white.max(peak(old)).max(peak(new));
            let color = (signed(old.truncate() / white) - signed(new.truncate() / white)).abs().max_element();
            (color as f32).max(((old.w - new.w).abs() * 255.0).round()) as u8
        }
    };
    reference.pixels.par_iter().zip(&candidate.pixels).with_min_len(1 << 14).map(distance).collect()
}
