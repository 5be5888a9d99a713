//! Values that can be written in more than one way.

use serde::Deserialize;

use super::mistake::{Mistake, Result};
use crate::image::srgb_to_linear;
use crate::scene::Color;

/// A point or a direction.
pub type Vector = [f64; 3];

/// A linear `[r, g, b]`, a linear grey, or an sRGB `"#rrggbb"`.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "RgbSpelling"))]
#[serde(try_from = "RgbSpelling")]
pub struct Rgb(pub Color);

impl Rgb {
    pub const BLACK: Self = Self(Color::ZERO);
    pub const WHITE: Self = Self(Color::ONE);

    /// The colour times the table's `strength`.
    pub fn times(self, strength: Strength) -> Color {
        self.0 * strength.0
    }
}

impl Default for Rgb {
    fn default() -> Self {
        Self::WHITE
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(untagged))]
#[serde(expecting = "a colour such as [1, 0.5, 0] or \"#ffbc00\"")]
enum RgbSpelling {
    #[serde(rename = "$array")]
    Linear([f32; 3]),
    #[serde(rename = "$number")]
    Grey(f32),
    #[serde(rename = "$string")]
    Hex(#[cfg_attr(feature = "schema", schemars(pattern("^#[0-9a-fA-F]{6}$")))] String),
}

impl TryFrom<RgbSpelling> for Rgb {
    type Error = Mistake;

    fn try_from(spelling: RgbSpelling) -> Result<Self> {
        let color = match spelling {
            RgbSpelling::Linear(rgb) => Color::from(rgb),
            RgbSpelling::Grey(grey) => Color::splat(grey),
            RgbSpelling::Hex(text) => {
                let digits = text.strip_prefix('#').filter(|hex| hex.len() == 6 && !hex.starts_with('+'));
                let packed = digits.and_then(|hex| u32::from_str_radix(hex, 16).ok());
                let wrong = || {
                    Mistake::new("a colour in quotes is a # and six hex digits, such as \"#ffbc00\"")
                        .help("a picture is { file = \"wood.png\" }, where a material takes one")
                };
                let [_, rgb @ ..] = packed.ok_or_else(wrong)?.to_be_bytes();
                Color::from(rgb.map(|byte| srgb_to_linear(f32::from(byte) / 255.0)))
            }
        };
        let usable = color.is_finite() && color.min_element() >= 0.0;
        if usable { Ok(Self(color)) } else { Err(Mistake::new("a colour must be finite and not negative")) }
    }
}

/// Multiplies a colour.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "f32")]
pub struct Strength(pub f32);

impl Default for Strength {
    fn default() -> Self {
        Self(1.0)
    }
}

impl TryFrom<f32> for Strength {
    type Error = &'static str;

    fn try_from(strength: f32) -> std::result::Result<Self, Self::Error> {
        let usable = strength.is_finite() && strength >= 0.0;
        if usable { Ok(Self(strength)) } else { Err("a strength must be finite and not negative") }
    }
}

/// One number for all the axes, or an array with one for each.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(untagged, inline, bound = "[f64; N]: schemars::JsonSchema"))]
#[serde(expecting = "a number, or an array with one for each axis", bound = "[f64; N]: Deserialize<'de>")]
pub enum PerAxis<const N: usize> {
    #[serde(rename = "$number")]
    All(f64),
    #[serde(rename = "$array")]
    Each([f64; N]),
}

impl<const N: usize> PerAxis<N> {
    pub fn values(self) -> [f64; N] {
        match self {
            Self::All(value) => [value; N],
            Self::Each(values) => values,
        }
    }
}

impl<const N: usize> Default for PerAxis<N> {
    fn default() -> Self {
        Self::All(1.0)
    }
}
