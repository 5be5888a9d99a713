//! Values that can be written in more than one way.

use serde::Deserialize;

use super::mistake::{Mistake, Result};
use crate::image::srgb_to_linear;
use crate::scene::{Color, Scene};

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

    /// The colour times a strength, which has this key in its table.
    pub fn times(self, Strength(strength): Strength, key: &'static str) -> Result<Color> {
        let (brightness, most) = (self.0.max_element() * strength, Scene::MAX_MAGNITUDE);
        if f64::from(brightness) > most {
            let problem = format_args!("`{key}` makes a brightness of {brightness:e}, and the limit is {most:e}");
            return Err(Mistake::new(problem).in_key(key));
        }
        Ok(self.0 * strength)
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
        let most = Scene::MAX_MAGNITUDE;
        let usable = color.to_array().iter().all(|&value| (0.0..=most).contains(&value.into()));
        let unusable = || Mistake::new(format_args!("a colour must be finite and not negative, and at most {most:e}"));
        usable.then_some(Self(color)).ok_or_else(unusable)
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
