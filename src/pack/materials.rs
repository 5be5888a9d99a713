//! Materials and their textures.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{Affine2, DVec2, UVec2, Vec2, Vec3};

use super::{Heap, Packed, albedo};
use crate::kernel::host;
use crate::scene::{AlphaMode, Bitmap, Color, Integrator, Material, Slot, Texture, Visible, Wrap};

/// Refraction at an index of exactly 1 has no half vector.
const LEAST_SOLID_IOR: f32 = 1.001;

/// What objects need to know of their material.
#[derive(Clone, Copy, Default)]
pub struct PackedMaterial {
    pub address: u32,
    pub object_flags: u32,
    /// Radiance before textures, if lights should be aimed at it.
    pub emission: Color,
    pub emits_both_sides: bool,
    /// The `Texture` record that varies the emission, or 0.
    pub emission_texture: u32,
    /// `emission` alone does not say what each point emits.
    pub emission_varies: bool,
    /// The depth bias of the front and of the back.
    pub bias: Vec2,
    /// No shadow ray passes through it, unless through a hole in its mask.
    pub hides_lamps: bool,
}

impl PackedMaterial {
    /// The record of the scene's `index`th object or instance.
    pub fn object(&self, index: usize, flags: u32) -> host::Object {
        let flags = self.object_flags | flags;
        let flags = if flags & host::OBJECT_MAPPED == 0 { flags } else { flags & !host::OBJECT_MATTE };
        host::Object { flags, material: self.address, light: 0, number: index as u32 + 1 }
    }

    /// A copy whose textures look the same on a plane whose coordinates start `shift` further on.
    pub fn shifted(&self, heap: &mut Heap, shift: DVec2) -> Self {
        if self.object_flags & host::OBJECT_MAPPED == 0 || shift == DVec2::ZERO {
            return *self;
        }
        let material = *heap.get::<host::Material>(self.address);
        let pbr = *heap.get::<host::PbrParams>(self.address + host::MATERIAL_ROWS);
        let first_texture = self.address + host::MATERIAL_ROWS + host::PBR_PARAMS_ROWS;
        let mut textures = heap.slice::<host::Texture>(first_texture, pbr.texture_count as usize).to_vec();
        for host::Texture { to_u, to_v, kind, wrap, .. } in &mut textures {
            for (row, wrap) in [to_u, to_v].into_iter().zip(*wrap) {
                let offset = row.as_dvec3().dot(shift.extend(1.0));
                // A checker and a mirrored picture repeat after 2.
                let repeats = *kind != host::TEXTURE_GRADIENT && wrap != host::WRAP_CLAMP;
                row.z = if repeats { offset % 2.0 } else { offset } as f32;
            }
        }
        let address = heap.push(material);
        heap.push(pbr);
        heap.push_slice(&textures);
        Self { address, ..*self }
    }
}

/// What several materials may share.
#[derive(Default)]
struct Shared {
    bitmaps: HashMap<*const Bitmap, u32>,
    glass_tables: HashMap<u32, u32>,
}

/// Packs the materials that something uses, and leaves defaults for the others.
pub fn pack(packed: &mut Packed, visible: &Visible) -> Vec<PackedMaterial> {
    let (scene, mut shared) = (visible.scene, Shared::default());
    let mut materials = vec![PackedMaterial::default(); scene.materials.len()];
    for index in visible.materials() {
        if materials[index].address == 0 {
            materials[index] = pack_one(packed, &mut shared, &scene.materials[index], scene.settings.integrator);
        }
    }
    materials
}

fn pack_one(packed: &mut Packed, shared: &mut Shared, material: &Material, integrator: Integrator) -> PackedMaterial {
    let textures: Vec<_> = material
        .textures
        .iter()
        .map(|(&slot, texture)| pack_texture(packed, shared, material, slot, texture))
        .collect();
    let pbr = host::PbrParams { texture_count: textures.len() as u32, ..pbr_params_of(packed, shared, material) };
    let specular = pbr.metallic + pbr.specular + pbr.transmission > 0.0;
    let layered = pbr.clearcoat > 0.0 || pbr.sheen_color != Color::ZERO;
    let cut_out = material.alpha_mode != AlphaMode::Opaque;
    let is_pbr = specular || layered || cut_out || !textures.is_empty();
    let smooth_somewhere = !is_rough(pbr.roughness) || material.textures.contains_key(&Slot::MetallicRoughness);
    let window = pbr.transmission > 0.0 && (integrator == Integrator::Whitted || (!material.solid && smooth_somewhere));

    let features = &mut packed.overrides;
    features.has_specular |= specular;
    features.has_layers |= layered;
    features.has_maps |= !textures.is_empty();
    features.has_see_through |= cut_out || window;
    features.has_catcher |= material.catches_shadows;
    features.has_single_sided |= material.hides_back;

    let flags = flags_of([
        (host::MATERIAL_PBR, is_pbr),
        (host::MATERIAL_SOLID, material.solid),
        (host::MATERIAL_EMITS_BOTH_SIDES, material.emits_both_sides),
        (host::MATERIAL_HIDES_BACK, material.hides_back),
        (host::MATERIAL_UNLIT, material.unlit),
        (host::MATERIAL_CATCHES_SHADOWS, material.catches_shadows),
        (host::MATERIAL_MASKED, matches!(material.alpha_mode, AlphaMode::Mask(_))),
        (host::MATERIAL_BLENDED, material.alpha_mode == AlphaMode::Blend),
    ]);
    let address = packed.heap.push(host::Material {
        color: material.color,
        flags,
        emission: material.emission,
        alpha: material.alpha,
    });
    if is_pbr {
        packed.heap.push(pbr);
    }
    let first_texture = packed.heap.push_slice(&textures);
    let emission_texture = textures.iter().position(|texture| texture.slot == host::SLOT_EMISSION);
    let emission = if material.unlit { Color::ZERO } else { material.emission };
    PackedMaterial {
        address,
        object_flags: flags_of([
            (host::OBJECT_OPAQUE, !cut_out && !window),
            (host::OBJECT_MAPPED, !textures.is_empty()),
            (host::OBJECT_MATTE, flags == 0 && material.emission == Color::ZERO),
        ]),
        emission,
        emits_both_sides: material.emits_both_sides,
        emission_texture: emission_texture.map_or(0, |index| first_texture + index as u32 * host::TEXTURE_ROWS),
        emission_varies: emission_texture.is_some() || material.emits_both_sides || cut_out,
        bias: depth_bias(emission != Color::ZERO, material.emits_both_sides),
        hides_lamps: !window && material.alpha_mode != AlphaMode::Blend,
    }
}

/// Of surfaces in one place, a side that emits shows first, and then a front.
fn depth_bias(emits: bool, both_sides: bool) -> Vec2 {
    let steps = Vec2::new(if emits { 0.0 } else { 2.0 }, if emits && both_sides { 1.0 } else { 3.0 });
    1.0 + steps * host::DEPTH_BIAS_STEP
}

fn flags_of<const N: usize>(flags: [(u32, bool); N]) -> u32 {
    flags.into_iter().filter(|(_, set)| *set).map(|(flag, _)| flag).sum()
}

fn is_rough(roughness: f32) -> bool {
    roughness * roughness >= host::SMOOTH_ALPHA
}

/// Also adds the albedo tables that the material will look up.
fn pbr_params_of(packed: &mut Packed, shared: &mut Shared, material: &Material) -> host::PbrParams {
    let alpha_cutoff = if let AlphaMode::Mask(cutoff) = material.alpha_mode { cutoff } else { 0.0 };
    if material.unlit {
        return host::PbrParams { alpha_cutoff, ..Default::default() };
    }
    let halvings = |left: f32| (-libm::log2f(left.max(1e-12)) / material.attenuation_distance).clamp(0.0, 1e18);
    let mut pbr = host::PbrParams {
        metallic: material.metallic,
        roughness: material.roughness,
        ior: if material.solid { material.ior.max(LEAST_SOLID_IOR) } else { material.ior },
        transmission: material.transmission,
        specular_color: material.specular_color,
        specular: material.specular,
        sheen_color: material.sheen_color,
        sheen_roughness: material.sheen_roughness,
        clearcoat: material.clearcoat,
        clearcoat_roughness: material.clearcoat_roughness,
        alpha_cutoff,
        absorption: material.attenuation_color.map(halvings),
        ..Default::default()
    };

    let rough_microfacet = pbr.metallic + pbr.specular + pbr.transmission > 0.0 && is_rough(pbr.roughness);
    let rough_coat = pbr.clearcoat > 0.0 && is_rough(pbr.clearcoat_roughness);
    if (rough_microfacet || rough_coat) && packed.params.ggx_albedo == 0 {
        packed.params.ggx_albedo = albedo::pack(packed, host::ALBEDO_GGX, 1.0);
    }
    if pbr.sheen_color != Color::ZERO && packed.params.sheen_albedo == 0 {
        packed.params.sheen_albedo = albedo::pack(packed, host::ALBEDO_SHEEN, 1.0);
    }
    if rough_microfacet && pbr.transmission > 0.0 && material.solid {
        // Indices within about 1% of each other's distance from 1 share a table.
        let rounded = ((pbr.ior - 1.0).to_bits() + (1 << 16)) >> 17 << 17;
        let table = || albedo::pack(packed, host::ALBEDO_GLASS, 1.0 + f32::from_bits(rounded));
        pbr.glass_albedo = *shared.glass_tables.entry(rounded).or_insert_with(table);
    }
    pbr
}

fn pack_texture(
    packed: &mut Packed,
    shared: &mut Shared,
    material: &Material,
    slot: Slot,
    texture: &Texture,
) -> host::Texture {
    let mut colors = |colors: &[Color]| packed.heap.push_all(colors.iter().map(|color| color.extend(1.0).to_array()));
    let (transform, record) = match texture {
        Texture::Checker { colors: pair, squares } => (
            Affine2::from_scale(*squares),
            host::Texture { kind: host::TEXTURE_CHECKER, data: colors(pair), ..Default::default() },
        ),
        Texture::Gradient { corners } => (
            Affine2::IDENTITY,
            host::Texture { kind: host::TEXTURE_GRADIENT, data: colors(corners), ..Default::default() },
        ),
        Texture::Image(image) => {
            let texels = || packed.heap.push_slice(image.bitmap.as_raw());
            let record = host::Texture {
                kind: if image.nearest { host::TEXTURE_NEAREST } else { host::TEXTURE_BILINEAR },
                size: UVec2::from(image.bitmap.dimensions()).as_vec2(),
                wrap: image.wrap.map(wrap_code),
                data: *shared.bitmaps.entry(Arc::as_ptr(&image.bitmap)).or_insert_with(texels),
                uv_set: image.uv_set as u32,
                ..Default::default()
            };
            (image.transform, record)
        }
    };
    let [u, v, offset] = transform.to_cols_array_2d();
    host::Texture {
        to_u: Vec3::new(u[0], v[0], offset[0]),
        to_v: Vec3::new(u[1], v[1], offset[1]),
        slot: slot_code(slot),
        normal_scale: if slot == Slot::Normal { material.normal_scale } else { material.clearcoat_normal_scale },
        ..record
    }
}

fn wrap_code(wrap: Wrap) -> u32 {
    match wrap {
        Wrap::Repeat => host::WRAP_REPEAT,
        Wrap::Clamp => host::WRAP_CLAMP,
        Wrap::Mirror => host::WRAP_MIRROR,
    }
}

fn slot_code(slot: Slot) -> u32 {
    match slot {
        Slot::Color | Slot::Alpha => host::SLOT_COLOR,
        Slot::Emission => host::SLOT_EMISSION,
        Slot::MetallicRoughness => host::SLOT_METALLIC_ROUGHNESS,
        Slot::Normal => host::SLOT_NORMAL,
        Slot::Transmission => host::SLOT_TRANSMISSION,
        Slot::Specular => host::SLOT_SPECULAR,
        Slot::SpecularColor => host::SLOT_SPECULAR_COLOR,
        Slot::Clearcoat => host::SLOT_CLEARCOAT,
        Slot::ClearcoatRoughness => host::SLOT_CLEARCOAT_ROUGHNESS,
        Slot::ClearcoatNormal => host::SLOT_CLEARCOAT_NORMAL,
        Slot::SheenColor => host::SLOT_SHEEN_COLOR,
        Slot::SheenRoughness => host::SLOT_SHEEN_ROUGHNESS,
    }
}
