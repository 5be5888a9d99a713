//! Lights that were set up in Blender.

use super::json::Json;
use crate::image::Tonemap;
use crate::scene::irradiance::typical_irradiance;
use crate::scene::{Light, Model};

/// What Blender's exporter multiplies lights by, since version 3.4 and by default. It leaves emissive materials alone.
const LUMENS_PER_WATT: f32 = 683.0;
/// Its other lighting modes leave no trace but their size. They bring about 3 to a well-lit surface, and lux about 2000.
const LEAST_LUX: f64 = 12.0;

/// Gives the lights of a file from Blender the strength that they had there, beside its emissive materials and any sky,
/// and Blender's default view transform.
pub fn restore_lighting(root: Json, model: &mut Model) {
    let generator = root.get("asset").get("generator").text().unwrap_or_default();
    let Some((_, version)) = generator.split_once("Blender I/O v") else { return };
    let version = Vec::from_iter(version.split('.').map_while(|number| number.parse::<u32>().ok()));
    if version < vec![3, 4] || model.lights.is_empty() {
        return;
    }
    model.tonemap = Some(Tonemap::Agx);
    if typical_irradiance(&model.lights, &model.instances, &model.meshes) >= LEAST_LUX {
        model.lights.iter_mut().for_each(|Light { intensity, .. }| *intensity /= LUMENS_PER_WATT);
    }
}
