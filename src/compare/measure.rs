//! Figures that describe how two images of one size differ.

use std::fmt;

use flip_rs::{DEFAULT_PPD, RgbImage, ldr_flip};
use glam::Vec4;
use serde::Serialize;

use crate::image::{Image, Look};

/// A pixel whose bits differ.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// From the left.
    pub x: u32,
    /// From the top.
    pub y: u32,
    /// Its value in the reference.
    pub reference: [f32; 4],
    /// Its value in the candidate.
    pub candidate: [f32; 4],
    /// The largest difference in a channel. A NaN counts as infinite.
    pub error: f32,
    /// The sample at which two renderers part, counted from 0, once [`super::first_differing_sample`] has found it.
    pub sample: Option<u32>,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "({}, {})", self.x, self.y)?;
        if let Some(sample) = self.sample {
            write!(formatter, ", from sample {sample}")?;
        }
        let channels = if self.reference[3] == 1.0 && self.candidate[3] == 1.0 { 3 } else { 4 };
        write!(formatter, ": {:?} became {:?}", &self.reference[..channels], &self.candidate[..channels])
    }
}

/// The x and y of a pixel's index.
pub(super) fn position(image: &Image, index: usize) -> (u32, u32) {
    ((index % image.width as usize) as u32, (index / image.width as usize) as u32)
}

/// Undoes [`position`].
pub(super) fn index(image: &Image, x: u32, y: u32) -> usize {
    y as usize * image.width as usize + x as usize
}

/// The pixels up to `reach` from one along each axis, itself among them.
pub(super) fn around(image: &Image, x: u32, y: u32, reach: u32) -> impl Iterator<Item = (u32, u32)> + use<> {
    let near = |at: u32, size: u32| at.saturating_sub(reach)..size.min(at + reach + 1);
    let columns = near(x, image.width);
    near(y, image.height).flat_map(move |y| columns.clone().map(move |x| (x, y)))
}

/// The largest magnitude among a pixel's colours.
pub(super) fn peak(pixel: Vec4) -> f32 {
    pixel.truncate().abs().max_element()
}

pub(super) fn same_bits(one: [f32; 4], other: [f32; 4]) -> bool {
    one.map(f32::to_bits) == other.map(f32::to_bits)
}

/// In reading order.
pub(super) fn differences<'a>(reference: &'a Image, candidate: &'a Image) -> impl Iterator<Item = Difference> + 'a {
    let pairs = reference.pixels.iter().copied().zip(candidate.pixels.iter().copied()).enumerate();
    pairs.filter(|&(_, (old, new))| !same_bits(old, new)).map(|(index, (old, new))| {
        let (x, y) = position(reference, index);
        let gaps = old.iter().zip(new).map(|(old, new)| (old - new).abs());
        let error = gaps.map(|gap| if gap.is_nan() { f32::INFINITY } else { gap }).fold(0.0, f32::max);
        Difference { x, y, reference: old, candidate: new, error, sample: None }
    })
}

/// PSNR is `None` where it is infinite, and FLIP where its library refuses the size.
pub(super) fn psnr_and_flip(reference: &Image, candidate: &Image, look: &Look) -> (Option<f64>, Option<f64>) {
    let [old, new] = [reference, candidate].map(|image| image.rgb8(look).into_flattened());
    if old == new {
        return (None, Some(0.0));
    }
    let squares: u64 = old.iter().zip(&new).map(|(&old, &new)| u64::from(old.abs_diff(new)).pow(2)).sum();
    let psnr = 10.0 * (255.0 * 255.0 * old.len() as f64 / squares as f64).log10();

    let picture = |levels| RgbImage::new(reference.width as usize, reference.height as usize, levels);
    let errors = picture(old).and_then(|old| ldr_flip(&old, &picture(new)?, DEFAULT_PPD)).ok();
    let mean = |errors: &[f32]| errors.iter().copied().map(f64::from).sum::<f64>() / errors.len() as f64;
    (Some(psnr), errors.map(|errors| mean(errors.pixels())))
}

/// Says how a channel's sum changed, as in "red is 1.00% higher".
pub(super) fn describe_shift(channel: &str, change: f64, before: f64) -> String {
    if before == 0.0 {
        return format!("{channel} is no longer 0");
    }
    format!("{channel} is {:.2}% {}", 100.0 * change.abs() / before, if change > 0.0 { "higher" } else { "lower" })
}
