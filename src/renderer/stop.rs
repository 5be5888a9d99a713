//! When a render ends.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::{Progress, Renderer};
use crate::film::Film;
use crate::{Error, Result};

/// How long a render runs before its length is judged.
const GLANCE: Duration = Duration::from_secs(1);
/// The least that a round of a long render takes, so that what comes between rounds costs nothing.
const ROUND: Duration = Duration::from_secs(8);
/// The CPU is fastest with this many samples of a pixel side by side.
const FEWEST_IN_A_ROUND: u32 = 64;

/// When a render ends. No pixel ever gets more than the scene's number of samples, so raise that for the last two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stop {
    /// At the scene's number of samples.
    #[default]
    Samples,
    /// For each tile of 8x8 pixels, when its estimated RMS error on a screen is within this share of white.
    ///
    /// The image has the same bits on every backend. It is slightly biased, as its samples decide their own number.
    Noise(f32),
    /// After about this long, with the same number of samples in every pixel, and at least one.
    Time(Duration),
}

impl Renderer {
    /// Adds samples to a film until `stop`, unless `progress` asks to stop sooner. A later call goes on from there.
    pub fn finish(
        &mut self,
        film: &mut Film,
        stop: Stop,
        progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        match stop {
            Stop::Samples => self.fill(film, progress),
            Stop::Noise(level) if level > 0.0 => self.clean(film, level, progress),
            Stop::Noise(level) => Err(Error::Invalid(format!("the noise level must be above 0, not {level}"))),
            Stop::Time(limit) => self.spend(film, limit, progress),
        }
    }

    /// Finishes pixel after pixel, which is fastest. A render that proves long goes on in rounds over the whole
    /// film, so that it is worth a look whenever it is stopped.
    fn fill(&mut self, film: &mut Film, mut progress: impl FnMut(Progress) -> ControlFlow<()>) -> Result<()> {
        let (start, cap) = (Instant::now(), self.settings.samples);
        film.aim_at(cap);
        let (total, mut asked) = (film.owed(), false);
        let in_a_round = |done: u64| done as f64 * ROUND.div_duration_f64(start.elapsed());
        let stopped = self.trace(film, |done| {
            asked |= progress(Progress { done, total }).is_break();
            let is_long = start.elapsed() > GLANCE && done > 0 && total as f64 > 2.0 * in_a_round(done);
            if asked || is_long { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        while stopped && !asked && film.samples() < cap {
            film.aim_at(cap);
            let earlier = total - film.owed();
            let step = ((in_a_round(earlier) / film.pixels.len() as f64) as u32).clamp(1, cap);
            film.aim_at((film.samples() + step).next_multiple_of(FEWEST_IN_A_ROUND).min(cap));
            if self.trace(film, |done| progress(Progress { done: earlier + done, total }))? {
                break;
            }
        }
        Ok(())
    }

    fn clean(
        &mut self,
        film: &mut Film,
        level: f32,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let (mut earlier, mut expected, caution) = (0, film.owed(), self.caution(film, level)?);
        loop {
            // The first round ends whichever one was interrupted.
            let (round, total) = (film.owed(), earlier + expected);
            if round > 0 && self.trace(film, |done| progress(Progress { done: earlier + done, total }))? {
                return Ok(());
            }
            earlier += round;
            expected = film.plan_round(level, self.settings.samples, &self.settings.look, &caution);
            if expected == 0 {
                return Ok(());
            }
        }
    }

    fn spend(
        &mut self,
        film: &mut Film,
        limit: Duration,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let (start, cap) = (Instant::now(), self.settings.samples);
        let (mut count, mut earlier) = (film.most_samples(), 0);
        // With samples already, the first round only evens out one that was interrupted.
        let mut step = u32::from(count == 0);
        loop {
            let round_start = Instant::now();
            count += step;
            film.aim_at(count);
            let round = film.owed();
            let observer = |done| {
                let done = earlier + done;
                let total = (done as f64 * limit.div_duration_f64(start.elapsed())) as u64;
                progress(Progress { done, total: total.max(earlier + round) })
            };
            if self.trace(film, observer)? {
                return Ok(());
            }
            earlier += round;
            let left = limit.saturating_sub(start.elapsed());
            step = if step == 0 { u32::from(!left.is_zero()) } else { next_step(step, round_start.elapsed(), left) };
            step = step.min(cap.saturating_sub(count));
            if step == 0 {
                return Ok(());
            }
        }
    }
}

/// The samples to add next, given that the last `step` took `taken`. Rounds grow while the pace is unsure, and then
/// take half of what is left, so that a machine that slows down does not overrun by much.
fn next_step(step: u32, taken: Duration, left: Duration) -> u32 {
    let affordable = (f64::from(step) * left.div_duration_f64(taken)).round() as u32;
    affordable.div_ceil(2).min(4 * step)
}

#[test]
fn steps_fill_the_time_to_within_half_a_sample() {
    for (each, limit, expected) in [(1, 10_000, 10_000), (30, 1000, 33), (70, 1000, 14), (5000, 1000, 1)] {
        let (mut count, mut step) = (0, 1);
        while step > 0 {
            count += step;
            let [taken, spent, limit] = [step * each, count * each, limit].map(|it| Duration::from_millis(it.into()));
            step = next_step(step, taken, limit.saturating_sub(spent));
        }
        assert_eq!(count, expected);
    }
}
