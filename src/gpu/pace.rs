//! Sizes each dispatch from the times that earlier ones took, so that none comes near a watchdog.

use std::time::Duration;

/// Long enough to hide the host's work, and far below the shortest watchdog, which is 640 ms.
const TARGET: Duration = Duration::from_millis(20);
/// Takes a software driver a few milliseconds.
const FIRST_ALLOWANCE: f64 = 32_768.0;
const LEAST_ALLOWANCE: f64 = 1024.0;
/// A batch is small enough that each invocation can take this many steps, or parking would cost more than tracing.
const USEFUL_BUDGET: f64 = 128.0;
const FEWEST_PIXELS: usize = 256;

pub struct Pace {
    /// The steps that all the invocations of a dispatch may take together.
    allowance: f64,
    most_steps: u32,
    most_pixels: usize,
    /// The size at which batches were last drawn up anew.
    settled_size: usize,
}

impl Pace {
    pub fn new(most_steps: u32, most_pixels: usize) -> Self {
        Self { allowance: FIRST_ALLOWANCE, most_steps, most_pixels, settled_size: FEWEST_PIXELS }
    }

    /// The most pixels to take on next.
    pub fn batch_size(&self) -> usize {
        ((self.allowance / USEFUL_BUDGET) as usize).max(FEWEST_PIXELS).min(self.most_pixels)
    }

    /// The steps for each invocation of a new batch.
    pub fn first_budget(&self, pixels: usize) -> u32 {
        ((self.allowance / pixels as f64) as u32).clamp(1, self.most_steps)
    }

    /// The same for a batch that has had a dispatch. Invocations end one by one, and leave their time to the rest.
    pub fn next_budget(&self, budget: u32, elapsed: Duration) -> u32 {
        ((f64::from(budget) * TARGET.div_duration_f64(elapsed).min(4.0)) as u32).clamp(1, self.most_steps)
    }

    pub fn record(&mut self, steps: u64, elapsed: Duration) {
        let fitting = steps as f64 * TARGET.div_duration_f64(elapsed);
        // A dispatch with few steps was mostly idle lanes, and says nothing against a full one unless it ran long.
        let least = if elapsed < 2 * TARGET { self.allowance } else { self.allowance / 16.0 };
        self.allowance = fitting.max(least).min(8.0 * self.allowance).max(LEAST_ALLOWANCE);
    }

    /// Whether to give up the timid batches of the start, which would hold a large GPU to a few lanes for all of
    /// their samples. Each yes is for a larger size, so there are only a few.
    pub fn outgrows_batches(&mut self) -> bool {
        let outgrown = self.batch_size() >= 4 * self.settled_size;
        if outgrown {
            self.settled_size = self.batch_size();
        }
        outgrown
    }

    /// After a driver has cut loops short at some budget. False if there is nothing left to cut.
    pub fn shorten(&mut self, failed_budget: u32) -> bool {
        self.most_steps = (failed_budget / 4).max(1);
        failed_budget > 1
    }

    /// After a driver has dropped a submission, perhaps for its length.
    pub fn start_over(&mut self) {
        *self = Self::new(self.most_steps, self.most_pixels);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dispatches_settle_near_the_target_without_overshooting() {
        for steps_a_second in [1e6, 1e8, 1e11] {
            let time = |steps: u64| Duration::from_secs_f64(1e-4 + steps as f64 / steps_a_second);
            let mut pace = Pace::new(1 << 20, 1 << 20);
            let (mut elapsed, mut regroupings) = (Duration::ZERO, 0);
            for _ in 0..20 {
                let pixels = pace.batch_size();
                let budget = pace.first_budget(pixels);
                elapsed = time(pixels as u64 * u64::from(budget));
                let later = time(pixels as u64 * u64::from(pace.next_budget(budget, elapsed)));
                assert!(elapsed.max(later) < 2 * TARGET, "{elapsed:?} and {later:?} at {steps_a_second}");
                pace.record(pixels as u64 * u64::from(budget), elapsed);
                regroupings += u32::from(pace.outgrows_batches());
            }
            assert!(elapsed > TARGET / 2, "{elapsed:?} at {steps_a_second}");
            assert!(regroupings <= 6, "{regroupings} at {steps_a_second}");
        }
    }
}
