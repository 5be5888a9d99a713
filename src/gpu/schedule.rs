//! Keeps the GPU's queue fed while the host reads reports and pixels.
//!
//! Two batches take turns, so that one runs while the other is looked at or replaced. A last batch gets its next
//! dispatch before it is known to need one. Results are taken in the queue's order, so pixels reach the host only after
//! every dispatch before them has proved sound.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use super::pace::Pace;
use super::workspace::{BatchBuffers, Outcome, PendingSubmission, Workspace};
use crate::Result;
use crate::kernel::host::Pixel;
use crate::tracer::{Observer, Timings};

const OPEN_BATCHES: usize = 2;
/// A batch comes back to the host at least this often, so that a failure loses little.
const READBACK_EVERY: Duration = Duration::from_secs(1);

/// A kernel, and what is known of its speed.
pub struct Kernel {
    pub pipeline: wgpu::ComputePipeline,
    pub pace: Pace,
}

/// A call to `trace`.
pub struct TraceRequest<'a> {
    pub pixels: &'a mut [Pixel],
    /// What has reached `pixels`.
    pub added: Tally,
    pub timings: &'a mut Timings,
    pub observer: Observer<'a>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub samples: u64,
    pub rays: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Stopped,
    /// The GPU can take far larger batches than those that were open.
    Outgrown,
    /// The driver ended the loops of a dispatch, which had this budget.
    CutShort(u32),
    /// The driver left out all or part of a submission.
    Dropped,
}

/// One pass over a job's pixels.
pub struct Schedule<'a, 'b> {
    workspace: &'a mut Workspace,
    kernel: &'a mut Kernel,
    request: &'a mut TraceRequest<'b>,
    /// The first pixel that no batch has taken.
    next: usize,
    /// The one whose turn is next comes first.
    open: VecDeque<PixelBatch>,
    queued: VecDeque<Submission>,
    /// What is still on the GPU alone, by each batch's first pixel.
    unread: HashMap<usize, Tally>,
    ending: Ending,
}

struct PixelBatch {
    pixels: Range<usize>,
    buffers: BatchBuffers,
    budget: u32,
    last_readback: Instant,
}

struct Submission {
    pixels: Range<usize>,
    /// `None` for a readback.
    budget: Option<u32>,
    submission: PendingSubmission,
    sent: Instant,
}

impl<'a, 'b> Schedule<'a, 'b> {
    pub fn new(workspace: &'a mut Workspace, kernel: &'a mut Kernel, request: &'a mut TraceRequest<'b>) -> Self {
        let (open, queued, unread) = Default::default();
        Self { workspace, kernel, request, next: 0, open, queued, unread, ending: Ending::Finished }
    }

    pub fn run(mut self) -> Result<Ending> {
        loop {
            self.fill_queue()?;
            let Some(Submission { pixels, budget, submission, sent }) = self.queued.pop_front() else {
                return Ok(self.ending);
            };
            let start = Instant::now();
            let target = budget.is_none().then(|| &mut self.request.pixels[pixels.clone()]);
            match (self.workspace.receive(submission, target)?, budget) {
                (None, _) => return Ok(self.fault(Ending::Dropped)),
                (Some(_), None) => {
                    self.request.added += self.unread.remove(&pixels.start).unwrap_or_default();
                    self.request.timings.readback += start.elapsed();
                }
                (Some(Outcome { report, .. }), Some(_)) if report.ended as usize != pixels.len() => {
                    return Ok(self.fault(Ending::Dropped));
                }
                (Some(Outcome { report, .. }), Some(budget)) if report.cut_short > 0 => {
                    return Ok(self.fault(Ending::CutShort(budget)));
                }
                (Some(outcome), Some(budget)) => {
                    let elapsed = self.workspace.gpu_time(&outcome).unwrap_or(sent.elapsed());
                    self.after_dispatch(pixels, budget, outcome, elapsed)?;
                }
            }
        }
    }

    /// A stop that was asked for stands, whatever is lost after it.
    fn fault(&self, fault: Ending) -> Ending {
        if self.ending == Ending::Stopped { self.ending } else { fault }
    }

    fn fill_queue(&mut self) -> Result<()> {
        while self.dispatches().count() < self.workspace.queue_depth() {
            let is_busy = |batch: &PixelBatch| self.dispatches().any(|dispatch| dispatch.pixels == batch.pixels);
            if self.open.len() < OPEN_BATCHES && self.open.iter().all(is_busy) {
                self.open_batch()?;
            }
            let Some(mut batch) = self.open.pop_front() else { break };
            let sent = Instant::now();
            let submission = self.workspace.dispatch(&self.kernel.pipeline, &mut batch.buffers, batch.budget)?;
            self.queued.push_back(Submission {
                pixels: batch.pixels.clone(),
                budget: Some(batch.budget),
                submission,
                sent,
            });
            self.open.push_back(batch);
        }
        Ok(())
    }

    fn dispatches(&self) -> impl Iterator<Item = &Submission> {
        self.queued.iter().filter(|submission| submission.budget.is_some())
    }

    fn open_batch(&mut self) -> Result<()> {
        self.next += self.request.pixels[self.next..].iter().take_while(|pixel| pixel.count >= pixel.goal).count();
        let left = self.request.pixels.len() - self.next;
        if left > 0 {
            // In even parts, since a small remainder would leave most of the GPU idle.
            let size = left.div_ceil(left.div_ceil(self.kernel.pace.batch_size()));
            let pixels = self.next..self.next + size;
            self.next = pixels.end;
            let buffers = self.workspace.load(&self.request.pixels[pixels.clone()])?;
            let budget = self.kernel.pace.first_budget(size);
            self.open.push_front(PixelBatch { pixels, buffers, budget, last_readback: Instant::now() });
        }
        Ok(())
    }

    fn after_dispatch(&mut self, pixels: Range<usize>, budget: u32, outcome: Outcome, elapsed: Duration) -> Result<()> {
        let (report, pace) = (outcome.report, &mut self.kernel.pace);
        self.request.timings.kernel += elapsed;
        pace.record(u64::from(report.steps) * 16, elapsed);
        *self.unread.entry(pixels.start).or_default() +=
            Tally { samples: report.samples.into(), rays: report.rays.into() };

        if let Some(place) = self.open.iter().position(|batch| batch.pixels == pixels) {
            self.open[place].budget = pace.next_budget(budget, elapsed);
            if report.unfinished == 0 {
                self.close(place)?;
            } else if pixels.len() < self.request.pixels.len() && pace.outgrows_batches() {
                self.wind_down(Ending::Outgrown)?;
            } else if self.open[place].last_readback.elapsed() > READBACK_EVERY {
                self.read_back(place)?;
            }
        }
        let done = self.request.added.samples + self.unread.values().map(|tally| tally.samples).sum::<u64>();
        if self.ending != Ending::Stopped && (self.request.observer)(done).is_break() {
            self.wind_down(Ending::Stopped)?;
        }
        Ok(())
    }

    fn read_back(&mut self, place: usize) -> Result<()> {
        let (batch, sent) = (&mut self.open[place], Instant::now());
        batch.last_readback = sent;
        let submission = self.workspace.read_back(&batch.buffers)?;
        self.queued.push_back(Submission { pixels: batch.pixels.clone(), budget: None, submission, sent });
        Ok(())
    }

    fn close(&mut self, place: usize) -> Result<()> {
        self.read_back(place)?;
        self.open.remove(place).into_iter().for_each(|batch| self.workspace.unload(batch.buffers));
        Ok(())
    }

    /// Keeps the whole samples of the open batches, and opens no more.
    fn wind_down(&mut self, ending: Ending) -> Result<()> {
        (self.ending, self.next) = (ending, self.request.pixels.len());
        (0..self.open.len()).try_for_each(|_| self.close(0))
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.samples += other.samples;
        self.rays += other.rays;
    }
}
