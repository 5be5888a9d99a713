//! Opens the files that a scene refers to.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

/// A regular file and its length. A device might never end, and a pipe might never open.
pub fn open(path: &Path) -> io::Result<(File, u64)> {
    crate::sources::note(path);
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        let kind = if metadata.is_dir() { ErrorKind::IsADirectory } else { ErrorKind::Other };
        return Err(io::Error::new(kind, "it is not a regular file"));
    }
    Ok((File::open(path)?, metadata.len()))
}
