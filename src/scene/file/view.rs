//! The `[render]` and `[camera]` tables.

use glam::DVec3;
use serde::Deserialize;

use super::mistake::{Mistake, Result};
use super::value::{Rgb, Vector};
use crate::image::{Encoding, Look, Tonemap};
use crate::scene::{Camera, Integrator, Projection, Settings};

/// The image's size and quality.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RenderTable {
    /// In pixels.
    width: u32,
    /// In pixels.
    height: u32,
    /// Paths for each pixel.
    samples: u32,
    /// Scattering events on a path: 0 shows emitters only, and 1 is direct light.
    max_bounces: u32,
    /// Picks the random numbers.
    seed: u32,
    /// How light is gathered.
    #[serde(with = "IntegratorName")]
    integrator: Integrator,
    /// The colour that `whitted` adds everywhere.
    ambient: Rgb,
    /// Caps each contribution of indirect light: fewer fireflies, but a darker image.
    clamp: Option<f32>,
    /// The camera sees an alpha of 0 in place of the sky.
    transparent: bool,
    /// In stops.
    exposure: f32,
    /// How 8-bit files fit bright values in.
    #[serde(with = "TonemapName")]
    tonemap: Tonemap,
    /// How 8-bit files store values.
    #[serde(with = "EncodingName")]
    encoding: Encoding,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema, serde::Serialize))]
#[serde(remote = "Integrator", rename_all = "lowercase")]
enum IntegratorName {
    Path,
    Whitted,
    Normals,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema, serde::Serialize))]
#[serde(remote = "Tonemap", rename_all = "lowercase")]
enum TonemapName {
    None,
    Neutral,
    Agx,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema, serde::Serialize))]
#[serde(remote = "Encoding", rename_all = "lowercase")]
enum EncodingName {
    Srgb,
    Linear,
}

impl Default for RenderTable {
    fn default() -> Self {
        let Settings { width, height, samples, max_bounces, seed, integrator, ambient, clamp, transparent, look } =
            Settings::default();
        let Look { exposure, tonemap, encoding } = look;
        let ambient = Rgb(ambient);
        Self {
            width,
            height,
            samples,
            max_bounces,
            seed,
            integrator,
            ambient,
            clamp,
            transparent,
            exposure,
            tonemap,
            encoding,
        }
    }
}

impl RenderTable {
    pub fn build(self) -> Result<Settings> {
        let Self {
            width,
            height,
            samples,
            max_bounces,
            seed,
            integrator,
            ambient: Rgb(ambient),
            clamp,
            transparent,
            ..
        } = self;
        let look = Look { exposure: self.exposure, tonemap: self.tonemap, encoding: self.encoding };
        let settings =
            Settings { width, height, samples, max_bounces, seed, integrator, ambient, clamp, transparent, look };
        settings.check()?;
        Ok(settings)
    }
}

/// Where the image is taken from.
#[derive(Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CameraTable {
    #[serde(rename = "type")]
    kind: CameraKind,
    /// The centre of the lens.
    position: Vector,
    /// Lands in the middle of the image.
    look_at: Option<Vector>,
    /// Points up in the image.
    up: Option<Vector>,
    /// Perspective only: the vertical field of view, in degrees.
    fov: Option<f64>,
    /// Orthographic only: how much of the scene the image spans from bottom to top.
    height: Option<f64>,
    /// Above 0, things out of focus blur.
    aperture_radius: f64,
    /// The depth that is sharp; by default that of `look_at`.
    focus_distance: Option<f64>,
    /// The camera sees nothing before this depth.
    near: f64,
    /// The camera sees nothing beyond this depth.
    far: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum CameraKind {
    #[default]
    Perspective,
    Orthographic,
}

impl CameraTable {
    pub fn build(self) -> Result<Camera> {
        let default = Camera::default();
        let projection = match (self.kind, self.fov, self.height) {
            (CameraKind::Perspective, fov, None) => {
                fov.map_or(default.projection, |fov| Projection::Perspective { fov })
            }
            (CameraKind::Orthographic, None, height) => Projection::Orthographic { height: height.unwrap_or(2.0) },
            (CameraKind::Perspective, ..) => {
                let help = "add `type = \"orthographic\"`; the image's height in pixels belongs in [render]";
                return Err(Mistake::new("a perspective camera has no `height`").help(help).in_key("height"));
            }
            (CameraKind::Orthographic, ..) => {
                let help = "give the `height` of what it sees";
                return Err(Mistake::new("an orthographic camera has no `fov`").help(help).in_key("fov"));
            }
        };
        let position = DVec3::from(self.position);
        let target = if position == DVec3::ZERO { default.look_at } else { DVec3::ZERO };
        let camera = Camera {
            position,
            look_at: self.look_at.map_or(target, DVec3::from),
            up: self.up.map_or(default.up, DVec3::from),
            projection,
            aperture_radius: self.aperture_radius,
            focus_distance: self.focus_distance,
            near: self.near,
            far: self.far.unwrap_or(default.far),
        };
        camera.check()?;
        Ok(camera)
    }
}
