//! A statistical test of a render against a reference that has other noise.
//!
//! A reference holds no variance, and may not even say how many samples it has. So the scene is rendered again with
//! another seed, doubling the samples until this control is as clean as the reference, and stored in the reference's
//! format. The control shows how far a sound reference may be from the render: in noise, and in the bias that clipping
//! and tone mapping make of noise. Unlike the variance of single samples, it sees what stratification gains.

mod pixels;
mod regions;

use glam::{DVec3, DVec4, Vec4};
use rayon::prelude::*;

use super::layer::Meaning;
use super::origin::Origin;
use super::{Faults, Thresholds, tiles};
use crate::Result;
use crate::image::{Format, Image};
use crate::scene::Settings;

/// A cleaner reference may show rare paths that the render has missed. Before it fails, the control takes up to this
/// many times the render's samples to find them too.
const MOST_EFFORT: u32 = 8;
/// Another release may be cleaner or noisier than this one, but is taken to be worth a quarter of its samples.
const LEAST_WORTH: u32 = 4;
/// Noise that cancels to this share between two images is the same noise.
const SHARED: f64 = 0.25;

/// Two finite images of one size.
pub(super) struct Pair<'a> {
    pub reference: &'a Image,
    pub candidate: &'a Image,
    pub meaning: Meaning,
    /// That of the reference's file.
    pub format: Format,
    /// What that file says of its render.
    pub origin: &'a Origin,
    pub limits: &'a Thresholds,
}

/// The last two controls: one noisier than the reference, and one that is not.
type Controls<'a> = [&'a Image; 2];

impl Pair<'_> {
    /// What is wrong with the candidate, unless it is too small to test.
    ///
    /// It has `samples`, and `control` gets rising counts.
    pub fn test(&self, samples: u32, mut control: impl FnMut(u32) -> Result<Image>) -> Result<Option<Faults>> {
        if self.reference.pixels.len() < tiles::SIDE.pow(2) as usize {
            return Ok(None);
        }
        let most = (samples * MOST_EFFORT).min(Settings::MAX_SAMPLES);
        let (mut count, mut noisier) = ((self.origin.fewest_samples() / LEAST_WORTH).clamp(1, samples.max(1)), None);
        loop {
            let latest = control(count)?;
            let (is_noisier, shares_noise) = self.weigh(&latest);
            let shares_noise = shares_noise && count >= samples && self.origin.may_have(samples);
            let is_last = !is_noisier || shares_noise || count >= most;
            if is_last || count >= samples {
                let controls = [noisier.as_ref().unwrap_or(&latest), &latest];
                let mut faults = self.biased_regions((!shares_noise).then_some(controls));
                self.add_patches(controls, count.min(samples), &mut faults);
                if is_last || faults.is_empty() {
                    return Ok(Some(faults));
                }
            }
            (count, noisier) = ((2 * count).min(if count < samples { samples } else { most }), Some(latest));
        }
    }

    /// Whether the control is clearly noisier than the reference, and whether the reference mostly has the render's
    /// own noise. Both count pixels and look at the steps between neighbours, so that a fault has little say.
    fn weigh(&self, control: &Image) -> (bool, bool) {
        let step =
            |other: &Image, index: usize| (self.gap(other, index) - self.gap(other, index + 1)).abs().element_sum();
        let vote = |pair: usize| {
            let (of_reference, of_control) = (step(self.reference, 2 * pair), step(control, 2 * pair));
            let votes = [of_reference < of_control, of_reference > of_control, of_reference < SHARED * of_control];
            DVec3::from(votes.map(f64::from))
        };
        let votes: DVec3 = (0..control.pixels.len() / 2).into_par_iter().with_min_len(1 << 12).map(vote).sum();
        let [noisier, cleaner, shared] = votes.to_array();
        // A sign test, at two standard deviations.
        (noisier - cleaner > 2.0 * (noisier + cleaner).sqrt(), shared > 0.5 * (noisier + cleaner))
    }

    /// How far the candidate is above another image in one pixel. A control's NaN excuses nothing.
    fn gap(&self, other: &Image, index: usize) -> DVec4 {
        let gap = Vec4::from(self.candidate.pixels[index]).as_dvec4() - Vec4::from(other.pixels[index]).as_dvec4();
        if gap.is_finite() { gap } else { DVec4::ZERO }
    }

    /// The variance of the reference's gap in one pixel, going by the controls'.
    fn variance(&self, controls: Controls, index: usize) -> DVec4 {
        controls.iter().map(|control| self.gap(control, index)).map(|gap| 0.5 * gap * gap).sum()
    }
}
