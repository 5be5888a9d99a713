//! The settings of a render, as files record them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Layer, Passes};
use crate::denoise::Denoiser;
use crate::film::{Film, Part, Region};
use crate::frame::Frame;
use crate::image::{Encoding, Image, Look, Tonemap};
use crate::pass::Pass;
use crate::scene::{Camera, Projection, Settings};
use crate::{Error, Result};

/// What is asked of a render, besides the scene's own settings.
pub struct Order<'a> {
    pub scene: Option<&'a str>,
    pub region: Region,
    pub noise: Option<f32>,
    pub time: Option<Duration>,
    pub passes: &'a [Pass],
    pub denoise: bool,
}

/// A JSON object of settings, and those of them that developing needs. The rest are only compared and passed on,
/// so metadata from another version may have other keys.
#[derive(Clone)]
pub struct RenderMetadata {
    text: String,
    fields: BTreeMap<String, Value>,
    pub region: Region,
    pub noise: Option<f32>,
    pub look: Look,
    pub passes: BTreeSet<Pass>,
    pub denoise: bool,
}

#[derive(Deserialize)]
struct Needed {
    region: [u32; 4],
    noise: Option<f32>,
    exposure: f32,
    tonemap: Tonemap,
    encoding: Encoding,
    passes: BTreeSet<Pass>,
    denoise: bool,
}

/// Why two renders are compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// One goes on from the other's film, so what happens to a finished film may differ.
    Resume,
    /// One stands in for the other.
    Reuse,
    /// They are parts of one image.
    Merge,
}

impl RenderMetadata {
    pub fn new(settings: &Settings, camera: &Camera, order: &Order) -> Result<Self> {
        let &Settings { width, height, samples, max_bounces, seed, integrator, ambient, clamp, transparent, look } =
            settings;
        let &Order { scene, region, noise, time, passes, denoise } = order;
        region.check_within(settings)?;
        let mut fields = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "width": width,
            "height": height,
            "region": [region.x, region.y, region.width, region.height],
            "samples": samples,
            "noise": noise.map(as_typed),
            "time": time.map(|time| time.as_secs_f64()),
            "max_bounces": max_bounces,
            "seed": seed,
            "integrator": integrator.name(),
            "ambient": ambient.to_array().map(as_typed),
            "clamp": clamp.map(as_typed),
            "transparent": transparent,
            "exposure": as_typed(look.exposure),
            "tonemap": look.tonemap,
            "encoding": look.encoding,
            "passes": BTreeSet::from_iter(passes),
            "denoise": denoise,
            "camera": camera_fields(camera),
        });
        if let Some(scene) = scene {
            fields["scene"] = scene.into();
        }
        // Parsing may round a number's last bit, so all metadata is parsed, whether it was stored or not.
        Self::parse(fields.to_string()).map_err(|problem| Error::Invalid(format!("cannot render: {problem}")))
    }

    pub fn parse(text: String) -> Result<Self, String> {
        let fields = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        let Needed { region: [x, y, width, height], noise, exposure, tonemap, encoding, passes, denoise } =
            serde_json::from_str(&text).map_err(|error| error.to_string())?;
        let fits = |start: u32, length: u32| length > 0 && start.saturating_add(length) <= Settings::MAX_SIDE;
        if !fits(x, width) || !fits(y, height) || u64::from(width) * u64::from(height) > Settings::MAX_PIXELS {
            return Err("the region is empty or too large".into());
        }
        let (region, look) = (Region { x, y, width, height }, Look { exposure, tonemap, encoding });
        Ok(Self { text, fields, region, noise, look, passes, denoise })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// One setting, for a message.
    pub fn text_of(&self, key: &str) -> String {
        match self.fields.get(key) {
            None | Some(Value::Null) => "none".into(),
            Some(Value::String(text)) => text.clone(),
            Some(value) => value.to_string(),
        }
    }

    /// Its passes, and the denoiser's `guides` if they are wanted.
    pub fn layers(&self, guides: bool) -> Vec<Layer> {
        let guides = Pass::GUIDES.into_iter().filter(|_| guides).map(Layer::Guide);
        self.passes.iter().copied().map(Layer::Pass).chain(guides).collect()
    }

    /// Fails now if rendering a part would run out of memory, however late. Each pass is traced on a second film.
    pub fn check_memory(&self, part: Part) -> Result<()> {
        let passes = self.layers(self.denoise || part != Part::WHOLE).len();
        self.region.check_memory(part, 1 + passes.min(1), passes.max(1) + usize::from(self.noise.is_some()))
    }

    /// The first setting that differs from `wanted`'s, in words that can follow a file's name.
    pub fn difference(&self, wanted: &Self, purpose: Purpose) -> Option<String> {
        let matters = |key: &str| match key {
            "version" | "scene" => false,
            "tonemap" | "encoding" | "passes" | "denoise" => purpose != Purpose::Resume,
            "exposure" => purpose != Purpose::Resume || self.noise.is_some(),
            _ => true,
        };
        let keys = self.fields.keys().chain(wanted.fields.keys());
        let differing = keys.filter(|key| matters(key) && self.fields.get(*key) != wanted.fields.get(*key));
        // These three follow from other settings, which make the better message.
        let key = differing.min_by_key(|key| ["samples", "region", "camera"].iter().position(|late| late == key))?;
        Some(match key.as_str() {
            "camera" => "has another camera".into(),
            _ => format!("has {key} {}, not {}", self.text_of(key), wanted.text_of(key)),
        })
    }

    /// The frame of a whole film, which is to be written with `look`. A denoiser needs its guides among the passes.
    ///
    /// `kernel` is the hash of the code that sampled the film.
    pub fn develop(
        &self,
        film: &Film,
        passes: &Passes,
        denoiser: Option<&Denoiser>,
        look: &Look,
        kernel: Option<String>,
    ) -> Result<Frame> {
        let Region { width, height, .. } = film.region();
        let image_of = |layer: Layer| Image { width, height, pixels: passes[&layer].clone() };
        let mut image = film.image();
        if let Some(denoiser) = denoiser {
            let [albedo, normal] = Pass::GUIDES.map(Layer::Guide).map(image_of);
            image = denoiser.denoise(&image, &albedo, &normal)?;
        }
        // The record names no device or time, so that equal images still give equal files.
        let mut record = self.fields.clone();
        record.retain(|key, _| !["time", "tonemap", "encoding", "passes"].contains(&key.as_str()));
        record.insert("samples".into(), film.most_samples().into());
        record.insert("exposure".into(), as_typed(look.exposure));
        record.insert("denoise".into(), denoiser.is_some().into());
        // With the hash, the record vouches for each pixel's samples, which it cannot if some have fewer than it says.
        let is_even = film.paths() == u64::from(film.most_samples()) * film.pixels.len() as u64;
        record.extend(kernel.filter(|_| is_even).map(|kernel| ("kernel".into(), kernel.into())));
        let passes = self.passes.iter().map(|&pass| (pass, image_of(Layer::Pass(pass)))).collect();
        Ok(Frame { image, passes, record })
    }
}

fn camera_fields(camera: &Camera) -> Value {
    let &Camera { position, look_at, up, projection, aperture_radius, focus_distance, near, far } = camera;
    let mut fields = json!({
        "position": position.to_array(),
        "look_at": look_at.to_array(),
        "up": up.to_array(),
        "aperture_radius": aperture_radius,
        "focus_distance": focus_distance,
        "near": near,
        "far": far,
    });
    match projection {
        Projection::Perspective { fov } => fields["fov"] = fov.into(),
        Projection::Orthographic { height } => fields["height"] = height.into(),
    }
    fields
}

/// 0.01 rather than 0.009999999776482582.
fn as_typed(number: f32) -> Value {
    number.to_string().parse::<f64>().ok().into()
}
