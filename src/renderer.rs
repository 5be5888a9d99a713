//! A scene that is ready to render on a device.

use std::ops::ControlFlow;
use std::time::Instant;

use crate::device::Device;
use crate::film::{Film, Region};
use crate::image::Image;
use crate::kernel::host;
use crate::pack::Packed;
use crate::scene::{Scene, Settings};
use crate::tracer::{Timings, Tracer};
use crate::{Error, Result};

/// Renders one scene, at once or a few samples at a time.
pub struct Renderer {
    packed: Packed,
    tracer: Box<dyn Tracer>,
    settings: Settings,
    timings: Timings,
}

/// A property of the first surface that the camera sees. Where it sees none, all but the albedo are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// The material's colour, plus what it emits, up to 1.
    Albedo,
    /// The shading normal in world space, on the camera's side.
    Normal,
    /// The distance along the view axis, in the middle of the pixel.
    Depth,
    /// The object in the middle of the pixel. It counts the scene's objects, then its instances, from 1.
    Id,
}

/// Enough to smooth a pass's edges.
const PASS_SAMPLES: u32 = 64;

/// How far a call to [`Renderer::advance`] has come, in paths.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Traced so far.
    pub done: u64,
    /// To trace in all.
    pub total: u64,
}

impl Renderer {
    /// Checks the scene, builds its trees and compiles its kernel.
    pub fn new(device: &Device, scene: &Scene) -> Result<Self> {
        let start = Instant::now();
        let packed = Packed::new(scene)?;
        let mut timings = Timings { pack: start.elapsed(), ..Timings::default() };
        let tracer = device.tracer(&packed, &mut timings)?;
        Ok(Self { packed, tracer, settings: scene.settings.clone(), timings })
    }

    /// The whole image, with the scene's number of samples.
    pub fn render(&mut self) -> Result<Image> {
        let mut film = self.film();
        self.advance(&mut film, self.settings.samples, |_| ControlFlow::Continue(()))?;
        Ok(film.image())
    }

    /// An empty film for the whole image.
    pub fn film(&self) -> Film {
        Film::new(Region { x: 0, y: 0, width: self.settings.width, height: self.settings.height })
    }

    /// Brings each pixel of a film up to `samples`, unless `progress` asks to stop.
    ///
    /// The result does not depend on how the samples were split between calls, or on stops and errors.
    pub fn advance(
        &mut self,
        film: &mut Film,
        samples: u32,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<()> {
        if samples > Settings::MAX_SAMPLES {
            return Err(Error::Invalid(format!("{samples} samples are past the limit of {}", Settings::MAX_SAMPLES)));
        }
        let mut total = 0;
        for pixel in &mut film.pixels {
            pixel.goal = samples.max(pixel.count);
            total += u64::from(pixel.goal - pixel.count);
        }
        let mut observer = |done| progress(Progress { done, total });
        film.rays += self.tracer.trace(&self.packed, &mut film.pixels, &mut self.timings, &mut observer)?;
        Ok(())
    }

    /// A property of the surfaces that the camera sees, over the whole image.
    pub fn pass(&mut self, pass: Pass) -> Result<Image> {
        let smooth = self.settings.samples.min(PASS_SAMPLES);
        let (view, samples) = match pass {
            Pass::Albedo => (host::VIEW_ALBEDO, smooth),
            Pass::Normal => (host::VIEW_NORMAL, smooth),
            Pass::Depth => (host::VIEW_DEPTH, 1),
            Pass::Id => (host::VIEW_ID, 1),
        };
        let (params, overrides) = (self.packed.params, self.packed.overrides);
        (self.packed.params.view, self.packed.overrides.integrator) = (view, host::INTEGRATOR_VIEW);
        let mut film = self.film();
        let result = self.advance(&mut film, samples, |_| ControlFlow::Continue(()));
        (self.packed.params, self.packed.overrides) = (params, overrides);
        result.map(|()| film.image())
    }

    /// For tests that turn a feature of the CPU's kernel off.
    #[doc(hidden)]
    pub fn packed_mut(&mut self) -> &mut Packed {
        &mut self.packed
    }

    /// Where its time has gone so far.
    pub fn timings(&self) -> Timings {
        self.timings
    }
}
