//! A scene that is ready to render on a device.

mod blank;
mod develop;
mod fingerprint;
mod pilot;
mod stop;
mod survey;

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::Instant;

pub use stop::Stop;

use self::blank::Contents;
use crate::device::{Device, DeviceInfo};
use crate::film::{Film, Region};
use crate::image::Image;
use crate::pack::Packed;
use crate::pack::cutaway::Cutaway;
use crate::scene::{Camera, Scene, Settings, validate_view};
use crate::tracer::{Timings, Tracer};
use crate::{Error, Result};

/// Renders one scene, at once or a few samples at a time.
pub struct Renderer {
    packed: Packed,
    tracer: Box<dyn Tracer>,
    settings: Settings,
    camera: Camera,
    timings: Timings,
    device: DeviceInfo,
    /// Taken before `cutaway` marks anything.
    heap_hash: OnceLock<u64>,
    cutaway: Cutaway,
    /// `cutaway` is that of the present camera.
    is_surveyed: bool,
    contents: Contents,
}

/// How far a call to [`Renderer::advance`] or [`Renderer::finish`] has come, in paths.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Traced so far.
    pub done: u64,
    /// To trace in all. It is an estimate if the render stops on noise or time.
    pub total: u64,
}

impl Renderer {
    /// Checks the scene, builds its trees and compiles its kernel.
    pub fn new(device: &Device, scene: &Scene) -> Result<Self> {
        let start = Instant::now();
        let packed = Packed::new(scene)?;
        let mut timings = Timings { pack: start.elapsed(), ..Timings::default() };
        let tracer = device.tracer(&packed, &mut timings)?;
        let (settings, camera) = (scene.settings.clone(), scene.camera.clone());
        Ok(Self {
            packed,
            tracer,
            settings,
            camera,
            timings,
            device: device.info().clone(),
            heap_hash: OnceLock::new(),
            cutaway: Cutaway::default(),
            is_surveyed: false,
            contents: Contents::of(scene),
        })
    }

    /// What it renders on.
    pub fn device(&self) -> &DeviceInfo {
        &self.device
    }

    /// Goes on with another device, such as the CPU after [`Error::Gpu`]. Its films stay valid.
    pub fn move_to(&mut self, device: &Device) -> Result<()> {
        self.tracer = device.tracer(&self.packed, &mut self.timings)?;
        self.device = device.info().clone();
        Ok(())
    }

    /// Where the image is taken from.
    pub fn camera(&self) -> &Camera {
        &self.camera
    }

    /// The image's size and quality.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Moves the camera, which rebuilds nothing. Start a new film afterwards.
    pub fn set_camera(&mut self, camera: Camera) -> Result<()> {
        self.set_view(camera, self.settings.clone())
    }

    /// Changes any settings but the integrator, which rebuilds nothing. Start a new film afterwards.
    pub fn set_settings(&mut self, settings: Settings) -> Result<()> {
        if settings.integrator != self.settings.integrator {
            return Err(Error::Invalid("another integrator needs a new renderer".into()));
        }
        self.set_view(self.camera.clone(), settings)
    }

    fn set_view(&mut self, camera: Camera, settings: Settings) -> Result<()> {
        validate_view(&camera, &settings)?;
        self.packed.set_view(&camera, &settings);
        (self.camera, self.settings, self.is_surveyed) = (camera, settings, false);
        Ok(())
    }

    /// The whole image, with the scene's number of samples.
    pub fn render(&mut self) -> Result<Image> {
        self.check_memory()?;
        let mut film = self.film();
        self.advance(&mut film, self.settings.samples, |_| ControlFlow::Continue(()))?;
        Ok(film.image())
    }

    /// Fails if [`Renderer::film`] would not fit in the memory at hand.
    pub fn check_memory(&self) -> Result<()> {
        Region::whole(&self.settings).check_memory(crate::Part::WHOLE, 1, 1)
    }

    /// An empty film for the whole image.
    pub fn film(&self) -> Film {
        Film::new(Region::whole(&self.settings))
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
        film.aim_at(samples);
        let total = film.owed();
        self.trace(film, |done| progress(Progress { done, total })).map(drop)
    }

    /// Brings each pixel to its own goal, unless `observer` asks to stop. Returns whether it asked.
    fn trace(&mut self, film: &mut Film, mut observer: impl FnMut(u64) -> ControlFlow<()>) -> Result<bool> {
        film.region().check_within(&self.settings)?;
        self.survey()?;
        let mut stopped = false;
        let mut observer = |done| {
            let answer = observer(done);
            stopped |= answer.is_break();
            answer
        };
        let Self { packed, tracer, timings, .. } = self;
        film.rays += film.with_unfinished(|pixels| tracer.trace(packed, pixels, timings, &mut observer))?;
        Ok(stopped)
    }

    /// Runs `work` with other uniforms or another integrator.
    fn altered<T>(&mut self, alter: impl FnOnce(&mut Packed), work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.survey()?;
        let (params, overrides) = (self.packed.params, self.packed.overrides);
        alter(&mut self.packed);
        let result = work(self);
        (self.packed.params, self.packed.overrides) = (params, overrides);
        result
    }

    /// For tests: lights are then found by BSDF sampling alone.
    #[doc(hidden)]
    pub fn disable_light_sampling(&mut self) {
        self.packed.overrides.has_lights = false;
    }

    /// Where its time has gone so far.
    pub fn timings(&self) -> Timings {
        self.timings
    }
}
