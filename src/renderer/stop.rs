//! When a render ends.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::{Progress, Renderer};
use crate::film::Film;
use crate::{Error, Result};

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
            Stop::Samples => self.advance(film, self.settings.samples, progress),
            Stop::Noise(level) if level > 0.0 => self.clean(film, level, progress),
            Stop::Noise(level) => Err(Error::Invalid(format!("the noise level must be above 0, not {level}"))),
            Stop::Time(limit) => self.spend(film, limit, progress),
        }
    }

    fn clean(
        &mut self,
        film: &mut Film,
        level: f32,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        let (mut earlier, mut expected) = (0, film.owed());
        loop {
            // The first round ends whichever one was interrupted.
            let (round, total) = (film.owed(), earlier + expected);
            if round > 0 && self.trace(film, |done| progress(Progress { done: earlier + done, total }))? {
                return Ok(());
            }
            earlier += round;
            expected = film.plan_round(level, self.settings.samples, &self.settings.look);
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
        let (mut count, mut step, mut earlier) = (film.most_samples(), 1, 0);
        while step > 0 {
            let round_start = Instant::now();
            count = (count + step).min(cap);
            film.aim_at(count);
            let round = film.owed();
            let observer = |done| {
                let done = earlier + done;
                let total = (done as f64 * limit.div_duration_f64(start.elapsed())) as u64;
                progress(Progress { done, total: total.max(earlier + round) })
            };
            if self.trace(film, observer)? {
                break;
            }
            earlier += round;
            step = next_step(step, round_start.elapsed(), limit.saturating_sub(start.elapsed())).min(cap - count);
        }
        Ok(())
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
