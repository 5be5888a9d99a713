//! Opens the files that users name, and those that a scene refers to.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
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

/// The text of a file that a user has named, which may be a pipe. A byte order mark gives its encoding.
pub fn read_text(path: &Path, most_bytes: u64) -> io::Result<String> {
    crate::sources::note(path);
    let mut bytes = Vec::new();
    if File::open(path)?.take(most_bytes + 1).read_to_end(&mut bytes)? as u64 > most_bytes {
        return Err(io::Error::other(format!("such a file may be at most {} MiB", most_bytes >> 20)));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
