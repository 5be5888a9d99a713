//! The `[sky]` and `[[light]]` tables.

use std::sync::Arc;

use glam::DVec3;
use serde::Deserialize;

use super::Builder;
use super::mistake::{Mistake, Result, within};
use super::spanned::Spanned;
use super::value::{Rgb, Strength, Vector};
use crate::image::Image;
use crate::scene::validate::point;
use crate::scene::{Color, Light, LightKind, Sky};

/// What a ray sees when it hits nothing.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(tag = "type", transform = super::schema::first_is_default))]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum SkyTable {
    Color {
        #[serde(default)]
        color: Rgb,
        #[serde(default)]
        strength: Strength,
    },
    Gradient {
        #[serde(default)]
        bottom: Rgb,
        top: Option<Rgb>,
        #[serde(default)]
        strength: Strength,
    },
    Image {
        /// An equirectangular picture, usually .hdr or .exr.
        file: Spanned<String>,
        /// About +y, in degrees.
        #[serde(default)]
        rotate: f64,
        #[serde(default)]
        strength: Strength,
    },
}

impl SkyTable {
    pub fn build(self, builder: &Builder) -> Result<Sky> {
        const DAYLIGHT: Rgb = Rgb(Color::new(0.5, 0.7, 1.0));
        let sky = match self {
            Self::Color { color, strength } => Sky::Color(color.times(strength, "strength")?),
            Self::Gradient { bottom, top, strength } => Sky::Gradient {
                bottom: bottom.times(strength, "strength")?,
                top: top.unwrap_or(DAYLIGHT).times(strength, "strength")?,
            },
            Self::Image { file, rotate, strength: Strength(strength) } => {
                let image = within(file, |file| Image::read_sky(builder.locate(&file)?).map_err(Mistake::new))?;
                Sky::Image { image: Arc::new(image), rotate, strength }
            }
        };
        sky.check()?;
        Ok(sky)
    }
}

/// A light without a surface.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(tag = "type", transform = super::schema::first_is_default))]
#[serde(rename_all = "lowercase")]
pub enum LightTable {
    Point(Point),
    Sun(Sun),
    Spot(Spot),
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Point {
    position: Vector,
    /// Softens the shadows.
    radius: f64,
    color: Rgb,
    strength: Strength,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Sun {
    /// The way that its light travels.
    direction: Option<Vector>,
    /// Its apparent diameter in degrees, which softens the shadows.
    angle: f64,
    color: Rgb,
    strength: Strength,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Spot {
    position: Vector,
    radius: f64,
    direction: Option<Vector>,
    /// A point to aim at, in place of `direction`.
    look_at: Option<Vector>,
    /// It starts to fade at this many degrees from its axis.
    inner_angle: Option<f64>,
    /// It is dark beyond this many degrees from its axis.
    outer_angle: Option<f64>,
    color: Rgb,
    strength: Strength,
}

impl LightTable {
    pub fn build(self) -> Result<Light> {
        let (kind, intensity) = match self {
            Self::Point(Point { position, radius, color, strength }) => {
                (LightKind::Point { position: position.into(), radius }, color.times(strength, "strength")?)
            }
            Self::Sun(Sun { direction, angle, color, strength }) => (
                LightKind::Sun { direction: direction.map_or(DVec3::NEG_Y, DVec3::from), angle },
                color.times(strength, "strength")?,
            ),
            Self::Spot(spot) => (spot.kind()?, spot.color.times(spot.strength, "strength")?),
        };
        let light = Light { kind, intensity };
        light.check()?;
        Ok(light)
    }
}

impl Spot {
    fn kind(&self) -> Result<LightKind> {
        let position = DVec3::from(self.position);
        let direction = match (self.direction, self.look_at) {
            (direction, None) => direction.map_or(DVec3::NEG_Y, DVec3::from),
            (None, Some(target)) if DVec3::from(target) == position => {
                return Err(Mistake::new("`look_at` must differ from `position`").in_key("look_at"));
            }
            (None, Some(target)) => point("look_at", target.into()).map(|()| DVec3::from(target) - position)?,
            _ => return Err(Mistake::new("give `direction` or `look_at`, not both").in_key("look_at")),
        };
        let outer_angle = self.outer_angle.unwrap_or(45.0);
        let inner_angle = self.inner_angle.unwrap_or(0.8 * outer_angle);
        Ok(LightKind::Spot { position, radius: self.radius, direction, inner_angle, outer_angle })
    }
}
