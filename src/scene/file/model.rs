//! The `[[model]]` tables.

use std::collections::HashMap;
use std::path::PathBuf;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;
use serde::Deserialize;

use super::Builder;
use super::material::MaterialKey;
use super::mistake::{Mistake, Result, within};
use super::spanned::Spanned;
use super::value::{PerAxis, Vector};
use crate::scene::import::{Model, StoredModel, limits};
use crate::scene::validate::{Fault, largest, point};
use crate::scene::{Light, Scene, turn};

/// A placed copy of a model file.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ModelTable {
    /// A .gltf, .glb, .obj, .ply or .stl file.
    file: Spanned<String>,
    /// Replaces all of the file's own.
    material: MaterialKey,
    /// Applied first.
    #[serde(default)]
    scale: PerAxis<3>,
    /// About x, then y, then z, in degrees.
    #[serde(default)]
    rotate: Vector,
    /// Applied last.
    #[serde(default)]
    translate: Vector,
}

impl ModelTable {
    /// Scales, then rotates about x, y and z in turn, then translates.
    fn transform(&self) -> Result<DAffine3> {
        let [scale, rotate, translate] = [self.scale.values(), self.rotate, self.translate].map(DVec3::from);
        point("scale", scale).and(point("rotate", rotate)).and(point("translate", translate))?;
        let [x, y, z] = self.rotate.map(f64::to_radians);
        let rotation = turn::rotation(DVec3::Z, z) * turn::rotation(DVec3::Y, y) * turn::rotation(DVec3::X, x);
        Ok(DAffine3::from_scale_rotation_translation(scale, rotation, translate))
    }
}

/// Blames the key that does most to put a model past a limit.
fn out_of_range(file: &str, fault: &Fault, transform: DAffine3) -> Mistake {
    let key =
        if transform.translation.abs().max_element() > Scene::MAX_COORDINATE / 2.0 { "translate" } else { "scale" };
    Mistake::new(format_args!("{} is out of range as it is placed: its {fault}", file.escape_debug())).in_key(key)
}

impl Builder<'_> {
    pub fn add_models(&mut self, tables: Vec<Spanned<ModelTable>>) -> Result<()> {
        // Slips in the scene file are reported before any time goes into reading models.
        let mut files = Vec::new();
        let mut placements = Vec::new();
        for table in tables {
            let span = table.span();
            placements.push(within(table, |table| {
                let transform = table.transform()?;
                files.push(table.file);
                Ok((span, transform, table.material.map(|choice| self.material(Some(choice))).transpose()?))
            })?);
        }
        let (models, choices) = self.store_models(&files)?;
        let reaches: Vec<_> = self.scene.meshes.par_iter().map(|mesh| largest(&mesh.positions)).collect();
        for ((file, choice), (span, transform, material)) in files.iter().zip(choices).zip(placements) {
            let instances = self.scene.instances.len() + models[choice].instance_count();
            let lights = self.scene.lights.len() + models[choice].light_count();
            limits::check(instances, limits::MAX_INSTANCES, "instances")
                .and(limits::check(lights, Scene::MAX_ITEMS, "lights"))
                .map_err(|problem| Mistake::new(problem).at(file.span()))?;
            let (first_instance, first_light) = (self.scene.instances.len(), self.scene.lights.len());
            self.scene.place(&models[choice], transform, material);
            let instances = self.scene.instances[first_instance..].iter().map(|copy| copy.check(reaches[copy.mesh]));
            let mut checks = instances.chain(self.scene.lights[first_light..].iter().map(Light::check));
            if let Some(fault) = checks.find_map(|checked| checked.err()) {
                return Err(out_of_range(file.get_ref(), &fault, transform).at(span));
            }
        }
        Ok(())
    }

    /// Reads the distinct files in parallel. Returns them, and for each of `names` the index of its model.
    fn store_models(&mut self, names: &[Spanned<String>]) -> Result<(Vec<StoredModel>, Vec<usize>)> {
        let mut distinct: Vec<Spanned<PathBuf>> = Vec::new();
        let (mut by_name, mut by_real_path) = (HashMap::new(), HashMap::new());
        let mut choices = Vec::with_capacity(names.len());
        for name in names {
            if !by_name.contains_key(name.get_ref()) {
                let path = self.locate(name.get_ref()).map_err(|mistake| mistake.at(name.span()))?;
                let index = *by_real_path.entry(path.canonicalize().unwrap_or(path.clone())).or_insert_with(|| {
                    distinct.push(Spanned::new(name.span(), path));
                    distinct.len() - 1
                });
                by_name.insert(name.get_ref(), index);
            }
            choices.push(by_name[name.get_ref()]);
        }
        let load = |path| within(path, |path: PathBuf| Model::load_with(&path, self.finder).map_err(Mistake::new));
        let models: Vec<Result<Model>> = distinct.into_par_iter().map(load).collect();
        let stored = models.into_iter().map(|model| {
            let mut model = model?;
            self.warnings.append(&mut model.warnings);
            Ok(self.scene.store(model))
        });
        Ok((stored.collect::<Result<_>>()?, choices))
    }
}
