//! Renders that keep their work: with checkpoints, or in parts for several machines.
//!
//! ```no_run
//! use std::{ops::ControlFlow, path::Path};
//! use gpurt::{Device, image::Format, job::{Event, Job}, scene::Scene};
//!
//! let (job, output) = (Job::default(), Path::new("box.png"));
//! let listener = |_: Event| ControlFlow::Continue(());
//! let mut renderer = job.prepare(&Device::open(&Default::default())?, &Scene::load("cornell")?.scene, &listener)?;
//! let rendered = job.render(&mut renderer, "cornell", Some(output), &listener)?;
//! rendered.deliver(None, &|frame, look| frame.write(output, Format::Png, look))?;
//! # Ok::<(), gpurt::Error>(())
//! ```

mod checkpoint;
mod rendered;
mod run;
mod strict;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use rendered::{Rendered, Summary};

use self::run::Run;
use self::strict::Warnings;
use crate::device::Device;
use crate::film::{Part, Region};
use crate::pass::Pass;
pub use crate::render_state::Merged;
use crate::render_state::{Identity, Purpose, RenderMetadata, RenderState, Stored};
use crate::renderer::{Renderer, Stop};
use crate::scene::{Scene, Settings};
use crate::{Error, Result};

/// How to render an image, beyond what its scene says.
#[derive(Clone)]
pub struct Job {
    /// When it is finished. A time counts over all runs.
    pub stop: Stop,
    /// A window of the image, or all of it if `None`.
    pub region: Option<Region>,
    /// What to deliver besides the image.
    pub passes: Vec<Pass>,
    /// Whether the image is to be denoised, which takes more passes.
    pub denoise: bool,
    /// How often the progress is saved.
    pub checkpoint_every: Duration,
    /// Takes the checkpoints that cannot go beside the output, as when that is a pipe or its disk is full.
    pub spare_folder: Option<PathBuf>,
    /// Takes over after [`Error::Gpu`].
    pub fallback: Option<Device>,
    /// Whether a warning ends the job with [`Error::Strict`], before its image is written.
    pub strict: bool,
}

/// What a job tells its [`Listener`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The share of the work that is done. It comes many times a second, and an answer of `Break` interrupts the job.
    Progress(f64),
    /// Something to know, as a complete message.
    Note(&'a str),
    /// Something went wrong, and the job goes on.
    Warning(&'a str),
    /// An image of a batch is on disk.
    Written {
        /// What it shows.
        scene: &'a Path,
        /// Its file.
        output: &'a Path,
        /// What went into it.
        summary: &'a Summary,
    },
    /// A scene of a batch cannot be rendered, and the rest go on.
    Failed {
        /// Which.
        scene: &'a Path,
        /// Why.
        error: &'a Error,
    },
}

/// Hears how a job is going, perhaps from several threads.
pub type Listener<'a> = &'a (dyn Fn(Event) -> ControlFlow<()> + Sync);

impl Default for Job {
    fn default() -> Self {
        Self {
            stop: Stop::Samples,
            region: None,
            passes: Vec::new(),
            denoise: false,
            checkpoint_every: Duration::from_secs(60),
            spare_folder: None,
            fallback: None,
            strict: false,
        }
    }
}

impl Job {
    /// What records and messages call the scene at `path`.
    pub fn name_of(path: &Path) -> String {
        path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// The files beside `output` that have a checkpoint's name, and that a render to it may replace or remove.
    pub fn checkpoints_of(output: &Path) -> Vec<PathBuf> {
        checkpoint::beside(output)
    }

    /// A renderer on `device`, or on the fallback if a GPU cannot take the scene.
    pub fn prepare(&self, device: &Device, scene: &Scene, listener: Listener) -> Result<Renderer> {
        self.region_of(&scene.settings)?;
        match (Renderer::new(device, scene), &self.fallback) {
            (Err(Error::Gpu(why)), Some(fallback)) => {
                let warnings = Warnings::new(self, listener);
                announce_fallback(&why, fallback, &|event| warnings.hear(event));
                warnings.check().and_then(|()| Renderer::new(fallback, scene))
            }
            (result, _) => result,
        }
    }

    /// Renders an image that is bound for `output`, going on from its checkpoint if there is one.
    ///
    /// `scene` is a name for records and messages. After an error or an interruption the progress is saved, and
    /// [`Error::Unfinished`] says where. A checkpoint that is damaged or of another render is left, with a warning.
    pub fn render(
        &self,
        renderer: &mut Renderer,
        scene: &str,
        output: Option<&Path>,
        listener: Listener,
    ) -> Result<Rendered> {
        let state = RenderState::blank(self.metadata(renderer, Some(scene))?, Part::WHOLE)?;
        self.run(renderer, state, output, self.denoise, listener)
    }

    /// As [`Job::render`], for one share of the pixels, which it writes to an EXR file for [`Merged::read`].
    pub fn render_part(
        &self,
        renderer: &mut Renderer,
        scene: &str,
        part: Part,
        output: &Path,
        listener: Listener,
    ) -> Result<Summary> {
        self.check_divisible()?;
        let blank = RenderState::blank(self.metadata(renderer, Some(scene))?, part)?;
        let state = RenderState { fingerprint: Some(renderer.fingerprint()), ..blank };
        self.run(renderer, state, Some(output), true, listener)?.write_part(output)
    }

    /// Fails now if [`Job::render_part`] is bound to, on any device.
    pub fn check_for_parts(&self, scene: &Scene) -> Result<()> {
        self.check_divisible()?;
        scene.validate().and_then(|()| self.region_of(&scene.settings).map(drop))
    }

    /// Whether `path` already holds, undamaged, what [`Job::render_part`] would write.
    pub fn has_part(&self, renderer: &Renderer, scene: &str, part: Part, path: &Path) -> Result<bool> {
        let (metadata, fingerprint) = (self.metadata(renderer, Some(scene))?, renderer.fingerprint());
        let wanted = Identity { metadata: &metadata, fingerprint: Some(&fingerprint), part };
        let fits = |stored: &Stored| stored.identity().difference(wanted, Purpose::Reuse).is_none();
        Ok(Stored::open(path).is_ok_and(|stored| stored.is_finished() && fits(&stored) && stored.read().is_ok()))
    }

    /// A short name for the image that it would render, which changes if the image could.
    pub(crate) fn key(&self, renderer: &Renderer, scene: &str) -> Result<String> {
        let metadata = &self.metadata(renderer, Some(scene))?;
        Ok(Identity { metadata, fingerprint: Some(&renderer.fingerprint()), part: Part::WHOLE }.key())
    }

    pub(crate) fn check_memory(&self, renderer: &Renderer) -> Result<()> {
        self.metadata(renderer, None)?.check_memory(Part::WHOLE)
    }

    fn run(
        &self,
        renderer: &mut Renderer,
        state: RenderState,
        output: Option<&Path>,
        guides: bool,
        listener: Listener,
    ) -> Result<Rendered> {
        let warnings = Warnings::new(self, listener);
        let listener = |event: Event| warnings.hear(event);
        let run = Run::resume(self, renderer, state, output, &listener);
        warnings.check()?;
        let result = run.finish(guides).inspect(|rendered| rendered.summary.warn_of_noise(output, &listener));
        let Err(cause) = warnings.check() else { return result };
        Err(match result {
            Ok(rendered) => rendered.abandon(cause),
            Err(Error::Unfinished { checkpoint, .. }) => Error::Unfinished { cause: cause.into(), checkpoint },
            Err(_) => cause,
        })
    }

    fn check_divisible(&self) -> Result<()> {
        match self.stop {
            Stop::Time(_) => Err(Error::Invalid("parts cannot stop on time, as their samples would differ".into())),
            _ => Ok(()),
        }
    }

    fn region_of(&self, settings: &Settings) -> Result<Region> {
        self.region.map_or(Ok(Region::whole(settings)), |region| region.check_within(settings).map(|()| region))
    }

    fn metadata(&self, renderer: &Renderer, scene: Option<&str>) -> Result<RenderMetadata> {
        renderer.metadata(scene, self.region_of(renderer.settings())?, self.stop, &self.passes, self.denoise)
    }
}

/// Fails if `output` is a part or a checkpoint, whose work a picture in its place would lose.
pub fn check_holds_no_work(output: &Path) -> Result<()> {
    if Stored::is_at(output) {
        let name = output.display();
        return Err(Error::Invalid(format!("{name} is a part or a checkpoint; choose another output, or delete it")));
    }
    Ok(())
}

fn announce_fallback(why: &str, fallback: &Device, listener: Listener) {
    _ = listener(Event::Warning(&format!("{why}; carrying on with the {} backend", fallback.info().backend)));
}
