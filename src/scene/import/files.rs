//! The files that a model refers to. A model may come from anyone, so only regular local files are read.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use crate::{Error, Result};

/// Reads a regular file. A device might never end, and a FIFO might never open.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    crate::sources::note(path);
    let read = || {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(metadata.len().try_into().map_err(io::Error::other)?)?;
        File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(|cause| Error::Read { path: path.to_owned(), cause })
}

/// The path that `reference` stands for in the file `referrer`. A URL or a network share is an error.
///
/// Models travel between systems, so backslashes separate folders, letter case may be wrong, and a file whose
/// folder is gone is looked for beside the model. If nothing is found, the path is returned as written.
pub(crate) fn resolve(referrer: &Path, reference: &str) -> Result<PathBuf> {
    let slashed = reference.replace('\\', "/");
    if slashed.starts_with("//") || slashed.starts_with("/??/") || slashed.contains("://") {
        return Err(Error::Read { path: reference.into(), cause: io::Error::other("only local files are read") });
    }
    let folder = referrer.parent().unwrap_or(Path::new(""));
    let path = Path::new(&slashed);
    let beside_model = || {
        let name = Path::new(path.file_name()?);
        crate::sources::note(&folder.join(name));
        find(folder, name)
    };
    Ok(find(folder, path).or_else(beside_model).unwrap_or_else(|| folder.join(path)))
}

/// Follows `path` from `folder` in any letter case.
fn find(folder: &Path, path: &Path) -> Option<PathBuf> {
    path.components().try_fold(folder.to_owned(), |folder, component| {
        let exact = folder.join(component);
        match component {
            Component::Normal(name) if !exact.exists() => {
                let wanted = name.to_string_lossy().to_lowercase();
                let names = fs::read_dir(folder.join(".")).ok()?.flatten().map(|entry| entry.file_name());
                names.filter(|name| name.to_string_lossy().to_lowercase() == wanted).min().map(|name| folder.join(name))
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
