//! Turns a strict job's first warning into its error.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use super::{Event, Job, Listener};
use crate::{Error, Result};

/// Stands between a job and its listener.
pub struct Warnings<'a> {
    listener: Listener<'a>,
    is_strict: bool,
    first: OnceLock<String>,
}

impl<'a> Warnings<'a> {
    pub fn new(job: &Job, listener: Listener<'a>) -> Self {
        Self { listener, is_strict: job.strict, first: OnceLock::new() }
    }

    pub fn hear(&self, event: Event) -> ControlFlow<()> {
        match event {
            Event::Warning(message) if self.is_strict => _ = self.first.set(message.into()),
            other => (self.listener)(other)?,
        }
        if self.first.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn check(&self) -> Result<()> {
        self.first.get().map_or(Ok(()), |warning| Err(Error::Strict(warning.clone())))
    }
}
