use std::collections::BTreeMap;

use super::{Color, Texture};

/// The one material: glTF's metallic-roughness model with its common extensions.
///
/// The default is glTF's, except that it is not metallic. The other constructors are presets.
#[derive(Clone, Debug)]
pub struct Material {
    /// The diffuse colour, a metal's reflectance head-on, and the tint of transmitted light.
    pub color: Color,
    /// How much of the surface is there, as `alpha_mode` reads it.
    pub alpha: f32,
    /// What `alpha` means.
    pub alpha_mode: AlphaMode,
    /// From a dielectric at 0 to a metal at 1.
    pub metallic: f32,
    /// The square root of GGX's alpha; 0 is perfectly smooth.
    pub roughness: f32,
    /// The index of refraction, at least 1.
    pub ior: f32,
    /// The strength of a dielectric's reflection.
    pub specular: f32,
    /// The tint of a dielectric's reflection head-on.
    pub specular_color: Color,
    /// The share of the light entering a dielectric that passes through, the rest being diffused.
    pub transmission: f32,
    /// The surface encloses a volume that refracts and absorbs. Otherwise it is a thin wall.
    pub solid: bool,
    /// What is left of white light after `attenuation_distance` inside a solid.
    pub attenuation_color: Color,
    /// See `attenuation_color`. It may be infinite.
    pub attenuation_distance: f32,
    /// The strength of a clear layer on top.
    pub clearcoat: f32,
    /// The roughness of that layer.
    pub clearcoat_roughness: f32,
    /// The colour of cloth's glow at grazing angles.
    pub sheen_color: Color,
    /// How far that glow spreads.
    pub sheen_roughness: f32,
    /// Emitted radiance.
    pub emission: Color,
    /// The back side emits as the front does.
    pub emits_both_sides: bool,
    /// The camera sees through the back side, as with glTF's single-sided materials. Where it looks into a room or
    /// a shell that way, light gets in too.
    pub hides_back: bool,
    /// The surface shows `color` as it is, and reflects nothing.
    pub unlit: bool,
    /// The surface shows the camera only the shadows that fall on it.
    pub catches_shadows: bool,
    /// Multiplies the x and y of [`Slot::Normal`].
    pub normal_scale: f32,
    /// Multiplies the x and y of [`Slot::ClearcoatNormal`].
    pub clearcoat_normal_scale: f32,
    /// Textures that multiply the values above.
    pub textures: BTreeMap<Slot, Texture>,
}

/// What a material's alpha means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    /// Nothing.
    Opaque,
    /// The surface is absent where alpha is below this cutoff.
    Mask(f32),
    /// The chance that a ray meets the surface.
    Blend,
}

/// What a texture multiplies, with glTF's choice of channels. Images of colours hold sRGB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// `color` by RGB and `alpha` by A.
    Color,
    /// `emission` by RGB.
    Emission,
    /// `roughness` by G and `metallic` by B.
    MetallicRoughness,
    /// A tangent-space normal in RGB, with +y along v.
    Normal,
    /// `transmission` by R.
    Transmission,
    /// `specular` by A.
    Specular,
    /// `specular_color` by RGB.
    SpecularColor,
    /// `clearcoat` by R.
    Clearcoat,
    /// `clearcoat_roughness` by G.
    ClearcoatRoughness,
    /// The clear coat's own tangent-space normal.
    ClearcoatNormal,
    /// `sheen_color` by RGB.
    SheenColor,
    /// `sheen_roughness` by A.
    SheenRoughness,
    /// As [`Slot::Color`], for a white picture whose A is laid out apart from the colours.
    Alpha,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            color: Color::ONE,
            alpha: 1.0,
            alpha_mode: AlphaMode::Opaque,
            metallic: 0.0,
            roughness: 1.0,
            ior: 1.5,
            specular: 1.0,
            specular_color: Color::ONE,
            transmission: 0.0,
            solid: false,
            attenuation_color: Color::ONE,
            attenuation_distance: f32::INFINITY,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            sheen_color: Color::ZERO,
            sheen_roughness: 0.0,
            emission: Color::ZERO,
            emits_both_sides: false,
            hides_back: false,
            unlit: false,
            catches_shadows: false,
            normal_scale: 1.0,
            clearcoat_normal_scale: 1.0,
            textures: BTreeMap::new(),
        }
    }
}

impl Material {
    /// Lambert's matte surface.
    pub fn diffuse(color: Color) -> Self {
        Self { color, specular: 0.0, ..Self::default() }
    }

    /// A GGX metal that reflects `color` head-on. A roughness of 0 is a mirror.
    pub fn metal(color: Color, roughness: f32) -> Self {
        Self { color, roughness, metallic: 1.0, ..Self::default() }
    }

    /// Smooth, clear, solid glass.
    pub fn glass(ior: f32) -> Self {
        Self { ior, roughness: 0.0, transmission: 1.0, solid: true, ..Self::default() }
    }

    /// A lamp that emits from its front side and reflects nothing.
    pub fn emissive(radiance: Color) -> Self {
        Self { emission: radiance, ..Self::diffuse(Color::ZERO) }
    }

    /// The texture that a mesh's tangents must follow.
    pub(crate) fn normal_map(&self) -> Option<&Texture> {
        self.textures.get(&Slot::Normal).or(self.textures.get(&Slot::ClearcoatNormal))
    }
}
