//! glTF 2.0, as .gltf or .glb. Section numbers are those of the Khronos specification.

mod accessor;
mod atlas;
mod blender;
mod document;
mod geometry;
mod json;
mod material;
mod nodes;
mod pose;
mod primitive;
#[cfg(test)]
mod tests;
mod texture;

use std::path::Path;

use self::document::Document;
use self::json::Json;
use super::Model;
use super::finder::Finder;

pub(super) use self::document::find_files;

/// A value, or a problem and its place in the file.
type Result<T> = std::result::Result<T, String>;

/// The extensions that are honoured.
const EXTENSIONS: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_transform",
];

/// The starts of the names of extensions that have no bearing on a still picture of the default scene: metadata, sound,
/// physics, behaviour, and coarser levels of detail.
const INVISIBLE_EXTENSIONS: &[&str] = &[
    "AGI_articulations",
    "EXT_instance_features",
    "EXT_mesh_features",
    "EXT_mesh_manifold",
    "FB_ngon_encoding",
    "GRIFFEL_bim_data",
    "KHR_animation_pointer",
    "KHR_audio",
    "KHR_implicit_shapes",
    "KHR_interactivity",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_physics_",
    "KHR_xmp",
    "MSFT_audio_emitter",
    "MSFT_lod",
    "OMI_audio_emitter",
    "OMI_collider",
    "OMI_physics_",
];

fn is_known(extension: &str) -> bool {
    EXTENSIONS.contains(&extension)
        || INVISIBLE_EXTENSIONS.iter().any(|start| extension.starts_with(start))
        || extension.ends_with("_metadata")
}

/// Reads the default scene, in its default pose.
pub(super) fn load(file: Vec<u8>, path: &Path, finder: &Finder) -> Result<Model> {
    read(&Document::parse(path, finder, &file)?)
}

fn read(document: &Document) -> Result<Model> {
    let root = document.root();
    check_compatibility(document)?;
    let nodes = nodes::flatten(root)?;
    let (mut cameras, mut lights) = (Vec::new(), Vec::new());
    for node in nodes.iter().filter(|node| node.in_scene) {
        cameras.extend(node.camera()?);
        lights.extend(node.light(root)?.filter(|_| node.visible));
    }
    cameras.sort_by_key(|&(index, _)| index);
    let cameras = cameras.into_iter().map(|(_, camera)| camera).collect();
    let geometry = geometry::read(document, &nodes)?;
    let mut model = Model { cameras, lights, warnings: document.warnings(), ..geometry };
    blender::restore_lighting(root, &mut model);
    Ok(model)
}

fn check_compatibility(document: &Document) -> Result<()> {
    let root = document.root();
    // Early exporters wrote a number.
    let version = root.get("asset").get("version");
    let version = version.text().map(str::to_owned).or_else(|| Some(version.optional::<f64>().ok()??.to_string()));
    let version = version.ok_or("this is not glTF: `asset.version` is missing")?;
    if version.split('.').next() != Some("2") {
        return Err(format!("this is glTF {version}, and only 2.0 is read"));
    }
    if let Some(least) = root.get("asset").get("minVersion").text().filter(|&least| least != "2.0") {
        return Err(format!("it needs glTF {least}, and only 2.0 is read"));
    }
    let unknown = |list| {
        let names = root.get(list).items().filter_map(Json::text);
        names.filter(|name| !is_known(name)).collect::<Vec<_>>().join(", ")
    };
    let (required, optional) = (unknown("extensionsRequired"), unknown("extensionsUsed"));
    if !required.is_empty() {
        return Err(format!("it requires extensions that are not supported: {required}"));
    }
    if !optional.is_empty() {
        document.warn(format!("rendered without these unsupported extensions: {optional}"));
    }
    Ok(())
}
