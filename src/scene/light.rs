use std::sync::Arc;

use glam::DVec3;

use super::Color;
use crate::image::Image;

/// A light without a surface: it lights the scene, and no ray hits it.
#[derive(Clone, Debug, PartialEq)]
pub struct Light {
    /// Where it is and which way it shines.
    pub kind: LightKind,
    /// Radiant intensity for a point or spot light, irradiance for a sun.
    pub intensity: Color,
}

/// Where a light is and which way it shines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LightKind {
    /// Shines equally in all directions.
    Point {
        /// Its centre.
        position: DVec3,
        /// Above 0, shadows are soft.
        radius: f64,
    },
    /// A point light that shines into a cone.
    Spot {
        /// Its centre.
        position: DVec3,
        /// Above 0, shadows are soft.
        radius: f64,
        /// The cone's axis.
        direction: DVec3,
        /// The angle from the axis where the light starts to fade.
        inner_angle: f64,
        /// The angle from the axis where it has faded to nothing.
        outer_angle: f64,
    },
    /// Infinitely far away.
    Sun {
        /// The way its light travels.
        direction: DVec3,
        /// Its apparent diameter. Above 0, shadows are soft.
        angle: f64,
    },
}

/// What a ray sees when it hits nothing.
#[derive(Clone, Debug)]
pub enum Sky {
    /// The same radiance in every direction.
    Color(Color),
    /// `mix(bottom, top, 0.5 * (direction.y + 1))`.
    Gradient {
        /// The radiance straight down.
        bottom: Color,
        /// The radiance straight up.
        top: Color,
    },
    /// An equirectangular image whose centre faces -z, with +x to the right.
    Image {
        /// The radiance.
        image: Arc<Image>,
        /// A right-handed turn about +y.
        rotate: f64,
        /// Multiplies the image.
        strength: f32,
    },
}

impl Default for Sky {
    fn default() -> Self {
        Self::Color(Color::ZERO)
    }
}
