//! Makes a scene of a bare model: a camera that frames it, studio light and an exposure to match.

mod extent;
mod framing;
mod irradiance;
mod sight;
mod studio;
#[cfg(test)]
mod tests;

use glam::{DAffine3, DMat3, DVec3};

use self::extent::Extent;
use super::import::{ModelCamera, moved_camera};
use super::{Camera, Color, Loaded, Material, Model, Scene, Settings, Shape, Sky, Visible};
use crate::image::Tonemap;
use crate::{Error, Result};

/// The wall of a glass vessel guides light through many reflections, and turns black if paths end sooner.
const BOUNCES_FOR_SOLID_GLASS: u32 = 256;

/// How to present a bare model. The default needs no changes.
#[derive(Clone, Debug, Default)]
pub struct Staging {
    /// Which of the model's cameras to use: a name, an index from 0, or "auto" to frame the whole model.
    /// By default it is the first, if there is one.
    pub camera: Option<String>,
    /// The model's axis that points up.
    pub up: Up,
    /// Stands the model on a ground that shows only its shadow.
    pub ground: bool,
    /// Frames the model so that it fits from every side, unless `camera` picks one of its own.
    pub turntable: bool,
    /// Takes the studio's place.
    pub sky: Option<Sky>,
    /// The image's width, which the framing depends on. If absent, it follows from the height.
    pub width: Option<u32>,
    /// The image's height. If absent, it follows from the width.
    pub height: Option<u32>,
}

/// A model's axis that points up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Up {
    /// As in glTF, and in scenes.
    #[default]
    Y,
    /// As in CAD and 3D printing. The front is -y.
    Z,
}

impl Up {
    fn to_scene(self) -> DAffine3 {
        match self {
            Self::Y => DAffine3::IDENTITY,
            Self::Z => DAffine3::from_mat3(DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y)),
        }
    }
}

impl Scene {
    /// A scene that shows `model` well.
    pub fn stage(model: Model, staging: &Staging) -> Result<Self> {
        Self::stage_with_warnings(model, staging).map(|loaded| loaded.scene)
    }

    /// The warnings are those of staging alone, and name no file.
    pub(super) fn stage_with_warnings(model: Model, staging: &Staging) -> Result<Loaded> {
        let cameras = if staging.turntable && staging.camera.is_none() { &[] } else { &model.cameras[..] };
        let own_camera = choose_camera(cameras, staging.camera.as_deref())?.cloned();
        let mut scene = Self::default();
        scene.settings.look.tonemap = model.tonemap.unwrap_or(Tonemap::Neutral);
        let stored = scene.store(model);
        scene.place(&stored, staging.up.to_scene(), None);
        (scene.settings.width, scene.settings.height) =
            image_size(staging, own_camera.as_ref().and_then(|own| own.aspect));
        // Measuring follows indices, and the model may not have come from an importer.
        scene.validate()?;

        let extent = Extent::of(&scene).ok_or_else(|| nothing_to_show(&scene))?;
        let (bounds, mut warnings) = (extent.bounds, Vec::new());
        let mut own_camera = own_camera.map(|own| moved_camera(&own.camera, staging.up.to_scene()));
        if own_camera.take_if(|own| staging.camera.is_none() && !sight::sees_model(&scene, &extent, own)).is_some() {
            warnings.push("its first camera sees none of it, so the model is framed instead".to_owned());
        }
        let is_framed = own_camera.is_none();
        let camera = match own_camera {
            Some(own) => pivot_at_depth_of(own, bounds.center()),
            None if staging.turntable => framing::frame_all_round(&scene, &extent),
            None => framing::frame(&scene, &extent),
        };
        let headlight = sight::headlight(&scene, &extent, &camera);
        let is_from_below = is_framed && camera.axes()[2].y > 0.1;
        scene.camera = camera;
        if let Some(headlight) = headlight {
            warnings.push("its camera is shut in without a light, so one is put at the camera".to_owned());
            scene.lights = vec![headlight];
        }
        let lighting = studio::light(&scene, staging.sky.as_ref(), is_from_below);
        scene.sky = lighting.sky;
        (scene.whitted_lights, scene.settings.ambient) = (lighting.suns, lighting.ambient);
        scene.settings.look.exposure = lighting.exposure;
        if scene.materials.iter().any(|material| material.solid) {
            scene.settings.max_bounces = BOUNCES_FOR_SOLID_GLASS;
        }
        if staging.ground {
            // A flat underside must not coincide with the ground.
            let point = bounds.center().with_y(bounds.low.y - 1e-4 * bounds.size().length());
            let material = Material { catches_shadows: true, ..Material::diffuse(Color::splat(studio::GROUND_ALBEDO)) };
            scene.add(Shape::Plane { point, normal: DVec3::Y }, material);
        }
        Ok(Loaded { scene, warnings })
    }
}

fn nothing_to_show(scene: &Scene) -> Error {
    let is_transparent = !scene.instances.is_empty() && Visible::of(scene).instances().next().is_none();
    let reason = if is_transparent { ", as all of it is wholly transparent" } else { "" };
    Error::Invalid(format!("the model has no surface to show{reason}"))
}

fn choose_camera<'a>(cameras: &'a [ModelCamera], wanted: Option<&str>) -> Result<Option<&'a ModelCamera>> {
    let Some(wanted) = wanted else { return Ok(cameras.first()) };
    let named = |matches: &dyn Fn(&String) -> bool| cameras.iter().find(|camera| camera.names.iter().any(matches));
    let found = named(&|name| name == wanted)
        .or_else(|| named(&|name| name.to_lowercase() == wanted.to_lowercase()))
        .or_else(|| cameras.get(wanted.parse::<usize>().ok()?));
    if found.is_some() || wanted.eq_ignore_ascii_case("auto") {
        return Ok(found);
    }
    let describe = |(index, camera): (usize, &ModelCamera)| match camera.names.first() {
        Some(name) => format!("{index} {name:?}"),
        None => index.to_string(),
    };
    let choices: Vec<_> = cameras.iter().enumerate().map(describe).chain(["auto".to_owned()]).collect();
    Err(Error::Invalid(format!("the model has no camera {wanted:?}; choose from: {}", choices.join(", "))))
}

/// Fills in the sides that were not given, in the shape of the model's own camera or else the default one.
fn image_size(staging: &Staging, aspect: Option<f64>) -> (u32, u32) {
    let Settings { width: long_side, height: short_side, .. } = Settings::default();
    let aspect = aspect.unwrap_or(f64::from(long_side) / f64::from(short_side));
    let scaled = |side: u32, factor: f64| ((f64::from(side) * factor).round() as u32).clamp(1, Settings::MAX_SIDE);
    match (staging.width, staging.height) {
        (Some(width), Some(height)) => (width, height),
        (Some(width), None) => (width, scaled(width, 1.0 / aspect)),
        (None, Some(height)) => (scaled(height, aspect), height),
        (None, None) => (scaled(long_side, aspect.min(1.0)), scaled(long_side, 1.0 / aspect.max(1.0))),
    }
}

/// The same view, with `look_at` as deep as `subject`, so that orbiting and focus start at the model.
fn pivot_at_depth_of(camera: Camera, subject: DVec3) -> Camera {
    let forward = (camera.look_at - camera.position).normalize();
    let depth = forward.dot(subject - camera.position);
    if depth > camera.near { Camera { look_at: camera.position + depth * forward, ..camera } } else { camera }
}
