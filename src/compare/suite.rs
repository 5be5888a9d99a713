//! The conformance scenes of scenes/suite, inside the library.

use std::path::PathBuf;

use include_dir::{Dir, File, include_dir};
use tempfile::TempDir;

use crate::{Error, Result};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/scenes/suite");

/// Small scenes, one for each feature of the kernel.
#[derive(Debug)]
pub struct Suite {
    /// The scenes name models and images, so they are read from files like any other.
    folder: TempDir,
}

impl Suite {
    /// The scenes' names, in alphabetical order.
    pub fn names() -> impl Iterator<Item = &'static str> {
        FILES.files().map(File::path).filter_map(|path| path.to_str()?.strip_suffix(".toml"))
    }

    /// Unpacks the scenes to a temporary folder, which lasts as long as the suite.
    pub fn unpack() -> Result<Self> {
        let folder = tempfile::tempdir().and_then(|folder| FILES.extract(&folder).map(|()| folder));
        Ok(Self { folder: folder.map_err(|cause| Error::Write { path: std::env::temp_dir(), cause })? })
    }

    /// The file of the scene with one of [`Suite::names`].
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        if !Self::names().any(|known| known == name) {
            let known = Vec::from_iter(Self::names()).join(", ");
            return Err(Error::Invalid(format!("the suite has no scene `{name}`; it has {known}")));
        }
        Ok(self.folder.path().join(format!("{name}.toml")))
    }
}
