//! From a film to a frame: passes, denoising, and the record of the settings.

use std::collections::btree_map::{BTreeMap, Entry};
use std::ops::ControlFlow;

use serde_json::{Value, json};

use super::Renderer;
use crate::Result;
use crate::denoise::Denoiser;
use crate::film::{Film, Region};
use crate::frame::Frame;
use crate::image::Image;
use crate::kernel::host;
use crate::pass::Pass;
use crate::scene::{Camera, Projection, Settings};

/// Enough to smooth a pass's edges.
const PASS_SAMPLES: u32 = 64;
/// The denoiser trusts its guides, and would keep their noise.
const FEWEST_GUIDE_SAMPLES: u32 = 16;

impl Renderer {
    /// A film's image, denoised if there is a denoiser, with these passes.
    pub fn develop(&mut self, film: &Film, passes: &[Pass], denoiser: Option<&Denoiser>) -> Result<Frame> {
        let guides = denoiser.iter().flat_map(|_| &[Pass::Albedo, Pass::Normal]);
        let samples = film.most_samples().max(if denoiser.is_some() { FEWEST_GUIDE_SAMPLES } else { 1 });
        let mut images = BTreeMap::new();
        for &pass in passes.iter().chain(guides) {
            if let Entry::Vacant(entry) = images.entry(pass) {
                entry.insert(self.pass(pass, film.region(), samples)?);
            }
        }
        let mut image = film.image();
        if let Some(denoiser) = denoiser {
            image = denoiser.denoise(&image, &images[&Pass::Albedo], &images[&Pass::Normal])?;
        }
        images.retain(|pass, _| passes.contains(pass));
        Ok(Frame { image, passes: images, record: self.record(film, denoiser.is_some()) })
    }

    /// An opaque image of a pass. Albedo and normal follow the rays of the image's first `samples`, up to 64.
    pub fn pass(&mut self, pass: Pass, region: Region, samples: u32) -> Result<Image> {
        let smooth = samples.clamp(1, PASS_SAMPLES);
        let (view, samples) = match pass {
            Pass::Albedo => (host::VIEW_ALBEDO, smooth),
            Pass::Normal => (host::VIEW_NORMAL, smooth),
            Pass::Depth => (host::VIEW_DEPTH, 1),
            Pass::Id => (host::VIEW_ID, 1),
        };
        let (params, overrides) = (self.packed.params, self.packed.overrides);
        (self.packed.params.view, self.packed.overrides.integrator) = (view, host::INTEGRATOR_VIEW);
        let mut film = Film::new(region);
        let result = self.advance(&mut film, samples, |_| ControlFlow::Continue(()));
        (self.packed.params, self.packed.overrides) = (params, overrides);
        result?;
        let mut image = film.image();
        image.pixels.iter_mut().for_each(|pixel| pixel[3] = 1.0);
        Ok(image)
    }

    /// It names no device or time, so that equal images still give equal files.
    fn record(&self, film: &Film, denoised: bool) -> BTreeMap<String, Value> {
        let Settings { width, height, max_bounces, seed, integrator, ambient, clamp, transparent, look, .. } =
            self.settings;
        let Camera { position, look_at, up, projection, aperture_radius, focus_distance, near, far } = self.camera;
        let mut camera = json!({
            "position": position.to_array(),
            "look_at": look_at.to_array(),
            "up": up.to_array(),
            "aperture_radius": aperture_radius,
            "focus_distance": focus_distance,
            "near": near,
            "far": far,
        });
        match projection {
            Projection::Perspective { fov } => camera["fov"] = fov.into(),
            Projection::Orthographic { height } => camera["height"] = height.into(),
        }
        let region = film.region();
        let fields = [
            ("version", env!("CARGO_PKG_VERSION").into()),
            ("width", width.into()),
            ("height", height.into()),
            ("region", [region.x, region.y, region.width, region.height].into()),
            ("samples", film.most_samples().into()),
            ("noise", film.noise.map(as_typed).into()),
            ("max_bounces", max_bounces.into()),
            ("seed", seed.into()),
            ("integrator", format!("{integrator:?}").to_lowercase().into()),
            ("ambient", ambient.to_array().map(as_typed).into()),
            ("clamp", clamp.map(as_typed).into()),
            ("transparent", transparent.into()),
            ("exposure", as_typed(look.exposure)),
            ("denoise", denoised.into()),
            ("camera", camera),
        ];
        fields.into_iter().map(|(key, value)| (key.into(), value)).collect()
    }
}

/// 0.01 rather than 0.009999999776482582.
fn as_typed(number: f32) -> Value {
    number.to_string().parse::<f64>().ok().into()
}
