//! Reads the files that a model refers to. A model may come from anyone, so only regular files are read.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::{Error, Result, input, memory};

/// Reads a regular file.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let (file, length) = input::open(path)?;
        memory::check(length)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length.try_into().map_err(io::Error::other)?)?;
        file.take(length).read_to_end(&mut bytes)?;
        match bytes.starts_with(b"version https://git-lfs") {
            true => Err(io::Error::other("it is only a Git LFS pointer; `git lfs pull` fetches the file")),
            false => Ok(bytes),
        }
    };
    read().map_err(|cause| Error::Read { path: path.to_owned(), cause })
}

/// For a texture or an MTL file: one that is missing or of a foreign kind is a warning, and one that is bad an error.
pub(super) fn optional<T>(loaded: Result<T>, warnings: &mut Vec<String>) -> Result<Option<T>, String> {
    // Exporters write a folder, such as `.`, where they have no file to name.
    use ErrorKind::{InvalidFilename, IsADirectory, NotADirectory, NotFound, Unsupported};
    let error = match loaded {
        Ok(loaded) => return Ok(Some(loaded)),
        Err(error) => error,
    };
    let kinds = [NotFound, NotADirectory, IsADirectory, InvalidFilename, Unsupported];
    if !matches!(&error, Error::Read { cause, .. } if kinds.contains(&cause.kind())) {
        return Err(error.to_string());
    }
    warnings.push(format!("a file is left out: {error}"));
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_regular_files_are_read() {
        let folder = tempfile::tempdir().unwrap();
        assert!(read(folder.path()).unwrap_err().to_string().contains("not a regular file"));
        #[cfg(unix)]
        assert!(read(Path::new("/dev/zero")).unwrap_err().to_string().contains("not a regular file"));
    }
}
