//! Tells whether paths lead to one file, so that no output replaces an input or another output.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use super::{check_writable, follow_links, is_stream};
use crate::{Error, Result};

/// What all the paths to one file have in common, through symbolic and hard links.
#[derive(Debug, PartialEq, Eq, Hash)]
enum Identity {
    #[cfg(unix)]
    Inode {
        device: u64,
        number: u64,
    },
    Canonical(PathBuf),
}

impl Identity {
    /// `None` unless there is a regular file.
    fn of(path: &Path) -> Option<Self> {
        let path = without_missing_folders(path);
        match fs::metadata(&path).ok().filter(fs::Metadata::is_file)? {
            #[cfg(unix)]
            found => {
                use std::os::unix::fs::MetadataExt;
                Some(Self::Inode { device: found.dev(), number: found.ino() })
            }
            #[cfg(not(unix))]
            _ => path.canonicalize().ok().map(Self::Canonical),
        }
    }

    /// As [`Self::of`], but a file that is missing is known by the place where it would be.
    fn of_place(path: &Path) -> Option<Self> {
        let path = without_missing_folders(path);
        if !fs::metadata(&path).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Self::of(&path);
        }
        let target = follow_links(&path).ok()?;
        let below = |folder: &Path| Some(folder.canonicalize().ok()?.join(target.strip_prefix(folder).ok()?));
        target.ancestors().skip(1).find_map(below).map(Self::Canonical)
    }
}

/// `new/../a.png` leads nowhere now, and to `a.png` as soon as a writer has made the folder.
fn without_missing_folders(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut so_far, step| {
        match step == Component::ParentDir && so_far.file_name().is_some() && !so_far.exists() {
            true => _ = so_far.pop(),
            false => so_far.push(step),
        }
        so_far
    })
}

/// Whether two paths lead to one file that exists.
pub fn is_same(one: &Path, other: &Path) -> bool {
    Identity::of(one).is_some_and(|one| Some(one) == Identity::of(other))
}

/// Whether writing to `path` would replace a file.
pub fn would_replace(path: &Path) -> bool {
    Identity::of(path).is_some()
}

/// [`check_writable`] for all the outputs of a command. It also fails if two of them are one file.
pub fn check_outputs(outputs: &[PathBuf]) -> Result<()> {
    let mut seen = HashMap::new();
    for output in outputs.iter().filter(|output| !is_stream(output)) {
        check_writable(output)?;
        if let Some(other) = Identity::of_place(output).and_then(|identity| seen.insert(identity, output)) {
            let (other, output) = (other.display(), output.display());
            return Err(Error::Invalid(format!("{other} and {output} are one file, so they cannot both be outputs")));
        }
    }
    Ok(())
}

/// Files that must not be replaced, nor made if they are missing. Collect it from their paths.
#[derive(Debug, Default)]
pub struct Inputs(HashMap<Identity, PathBuf>);

impl<P: AsRef<Path>> FromIterator<P> for Inputs {
    fn from_iter<I: IntoIterator<Item = P>>(paths: I) -> Self {
        Self(
            paths
                .into_iter()
                .filter_map(|path| Some((Identity::of_place(path.as_ref())?, path.as_ref().into())))
                .collect(),
        )
    }
}

impl Inputs {
    /// Fails if one of `outputs` is one of these files, by any name.
    pub fn check_apart_from(&self, outputs: &[PathBuf]) -> Result<()> {
        let clash = outputs.iter().find_map(|output| Some((output, self.0.get(&Identity::of_place(output)?)?)));
        let Some((output, input)) = clash else { return Ok(()) };
        let alias = if input == output { String::new() } else { format!(" (as {})", input.display()) };
        let state = if would_replace(output) { "" } else { " that is missing" };
        Err(Error::Invalid(format!("{} is an input{alias}{state}, so it cannot be the output", output.display())))
    }
}
