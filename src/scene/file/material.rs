//! The `[materials.NAME]` tables, and the `material` key that names one.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Builder;
use super::mistake::{Mistake, Result, within};
use super::spanned::Spanned;
use super::texture::TextureTable;
use super::value::{Rgb, Strength};
use crate::scene::import::finder::folded;
use crate::scene::{AlphaMode, Color, Material, Slot};

/// A preset, or with `pbr` the whole material.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(tag = "type", transform = super::schema::first_is_default))]
#[serde(rename_all = "lowercase")]
pub enum MaterialTable {
    Diffuse(Diffuse),
    Metal(Metal),
    Glass(Glass),
    Emissive(Emissive),
    Pbr(Box<Pbr>),
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Diffuse {
    color: Option<Spanned<Paint>>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Metal {
    color: Option<Spanned<Paint>>,
    /// From 0, a mirror, to 1.
    roughness: f32,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Glass {
    color: Option<Spanned<Paint>>,
    /// The index of refraction.
    ior: Option<f32>,
    roughness: f32,
    /// It encloses a volume. Otherwise it is a thin wall.
    solid: Option<bool>,
    /// What is left of white light after `attenuation_distance` inside.
    attenuation_color: Option<Rgb>,
    attenuation_distance: Option<f32>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Emissive {
    color: Option<Spanned<Paint>>,
    strength: Strength,
    emits_both_sides: bool,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Pbr {
    color: Option<Spanned<Paint>>,
    /// How much of the surface is there.
    alpha: Option<f32>,
    alpha_mode: Option<AlphaModeName>,
    alpha_cutoff: Option<f32>,
    metallic: Option<f32>,
    roughness: Option<f32>,
    /// The index of refraction.
    ior: Option<f32>,
    /// The strength of a dielectric's reflection.
    specular: Option<f32>,
    specular_color: Rgb,
    /// The share of light that passes through in place of being diffused.
    transmission: Option<f32>,
    /// It encloses a volume that refracts and absorbs.
    solid: bool,
    /// What is left of white light after `attenuation_distance` inside a solid.
    attenuation_color: Option<Rgb>,
    attenuation_distance: Option<f32>,
    /// The strength of a clear layer on top.
    clearcoat: Option<f32>,
    clearcoat_roughness: Option<f32>,
    /// Cloth's glow at grazing angles.
    sheen_color: Option<Rgb>,
    sheen_roughness: Option<f32>,
    emission: Option<Spanned<Paint>>,
    emission_strength: Strength,
    emits_both_sides: bool,
    /// The camera sees through the back side.
    hides_back: bool,
    /// The surface shows `color` as it is.
    unlit: bool,
    /// The camera sees only the shadows that fall on the surface.
    catches_shadows: bool,
    normal_scale: Option<f32>,
    clearcoat_normal_scale: Option<f32>,
    /// Each multiplies its value, with glTF's choice of channels.
    textures: BTreeMap<SlotKey, Spanned<TextureTable>>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(untagged))]
#[serde(expecting = "a colour such as [1, 0.5, 0] or \"#ffbc00\", or a texture table")]
enum Paint {
    #[serde(rename = "$array", alias = "$number", alias = "$string")]
    Plain(Rgb),
    #[serde(rename = "$table")]
    Texture(Box<TextureTable>),
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum AlphaModeName {
    Opaque,
    Mask,
    Blend,
}

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
struct SlotKey(#[serde(with = "SlotName")] Slot);

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(remote = "Slot", rename_all = "snake_case")]
enum SlotName {
    Color,
    Emission,
    MetallicRoughness,
    Normal,
    Transmission,
    Specular,
    SpecularColor,
    Clearcoat,
    ClearcoatRoughness,
    ClearcoatNormal,
    SheenColor,
    SheenRoughness,
}

impl MaterialTable {
    /// Each preset is shorthand for a `pbr` table.
    pub fn build(self, builder: &mut Builder) -> Result<Material> {
        let strength_key = if matches!(self, Self::Emissive(_)) { "strength" } else { "emission_strength" };
        let (preset, changes) = match self {
            Self::Diffuse(Diffuse { color }) => (Material::diffuse(Color::ONE), Pbr { color, ..Pbr::default() }),
            Self::Metal(Metal { color, roughness }) => {
                (Material::metal(Color::ONE, roughness), Pbr { color, ..Pbr::default() })
            }
            Self::Glass(Glass { color, ior, roughness, solid, attenuation_color, attenuation_distance }) => {
                let solid = solid.unwrap_or(true);
                let changes = Pbr { color, solid, attenuation_color, attenuation_distance, ..Pbr::default() };
                (Material { roughness, ..Material::glass(ior.unwrap_or(1.5)) }, changes)
            }
            Self::Emissive(Emissive { color: emission, strength: emission_strength, emits_both_sides }) => (
                Material::emissive(Color::ONE),
                Pbr { emission, emission_strength, emits_both_sides, ..Pbr::default() },
            ),
            Self::Pbr(pbr) => (Material::default(), *pbr),
        };
        let material = changes.apply(preset, strength_key, builder)?;
        material.check()?;
        Ok(material)
    }
}

impl Pbr {
    fn apply(self, preset: Material, strength_key: &'static str, builder: &mut Builder) -> Result<Material> {
        let mut textures = BTreeMap::new();
        for (SlotKey(slot), table) in self.textures {
            textures.insert(slot, within(table, |table| table.build(builder))?);
        }
        let mut paint = |slot, paint: Option<Spanned<Paint>>| {
            let plain_part = |paint| match paint {
                Paint::Plain(Rgb(color)) => Ok(color),
                Paint::Texture(table) => match textures.insert(slot, table.build(builder)?) {
                    None => Ok(Color::ONE),
                    Some(_) => Err(Mistake::new("this texture is also given under `textures`")),
                },
            };
            paint.map(|paint| within(paint, plain_part)).transpose()
        };
        let (color, emission) = (paint(Slot::Color, self.color)?, paint(Slot::Emission, self.emission)?);

        // A texture multiplies its value, so a value that is left out must not switch the texture off.
        let share = |slot, default| if textures.contains_key(&slot) { 1.0 } else { default };
        let tint = |slot, default| if textures.contains_key(&slot) { Color::ONE } else { default };
        let attenuation_distance = if self.attenuation_color.is_some() { 1.0 } else { preset.attenuation_distance };
        Ok(Material {
            color: color.unwrap_or(preset.color),
            alpha: self.alpha.unwrap_or(preset.alpha),
            alpha_mode: match (self.alpha_mode, self.alpha_cutoff, self.alpha) {
                (Some(AlphaModeName::Mask), cutoff, _) | (None, cutoff @ Some(_), _) => {
                    AlphaMode::Mask(cutoff.unwrap_or(0.5))
                }
                (Some(AlphaModeName::Blend), ..) | (None, None, Some(..1.0)) => AlphaMode::Blend,
                _ => AlphaMode::Opaque,
            },
            metallic: self.metallic.unwrap_or(share(Slot::MetallicRoughness, preset.metallic)),
            roughness: self.roughness.unwrap_or(preset.roughness),
            ior: self.ior.unwrap_or(preset.ior),
            specular: self.specular.unwrap_or(preset.specular),
            specular_color: self.specular_color.0,
            transmission: self.transmission.unwrap_or(share(Slot::Transmission, preset.transmission)),
            solid: self.solid,
            attenuation_color: self.attenuation_color.unwrap_or_default().0,
            attenuation_distance: self.attenuation_distance.unwrap_or(attenuation_distance),
            clearcoat: self.clearcoat.unwrap_or(share(Slot::Clearcoat, preset.clearcoat)),
            clearcoat_roughness: (self.clearcoat_roughness)
                .unwrap_or(share(Slot::ClearcoatRoughness, preset.clearcoat_roughness)),
            sheen_color: self.sheen_color.map_or(tint(Slot::SheenColor, preset.sheen_color), |color| color.0),
            sheen_roughness: self.sheen_roughness.unwrap_or(share(Slot::SheenRoughness, preset.sheen_roughness)),
            emission: Rgb(emission.unwrap_or(tint(Slot::Emission, preset.emission)))
                .times(self.emission_strength, strength_key)?,
            emits_both_sides: self.emits_both_sides,
            hides_back: self.hides_back,
            unlit: self.unlit,
            catches_shadows: self.catches_shadows,
            normal_scale: self.normal_scale.unwrap_or(preset.normal_scale),
            clearcoat_normal_scale: self.clearcoat_normal_scale.unwrap_or(preset.clearcoat_normal_scale),
            textures,
        })
    }
}

/// The name of a material, or a material of the shape's own.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(untagged))]
#[serde(expecting = "a material's name in quotes, or a material table")]
pub enum MaterialChoice {
    #[serde(rename = "$string")]
    Named(String),
    #[serde(rename = "$table")]
    Own(MaterialTable),
}

/// A shape's `material` key.
pub type MaterialKey = Option<Spanned<MaterialChoice>>;

impl Builder<'_> {
    /// Adds a `[materials.NAME]` table.
    pub fn define_material(&mut self, name: String, table: Spanned<MaterialTable>) -> Result<()> {
        let material = within(table, |table| table.build(self))?;
        let index = self.scene.add_material(material);
        self.materials.entry(folded(&name)).or_default().push((name, index));
        Ok(())
    }

    /// The index of the material that a shape asks for, or of a light grey.
    pub fn material(&mut self, key: MaterialKey) -> Result<usize> {
        let Some(choice) = key else {
            let grey = || self.scene.add_material(Material::diffuse(Color::splat(0.8)));
            return Ok(*self.default_material.get_or_insert_with(grey));
        };
        within(choice, |choice| match choice {
            MaterialChoice::Named(name) => self.named_material(&name),
            MaterialChoice::Own(table) => table.build(self).map(|material| self.scene.add_material(material)),
        })
    }

    /// Letter case counts only between names that differ in nothing else.
    fn named_material(&self, name: &str) -> Result<usize> {
        let spellings = self.materials.get(&folded(name)).map_or(&[][..], Vec::as_slice);
        if let Some((_, index)) = spellings.iter().find(|(known, _)| spellings.len() == 1 || known == name) {
            return Ok(*index);
        }
        let mut known: Vec<&str> = self.materials.values().flatten().map(|(known, _)| known.as_str()).collect();
        known.sort_unstable();
        let definition = format_args!("to define it, add a [materials.{}] table", name.escape_debug());
        Err(Mistake::unknown("material", name, &known).help(definition))
    }
}
