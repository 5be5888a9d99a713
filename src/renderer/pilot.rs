//! Finds out, before a render stops on noise, whether some of its light comes by paths so rare that a tile could miss them.

use glam::Vec3;

use super::Renderer;
use crate::Result;
use crate::film::{Caution, Film, visible_gap};
use crate::kernel::host::Pixel;
use crate::scene::Integrator;

/// Single samples, spread over the whole image whatever the region or part.
const PILOT_SAMPLES: u32 = 1 << 16;
/// Those that stand out most are looked at. Paths that are more common than this, a tile finds by itself.
const SUSPECTS: usize = 64;
/// A highlight is bright in the next samples of its pixel too, and a rare path is not.
const RETRIALS: u32 = 32;
/// How many of the rare paths a tile should expect before it is judged.
const EXPECTED_IN_A_TILE: u32 = 8;

impl Renderer {
    /// Which of a film's tiles could look clean only because their light has yet to come.
    pub(super) fn caution(&mut self, film: &Film, level: f32) -> Result<Caution> {
        if self.settings.integrator != Integrator::Path || self.contents.is_dark {
            return Ok(Caution::default());
        }
        let mut blank = film.blank();
        blank.aim_at(1);
        Ok(Caution { covered: self.coverage(blank.pixels, |_| {})?, fewest_paths: self.fewest_paths(level)? })
    }

    /// The paths that a tile needs to meet the rare ones, or 0 if missing those would not show.
    fn fewest_paths(&mut self, level: f32) -> Result<u32> {
        let (width, height) = (u64::from(self.settings.width), u64::from(self.settings.height));
        let single = |index: u32| {
            let place = u64::from(index) * width * height / u64::from(PILOT_SAMPLES);
            let (position, count) = ((place % width) as u32 | ((place / width) as u32) << 16, index * (RETRIALS + 1));
            Pixel { position, count, goal: count + 1, ..Pixel::default() }
        };
        let value = |pixel: &Pixel| f64::from(Vec3::from_slice(&pixel.sum).max_element());
        let samples = self.sample((0..PILOT_SAMPLES).map(single).collect(), |_| {})?;
        // A lit wall is as bright beside a sample, and would crowd the rare paths out.
        let lead = |run: &[Pixel]| (value(&run[1]) - 2.0 * value(&run[0]).max(value(&run[2]))).max(0.0);
        let mut runs = Vec::from_iter(samples.windows(3));
        runs.select_nth_unstable_by_key(SUSPECTS, |run| (!lead(run).to_bits(), run[1].count));
        let mut suspects = Vec::from_iter(runs[..SUSPECTS].iter().map(|run| run[1]));
        suspects.sort_by_key(|pixel| pixel.count);

        let again = suspects.iter().map(|&pixel| Pixel { goal: pixel.goal + RETRIALS, ..pixel }).collect();
        let again = self.sample(again, |_| {})?;
        let values = suspects.iter().zip(&again).map(|(first, all)| (value(first), value(all) - value(first)));
        let mut rare = Vec::from_iter(values.filter(|&(first, others)| others < 0.5 * first));
        let (sum, squares) = rare.iter().fold((0.0, 0.0), |(sum, squares), (it, _)| (sum + it, squares + it * it));
        // Their light shows most where there is little other light.
        rare.sort_by(|a, b| a.1.total_cmp(&b.1));
        let without = rare.get(rare.len() / 2).map_or(0.0, |(_, others)| others / f64::from(RETRIALS));
        let with = without + sum / f64::from(PILOT_SAMPLES);
        if visible_gap(with as f32, without as f32, &self.settings.look) <= level {
            return Ok(0);
        }
        // Kish's effective sample size counts the paths that bring most of that light.
        Ok((f64::from(EXPECTED_IN_A_TILE * PILOT_SAMPLES) * squares / (sum * sum)) as u32)
    }
}
