//! The `[render]` and `[camera]` tables.

use glam::DVec3;
use serde::Deserialize;

use super::mistake::{Mistake, Result};
use super::value::{Rgb, Vector};
use crate::image::{Encoding, Look, Tonemap};
use crate::scene::{Camera, Integrator, Projection, Settings};

/// The image's size and quality.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RenderTable {
    width: u32,
    height: u32,
    samples: u32,
    max_bounces: u32,
    seed: u32,
    #[serde(with = "IntegratorName")]
    integrator: Integrator,
    ambient: Rgb,
    clamp: Option<f32>,
    transparent: bool,
    exposure: f32,
    #[serde(with = "TonemapName")]
    tonemap: Tonemap,
    #[serde(with = "EncodingName")]
    encoding: Encoding,
}

#[derive(Deserialize)]
#[serde(remote = "Integrator", rename_all = "lowercase")]
enum IntegratorName {
    Path,
    Whitted,
    Normals,
}

#[derive(Deserialize)]
#[serde(remote = "Tonemap", rename_all = "lowercase")]
enum TonemapName {
    None,
    Neutral,
    Agx,
}

#[derive(Deserialize)]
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
#[serde(default, deny_unknown_fields)]
pub struct CameraTable {
    #[serde(rename = "type")]
    kind: CameraKind,
    position: Vector,
    look_at: Option<Vector>,
    up: Option<Vector>,
    fov: Option<f64>,
    height: Option<f64>,
    aperture_radius: f64,
    focus_distance: Option<f64>,
    near: f64,
    far: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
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
