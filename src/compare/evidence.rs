//! One verdict for all the layers and frames of a file.

use std::mem;

use super::layer::Meaning;
use super::{Comparison, Thresholds, Verdict, scale};
use crate::image::{Image, Look};

/// An animation may have a fault in each of hundreds of frames.
const MOST_REASONS: usize = 12;

/// A comparison, with the images that show it: those of the first layer or frame that has the worst verdict.
#[derive(Debug)]
pub struct Evidence {
    /// What was found.
    pub comparison: Comparison,
    /// The reference and the candidate, as they were judged.
    pub images: [Image; 2],
    /// How to show them.
    pub look: Look,
}

impl Evidence {
    /// Judges one layer by thresholds.
    pub(super) fn of_layer(mut images: [Image; 2], meaning: Meaning, look: Look, limits: &Thresholds) -> Self {
        if meaning == Meaning::Scalar {
            // Many programs store an infinite depth where there is no surface.
            let [reference, candidate] = images.each_mut().map(|image| &mut image.pixels);
            for (old, new) in
                reference.iter_mut().zip(candidate).filter(|(old, new)| old[0].is_infinite() && old == new)
            {
                (*old, *new) = ([0.0; 4], [0.0; 4]);
            }
        }
        let [reference, candidate] = &images;
        // In black pictures, PSNR and FLIP would find no fault.
        let lifted = Look { exposure: look.exposure + scale::lift([reference, candidate], &look) as f32, ..look };
        let comparison =
            Comparison::judged(reference, candidate, &lifted, || limits.faults(reference, candidate, meaning));
        Self { comparison: Comparison { meaning, ..comparison }, images, look }
    }

    /// Takes in the evidence from a further layer or frame.
    pub(super) fn absorb(&mut self, name: &str, mut other: Self) {
        let mut reasons = mem::take(&mut self.comparison.reasons);
        reasons.extend(other.comparison.reasons.iter().map(|reason| format!("{name}: {reason}")));
        let notes = mem::take(&mut self.comparison.notes);
        let statistical = self.comparison.statistical || other.comparison.statistical;
        if other.comparison.verdict > self.comparison.verdict {
            other.comparison.layer = Some(name.into());
            *self = other;
        }
        (self.comparison.reasons, self.comparison.notes, self.comparison.statistical) = (reasons, notes, statistical);
    }

    /// Ends the tally, with the faults that lie in no pixel.
    pub(super) fn conclude(mut self, mismatches: Vec<String>) -> Self {
        let Comparison { verdict, reasons, .. } = &mut self.comparison;
        reasons.splice(..0, mismatches);
        if !reasons.is_empty() {
            *verdict = Verdict::Different;
        }
        if reasons.len() > MOST_REASONS {
            let more = reasons.drain(MOST_REASONS - 1..).len();
            reasons.push(format!("and {more} more faults"));
        }
        self
    }
}

/// Says that `what` is in one file alone.
pub(super) fn only_in(role: &str, what: &[String]) -> Option<String> {
    (!what.is_empty()).then(|| format!("only the {role} has {}", what.join(", ")))
}

pub(super) fn other_frame_count([reference, candidate]: [u32; 2]) -> Option<String> {
    (reference != candidate)
        .then(|| format!("the frame counts differ: the reference has {reference}, and the candidate {candidate}"))
}
