//! The names of a batch's files.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf, is_separator};

use xxhash_rust::xxh3::xxh3_128;

use crate::{Error, Result};

const VIEW: &str = "{view}";
const OF_SCENE: [&str; 3] = ["{path}", "{name}", "{ext}"];
const CAMERAS: &str = "transforms.json";

pub fn has_placeholder(output: &Path) -> bool {
    OF_SCENE.iter().chain([&VIEW]).any(|placeholder| output.to_string_lossy().contains(placeholder))
}

pub fn has_view(output: &Path) -> bool {
    output.to_string_lossy().contains(VIEW)
}

/// A path with placeholders.
pub struct Template<'a>(&'a str);

impl<'a> Template<'a> {
    pub fn parse(output: &'a Path) -> Result<Self> {
        let text = output.to_str().ok_or_else(|| Error::Invalid("the output of a batch must be valid UTF-8".into()))?;
        match pieces(text).find(|piece| piece.ends_with('}') && *piece != VIEW && !OF_SCENE.contains(piece)) {
            Some(unknown) => Err(Error::Invalid(format!("{unknown} is not one of {}, {VIEW}", OF_SCENE.join(", ")))),
            None => Ok(Self(text)),
        }
    }

    pub fn path(&self, scene: &Path, view: u32) -> PathBuf {
        expand(self.0, scene, view).into()
    }

    /// In the deepest folder that holds all of a scene's views. It bears the scene's name if the folder does not.
    pub fn cameras_path(&self, scene: &Path) -> PathBuf {
        let before_view = &self.0[..self.0.find(VIEW).unwrap_or(self.0.len())];
        let (folder, rest) = self.0.split_at(before_view.rfind(is_separator).map_or(0, |slash| slash + 1));
        let prefix = String::from_iter(OF_SCENE.iter().filter(|it| rest.contains(**it)).flat_map(|it| [it, "."]));
        expand(&[folder, &prefix, CAMERAS].concat(), scene, 0).into()
    }
}

/// Cuts text before each `{` and after each `}`.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('}').flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.rfind('{').unwrap_or(0))))
}

/// In one pass, so that braces in a scene's name stay text.
fn expand(text: &str, scene: &Path, view: u32) -> OsString {
    let name = scene.file_stem().unwrap_or_default();
    let value = |piece: &str| match piece {
        VIEW => format!("{view:03}").into(),
        "{name}" => name.into(),
        "{ext}" => scene.extension().unwrap_or("toml".as_ref()).into(),
        "{path}" => {
            // Without a root or `..`, it stays inside the output's folder.
            let folders = scene.parent().into_iter().flat_map(Path::components);
            PathBuf::from_iter(folders.filter(|it| matches!(it, Component::Normal(_)))).join(name).into_os_string()
        }
        other => other.into(),
    };
    pieces(text).map(value).collect()
}

/// Fails if two scenes have a file in common, even by letter case alone, which many file systems ignore.
pub fn check_distinct(scenes: &[PathBuf], files_of: &dyn Fn(&Path) -> Vec<PathBuf>) -> Result<()> {
    let mut owners = HashMap::new();
    for (index, scene) in scenes.iter().enumerate() {
        if scene.file_stem().is_some_and(|name| name == "." || name == "..") {
            return Err(Error::Invalid(format!("{} has no name to give its images", scene.display())));
        }
        for file in files_of(scene) {
            let key = xxh3_128(PathBuf::from_iter(file.components()).to_string_lossy().to_lowercase().as_bytes());
            if let Some(other) = owners.insert(key, index).filter(|&other| other != index) {
                let (other, scene, file) = (scenes[other].display(), scene.display(), file.display());
                return Err(Error::Invalid(format!(
                    "{other} and {scene} would both write {file}; tell them apart with {{name}}, {{ext}} or {{path}}"
                )));
            }
        }
    }
    Ok(())
}
