//! From a name in a model or scene file to the local file that it stands for.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use percent_encoding::percent_decode;
use unicode_normalization::UnicodeNormalization;

use crate::{Error, Result, sources};

/// The most names at the end of a path that are looked for beside the model.
const DEEPEST_ENDING: usize = 4;

/// What is in a folder, by each name's [`folded_bytes`].
type Listing = HashMap<Vec<u8>, OsString>;

/// Finds the files of one load. It lists a folder once, however many names are looked for there.
#[derive(Default)]
pub(crate) struct Finder {
    listings: Mutex<HashMap<PathBuf, Listing>>,
}

impl Finder {
    /// The path that `reference` stands for in the file `referrer`. It becomes one of the [`sources`], read or not.
    ///
    /// Models travel between systems, so backslashes separate folders, letter case may be wrong, and a file whose
    /// folder is gone is looked for beside the model, in its last folders or alone. If nothing is found, the path is
    /// returned as written. A network share is an error, and so is any URL but a local `file:`.
    pub fn resolve(&self, referrer: &Path, reference: &[u8]) -> Result<PathBuf> {
        match without_file_scheme(reference) {
            Some(_) => self.resolve_uri(referrer, reference),
            None => self.resolve_path(referrer, reference),
        }
    }

    /// As [`Self::resolve`], for a reference with percent escapes.
    pub fn resolve_uri(&self, referrer: &Path, uri: &[u8]) -> Result<PathBuf> {
        self.resolve_path(referrer, &Cow::from(percent_decode(without_file_scheme(uri).unwrap_or(uri))))
    }

    fn resolve_path(&self, referrer: &Path, reference: &[u8]) -> Result<PathBuf> {
        let refuse = |name: String, kind, why| Err(Error::Read { path: name.into(), cause: io::Error::new(kind, why) });
        let slashed: Vec<_> = reference.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
        let text = String::from_utf8_lossy(&slashed);
        if text.starts_with("//") || text.starts_with("/??/") || text.contains("://") {
            return refuse(
                String::from_utf8_lossy(reference).into(),
                ErrorKind::Unsupported,
                "only local files are read",
            );
        }
        let (folder, path) = (referrer.parent().unwrap_or(Path::new("")), path_of(&slashed));
        let names = Vec::from_iter(path.components().filter(|step| matches!(step, Component::Normal(_))));
        let mut endings =
            (names.len().saturating_sub(DEEPEST_ENDING)..names.len()).map(|start| PathBuf::from_iter(&names[start..]));
        let beside_model = |ending: PathBuf| {
            sources::note(&folder.join(&ending));
            self.find(folder, &ending)
        };
        let found = self.find(folder, &path).or_else(|| endings.find_map(beside_model));
        if found.is_none() && text.contains(char::REPLACEMENT_CHARACTER) {
            let why = "this name is not UTF-8; save the file that holds it as UTF-8";
            return refuse(slashed.escape_ascii().to_string(), ErrorKind::InvalidFilename, why);
        }
        let path = found.unwrap_or_else(|| folder.join(path));
        sources::note(&path);
        Ok(path)
    }

    /// Follows `path` from `folder` in any letter case.
    fn find(&self, folder: &Path, path: &Path) -> Option<PathBuf> {
        path.components().try_fold(folder.to_owned(), |folder, component| {
            let exact = folder.join(component);
            match component {
                Component::Normal(name) if !exact.exists() => {
                    let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
                    let listing = listings.entry(folder.clone()).or_insert_with(|| list(&folder));
                    listing.get(&folded_bytes(name.as_encoded_bytes())).map(|name| folder.join(name))
                }
                _ => Some(exact),
            }
        })
    }
}

/// Of names that fold alike, the first in order stays.
fn list(folder: &Path) -> Listing {
    let entries = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.sort_unstable();
    names.into_iter().rev().map(|name| (folded_bytes(name.as_encoded_bytes()), name)).collect()
}

/// The path in a `file:` URI (RFC 8089). That of another host keeps its two slashes.
fn without_file_scheme(uri: &[u8]) -> Option<&[u8]> {
    let after = |text: &[u8], start: &str| {
        text.get(..start.len()).is_some_and(|text| text.eq_ignore_ascii_case(start.as_bytes()))
    };
    let rest = after(uri, "file:").then(|| &uri["file:".len()..])?;
    let path = match rest {
        _ if after(rest, "//localhost/") => &rest["//localhost".len()..],
        // Exporters also put a drive, a relative path or a bare name where the host belongs.
        [b'/', b'/', path @ ..] if matches!(path, [b'/' | b'.', ..] | [_, b':', ..]) || !path.contains(&b'/') => path,
        _ => rest,
    };
    Some(if matches!(path, [b'/', _, b':', ..]) { &path[1..] } else { path })
}

/// On Unix a name may be any bytes, so one in an old code page finds the file that an archive gave those same bytes.
fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// A name without its letter case, and with each accent in one form: macOS writes them apart from their letters.
pub(crate) fn folded(name: &str) -> String {
    if name.is_ascii() { name.to_ascii_lowercase() } else { name.to_lowercase().nfc().collect() }
}

/// As [`folded`]. Of a name that is not UTF-8, only the ASCII letters are known.
pub(super) fn folded_bytes(name: &[u8]) -> Vec<u8> {
    str::from_utf8(name).map_or_else(|_| name.to_ascii_lowercase(), |name| folded(name).into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_survive_a_move_from_windows() {
        let folder = tempfile::tempdir().unwrap();
        let [maple, oak] = ["Maps/Érable.png", "old oak.png"].map(|name| folder.path().join(name));
        fs::create_dir(folder.path().join("Maps")).and(fs::write(&maple, "")).and(fs::write(&oak, "")).unwrap();
        let absolute = oak.to_str().unwrap().trim_start_matches('/').replace(' ', "%20");
        let finder = Finder::default();
        for (reference, expected) in [
            (r".\maps\éRABLE.PNG", &maple),
            (r"C:\Users\artist\Old Oak.png", &oak),
            (r"C:\Users\artist\maps\érable.png", &maple),
            ("file:///C:/Users/artist/maps/%C3%A9rable.png", &maple),
            (r"file://C:\old oak.png", &oak),
            ("file://old%20oak.png", &oak),
            ("file:maps/érable.png", &maple),
            (&format!("file:///{absolute}"), &oak),
            (&format!("FILE://localhost/{absolute}"), &oak),
        ] {
            let found = finder.resolve(&folder.path().join("model.obj"), reference.as_bytes()).unwrap();
            assert_eq!(found.canonicalize().ok(), expected.canonicalize().ok(), "{reference}");
        }
    }

    #[test]
    fn only_local_files_are_found() {
        let remote = [
            "https://example.invalid/a.png",
            r"\\host.invalid\share\a.png",
            "file://host.invalid/share/a.png",
            "file:////host.invalid/a.png",
            "file:%2F%2Fhost.invalid/a.png",
        ];
        for reference in remote {
            let error = Finder::default().resolve(Path::new("model.obj"), reference.as_bytes()).unwrap_err();
            assert!(error.to_string().contains("only local files"), "{error}");
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_name_that_is_not_utf8_finds_its_own_bytes_or_says_so() {
        let folder = tempfile::tempdir().unwrap();
        let latin = folder.path().join(path_of(b"gr\xf6n.png"));
        fs::write(&latin, "").and(fs::write(folder.path().join("grün.png"), "")).unwrap();
        let resolve = |name| Finder::default().resolve(&folder.path().join("model.obj"), name);
        assert_eq!(resolve(b"GR\xf6N.png").unwrap(), latin);
        assert!(resolve(b"gr\xfcn.png").unwrap_err().to_string().contains(r"gr\xfcn.png: this name is not UTF-8"));
    }
}
