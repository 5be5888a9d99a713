use super::Color;
use crate::image::Look;

/// An image's size and quality.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Paths for each pixel.
    pub samples: u32,
    /// Scattering events on a path: 0 shows emitters only, and 1 is direct light.
    pub max_bounces: u32,
    /// Picks the random numbers.
    pub seed: u32,
    /// How light is gathered.
    pub integrator: Integrator,
    /// The light that [`Integrator::Whitted`] adds everywhere.
    pub ambient: Color,
    /// Caps each contribution of indirect light. It trades fireflies for a darker, biased image.
    pub clamp: Option<f32>,
    /// The sky lights the scene, but the camera sees an alpha of 0 in its place.
    pub transparent: bool,
    /// How radiance becomes a file's values.
    pub look: Look,
}

/// How light is gathered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Integrator {
    /// Unbiased path tracing.
    #[default]
    Path,
    /// Whitted's ray tracing: Phong shading, shadows, mirrors and glass.
    Whitted,
    /// The normal `n` as the colour `0.5 * (n + 1)`.
    Normals,
}

impl Integrator {
    /// What flags and records call it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Whitted => "whitted",
            Self::Normals => "normals",
        }
    }
}

impl Settings {
    /// The most pixels along a side.
    pub const MAX_SIDE: u32 = 32_768;
    /// The most pixels in an image.
    pub const MAX_PIXELS: u64 = 1 << 28;
    /// The most samples, which an `f32` still counts exactly.
    pub const MAX_SAMPLES: u32 = 1 << 24;
    /// The most bounces.
    pub const MAX_BOUNCES: u32 = 10_000;
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            width: 1200,
            height: 675,
            samples: 64,
            max_bounces: 16,
            seed: 0,
            integrator: Integrator::default(),
            ambient: Color::ZERO,
            clamp: None,
            transparent: false,
            look: Look::default(),
        }
    }
}
