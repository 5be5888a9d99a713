//! The TOML scene file. Serde reads it into tables, and each table builds its part of the [`Scene`].

mod de;
mod light;
mod material;
mod mistake;
mod model;
mod names;
mod pieces;
#[cfg(feature = "schema")]
mod schema;
mod shape;
mod spanned;
#[cfg(test)]
mod tests;
mod texture;
mod value;
mod view;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::de::{DeTable, DeValue};

pub(super) use mistake::suggest;
use mistake::{BACKSLASHES, Mistake, Result, within};
use spanned::Spanned;

use super::import::bitmap::Bitmaps;
use super::import::finder::Finder;
use super::{Bitmap, Loaded, Scene};

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(title = "gpurt scene"))]
#[serde(default, deny_unknown_fields)]
struct SceneFile {
    render: Option<Spanned<view::RenderTable>>,
    camera: Option<Spanned<view::CameraTable>>,
    sky: Option<Spanned<light::SkyTable>>,
    materials: BTreeMap<String, Spanned<material::MaterialTable>>,
    sphere: Vec<Spanned<shape::Sphere>>,
    plane: Vec<Spanned<shape::Plane>>,
    quad: Vec<Spanned<shape::Quad>>,
    disk: Vec<Spanned<shape::Disk>>,
    triangle: Vec<Spanned<shape::Triangle>>,
    model: Vec<Spanned<model::ModelTable>>,
    light: Vec<Spanned<light::LightTable>>,
}

/// A scene under construction, and what its tables share.
struct Builder<'a> {
    /// The scene file.
    path: &'a Path,
    finder: &'a Finder,
    scene: Scene,
    warnings: Vec<String>,
    /// From a folded name to each of its spellings, with that material's index.
    materials: HashMap<String, Vec<(String, usize)>>,
    default_material: Option<usize>,
    bitmaps: Bitmaps,
    decoded: HashMap<PathBuf, Arc<Bitmap>>,
}

impl Scene {
    /// Reads the text of a scene file. `path` names it in messages, and the files that it names are relative to it.
    ///
    /// ```
    /// let text = "[[sphere]]\ncenter = [0, 0, -3]\nradius = 1";
    /// let scene = gpurt::scene::Scene::parse(text, "ball.toml")?.scene;
    /// assert_eq!(scene.objects.len(), 1);
    /// # Ok::<(), gpurt::Error>(())
    /// ```
    pub fn parse(text: &str, path: impl AsRef<Path>) -> crate::Result<Loaded> {
        let (path, finder) = (path.as_ref(), Finder::default());
        read(text, path, &finder).inspect_err(|_| names::find_files(text, path, &finder))
    }
}

fn read(text: &str, path: &Path, finder: &Finder) -> crate::Result<Loaded> {
    if let Some(Ok(loaded)) = pieces::read(text).map(|file| file.build(path, finder)) {
        return Ok(loaded);
    }
    let document = parse_document(text).map_err(|mistake| mistake.report(text, path))?;
    let loaded = SceneFile::deserialize(de::Node::new(&document)).and_then(|file| file.build(path, finder));
    loaded.map_err(|mistake| mistake.narrow(&document).report(text, path))
}

fn parse_document(text: &str) -> Result<toml::Spanned<DeValue<'_>>> {
    let table = DeTable::parse(text).map_err(|error| Mistake::syntax(&error, text))?;
    Ok(toml::Spanned::new(table.span(), DeValue::Table(table.into_inner())))
}

impl SceneFile {
    fn build(self, path: &Path, finder: &Finder) -> Result<Loaded> {
        let mut builder = Builder {
            path,
            finder,
            scene: Scene::default(),
            warnings: Vec::new(),
            materials: HashMap::new(),
            default_material: None,
            bitmaps: Bitmaps::default(),
            decoded: HashMap::new(),
        };
        if let Some(table) = self.render {
            builder.scene.settings = within(table, view::RenderTable::build)?;
        }
        if let Some(table) = self.camera {
            builder.scene.camera = within(table, view::CameraTable::build)?;
        }
        for table in self.light {
            builder.scene.lights.push(within(table, light::LightTable::build)?);
        }
        for (name, table) in self.materials {
            builder.define_material(name, table)?;
        }
        builder.add_shapes(self.sphere)?;
        builder.add_shapes(self.plane)?;
        builder.add_shapes(self.quad)?;
        builder.add_shapes(self.disk)?;
        builder.add_triangles(self.triangle)?;
        builder.add_models(self.model)?;
        if let Some(table) = self.sky {
            builder.scene.sky = within(table, |table| table.build(&builder))?;
        }
        Ok(Loaded { scene: builder.scene, warnings: builder.warnings })
    }
}

impl Builder<'_> {
    /// The path of a file that the scene names.
    fn locate(&self, file: &str) -> Result<PathBuf> {
        if file.contains(char::is_control) {
            return Err(Mistake::new("this name holds an escape such as \\n or \\t").help(BACKSLASHES));
        }
        self.finder.resolve(self.path, file.as_bytes()).map_err(Mistake::new)
    }
}
