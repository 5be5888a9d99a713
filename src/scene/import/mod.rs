//! Model files: an importer for each format, and the one [`Model`] that they all give.

pub(crate) mod area;
pub(crate) mod bitmap;
mod files;
pub(crate) mod finder;
mod gltf;
pub mod limits;
mod obj;
mod place;
pub(crate) mod plain;
mod ply;
mod polygon;
mod stl;
pub(crate) mod tangents;
mod words;

use std::path::Path;

pub use place::StoredModel;
pub(crate) use place::{cofactors, invertible, moved_camera};

use self::finder::Finder;
use super::{Camera, Instance, Light, Material, Mesh};
use crate::image::Tonemap;
use crate::{Error, Result, sources};

/// What is done with the bytes of a file in one format.
#[derive(Clone, Copy)]
struct Importer {
    /// Fails with a problem and its place in the file.
    read: fn(Vec<u8>, &Path, &Finder) -> Result<Model, String>,
    /// Resolves every name of another file, needed or not, however damaged the rest is.
    find_files: fn(&[u8], &Path, &Finder),
}

/// Each file extension, in lower case, with its importer.
const IMPORTERS: &[(&str, Importer)] = &[
    ("gltf", Importer { read: gltf::load, find_files: gltf::find_files }),
    ("glb", Importer { read: gltf::load, find_files: gltf::find_files }),
    ("obj", Importer { read: obj::load, find_files: obj::find_files }),
    ("ply", Importer { read: ply::load, find_files: ply::find_files }),
    ("stl", Importer { read: stl::load, find_files: |_, _, _| {} }),
];

/// The contents of a model file.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The meshes that instances name by index.
    pub meshes: Vec<Mesh>,
    /// The materials that instances name by index.
    pub materials: Vec<Material>,
    /// Placed copies of the meshes.
    pub instances: Vec<Instance>,
    /// Its own lights.
    pub lights: Vec<Light>,
    /// The tone mapping that its lights were set up under, if that is known.
    pub tonemap: Option<Tonemap>,
    /// Its own cameras, in the file's order.
    pub cameras: Vec<ModelCamera>,
    /// What could not be honoured, such as a missing texture. Each is a complete message that names its file.
    pub warnings: Vec<String>,
}

/// A camera that comes with a model.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelCamera {
    /// What it is called, if anything: in glTF, by its node and by itself.
    pub names: Vec<String>,
    /// What it sees.
    pub camera: Camera,
    /// The width over the height of the image that it was set up for, if the file says.
    pub aspect: Option<f64>,
}

impl Model {
    /// Reads a model in the format that its extension names, in any letter case.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path.as_ref(), &Finder::default())
    }

    pub(crate) fn load_with(path: &Path, finder: &Finder) -> Result<Self> {
        let import = importer(path).ok_or_else(|| {
            let known: Vec<_> = IMPORTERS.iter().map(|(extension, _)| format!(".{extension}")).collect();
            let problem = format!("a model's name must end in one of {}", known.join(" "));
            Error::Malformed { path: path.to_owned(), problem }
        })?;
        let bytes = files::read(path)?;
        if sources::is_recording() {
            (import.find_files)(&bytes, path, finder);
        }
        (import.read)(bytes, path, finder).map_err(|problem| Error::Malformed { path: path.to_owned(), problem })
    }

    /// Adds the files that a model names to the [`sources`], without loading it.
    pub(crate) fn find_files(path: &Path, finder: &Finder) {
        if let Some(import) = importer(path)
            && let Ok(bytes) = files::read(path)
        {
            (import.find_files)(&bytes, path, finder);
        }
    }

    /// Whether `path` has the extension of a model file.
    pub fn recognizes(path: impl AsRef<Path>) -> bool {
        importer(path.as_ref()).is_some()
    }
}

fn importer(path: &Path) -> Option<Importer> {
    let extension = path.extension()?;
    IMPORTERS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|&(_, import)| import)
}
