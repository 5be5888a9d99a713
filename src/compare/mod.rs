//! Whether two images agree, and if not, how and where.

mod case;
mod contents;
mod evidence;
mod faults;
mod layer;
mod lines;
mod measure;
mod noise;
mod origin;
mod paired;
mod patches;
mod reference;
mod replay;
mod report;
mod scale;
mod stored;
mod suite;
mod thresholds;
mod tiles;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use case::{Case, is_junit, junit};
pub use contents::Contents;
pub use evidence::Evidence;
pub use measure::Difference;
pub use reference::Render;
pub use replay::first_differing_sample;
pub use report::Report;
pub use stored::as_stored;
pub use suite::Suite;
pub use thresholds::Thresholds;

use self::faults::Faults;
use self::layer::Meaning;
use crate::image::{Image, Look};

/// How well two images agree, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every bit is equal.
    Identical,
    /// The differences are of the kind that rounding makes, or within the noise of a reference that has its own.
    Equivalent,
    /// One image is wrong.
    Different,
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Identical => "identical",
            Self::Equivalent => "equivalent",
            Self::Different => "different",
        })
    }
}

/// A verdict on a candidate image, and the evidence for it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// How well the candidate agrees with the reference.
    pub verdict: Verdict,
    /// Why it fails. There is at least one if it is [`Verdict::Different`].
    pub reasons: Vec<String>,
    /// How it was judged, where that is not the usual way.
    pub notes: Vec<String>,
    /// Whether the reference was taken to have other noise, and was tested statistically.
    pub statistical: bool,
    /// The layer or frame that the figures are of, unless it is the file's own picture.
    pub layer: Option<String>,
    /// The share of pixels whose bits are equal, from 0 to 1.
    pub identical: f64,
    /// Where a channel differs the most.
    pub largest_error: Option<Difference>,
    /// The first pixel in reading order whose bits differ.
    pub first_difference: Option<Difference>,
    /// The peak signal-to-noise ratio of the 8-bit pictures in decibels, unless they are equal.
    pub psnr: Option<f64>,
    /// The mean FLIP error of the 8-bit pictures, from 0 to 1 (Andersson et al. 2020).
    pub flip: Option<f64>,
    /// Which pixels a test blames. Empty unless one has failed.
    #[serde(skip)]
    blamed: Vec<bool>,
    #[serde(skip)]
    meaning: Meaning,
}

impl Comparison {
    /// Judges two renders of one scene, seed and sample count, by a statistical test of their paired differences.
    ///
    /// `look` bears only on PSNR and FLIP.
    pub fn of_renders(reference: &Image, candidate: &Image, look: &Look) -> Self {
        Self::judged(reference, candidate, look, || paired::faults(reference, candidate))
    }

    /// Judges two images of any origin by thresholds. `look` bears only on PSNR and FLIP.
    pub fn of_images(reference: &Image, candidate: &Image, look: &Look, thresholds: &Thresholds) -> Self {
        Self::judged(reference, candidate, look, || thresholds.faults(reference, candidate, Meaning::Color))
    }

    /// Calls `faults` only on finite images of one size that differ.
    fn judged(reference: &Image, candidate: &Image, look: &Look, faults: impl FnOnce() -> Faults) -> Self {
        let mut found = Self {
            verdict: Verdict::Different,
            reasons: Vec::new(),
            notes: Vec::new(),
            statistical: false,
            layer: None,
            identical: 0.0,
            largest_error: None,
            first_difference: None,
            psnr: None,
            flip: None,
            blamed: Vec::new(),
            meaning: Meaning::Color,
        };
        let [(width, height), (other_width, other_height)] = [reference, candidate].map(|it| (it.width, it.height));
        if (width, height) != (other_width, other_height) {
            let sizes = format!("the reference is {width}x{height}, and the candidate {other_width}x{other_height}");
            found.reasons.push(format!("the sizes differ: {sizes}"));
            return found;
        }

        let differences = || measure::differences(reference, candidate);
        found.identical = 1.0 - differences().count() as f64 / reference.pixels.len().max(1) as f64;
        found.first_difference = differences().next();
        found.largest_error = differences().reduce(|most, next| if next.error > most.error { next } else { most });
        (found.psnr, found.flip) = measure::psnr_and_flip(reference, candidate, look);

        found.reasons.extend(not_finite("reference", reference).into_iter().chain(not_finite("candidate", candidate)));
        match (found.reasons.is_empty(), found.first_difference) {
            (true, None) => found.verdict = Verdict::Identical,
            (true, Some(_)) => found.rule(faults()),
            (false, _) => {}
        }
        found
    }

    /// Gives images that differ the verdict of a test, in place of any before.
    fn rule(&mut self, faults: Faults) {
        (self.reasons, self.blamed) = faults.into_parts();
        self.verdict = if self.reasons.is_empty() { Verdict::Equivalent } else { Verdict::Different };
    }

    /// The evidence in words, a line for each point.
    pub fn details(&self) -> Vec<String> {
        let mut lines = [&self.reasons[..], &self.notes].concat();
        if let (Some(first), Some(largest)) = (&self.first_difference, &self.largest_error) {
            // Rounded down, so that one pixel in a million does not read as 100%.
            let equal = (self.identical * 1e6).floor() / 1e4;
            let psnr = self.psnr.map_or("infinite".into(), |psnr| format!("{psnr:.1} dB"));
            let flip = self.flip.map_or(String::new(), |flip| format!(", FLIP {flip:.5}"));
            let place = self.layer.as_ref().map_or(String::new(), |layer| format!("{layer}: "));
            lines.push(format!("{place}{equal}% of pixels are equal, PSNR {psnr}{flip}"));
            lines.push(format!("largest error {:.2e} at {largest}", largest.error));
            lines.push(format!("first difference at {first}"));
        }
        lines
    }
}

fn not_finite(role: &str, image: &Image) -> Option<String> {
    let mut bad = image.pixels.iter().enumerate().filter(|(_, pixel)| !pixel.iter().all(|value| value.is_finite()));
    let (x, y) = measure::position(image, bad.next()?.0);
    Some(format!("the {role} has a NaN or an infinity at ({x}, {y}), and in {} more pixels", bad.count()))
}
