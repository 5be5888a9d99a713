//! The page's menus and sliders: what each offers, and what it is set to.

use gpurt::scene::Scene;
use gpurt::{Backend, Error, Pass, Renderer, Result};
use serde_json::{Value, json};

use super::camera;
use crate::cli::device_args::BACKENDS;
use crate::cli::scene_args::{INTEGRATORS, TONEMAPS};

/// The slider reaches this far to each side of 0, and of the scene's own exposure.
const EXPOSURE_STOPS: f32 = 8.0;
/// The slider reaches this aperture, and twice the scene's own.
const WIDE_APERTURE: f64 = 0.05;

/// Each control by its id on the page. `scene` is as the files and flags give it.
pub fn describe(renderer: &Renderer, pass: Option<Pass>, scene: &Scene) -> Value {
    let (settings, own_exposure) = (renderer.settings(), scene.settings.look.exposure.round());
    let backends = Vec::from_iter(BACKENDS.iter().copied().filter(|&(_, backend)| is_offered(backend)));
    json!({
        "backend": menu(&backends, renderer.device().backend),
        "integrator": menu(INTEGRATORS, settings.integrator),
        "pass": menu(&passes(), pass),
        "tonemap": menu(TONEMAPS, settings.look.tonemap),
        "exposure": {
            "value": settings.look.exposure,
            "min": own_exposure.min(0.0) - EXPOSURE_STOPS,
            "max": own_exposure.max(0.0) + EXPOSURE_STOPS,
        },
        "aperture": {
            "value": camera::aperture(renderer.camera()),
            "min": 0,
            "max": WIDE_APERTURE.max(2.0 * camera::aperture(&scene.camera)),
        },
    })
}

pub fn passes() -> Vec<(&'static str, Option<Pass>)> {
    std::iter::once(("image", None)).chain(Pass::ALL.map(|pass| (pass.name(), Some(pass)))).collect()
}

pub fn named<T: Copy>(options: &[(&str, T)], name: &str) -> Result<T> {
    let found = options.iter().find(|(known, _)| *known == name);
    found.map(|&(_, value)| value).ok_or_else(|| Error::Invalid(format!("there is no choice `{name}`")))
}

pub fn name_of<T: PartialEq>(options: &[(&'static str, T)], chosen: T) -> &'static str {
    options.iter().find(|(_, value)| *value == chosen).map_or("", |(name, _)| name)
}

fn menu<T: PartialEq>(options: &[(&'static str, T)], chosen: T) -> Value {
    json!({ "value": name_of(options, chosen), "options": Vec::from_iter(options.iter().map(|(name, _)| name)) })
}

/// Whether this system could have it. To find out whether it does would load every driver.
fn is_offered(backend: Backend) -> bool {
    match backend {
        Backend::Auto => false,
        Backend::Metal => cfg!(target_vendor = "apple"),
        Backend::Dx12 => cfg!(windows),
        Backend::Vulkan | Backend::Gl => !cfg!(target_vendor = "apple"),
        Backend::Cpu => true,
    }
}
