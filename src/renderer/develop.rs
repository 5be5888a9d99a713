//! From a film to a frame: the passes that go with it.

use std::ops::ControlFlow;

use super::{Renderer, Stop};
use crate::denoise::Denoiser;
use crate::film::{Film, Region};
use crate::frame::Frame;
use crate::image::Image;
use crate::kernel::host;
use crate::pack::Packed;
use crate::pass::Pass;
use crate::render_state::{Layer, Order, Passes, RenderMetadata};
use crate::{Error, Result};

/// Enough to smooth a pass's edges.
const PASS_SAMPLES: u32 = 64;
/// With fewer, a guide keeps some noise even after it is denoised.
const FEWEST_GUIDE_SAMPLES: u32 = 16;

type Poll<'a> = &'a dyn Fn() -> ControlFlow<()>;

impl Renderer {
    /// A film's image, denoised if there is a denoiser, with these passes.
    pub fn develop(&mut self, film: &Film, passes: &[Pass], denoiser: Option<&Denoiser>) -> Result<Frame> {
        let (stop, denoise) = (film.noise.map(Stop::Noise).unwrap_or_default(), denoiser.is_some());
        let metadata = self.metadata(None, film.region(), stop, passes, denoise)?;
        let passes = self.passes(film, &metadata, denoise, &|| ControlFlow::Continue(()))?;
        metadata.develop(film, &passes, denoiser, &metadata.look, Some(Self::kernel_hash()))
    }

    /// An opaque image of a pass. Albedo and normal follow the rays of the image's first `samples`, up to 64.
    pub fn pass(&mut self, pass: Pass, region: Region, samples: u32) -> Result<Image> {
        region.check_within(&self.settings)?;
        let pixels =
            self.trace_layer(&mut Film::new(region), Layer::Pass(pass), samples, &|| ControlFlow::Continue(()))?;
        Ok(Image { width: region.width, height: region.height, pixels })
    }

    pub(crate) fn metadata(
        &self,
        scene: Option<&str>,
        region: Region,
        stop: Stop,
        passes: &[Pass],
        denoise: bool,
    ) -> Result<RenderMetadata> {
        let (noise, time) = match stop {
            Stop::Samples => (None, None),
            Stop::Noise(level) => (Some(level), None),
            Stop::Time(limit) => (None, Some(limit)),
        };
        RenderMetadata::new(&self.settings, &self.camera, &Order { scene, region, noise, time, passes, denoise })
    }

    /// The passes that the metadata asks for, and the denoiser's `guides` if they are wanted.
    pub(crate) fn passes(
        &mut self,
        film: &Film,
        metadata: &RenderMetadata,
        guides: bool,
        poll: Poll,
    ) -> Result<Passes> {
        let mut spare = None;
        let trace = |layer| {
            // Where tiles stop on noise, the most that one got differs from part to part.
            let samples = if film.noise.is_some() { self.settings.samples } else { film.most_samples() };
            spare.iter_mut().for_each(Film::clear);
            Ok((layer, self.trace_layer(spare.get_or_insert_with(|| film.blank()), layer, samples, poll)?))
        };
        metadata.layers(guides).into_iter().map(trace).collect()
    }

    fn trace_layer(&mut self, film: &mut Film, layer: Layer, samples: u32, poll: Poll) -> Result<Vec<[f32; 4]>> {
        let [smooth, guide] = [1, FEWEST_GUIDE_SAMPLES].map(|fewest| samples.clamp(fewest, PASS_SAMPLES));
        let (view, samples) = match layer {
            Layer::Pass(Pass::Albedo) => (host::VIEW_ALBEDO, smooth),
            Layer::Pass(Pass::Normal) => (host::VIEW_NORMAL, smooth),
            Layer::Pass(Pass::Depth) => (host::VIEW_DEPTH, 1),
            Layer::Pass(Pass::Id) => (host::VIEW_ID, 1),
            Layer::Guide(Pass::Albedo) => (host::VIEW_ALBEDO_GUIDE, guide),
            Layer::Guide(_) => (host::VIEW_NORMAL_GUIDE, guide),
        };
        film.aim_at(samples);
        let show =
            |packed: &mut Packed| (packed.params.view, packed.overrides.integrator) = (view, host::INTEGRATOR_VIEW);
        if self.altered(show, |renderer| renderer.trace(film, |_| poll()))? {
            return Err(Error::Interrupted);
        }
        let mut values = film.means();
        values.iter_mut().for_each(|pixel| pixel[3] = 1.0);
        Ok(values)
    }
}
