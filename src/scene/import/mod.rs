//! Model files: an importer for each format, and the one [`Model`] that they all give.

pub(crate) mod bitmap;
pub(crate) mod files;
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

use super::{Camera, Instance, Light, Material, Mesh};
use crate::{Error, Result};

type Importer = fn(&Path) -> Result<Model>;

/// Each file extension, in lower case, with its importer.
const IMPORTERS: &[(&str, Importer)] =
    &[("gltf", gltf::load), ("glb", gltf::load), ("obj", obj::load), ("ply", ply::load), ("stl", stl::load)];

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
        let path = path.as_ref();
        let import = importer(path).ok_or_else(|| {
            let known: Vec<_> = IMPORTERS.iter().map(|(extension, _)| format!(".{extension}")).collect();
            let problem = format!("a model's name must end in one of {}", known.join(" "));
            Error::Malformed { path: path.to_owned(), problem }
        })?;
        import(path)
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
