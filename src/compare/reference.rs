//! A render against a stored reference, whose noise may be its own or another's.

use std::ops::ControlFlow;

use super::evidence::{only_in, other_frame_count};
use super::layer::Layer;
use super::origin::Origin;
use super::{Contents, Evidence, Thresholds, as_stored, noise};
use crate::image::{Format, Image, Look};
use crate::scene::Settings;
use crate::{Error, Film, Pass, Progress, Renderer, Result};

/// Added to the scene's seed for the control renders. Users count their seeds up from 0.
const CONTROL_SEED: u32 = 0x9e37_79b9;

/// A finished film, and the renderer that can make more like it.
pub struct Render<'a> {
    /// What made the film. Its settings are as before when a method returns.
    pub renderer: &'a mut Renderer,
    /// The whole image, with the scene's number of samples.
    pub film: &'a Film,
}

impl Render<'_> {
    /// The bytes of a reference. An EXR or a PNG records what its noise depends on, and an EXR holds the passes.
    pub fn encode(&mut self, format: Format, passes: &[Pass]) -> Result<Vec<u8>> {
        let frame = self.renderer.develop(self.film, passes, None)?;
        let bytes = frame.encode(format, &self.renderer.settings().look)?;
        match format {
            Format::Png => self.origin().add_to_png(&bytes).map_err(|cause| Error::Invalid(cause.to_string())),
            _ => Ok(bytes),
        }
    }

    /// Judges it against all that a reference holds.
    ///
    /// The thresholds come first. If they fail and the reference may have other noise, a statistical test decides.
    /// That renders the scene again with another seed, and tells `progress` of it.
    pub fn judge(
        &mut self,
        reference: &Contents,
        limits: &Thresholds,
        progress: impl FnMut(Progress),
    ) -> Result<Evidence> {
        let cause = reference.origin.difference(&self.origin());
        let cause = cause.or(reference.origin.kernel.is_none().then(|| "does not say which release made it".into()));
        let mut judge = Judge { reference, limits, may_have_other_noise: cause.is_some(), progress };

        let mut found = judge.layer(self, &reference.picture, None)?;
        for layer in reference.passes.iter().filter(|layer| layer.pass().is_some()) {
            found.absorb(&layer.name, judge.layer(self, layer, layer.pass())?);
        }
        if let Some(cause) = cause.filter(|_| found.comparison.statistical) {
            let method = "so it was tested statistically, against the render's own noise";
            found.comparison.notes.push(format!("the reference {cause}, {method}"));
        }
        let unknown = reference.other_layers();
        let mismatches =
            other_frame_count([reference.frame_count(), 1]).into_iter().chain(only_in("reference", &unknown));
        Ok(found.conclude(mismatches.collect()))
    }

    fn origin(&self) -> Origin {
        Origin {
            version: Some(env!("CARGO_PKG_VERSION").into()),
            kernel: Some(Renderer::kernel_hash()),
            seed: Some(self.renderer.settings().seed),
            samples: Some(self.film.samples()),
            noise: None,
            denoise: None,
        }
    }
}

/// What holds for all the layers of one reference.
struct Judge<'a, P> {
    reference: &'a Contents,
    limits: &'a Thresholds,
    may_have_other_noise: bool,
    progress: P,
}

impl<P: FnMut(Progress)> Judge<'_, P> {
    /// `pass` is `None` for the picture.
    fn layer(&mut self, Render { renderer, film }: &mut Render, layer: &Layer, pass: Option<Pass>) -> Result<Evidence> {
        let (settings, format, samples) = (renderer.settings().clone(), self.reference.format, film.samples());
        let develop = |renderer: &mut Renderer, film: &Film, samples: u32| -> Result<Image> {
            match pass {
                Some(pass) => renderer.pass(pass, film.region(), samples),
                None => as_stored(&film.image(), format, &settings.look),
            }
        };
        // Exposure is in the stored values already, and so is tone mapping in those of 8 bits.
        let is_radiance = format.holds_radiance() && pass.is_none();
        let look = if is_radiance { Look { exposure: 0.0, ..settings.look } } else { Look::default() };
        let images = [layer.image.clone(), develop(renderer, film, samples)?];
        let mut found = Evidence::of_layer(images, layer.meaning, look, self.limits);
        // A NaN or another size blames no pixel, and no noise excuses it.
        if found.comparison.blamed.is_empty() || !self.may_have_other_noise {
            return Ok(found);
        }

        renderer.check_memory()?;
        renderer.set_settings(Settings { seed: settings.seed.wrapping_add(CONTROL_SEED), ..settings.clone() })?;
        let mut second_film = renderer.film();
        let control = |samples| {
            renderer.advance(&mut second_film, if pass.is_none() { samples } else { 0 }, |progress| {
                (self.progress)(progress);
                ControlFlow::Continue(())
            })?;
            develop(renderer, &second_film, samples)
        };
        let [reference, candidate] = &found.images;
        let (meaning, origin, limits) = (layer.meaning, &self.reference.origin, self.limits);
        let faults = noise::Pair { reference, candidate, meaning, format, origin, limits }.test(samples, control);
        renderer.set_settings(settings.clone())?;
        if let Some(faults) = faults? {
            found.comparison.rule(faults);
            found.comparison.statistical = true;
        }
        Ok(found)
    }
}
