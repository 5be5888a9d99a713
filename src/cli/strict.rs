//! `--strict`

use gpurt::{Error, Result};

use super::{Status, console, flags, refuse};

#[derive(Clone, Copy, clap::Args)]
pub struct StrictArgs {
    /// Make any warning an error
    #[arg(long, help_heading = None)]
    pub strict: bool,
}

impl StrictArgs {
    /// Call it before anything is written.
    pub fn check(self, warnings: &[String]) -> Result<()> {
        if self.strict && !warnings.is_empty() { Err(Error::Strict(warnings.join("\n  "))) } else { Ok(()) }
    }

    /// As [`Self::check`], and shows the warnings that are no error.
    pub fn warn(self, warnings: &[String]) -> Result<()> {
        self.check(warnings).map(|()| warnings.iter().for_each(console::warning))
    }
}

/// Fails a strict command for the warnings that came too late to stop it.
pub fn check_late_warnings() -> Result<()> {
    match console::has_warned() && flags::is_typed("strict") {
        true => refuse("there was a warning, and --strict makes it an error"),
        false => Ok(()),
    }
}

/// A command that has failed keeps its own status.
pub fn conclude(status: Status) -> Result<Status> {
    if matches!(status, Status::Done) { check_late_warnings().map(|()| status) } else { Ok(status) }
}
