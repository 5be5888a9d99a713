//! An image between its last ray and its file.

use std::path::Path;
use std::time::{Duration, Instant};

use super::checkpoint::Checkpoint;
use super::{Event, Listener};
use crate::denoise::Denoiser;
use crate::device::DeviceInfo;
use crate::film::Region;
use crate::frame::Frame;
use crate::image::Look;
use crate::render_state::RenderState;
use crate::renderer::Renderer;
use crate::scene::Settings;
use crate::{Error, Result};

/// A finished render that is not yet safe. It needs no renderer, so another thread can deliver it.
#[must_use]
pub struct Rendered {
    pub(super) state: RenderState,
    pub(super) checkpoint: Checkpoint,
    pub(super) summary: Summary,
}

/// What went into an image, or into a part of one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// What finished it.
    pub device: DeviceInfo,
    /// The scene's settings.
    pub settings: Settings,
    /// The window of the image.
    pub region: Region,
    /// The fewest and the most samples that a pixel got.
    pub samples: [u32; 2],
    /// Of the region, or of a part's share of it.
    pub pixels: u64,
    /// Over all runs.
    pub paths: u64,
    /// Those of `paths` that came from a checkpoint.
    pub resumed_paths: u64,
    /// Over all runs.
    pub rays: u64,
    /// After [`crate::Stop::Noise`], the share of the pixels that reached the cap and are still noisy.
    pub noisy_share: Option<f64>,
    /// In this run, with its checkpoints.
    pub render_time: Duration,
    /// For passes and denoising.
    pub develop_time: Duration,
    /// For encoding and writing.
    pub write_time: Duration,
}

impl Summary {
    pub(super) fn of(RenderState { film, metadata, .. }: &RenderState, renderer: &Renderer) -> Self {
        let (mut fewest, mut most, mut paths) = (u32::MAX, 0, 0);
        for count in film.pixels.iter().map(|pixel| pixel.count) {
            (fewest, most, paths) = (fewest.min(count), most.max(count), paths + u64::from(count));
        }
        Self {
            device: renderer.device().clone(),
            settings: renderer.settings().clone(),
            region: film.region(),
            samples: [fewest.min(most), most],
            pixels: film.pixels.len() as u64,
            paths,
            resumed_paths: 0,
            rays: film.rays(),
            noisy_share: film.noise.map(|level| film.share_noisier_than(level, &metadata.look)),
            render_time: Duration::ZERO,
            develop_time: Duration::ZERO,
            write_time: Duration::ZERO,
        }
    }

    pub(super) fn warn_of_noise(&self, output: Option<&Path>, listener: Listener) {
        let Some(share) = self.noisy_share.filter(|&share| share > 0.0) else { return };
        let image = output.map_or("the image".into(), Path::to_string_lossy);
        let (percent, cap) = ((1000.0 * share).ceil() / 10.0, self.samples[1]);
        let message = format!("{percent}% of {image} is not yet that clean at {cap} spp; raise --samples");
        _ = listener(Event::Warning(&message));
    }
}

impl Rendered {
    /// Develops the frame and hands it to `write`. Success removes the checkpoint, and failure saves one.
    ///
    /// There must be a denoiser if the job asked for denoising. Otherwise it is not used.
    pub fn deliver(
        mut self,
        denoiser: Option<&Denoiser>,
        write: &dyn Fn(&Frame, &Look) -> Result<()>,
    ) -> Result<Summary> {
        let (start, RenderState { metadata, film, passes, .. }) = (Instant::now(), &self.state);
        let kernel = Some(Renderer::kernel_hash());
        let frame = match denoiser {
            None if metadata.denoise => Err(Error::Invalid("the job asked for denoising, and has no denoiser".into())),
            _ => metadata.develop(film, passes, denoiser.filter(|_| metadata.denoise), &metadata.look, kernel),
        };
        self.summary.develop_time += start.elapsed();
        self.conclude(|state| write(&frame?, &state.metadata.look))
    }

    pub(super) fn write_part(self, path: &Path) -> Result<Summary> {
        self.conclude(|state| state.write(path, true))
    }

    /// Saves the work in place of its image, and adds to `cause` what became of it.
    pub(super) fn abandon(mut self, cause: Error) -> Error {
        // A render that is too quick to be worth keeping has no fingerprint.
        if self.state.fingerprint.is_none() { cause } else { self.checkpoint.rescue(&self.state, cause) }
    }

    fn conclude(self, write: impl FnOnce(&RenderState) -> Result<()>) -> Result<Summary> {
        let start = Instant::now();
        match write(&self.state) {
            Ok(()) => self.checkpoint.remove(),
            Err(cause) => return Err(self.abandon(cause)),
        }
        Ok(Summary { write_time: start.elapsed(), ..self.summary })
    }
}
