//! The flags that override a scene's `[render]` table, and those that stage a bare model.

use std::path::{Path, PathBuf};

use gpurt::compare::Suite;
use gpurt::image::{Encoding, Image, Look, Tonemap};
use gpurt::scene::{Camera, Integrator, Loaded, Scene, Sky, Staging, Up};
use gpurt::{Result, Sources};

use super::strict::StrictArgs;
use super::{console, flags, one_of};

/// What the name of one of the suite's scenes starts with.
pub const SUITE_PREFIX: &str = "suite/";

pub const INTEGRATORS: &[(&str, Integrator)] = &[
    (Integrator::Path.name(), Integrator::Path),
    (Integrator::Whitted.name(), Integrator::Whitted),
    (Integrator::Normals.name(), Integrator::Normals),
];
pub const TONEMAPS: &[(&str, Tonemap)] =
    &[("none", Tonemap::None), ("neutral", Tonemap::Neutral), ("agx", Tonemap::Agx)];
const UP_AXES: &[(&str, Up)] = &[("y", Up::Y), ("z", Up::Z)];
pub const ENCODINGS: &[(&str, Encoding)] = &[("srgb", Encoding::Srgb), ("linear", Encoding::Linear)];

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Scene overrides")]
pub struct SceneArgs {
    /// In pixels
    #[arg(long, value_name = "N")]
    width: Option<u32>,
    /// In pixels
    #[arg(long, value_name = "N")]
    height: Option<u32>,
    /// Paths for each pixel
    #[arg(long, alias = "spp", value_name = "N")]
    samples: Option<u32>,
    /// Scattering events on a path: 0 shows emitters only, 1 is direct light
    #[arg(long, value_name = "N")]
    max_bounces: Option<u32>,
    /// Cap each contribution of indirect light: fewer fireflies, but a darker image
    #[arg(long, value_name = "RADIANCE")]
    clamp: Option<f32>,
    /// Picks the random numbers
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// How light is gathered
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = one_of(INTEGRATORS))]
    integrator: Option<Integrator>,
    /// Give the background an alpha of 0, which PNG and EXR keep
    #[arg(long)]
    transparent: bool,
    #[command(flatten)]
    look: LookArgs,
    /// An equirectangular .hdr or .exr image to light the scene
    #[arg(long, value_name = "FILE")]
    pub sky: Option<PathBuf>,
    /// The keys of a [camera] table, to replace the camera: 'position = [0, 1, 5], fov = 30'
    #[arg(long, value_name = "KEYS", value_parser = viewpoint)]
    viewpoint: Option<Camera>,
    /// One of the model's cameras, or `auto` to frame all of it [default: its first]
    #[arg(long, value_name = "NAME|INDEX", help_heading = "Bare models")]
    camera: Option<String>,
    /// The model's axis that points up
    #[arg(long, value_name = "AXIS", default_value = "y", ignore_case = true, value_parser = one_of(UP_AXES))]
    #[arg(help_heading = "Bare models")]
    up: Up,
    /// Stand the model on a ground that shows only its shadow
    #[arg(long, help_heading = "Bare models")]
    ground: bool,
    #[command(flatten)]
    pub strictness: StrictArgs,
    #[arg(skip)]
    turntable: bool,
}

/// The flags that turn radiance into a file's values.
#[derive(Clone, clap::Args)]
pub struct LookArgs {
    /// Each stop doubles the brightness
    #[arg(long, value_name = "STOPS", allow_negative_numbers = true, value_parser = stops)]
    exposure: Option<f32>,
    /// How 8-bit files fit bright values in; `none` clips them
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = one_of(TONEMAPS))]
    tonemap: Option<Tonemap>,
    /// How 8-bit files store values
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = one_of(ENCODINGS))]
    encoding: Option<Encoding>,
}

impl SceneArgs {
    /// Refuses the flags that the chosen integrator would not use.
    pub fn check_effect(&self) -> Result<()> {
        let Some(integrator) = self.integrator else { return Ok(()) };
        flags::forbid(Self::without_effect(integrator), &format!("with --integrator {}", integrator.name()))
    }

    /// The ids of the flags that mean nothing to an integrator.
    pub fn without_effect(integrator: Integrator) -> &'static [&'static str] {
        if integrator == Integrator::Normals { &["clamp", "max_bounces"] } else { &[] }
    }

    /// Loads the scene, shows its warnings and applies the flags.
    pub fn load(&self, name: &Path) -> Result<Scene> {
        Ok(self.load_with_warnings(name)?.scene)
    }

    /// As [`Self::load`], unless the scene names one of the files that are about to be written.
    pub fn load_apart_from(&self, outputs: &[PathBuf], name: &Path) -> Result<Scene> {
        Sources::load_apart_from(outputs, || self.load(name))
    }

    /// As [`Self::load`], for a caller that shows the warnings in a second place.
    pub fn load_with_warnings(&self, name: &Path) -> Result<Loaded> {
        self.load_quietly(name).inspect(|loaded| loaded.warnings.iter().for_each(console::warning))
    }

    /// Leaves the warnings to the caller, unless `--strict` makes them an error.
    pub fn load_quietly(&self, name: &Path) -> Result<Loaded> {
        let sky = self.sky.as_ref().map(Image::read_sky).transpose()?;
        let staging = Staging {
            camera: self.camera.clone(),
            up: self.up,
            ground: self.ground,
            turntable: self.turntable,
            sky: sky.map(|image| Sky::Image { image: image.into(), rotate: 0.0, strength: 1.0 }),
            width: self.width,
            height: self.height,
        };
        let mut loaded = match name.to_str().and_then(|name| name.strip_prefix(SUITE_PREFIX)) {
            Some(feature) if name.extension().is_none() && !name.is_file() => {
                Scene::load_staged(Suite::unpack()?.path(feature)?, &staging)?
            }
            _ => Scene::load_staged(name, &staging)?,
        };
        // After the staging, so that the studio stays where `view` showed it.
        loaded.scene.camera = self.viewpoint.clone().unwrap_or(loaded.scene.camera);
        let settings = &mut loaded.scene.settings;
        settings.samples = self.samples.unwrap_or(settings.samples);
        settings.max_bounces = self.max_bounces.unwrap_or(settings.max_bounces);
        settings.clamp = self.clamp.or(settings.clamp);
        settings.seed = self.seed.unwrap_or(settings.seed);
        settings.integrator = self.integrator.unwrap_or(settings.integrator);
        settings.transparent |= self.transparent;
        settings.look = self.look(settings.look);
        if loaded.scene.is_dark() && loaded.scene.validate().is_ok() {
            let problem = "nothing gives light; add a [sky], a [[light]] or a lamp";
            loaded.warnings.push(format!("{}: {problem}", name.display()));
        }
        self.strictness.check(&loaded.warnings).map(|()| loaded)
    }

    pub fn with_size(&self, width: u32, height: u32) -> Self {
        Self { width: Some(width), height: Some(height), ..self.clone() }
    }

    pub fn for_turntable(&self, turntable: bool) -> Self {
        Self { turntable, ..self.clone() }
    }

    /// `look` with the flags applied.
    pub fn look(&self, look: Look) -> Look {
        self.look.apply(look)
    }
}

impl LookArgs {
    pub fn apply(&self, look: Look) -> Look {
        Look {
            exposure: self.exposure.unwrap_or(look.exposure),
            tonemap: self.tonemap.unwrap_or(look.tonemap),
            encoding: self.encoding.unwrap_or(look.encoding),
        }
    }
}

fn viewpoint(keys: &str) -> Result<Camera> {
    Ok(Scene::parse(&format!("camera = {{ {keys} }}"), "--viewpoint")?.scene.camera)
}

fn stops(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|stops: &f32| stops.exp2().is_normal()).ok_or("expected a number such as -1.5")
}
