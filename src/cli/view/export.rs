//! The view as text that renders it again: tables for a scene file, or a command.
//!
//! `{:?}` writes a float, or an array of them, as TOML that reads back to the same bits.

use std::path::Path;

use gpurt::glam::DVec3;
use gpurt::image::Look;
use gpurt::scene::{Camera, Projection, Settings};
use gpurt::{Device, Pass};

use super::Args;
use super::controls::name_of;
use crate::cli::flags;
use crate::cli::scene_args::{ENCODINGS, SceneArgs, TONEMAPS};

/// The flags that are written anew, and not as they were typed.
const REWRITTEN: [&str; 5] = ["sky", "viewpoint", "integrator", "exposure", "tonemap"];

/// What the view was started with. Paths are absolute, since the text may be pasted in any folder.
pub struct Exporter {
    scene: String,
    sky: Option<String>,
    /// Whether any flag overrides the scene file.
    has_overrides: bool,
}

impl Exporter {
    pub fn new(args: &Args) -> Self {
        Self {
            scene: from_anywhere(&args.scene),
            sky: args.overrides.sky.as_deref().map(from_anywhere),
            has_overrides: !flags::typed::<SceneArgs>(|id| id != "strict").is_empty(),
        }
    }

    /// Tables to take the place of a scene file's own, whose settings were loaded as `own`.
    pub fn toml(&self, camera: &Camera, settings: &Settings, own: &Settings, pass: Option<Pass>) -> String {
        let table = |name, keys: Vec<String>| format!("[{name}]\n{}\n", keys.join("\n"));
        let sky_keys = |file: &str| vec!["type = \"image\"".into(), format!("file = {}", toml::Value::from(file))];
        let parts = [
            pass.map(|pass| format!("# Render with --aov {}\n", pass.name())),
            Some(table("camera", camera_keys(camera))),
            (self.has_overrides || settings != own).then(|| table("render", render_keys(settings))),
            self.sky.as_deref().map(|file| table("sky", sky_keys(file))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join("\n")
    }

    /// A line for a POSIX shell.
    pub fn command(&self, camera: &Camera, settings: &Settings, device: &Device, pass: Option<Pass>) -> String {
        // The other scene flags stage a bare model as the view did, but the integrator may have changed since.
        let idle = SceneArgs::without_effect(settings.integrator);
        let typed = flags::typed::<SceneArgs>(|id| !REWRITTEN.contains(&id) && !idle.contains(&id));
        let typed = Vec::from_iter(typed.iter().map(|flag| flag.to_string_lossy()));
        let Look { exposure, tonemap, .. } = settings.look;
        let chosen = [
            ("--sky", self.sky.clone()),
            ("--integrator", Some(settings.integrator.name().into())),
            ("--exposure", Some(exposure.to_string())),
            ("--tonemap", Some(name_of(TONEMAPS, tonemap).into())),
            ("--aov", pass.map(|pass| pass.name().into())),
            ("--backend", (!device.is_exact()).then(|| device.info().backend.to_string())),
            ("--viewpoint", Some(camera_keys(camera).join(", "))),
            ("-o", Some("view.png".into())),
        ];
        let chosen = chosen.iter().filter_map(|(flag, value)| Some([*flag, value.as_ref()?])).flatten();
        let words = ["gpurt", "render", &self.scene].into_iter().chain(typed.iter().map(AsRef::as_ref)).chain(chosen);
        shlex::try_join(words).expect("arguments and paths hold no NUL")
    }
}

/// A name that is no file, such as a built-in scene's, stays as it is.
fn from_anywhere(name: &Path) -> String {
    let absolute = std::path::absolute(name).ok().filter(|path| path.is_file());
    absolute.as_deref().unwrap_or(name).to_string_lossy().into()
}

fn camera_keys(camera: &Camera) -> Vec<String> {
    let Camera { position, look_at, up, projection, aperture_radius, focus_distance, near, far } = *camera;
    let vector = |key, value: DVec3| format!("{key} = {:?}", value.to_array());
    let number = |key, value: f64| format!("{key} = {value:?}");
    let default = Camera::default();
    let keys = [
        Some(vector("position", position)),
        Some(vector("look_at", look_at)),
        (up != default.up).then(|| vector("up", up)),
        matches!(projection, Projection::Orthographic { .. }).then(|| "type = \"orthographic\"".into()),
        Some(match projection {
            Projection::Perspective { fov } => number("fov", fov),
            Projection::Orthographic { height } => number("height", height),
        }),
        (aperture_radius != default.aperture_radius).then(|| number("aperture_radius", aperture_radius)),
        focus_distance.map(|depth| number("focus_distance", depth)),
        (near != default.near).then(|| number("near", near)),
        (far != default.far).then(|| number("far", far)),
    ];
    keys.into_iter().flatten().collect()
}

/// Those that differ from their defaults.
fn render_keys(settings: &Settings) -> Vec<String> {
    let all_keys = |settings: &Settings| {
        let Settings { width, height, samples, max_bounces, seed, integrator, ambient, clamp, transparent, look } =
            *settings;
        let keys = [
            format!("width = {width}"),
            format!("height = {height}"),
            format!("samples = {samples}"),
            format!("max_bounces = {max_bounces}"),
            format!("seed = {seed}"),
            format!("integrator = {:?}", integrator.name()),
            format!("ambient = {:?}", ambient.to_array()),
            format!("transparent = {transparent}"),
            format!("exposure = {:?}", look.exposure),
            format!("tonemap = {:?}", name_of(TONEMAPS, look.tonemap)),
            format!("encoding = {:?}", name_of(ENCODINGS, look.encoding)),
        ];
        Vec::from_iter(keys.into_iter().chain(clamp.map(|clamp| format!("clamp = {clamp:?}"))))
    };
    let defaults = all_keys(&Settings::default());
    all_keys(settings).into_iter().filter(|key| !defaults.contains(key)).collect()
}

#[cfg(test)]
mod tests {
    use gpurt::image::{Encoding, Tonemap};
    use gpurt::scene::{Color, Integrator, Scene};

    use super::*;

    #[test]
    fn toml_reads_back_as_the_same_view() {
        let camera = Camera {
            position: DVec3::new(1e11, 1e-9, 0.1 + 0.2),
            look_at: DVec3::ONE,
            up: DVec3::Z,
            projection: Projection::Orthographic { height: 3e-7 },
            aperture_radius: 1.0 / 3.0,
            focus_distance: Some(2.0),
            near: 0.5,
            far: 1e11,
        };
        let settings = Settings {
            width: 3,
            height: 5,
            samples: 7,
            max_bounces: 0,
            seed: u32::MAX,
            integrator: Integrator::Whitted,
            ambient: Color::new(0.1, 1e-9, 2.0),
            clamp: Some(0.3),
            transparent: true,
            look: Look { exposure: -0.7, tonemap: Tonemap::Agx, encoding: Encoding::Linear },
        };
        let exporter = Exporter { scene: String::new(), sky: None, has_overrides: false };
        for (camera, settings) in [Default::default(), (camera, settings)] {
            let text = exporter.toml(&camera, &settings, &Settings::default(), Some(Pass::Depth));
            let scene = Scene::parse(&text, "pasted.toml").unwrap().scene;
            assert_eq!((scene.camera, scene.settings), (camera, settings));
        }
    }
}
