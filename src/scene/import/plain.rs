//! What the formats without a node tree share: OBJ, PLY and STL.

#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::LazyLock;

use glam::{DAffine3, DVec3, Vec3, Vec4};
use rayon::prelude::*;

use super::{Model, area, tangents};
use crate::image::srgb_to_linear;
use crate::scene::{Color, Instance, Material, Mesh, Scene};

/// A point to measure `positions` from, so that a small thing far away keeps its shape in `f32`.
pub(crate) fn local_origin(positions: impl IntoIterator<Item = DVec3>) -> DVec3 {
    let bounds = positions.into_iter().map(|point| (point, point)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (low, high) = bounds.unwrap_or_default();
    let nearest = DVec3::ZERO.max(low).min(high);
    if nearest.length() > 4.0 * low.distance(high) { nearest } else { DVec3::ZERO }
}

/// The positions as offsets from `origin`.
pub(super) fn narrow(positions: Vec<impl Into<DVec3>>, origin: DVec3) -> Vec<Vec3> {
    let mut narrowed: Vec<_> = positions.into_iter().map(|position| (position.into() - origin).as_vec3()).collect();
    narrowed.shrink_to_fit();
    narrowed
}

/// Exporters write NaN for the normals and texture coordinates of faces that have no area.
#[inline]
pub(super) fn or_zero(value: f64) -> f32 {
    if value.abs() <= Scene::MAX_MAGNITUDE { value as f32 } else { 0.0 }
}

/// Turns sRGB colours into linear ones. They run from 0 to `white`, or if that is `None`, to 1 or 255 as they show.
pub(super) fn linear_colors(colors: &[Vec3], white: Option<f32>) -> Vec<Vec4> {
    static BYTES: LazyLock<[f32; 256]> =
        LazyLock::new(|| std::array::from_fn(|byte| srgb_to_linear(byte as f32 / 255.0)));
    let bytes = &*BYTES;
    let white =
        white.unwrap_or_else(|| if colors.iter().any(|color| color.max_element() >= 2.0) { 255.0 } else { 1.0 });
    let linear = |value: f32| match value as u8 {
        byte if white == 255.0 && f32::from(byte) == value => bytes[usize::from(byte)],
        _ => srgb_to_linear((value / white).clamp(0.0, 1.0)),
    };
    colors.iter().map(|color| color.map(linear).extend(1.0)).collect()
}

/// For a mesh whose file gives no material: satin that is grey, or that shows the mesh's own colours.
pub(super) fn default_material(colored: bool) -> Material {
    Material { color: Color::splat(if colored { 1.0 } else { 0.6 }), roughness: 0.5, ..Material::default() }
}

/// A model of meshes that each have a material, and whose positions are measured from `origin`.
pub(super) fn assemble(
    mut parts: Vec<(Mesh, Material)>,
    origin: DVec3,
    path: &Path,
    warnings: &[String],
) -> Result<Model, String> {
    if parts.iter().all(|(mesh, _)| mesh.triangles.is_empty()) {
        return Err("it has no faces; points, lines and curves are not rendered".to_owned());
    }
    parts.par_iter_mut().for_each(|(mesh, _)| area::remove_collapsed(mesh));
    let (mut meshes, materials): (Vec<_>, Vec<_>) =
        parts.into_iter().filter(|(mesh, _)| !mesh.triangles.is_empty()).unzip();
    meshes.par_iter_mut().zip(&materials).for_each(|(mesh, material)| tangents::provide(mesh, material.normal_map()));
    let transform = DAffine3::from_translation(origin);
    let instances = (0..meshes.len()).map(|part| Instance { mesh: part, material: part, transform }).collect();
    let warnings = warnings.iter().map(|warning| format!("{}: {warning}", path.display())).collect();
    Ok(Model { meshes, materials, instances, warnings, ..Model::default() })
}
