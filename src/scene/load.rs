//! From a name that a user gives to a scene.

use std::fmt::Display;
use std::io;
use std::path::Path;

use super::file::suggest;
use super::{Model, Scene, Staging, Up};
use crate::{Error, Result, input};

/// Each built-in scene's name and text. The first is the default.
const BUILT_IN: [(&str, &str); 3] = [
    ("spheres", include_str!("../../scenes/spheres.toml")),
    ("cornell", include_str!("../../scenes/cornell.toml")),
    ("whitted", include_str!("../../scenes/whitted.toml")),
];

/// Extensions of 3D files that gpurt does not read, and should not take for a scene file full of mistakes.
const FOREIGN: [&str; 13] =
    ["3ds", "3mf", "abc", "blend", "dae", "fbx", "pbrt", "step", "stp", "usd", "usda", "usdc", "usdz"];

/// A scene that was read from a file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The scene.
    pub scene: Scene,
    /// What could not be honoured, such as a model's missing texture. Each is a complete message.
    pub warnings: Vec<String>,
}

impl Scene {
    /// The built-in scene to render when none is named.
    pub const DEFAULT_NAME: &str = BUILT_IN[0].0;
    /// The size of the largest scene file.
    pub const MAX_FILE_BYTES: u64 = 256 << 20;

    /// Reads a scene file or a model file, or the built-in scene of that name if there is no such file.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Loaded> {
        Self::load_staged(name_or_path, &Staging::default())
    }

    /// [`Scene::load`], with a say in how a model is presented.
    ///
    /// A scene file takes the staging's sky and size in place of its own, and refuses the rest.
    pub fn load_staged(name_or_path: impl AsRef<Path>, staging: &Staging) -> Result<Loaded> {
        let path = name_or_path.as_ref();
        let in_file = |problem: &dyn Display| Error::Invalid(format!("{}: {problem}", path.display()));
        if Model::recognizes(path) || is_foreign(path) {
            let mut model = Model::load(path)?;
            let warnings = std::mem::take(&mut model.warnings);
            return Ok(Loaded { scene: Self::stage(model, staging).map_err(|error| in_file(&error))?, warnings });
        }
        // A scene that is refused still names its sources.
        let loaded = Self::load_text(path);
        if staging.camera.is_some() || staging.up != Up::Y || staging.ground {
            return Err(in_file(&"a choice of camera, up axis or ground needs a model file, and this is a scene"));
        }
        let Loaded { mut scene, warnings } = loaded?;
        scene.sky = staging.sky.clone().unwrap_or(scene.sky);
        scene.settings.width = staging.width.unwrap_or(scene.settings.width);
        scene.settings.height = staging.height.unwrap_or(scene.settings.height);
        Ok(Loaded { scene, warnings })
    }

    fn load_text(path: &Path) -> Result<Loaded> {
        match path.to_str().and_then(Self::built_in_text) {
            Some(text) if !path.is_file() => Self::parse(text, path),
            _ => Self::parse(&read(path)?, path),
        }
    }

    /// The names of the built-in scenes.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// A built-in scene as the text of a scene file. The name may be in any letter case.
    pub fn built_in_text(name: &str) -> Option<&'static str> {
        BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, text)| text)
    }
}

fn is_foreign(path: &Path) -> bool {
    path.extension().is_some_and(|extension| FOREIGN.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

fn read(path: &Path) -> Result<String> {
    let cause = match input::read_text(path, Scene::MAX_FILE_BYTES) {
        Ok(text) => return Ok(text),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && Some(path.as_os_str()) == path.file_stem() => {
            let file = path.with_extension("toml");
            let mut names = Vec::from_iter(Scene::built_in_names());
            names.extend(file.to_str().filter(|_| file.is_file()));
            let hint = suggest(&path.to_string_lossy(), &names);
            io::Error::new(cause.kind(), format!("it is neither a file nor a built-in scene; {hint}"))
        }
        Err(cause) => cause,
    };
    Err(Error::Read { path: path.to_owned(), cause })
}
