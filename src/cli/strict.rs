//! `--strict`

use std::path::Path;

use gpurt::image::Format;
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

    /// Warns if there is a reason why a scene's picture is black or empty.
    pub fn warn_of_blank(self, scene: &Path, reason: Option<&str>) -> Result<()> {
        self.warn(reason.map(|reason| format!("{}: {reason}", scene.display())).as_slice())
    }

    /// Warns of the flags that shape only 8-bit values, if the format holds radiance.
    ///
    /// They are no error, since scripts give one look to every format.
    pub fn check_look(self, format: Format) -> Result<()> {
        if !format.holds_radiance() {
            return Ok(());
        }
        let unused = flags::forbid(&["tonemap", "encoding"], "on an EXR, PFM or HDR file, which holds radiance");
        unused.or_else(|problem| self.warn(&[problem.to_string()]))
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
