//! Tests the mean of the whole image, and of tiles of every size.
//!
//! A sum of independent, symmetric differences exceeds `z` times the root of their squares with a chance of at most
//! `2 exp(-z² / 2)`, whatever their distributions (Efron 1969, "Student's t-Test Under Symmetry Conditions"). So a
//! firefly raises no alarm. The controls allow for differences that are not symmetric.

use std::iter::{self, Sum};

use glam::{DVec4, Vec4};

use super::{Controls, Pair};
use crate::compare::measure::{describe_shift, index};
use crate::compare::tiles::{SIDE, Tiles};
use crate::compare::{Faults, scale};

/// The chance of a false alarm. Bonferroni's correction divides it among the sizes, and then among their tests.
const SIGNIFICANCE: f64 = 1e-4;

/// Sums over a region, with a lane for each channel.
#[derive(Clone, Copy, Default)]
struct Sums {
    reference: DVec4,
    gap: DVec4,
    squared_gap: DVec4,
    control_gaps: [DVec4; 2],
    variance: DVec4,
    /// What rounding to 8 bits may add where all pixels round the same way.
    rounding: DVec4,
    pixels: u32,
    /// The sum of the gaps' signs, and how many have one. Both are 0 unless the noise is shared.
    signs: DVec4,
    signed: DVec4,
}

impl Pair<'_> {
    /// There are no controls if the noise is shared. It cancels then, and what is left is its own measure.
    pub(super) fn biased_regions(&self, controls: Option<Controls>) -> Faults {
        let (shares_noise, controls) = (controls.is_none(), controls.unwrap_or([self.candidate; 2]));
        let has_8_bits = scale::has_8_bits(self.reference);
        let smallest = Tiles::new(self.reference, |x, y| {
            let index = index(self.reference, x, y);
            let reference = Vec4::from(self.reference.pixels[index]).as_dvec4().abs();
            let gap = self.gap(self.reference, index);
            let rounding = if has_8_bits { reference.map(half_a_level) } else { DVec4::ZERO };
            let has_moved = gap.abs().cmpgt(self.limits.allowed_bias(reference) + rounding);
            let signs = if shares_noise { DVec4::select(has_moved, gap.signum(), DVec4::ZERO) } else { DVec4::ZERO };
            Sums {
                reference,
                gap,
                squared_gap: gap * gap,
                control_gaps: controls.map(|control| self.gap(control, index)),
                variance: self.variance(controls, index),
                rounding,
                pixels: 1,
                signs,
                signed: signs.abs(),
            }
        });
        let whole = Sums { rounding: DVec4::ZERO, ..smallest.total() };
        let sizes = Vec::from_iter(iter::successors(Some(smallest), Tiles::doubled));
        let needed =
            |regions: usize| (2.0 * (2.0 * (4 * regions * (sizes.len() + 1)) as f64 / SIGNIFICANCE).ln()).sqrt();

        let overall = (self.score(&whole).max_element() > needed(1)).then(|| self.describe(&whole, needed(1)));
        let overall = overall.map(|finding| format!("in the whole image, {finding}"));
        let mut faults = Faults::everywhere(self.reference, Vec::from_iter(overall));
        // The smallest tiles that fail say best where the fault is.
        for tiles in &sizes {
            let needed = needed(tiles.each().len());
            let scored = tiles.each().map(|(tile, sums)| (tile, sums, self.score(&sums).max_element()));
            let failing = Vec::from_iter(scored.filter(|&(.., score)| score > needed));
            if let Some((tile, sums, _)) = failing.iter().max_by(|one, other| one.2.total_cmp(&other.2)) {
                let (count, finding) = (tiles.each().len(), self.describe(sums, needed));
                let pixels = failing.iter().flat_map(|(tile, ..)| tile.indices(self.reference));
                faults.add(format!("{} of {count} tiles fail; in {tile}, {finding}", failing.len()), pixels);
                break;
            }
        }
        faults
    }

    /// By how many standard deviations the gap lies beyond the controls' gaps and the allowed bias.
    fn score(&self, sums: &Sums) -> DVec4 {
        let [one, other] = sums.control_gaps;
        let excused = sums.gap.clamp(one.min(other).min(DVec4::ZERO), one.max(other).max(DVec4::ZERO));
        let excess = (sums.gap - excused).abs() - self.limits.allowed_bias(sums.reference) - sums.rounding;
        let mut score = excess / sums.squared_gap.max(sums.variance).map(|it| it.sqrt().max(f64::MIN_POSITIVE));
        // A sign test sees more where the brightness varies. Over more pixels, it would take skewed noise for a bias.
        if sums.pixels <= SIDE.pow(2) {
            let by_signs = sums.signs * sums.gap.signum() / sums.signed.max(DVec4::ONE).map(f64::sqrt);
            score = DVec4::select(excess.cmpgt(DVec4::ZERO), score.max(by_signs), score);
        }
        score.as_mut()[self.meaning.channels().len()..].fill(0.0);
        score
    }

    fn describe(&self, sums: &Sums, needed: f64) -> String {
        let biased = self.meaning.channels().iter().enumerate().filter(|&(lane, _)| self.score(sums)[lane] > needed);
        let shifts = biased.map(|(lane, name)| describe_shift(name, sums.gap[lane], sums.reference[lane]));
        format!("{}, which noise does not explain", Vec::from_iter(shifts).join(", "))
    }
}

/// In linear light, near this value. A square root is close enough to the sRGB curve.
fn half_a_level(value: f64) -> f64 {
    0.0042 * (value + 0.001).sqrt()
}

impl Sum for Sums {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            reference: sum.reference + part.reference,
            gap: sum.gap + part.gap,
            squared_gap: sum.squared_gap + part.squared_gap,
            control_gaps: [0, 1].map(|control| sum.control_gaps[control] + part.control_gaps[control]),
            variance: sum.variance + part.variance,
            rounding: sum.rounding + part.rounding,
            pixels: sum.pixels + part.pixels,
            signs: sum.signs + part.signs,
            signed: sum.signed + part.signed,
        })
    }
}
