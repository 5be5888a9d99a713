//! Writes files whole or not at all, and never over an input.

mod identity;
mod whole;

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

pub use self::identity::{Inputs, check_outputs, is_same, would_replace};
pub use self::whole::is_whole_image;
use crate::{Error, Result};

const DRAFT_PREFIX: &str = "draft-";
const MOST_ATTEMPTS: usize = 100;

/// Replaces the file at `path` in one step, so that a failure leaves the old one as it was.
///
/// The old file's permissions are kept and symbolic links are followed. A device or a pipe is written in place.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    Draft::new(path, |file| file.write_all(contents))?.publish()
}

/// Fails now if [`write()`] is bound to fail. Call it before long work.
///
/// It changes nothing, but to clear away what a killed writer of that file left.
pub fn check_writable(path: &Path) -> Result<()> {
    // Opening a pipe would wait for its reader, and closing it would end the reader's input.
    if is_stream(path) {
        return Ok(());
    }
    Stage::new(path).map(drop).map_err(cannot_write(path))
}

/// Whether `path` is a device or a pipe.
pub fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Whether `path` is a regular file that is not empty, as every finished output is.
pub fn has_contents(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0)
}

/// Makes the folder that `path` is in, and those above it.
pub(crate) fn create_folder_of(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot_write(path))
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |cause| Error::Write { path: path.into(), cause }
}

/// Where a write to `path` lands. Try to open it first: that fails on a cycle of links, where this would not end.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut target = std::path::absolute(path)?;
    while let Ok(link) = fs::read_link(&target) {
        target.pop();
        target.push(link);
    }
    Ok(target)
}

/// A file that is safely on disk, and has yet to replace the old one.
pub(crate) struct Draft {
    path: PathBuf,
    /// A stream has none.
    stage: Option<Stage>,
}

impl Draft {
    pub fn new(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<Self> {
        let attempt = || {
            if is_stream(path) {
                return fill(&mut OpenOptions::new().write(true).open(path)?).map(|()| None);
            }
            let mut stage = Stage::new(path)?;
            fill(stage.file.as_file_mut())?;
            stage.file.as_file().sync_data()?;
            Ok(Some(stage))
        };
        Ok(Self { path: path.into(), stage: attempt().map_err(cannot_write(path))? })
    }

    pub fn publish(self) -> Result<()> {
        let Some(Stage { file, target, _folder }) = self.stage else { return Ok(()) };
        file.persist(target).map(drop).map_err(|failure| cannot_write(&self.path)(failure.error))
    }
}

/// An empty file, and the name that it is to take.
///
/// Its own name is random, so that two writers never share it. Its folder's name follows from the target's, so that
/// the next writer finds what a killed one left without a search.
struct Stage {
    file: NamedTempFile,
    target: PathBuf,
    _folder: Folder,
}

impl Stage {
    fn new(path: &Path) -> io::Result<Self> {
        // A rename alone would also replace a read-only file.
        let permissions = match OpenOptions::new().write(true).open(path) {
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let target = follow_links(path)?;
        let names_a_folder = target.to_string_lossy().ends_with(std::path::is_separator);
        let parent = target.parent().filter(|_| !names_a_folder).ok_or(ErrorKind::IsADirectory)?;
        if !parent.is_dir() {
            return Err(io::Error::new(ErrorKind::NotFound, format!("there is no folder {}", parent.display())));
        }
        let key = xxh3_64(target.file_name().unwrap_or_default().as_encoded_bytes());
        let folder = Folder(parent.join(format!(".gpurt-{key:016x}")));
        // Another writer may clear away the folder, or the draft in the moment before it is locked.
        let is_lost = |draft: &io::Result<_>| draft.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        let mut attempts = std::iter::repeat_with(|| folder.new_draft()).take(MOST_ATTEMPTS);
        let file = attempts.find(|draft| !is_lost(draft)).ok_or(ErrorKind::NotFound)??;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        Ok(Self { file, target, _folder: folder })
    }
}

/// Holds the drafts of one file, and goes with the last of them.
struct Folder(PathBuf);

impl Folder {
    fn new_draft(&self) -> io::Result<NamedTempFile> {
        match fs::create_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.remove_dead_drafts()?,
            result => result?,
        }
        let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(&self.0, |name| File::create_new(name))?;
        // The lock only tells others that the draft is alive. Where there are no locks, no draft is taken for dead.
        _ = draft.as_file().lock();
        fs::metadata(draft.path()).map(|_| draft)
    }

    fn remove_dead_drafts(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.0)?.flatten() {
            // NFS locks only a file that is open for writing.
            if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)
                && let Ok(draft) = OpenOptions::new().write(true).open(entry.path())
                && draft.try_lock().is_ok()
            {
                _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir(&self.0);
    }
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
    fn a_living_draft_stays_and_a_dead_one_goes() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.png");
        let living = Draft::new(&path, |file| file.write_all(b"one")).unwrap();
        let dead = living.stage.as_ref().unwrap().file.path().with_file_name("draft-dead");
        fs::write(&dead, b"half").unwrap();
        write(&path, b"two").unwrap();
        living.publish().unwrap();
        assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"one".to_vec(), 1));
    }

    #[test]
    fn writers_of_one_file_do_not_fail_each_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("a.png");
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| (0..2000).for_each(|_| check_writable(path).unwrap()));
            }
            (0..50).for_each(|_| write(path, b"whole").unwrap());
        });
        assert_eq!((fs::read(path).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"whole".to_vec(), 1));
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
