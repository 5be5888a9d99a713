//! Takes one image from its checkpoint to its end.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use super::checkpoint::Checkpoint;
use super::{Event, Job, Listener, Rendered, Summary, announce_fallback};
use crate::film::Part;
use crate::image::Format;
use crate::render_state::RenderState;
use crate::renderer::{Progress, Renderer, Stop};
use crate::{Error, Result};

/// A quicker render is not saved when its output fails, as after `| head`: a stray file would cost more than it saves.
const WORTH_KEEPING: Duration = Duration::from_secs(5);

pub struct Run<'a> {
    job: &'a Job,
    renderer: &'a mut Renderer,
    listener: Listener<'a>,
    state: RenderState,
    checkpoint: Checkpoint,
    has_failed_to_save: bool,
    output: Option<&'a Path>,
    /// The film's, as of the last save. Counting them takes a noticeable time in a quick render.
    paths: u64,
    /// When the film was finished.
    traced: Instant,
}

impl<'a> Run<'a> {
    pub fn resume(
        job: &'a Job,
        renderer: &'a mut Renderer,
        mut state: RenderState,
        output: Option<&'a Path>,
        listener: Listener<'a>,
    ) -> Self {
        let checkpoint = Checkpoint::resume(&mut state, renderer, output, job.spare_folder.as_deref(), listener);
        let (paths, traced) = (checkpoint.resumed_paths, Instant::now());
        Self { job, renderer, listener, state, checkpoint, has_failed_to_save: false, output, paths, traced }
    }

    /// Traces the film and its passes, with the denoiser's `guides` if they are wanted.
    pub fn finish(mut self, guides: bool) -> Result<Rendered> {
        let start = Instant::now();
        let mut result = self.trace(guides);
        if let (Err(Error::Gpu(why)), Some(fallback)) = (&result, &self.job.fallback) {
            self.save();
            announce_fallback(why, fallback, self.listener);
            result = self.renderer.move_to(fallback).and_then(|()| self.trace(guides));
        }
        if let Err(cause) = result {
            if self.state.film.paths() == 0 {
                return Err(cause);
            }
            self.identify();
            return Err(self.checkpoint.rescue(&self.state, cause));
        }
        if self.state.spent >= WORTH_KEEPING.min(self.job.checkpoint_every) {
            self.identify();
        }
        let summary = Summary {
            resumed_paths: self.checkpoint.resumed_paths,
            render_time: self.traced - start,
            develop_time: self.traced.elapsed(),
            ..Summary::of(&self.state, self.renderer)
        };
        Ok(Rendered { state: self.state, checkpoint: self.checkpoint, summary })
    }

    fn trace(&mut self, guides: bool) -> Result<()> {
        // A part is judged by its camera alone, which needs no samples.
        let is_part = self.state.film.part() != Part::WHOLE;
        if is_part && self.warn_if_blank()?.is_break() {
            return Err(Error::Interrupted);
        }
        while self.trace_until_due()? {
            self.save();
        }
        self.traced = Instant::now();
        let RenderState { film, metadata, passes, .. } = &mut self.state;
        *passes = self.renderer.passes(film, metadata, guides, &|| (self.listener)(Event::Progress(1.0)))?;
        if is_part { Ok(()) } else { self.warn_if_blank().map(drop) }
    }

    fn warn_if_blank(&mut self) -> Result<ControlFlow<()>> {
        let has_8_bits = self.output.is_some_and(|path| Format::from_path(path).is_ok_and(|it| !it.holds_radiance()));
        let name = self.output.map(|path| format!("{}: ", path.display())).unwrap_or_default();
        let reason = self.renderer.why_blank(&self.state.film, has_8_bits)?;
        Ok(reason.map_or(ControlFlow::Continue(()), |reason| (self.listener)(Event::Warning(&(name + &reason)))))
    }

    /// Returns whether it stopped for a checkpoint.
    fn trace_until_due(&mut self) -> Result<bool> {
        let RenderState { film, spent, .. } = &mut self.state;
        let stop = match self.job.stop {
            Stop::Time(limit) => Stop::Time(limit.saturating_sub(*spent)),
            other => other,
        };
        let (start, earlier, mut interrupted, mut due) = (Instant::now(), self.paths, false, false);
        let result = self.renderer.finish(film, stop, |Progress { done, total }| {
            let share = (earlier + done) as f64 / (earlier + total).max(1) as f64;
            interrupted |= (self.listener)(Event::Progress(share)).is_break();
            // A stop drops the paths in flight, so one that comes before any has ended would come forever.
            due |= done > 0 && start.elapsed() >= self.job.checkpoint_every;
            if interrupted || due { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        *spent += start.elapsed();
        result.and(if interrupted { Err(Error::Interrupted) } else { Ok(due) })
    }

    /// A failure is no reason to stop, as the disk may have room again by the end.
    fn save(&mut self) {
        self.paths = self.state.film.paths();
        self.identify();
        if let Err(error) = self.checkpoint.save(&self.state)
            && !std::mem::replace(&mut self.has_failed_to_save, true)
        {
            _ = (self.listener)(Event::Warning(&format!("the progress is not being saved: {error}")));
        }
    }

    fn identify(&mut self) {
        self.state.fingerprint.get_or_insert_with(|| self.renderer.fingerprint());
    }
}
