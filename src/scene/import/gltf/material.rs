//! Materials (glTF 2.0, section 3.9) with their extensions. Values out of range are clamped.

use rayon::prelude::*;

use super::Result;
use super::document::Document;
use super::json::Json;
use super::texture;
use crate::scene::{AlphaMode, Color, ImageTexture, Material, Slot, Texture};

/// Stands for the infinite index that KHR_materials_ior writes as 0, where `specular_color` alone sets the reflectance.
const HUGE_IOR: f32 = 1000.0;

/// A material, and what it asks of meshes.
pub struct Surface {
    pub material: Material,
    /// The n of `TEXCOORD_n` for each `uv_set` that the textures name. There may be more than a mesh holds.
    pub uv_sets: Vec<usize>,
}

/// Reads a material. An absent one gives glTF's default.
pub fn read(document: &Document, json: Json) -> Result<Surface> {
    let extension = |name: &str| json.extension(&format!("KHR_materials_{name}"));
    let pbr = json.get("pbrMetallicRoughness");
    let [specular, transmission, volume, clearcoat, sheen] =
        ["specular", "transmission", "volume", "clearcoat", "sheen"].map(extension);

    let (color, alpha) = rgba(pbr.get("baseColorFactor"))?;
    let double_sided = json.get("doubleSided").or(false)?;
    let transmission_factor = unit(transmission.get("transmissionFactor"), 0.0)?;
    let solid = transmission_factor > 0.0 && volume.get("thicknessFactor").or(0.0)? > 0.0;
    let ior = extension("ior").get("ior").or(1.5f32)?;
    let mut material = Material {
        color,
        alpha,
        alpha_mode: match json.get("alphaMode").text() {
            None | Some("OPAQUE") => AlphaMode::Opaque,
            Some("MASK") => AlphaMode::Mask(finite(json.get("alphaCutoff"), 0.5)?.max(0.0)),
            Some("BLEND") => AlphaMode::Blend,
            Some(_) => return Err(json.error("`alphaMode` must be OPAQUE, MASK or BLEND")),
        },
        metallic: unit(pbr.get("metallicFactor"), 1.0)?,
        roughness: unit(pbr.get("roughnessFactor"), 1.0)?,
        ior: if ior == 0.0 { HUGE_IOR } else { ior.clamp(1.0, HUGE_IOR) },
        specular: unit(specular.get("specularFactor"), 1.0)?,
        specular_color: rgb(specular.get("specularColorFactor"), 1.0)?,
        transmission: transmission_factor,
        solid,
        attenuation_color: rgb(volume.get("attenuationColor"), 1.0)?.min(Color::ONE),
        attenuation_distance: volume
            .get("attenuationDistance")
            .optional()?
            .filter(|&d| d > 0.0)
            .unwrap_or(f32::INFINITY),
        clearcoat: unit(clearcoat.get("clearcoatFactor"), 0.0)?,
        clearcoat_roughness: unit(clearcoat.get("clearcoatRoughnessFactor"), 0.0)?,
        sheen_color: rgb(sheen.get("sheenColorFactor"), 0.0)?.min(Color::ONE),
        sheen_roughness: unit(sheen.get("sheenRoughnessFactor"), 0.0)?,
        emission: radiance(json.get("emissiveFactor"), 0.0, extension("emissive_strength").get("emissiveStrength"))?,
        emits_both_sides: double_sided,
        hides_back: !double_sided && !solid,
        unlit: extension("unlit").present().is_some(),
        normal_scale: finite(json.get("normalTexture").get("scale"), 1.0)?,
        clearcoat_normal_scale: finite(clearcoat.get("clearcoatNormalTexture").get("scale"), 1.0)?,
        ..Material::default()
    };
    if material.unlit {
        material.emission = Color::ZERO;
    }

    // Occlusion and thickness maps stand in for what tracing finds, so they are left out.
    let mut maps = vec![
        (Slot::Color, pbr.get("baseColorTexture")),
        (Slot::MetallicRoughness, pbr.get("metallicRoughnessTexture")),
        (Slot::SpecularColor, specular.get("specularColorTexture")),
        (Slot::Specular, specular.get("specularTexture")),
        (Slot::Normal, json.get("normalTexture")),
        (Slot::Emission, json.get("emissiveTexture")),
        (Slot::Transmission, transmission.get("transmissionTexture")),
        (Slot::Clearcoat, clearcoat.get("clearcoatTexture")),
        (Slot::ClearcoatRoughness, clearcoat.get("clearcoatRoughnessTexture")),
        (Slot::ClearcoatNormal, clearcoat.get("clearcoatNormalTexture")),
        (Slot::SheenColor, sheen.get("sheenColorTexture")),
        (Slot::SheenRoughness, sheen.get("sheenRoughnessTexture")),
    ];
    let glossy = extension("pbrSpecularGlossiness").present();
    if let Some(glossy) = glossy {
        maps.retain(|(slot, _)| ![Slot::Color, Slot::MetallicRoughness, Slot::SpecularColor].contains(slot));
        maps.push((Slot::Color, glossy.get("diffuseTexture")));
        maps.push((Slot::SpecularColor, glossy.get("specularGlossinessTexture")));
    }
    maps.retain(|&(slot, info)| info.present().is_some() && has_effect(&material, slot));
    let uv_sets = attach_textures(document, &mut material, &maps)?;
    if let Some(glossy) = glossy {
        apply_specular_glossiness(document, &mut material, glossy)?;
    }
    Ok(Surface { material, uv_sets })
}

/// Whether a texture in `slot` could change the picture, and so is worth decoding.
fn has_effect(material: &Material, slot: Slot) -> bool {
    match slot {
        Slot::Color | Slot::Alpha => true,
        _ if material.unlit => false,
        Slot::Emission => material.emission != Color::ZERO,
        Slot::Transmission => material.transmission > 0.0,
        Slot::Clearcoat | Slot::ClearcoatRoughness | Slot::ClearcoatNormal => material.clearcoat > 0.0,
        Slot::SheenColor | Slot::SheenRoughness => material.sheen_color != Color::ZERO,
        Slot::MetallicRoughness | Slot::Normal | Slot::Specular | Slot::SpecularColor => true,
    }
}

/// Decodes the textures, and returns the sets of coordinates that they need.
fn attach_textures(document: &Document, material: &mut Material, maps: &[(Slot, Json)]) -> Result<Vec<usize>> {
    let textures: Vec<_> = maps.par_iter().map(|&(_, info)| texture::read(document, info)).collect();
    let mut uv_sets = Vec::new();
    for (&(slot, _), texture) in maps.iter().zip(textures) {
        let Some(mut texture) = texture? else {
            // Without its map, the whole surface would glow.
            if slot == Slot::Emission {
                material.emission = Color::ZERO;
            }
            continue;
        };
        if !uv_sets.contains(&texture.uv_set) {
            uv_sets.push(texture.uv_set);
        }
        texture.uv_set = uv_sets.iter().take_while(|&&set| set != texture.uv_set).count();
        material.textures.insert(slot, Texture::Image(texture));
    }
    // A scene file may give the mesh a textured material in place of this one.
    Ok(if uv_sets.is_empty() { vec![0] } else { uv_sets })
}

/// The older model is a dielectric whose reflectance head-on is given outright, with a roughness of 1 - glossiness.
fn apply_specular_glossiness(document: &Document, material: &mut Material, json: Json) -> Result<()> {
    let glossiness = unit(json.get("glossinessFactor"), 1.0)?;
    (material.color, material.alpha) = rgba(json.get("diffuseFactor"))?;
    material.specular_color = rgb(json.get("specularFactor"), 1.0)?.min(Color::ONE);
    (material.metallic, material.roughness, material.ior) = (0.0, 1.0 - glossiness, HUGE_IOR);
    if let Some(Texture::Image(specular)) = material.textures.get(&Slot::SpecularColor) {
        let bitmap = document.roughness_map(&specular.bitmap, glossiness).map_err(|error| json.error(error))?;
        let roughness = ImageTexture { bitmap, ..specular.clone() };
        material.textures.insert(Slot::MetallicRoughness, Texture::Image(roughness));
        material.roughness = 1.0;
    }
    Ok(())
}

/// A colour times a strength, which is 1 if absent.
pub fn radiance(color: Json, default: f32, strength: Json) -> Result<Color> {
    let radiance = rgb(color, default)? * finite(strength, 1.0)?.max(0.0);
    if radiance.is_finite() { Ok(radiance) } else { Err(strength.error("it is too large")) }
}

fn finite(json: Json, default: f32) -> Result<f32> {
    Some(json.or(default)?).filter(|value| value.is_finite()).ok_or_else(|| json.error("it is too large"))
}

fn unit(json: Json, default: f32) -> Result<f32> {
    Ok(json.or(default)?.clamp(0.0, 1.0))
}

fn rgb(json: Json, default: f32) -> Result<Color> {
    Ok(Color::from(json.or([default; 3])?).clamp(Color::ZERO, Color::MAX))
}

fn rgba(json: Json) -> Result<(Color, f32)> {
    let [red, green, blue, alpha] = json.or([1.0f32; 4])?.map(|value| value.clamp(0.0, 1.0));
    Ok((Color::new(red, green, blue), alpha))
}
