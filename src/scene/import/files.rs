//! The files that a model refers to. A model may come from anyone, so only regular local files are read.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result, input, memory};

/// The most names at the end of a path that are looked for beside the model.
const DEEPEST_ENDING: usize = 4;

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

/// The path that `reference` stands for in the file `referrer`. A URL or a network share is an error.
///
/// Models travel between systems, so backslashes separate folders, letter case may be wrong, and a file whose
/// folder is gone is looked for beside the model, in its last folders or alone. If nothing is found, the path is
/// returned as written.
pub(crate) fn resolve(referrer: &Path, reference: &str) -> Result<PathBuf> {
    let slashed = reference.replace('\\', "/");
    if slashed.starts_with("//") || slashed.starts_with("/??/") || slashed.contains("://") {
        return Err(Error::Read {
            path: reference.into(),
            cause: io::Error::new(ErrorKind::Unsupported, "only local files are read"),
        });
    }
    let folder = referrer.parent().unwrap_or(Path::new(""));
    let path = Path::new(&slashed);
    let names = Vec::from_iter(path.components().filter(|step| matches!(step, Component::Normal(_))));
    let mut endings =
        (names.len().saturating_sub(DEEPEST_ENDING)..names.len()).map(|start| PathBuf::from_iter(&names[start..]));
    let beside_model = |ending: PathBuf| {
        crate::sources::note(&folder.join(&ending));
        find(folder, &ending)
    };
    Ok(find(folder, path).or_else(|| endings.find_map(beside_model)).unwrap_or_else(|| folder.join(path)))
}

/// A name without its letter case, and with each accent in one form: macOS writes them apart from their letters.
pub(crate) fn folded(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

/// Follows `path` from `folder` in any letter case.
fn find(folder: &Path, path: &Path) -> Option<PathBuf> {
    path.components().try_fold(folder.to_owned(), |folder, component| {
        let exact = folder.join(component);
        match component {
            Component::Normal(name) if !exact.exists() => {
                let wanted = folded(&name.to_string_lossy());
                let names = fs::read_dir(folder.join(".")).ok()?.flatten().map(|entry| entry.file_name());
                names.filter(|name| folded(&name.to_string_lossy()) == wanted).min().map(|name| folder.join(name))
            }
            _ => Some(exact),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_survive_a_move_from_windows() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("Maps")).unwrap();
        fs::write(folder.path().join("Maps/Érable.png"), "maple").unwrap();
        fs::write(folder.path().join("oak.png"), "oak").unwrap();
        let contents = |reference| read(&resolve(&folder.path().join("model.obj"), reference).unwrap());
        assert_eq!(contents(r".\maps\éRABLE.PNG").unwrap(), b"maple");
        assert_eq!(contents(r"C:\Users\artist\Oak.png").unwrap(), b"oak");
        assert_eq!(contents(r"C:\Users\artist\maps\érable.png").unwrap(), b"maple");
        assert!(contents("maps/elm.png").unwrap_err().to_string().contains("elm.png"));
    }

    #[test]
    fn only_regular_local_files_are_read() {
        for reference in ["https://example.invalid/a.png", r"\\host.invalid\share\a.png"] {
            let error = resolve(Path::new("model.obj"), reference).unwrap_err();
            assert!(error.to_string().contains("only local files"), "{error}");
        }
        let folder = tempfile::tempdir().unwrap();
        assert!(read(folder.path()).unwrap_err().to_string().contains("not a regular file"));
        #[cfg(unix)]
        assert!(read(Path::new("/dev/zero")).unwrap_err().to_string().contains("not a regular file"));
    }
}
