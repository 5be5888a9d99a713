//! Writes files whole or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Replaces the file at `path` in one step, so that a failure leaves the old one as it was.
///
/// The old file's permissions are kept and symbolic links are followed. A device or a pipe is written in place.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let attempt = || {
        if is_stream(path) {
            return OpenOptions::new().write(true).open(path)?.write_all(contents);
        }
        let (mut draft, target) = start_draft(path)?;
        draft.as_file_mut().write_all(contents)?;
        draft.as_file().sync_data()?;
        draft.persist(target).map(drop).map_err(|failure| failure.error)
    };
    attempt().map_err(|cause| Error::Write { path: path.into(), cause })
}

/// Fails now if [`write()`] is bound to fail, and changes nothing. Call it before long work.
pub fn check_writable(path: &Path) -> Result<()> {
    // Opening a pipe would wait for its reader, and closing it would end the reader's input.
    if is_stream(path) {
        return Ok(());
    }
    start_draft(path).map(drop).map_err(|cause| Error::Write { path: path.into(), cause })
}

/// Whether `path` is a device or a pipe.
pub fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// An empty file beside the one that `path` leads to, and the name that it is to take.
fn start_draft(path: &Path) -> io::Result<(NamedTempFile, PathBuf)> {
    // A rename alone would also replace a read-only file.
    let permissions = match OpenOptions::new().write(true).open(path) {
        Ok(old) => Some(old.metadata()?.permissions()),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // This ends, since a cycle of links has already failed to open.
    let mut target = std::path::absolute(path)?;
    while let Ok(link) = fs::read_link(&target) {
        target.pop();
        target.push(link);
    }
    let names_a_folder = target.to_string_lossy().ends_with(std::path::is_separator);
    let folder = target.parent().filter(|_| !names_a_folder).ok_or(ErrorKind::IsADirectory)?;
    if !folder.is_dir() {
        return Err(io::Error::new(ErrorKind::NotFound, format!("there is no folder {}", folder.display())));
    }
    let draft = tempfile::Builder::new().prefix(".gpurt-").make_in(folder, |name| fs::File::create_new(name))?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    Ok((draft, target))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_new_file_has_the_usual_permissions_and_an_old_one_keeps_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let (ours, usual) = (folder.path().join("ours"), folder.path().join("usual"));
        write(&ours, b"one").unwrap();
        fs::write(&usual, b"").unwrap();
        assert_eq!(mode(&ours), mode(&usual));

        fs::set_permissions(&ours, fs::Permissions::from_mode(0o640)).unwrap();
        write(&ours, b"two").unwrap();
        assert_eq!((mode(&ours), fs::read(&ours).unwrap()), (0o640, b"two".to_vec()));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }

    #[test]
    fn a_link_is_followed_even_if_it_dangles() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("target", &link).unwrap();
        write(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(folder.path().join("target")).unwrap(), b"new");
    }

    #[test]
    fn a_pipe_is_written_in_place() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        check_writable(&pipe).unwrap();
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| fs::read(&pipe).unwrap());
            write(&pipe, b"through").unwrap();
            assert_eq!(reader.join().unwrap(), b"through");
        });
        assert!(fs::metadata(&pipe).unwrap().file_type().is_fifo());
    }

    #[test]
    fn unusable_paths_fail_the_check_and_usable_ones_leave_no_trace() {
        let folder = tempfile::tempdir().unwrap();
        check_writable(&folder.path().join("new.png")).unwrap();
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);

        symlink("cycle", folder.path().join("cycle")).unwrap();
        for name in ["missing/a.png", "", "new.png/", "cycle", &"long".repeat(100)] {
            assert!(check_writable(&folder.path().join(name)).is_err(), "{name}");
        }
    }
}
