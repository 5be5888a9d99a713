//! Sizes each dispatch from the time that the last one took, so that none comes near a watchdog.

use std::time::Duration;

/// Long enough to hide the cost of a submission, and far below the shortest watchdog, which is 640 ms.
const TARGET: Duration = Duration::from_millis(40);
/// Takes a software driver a few milliseconds.
const FIRST_ALLOWANCE: f64 = 65_536.0;
/// A batch is small enough that each invocation can take this many steps, or parking would cost more than tracing.
const USEFUL_BUDGET: f64 = 256.0;

pub struct Pace {
    /// The steps that all the invocations of a dispatch may take together.
    allowance: f64,
    most_steps: u32,
}

impl Pace {
    pub fn new(most_steps: u32) -> Self {
        Self { allowance: FIRST_ALLOWANCE, most_steps }
    }

    /// How many pixels to take on next.
    pub fn batch_size(&self) -> usize {
        ((self.allowance / USEFUL_BUDGET) as usize).max(256)
    }

    /// The steps for each of some invocations.
    pub fn budget(&self, invocations: u32) -> u32 {
        ((self.allowance / f64::from(invocations)) as u32).clamp(1, self.most_steps)
    }

    pub fn record(&mut self, steps: u64, elapsed: Duration) {
        let fitting = steps as f64 * TARGET.div_duration_f64(elapsed);
        // A short dispatch with few steps was mostly overhead, and says nothing against a longer one.
        let least = if elapsed < TARGET { self.allowance } else { self.allowance / 16.0 };
        self.allowance = fitting.clamp(least, 8.0 * self.allowance).max(1024.0);
    }

    /// After a driver has cut loops short at some budget. False if there is nothing left to cut.
    pub fn shorten(&mut self, failed_budget: u32) -> bool {
        self.most_steps = (failed_budget / 4).max(1);
        failed_budget > 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dispatches_settle_near_the_target_without_overshooting() {
        for steps_a_second in [1e6, 1e8, 1e11] {
            let mut pace = Pace::new(1 << 20);
            let mut elapsed = Duration::ZERO;
            for _ in 0..20 {
                let invocations = pace.batch_size().min(1 << 20) as u32;
                let steps = u64::from(invocations) * u64::from(pace.budget(invocations));
                elapsed = Duration::from_secs_f64(1e-4 + steps as f64 / steps_a_second);
                assert!(elapsed < 2 * TARGET, "{elapsed:?} at {steps_a_second}");
                pace.record(steps, elapsed);
            }
            assert!(elapsed > TARGET / 2, "{elapsed:?} at {steps_a_second}");
        }
    }
}
