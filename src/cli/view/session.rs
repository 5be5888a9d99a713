//! The state of the view, and what edits and saved files do to it.

use std::mem::take;
use std::sync::Arc;

use gpurt::glam::DVec3;
use gpurt::scene::{Camera, Integrator, Loaded, Model, Scene, Settings};
use gpurt::{Backend, Device, Error, Pass, Region, Renderer, Result, Sources};
use serde_json::json;

use super::controls::{self, named};
use super::export::Exporter;
use super::inbox::{Edit, Inbox};
use super::refiner::{Refiner, thumbnail};
use super::snapshot::{Picture, Snapshot};
use super::{Args, camera, reload};
use crate::cli::console;
use crate::cli::device_args::BACKENDS;
use crate::cli::scene_args::{INTEGRATORS, TONEMAPS};

/// Enough to find the median of an image's depths.
const DEPTH_PROBES: u32 = 1024;

pub struct Session<'a> {
    args: &'a Args,
    inbox: Inbox,
    /// How many edits have been carried out or refused. It tells a page whether a frame reflects its own.
    edit_count: u64,
    exporter: Exporter,
    /// As the files and flags give it. The renderer has the camera and settings that the user has chosen since.
    loaded: Loaded,
    device: Device,
    renderer: Renderer,
    pass: Option<Pass>,
    refiner: Refiner,
    picture: Option<Arc<Picture>>,
    /// Why the last reload failed. It stands until a reload works.
    mistake: Option<Error>,
    /// Why the last edit or render failed. It stands until the next edit or reload.
    failure: Option<Error>,
    /// Those that the last reload added, as for a deleted texture. They stand as long as a failure.
    new_warnings: Vec<String>,
}

impl<'a> Session<'a> {
    pub fn open(args: &'a Args, mut inbox: Inbox) -> Result<Self> {
        let loaded = load(args, &mut inbox)?;
        let mut device = args.device.open(args.backend)?;
        let mut renderer = Renderer::new(&device, &loaded.scene);
        if let (Err(Error::Gpu(why)), Some(cpu)) = (&renderer, args.device.open_fallback(args.backend)?) {
            console::warning(format_args!("{why}; carrying on with the cpu backend"));
            (renderer, device) = (Renderer::new(&cpu, &loaded.scene), cpu);
        }
        let renderer = renderer?;
        let refiner = Refiner::new();
        Ok(Self {
            args,
            inbox,
            edit_count: 0,
            exporter: Exporter::new(args),
            loaded,
            device,
            renderer,
            pass: None,
            refiner,
            picture: None,
            mistake: None,
            failure: None,
            new_warnings: Vec::new(),
        })
    }

    /// Goes on for as long as the server does, and returns why that stopped.
    pub fn run(mut self) -> Error {
        loop {
            match self.inbox.wait(self.refiner.due()) {
                Err(error) => return error,
                Ok(()) if self.inbox.has_news() => self.follow_news(),
                Ok(()) => self.refine(),
            }
        }
    }

    fn follow_news(&mut self) {
        // A failed render is tried again, or its notice would go while its cause stays.
        self.failure = None;
        self.refiner.retry();
        self.new_warnings.clear();
        if take(&mut self.inbox.files_changed) {
            self.mistake = self.reload().inspect_err(|error| console::error(error)).err();
        }
        for edit in take(&mut self.inbox.edits) {
            self.failure = self.apply(edit).err().or(self.failure.take());
            self.edit_count += 1;
        }
        // The preview comes before any further edit, or a steady drag would never be shown.
        if self.refiner.is_fresh() { self.refine() } else { self.publish(None) }
    }

    fn refine(&mut self) {
        match self.refiner.step(&mut self.renderer, self.pass, &mut || self.inbox.interrupts()) {
            Ok(None) => return,
            Ok(Some(picture)) => self.picture = Some(picture.into()),
            Err(error) => {
                // The page shows why, and its menu opens the GPU anew.
                if matches!(error, Error::Gpu(_)) {
                    _ = self.rebuild(Backend::Cpu, self.renderer.settings().integrator);
                }
                self.failure = Some(error);
            }
        }
        self.publish(None);
    }

    fn apply(&mut self, edit: Edit) -> Result<()> {
        let (now, mut settings) = (self.renderer.camera().clone(), self.renderer.settings().clone());
        match edit {
            Edit::Orbit(drag) => {
                // Staging stands a bare model upright.
                let vertical = if Model::recognizes(&self.args.scene) { DVec3::Y } else { camera::vertical(&now) };
                self.aim(camera::orbit(&now, vertical, drag));
            }
            Edit::Pan(drag) => self.aim(camera::pan(&now, drag)),
            Edit::Zoom(factor) => self.aim(camera::zoom(&now, factor)),
            Edit::Aperture(aperture) => self.aim(camera::with_aperture(&now, aperture)),
            Edit::Reset => self.aim(self.loaded.scene.camera.clone()),
            Edit::Focus(point) => {
                if let Some(depth) = self.depth_at(point)? {
                    let median_depth = self.median_depth()?.unwrap_or(depth);
                    self.aim(camera::focus(&now, depth, median_depth));
                }
            }
            Edit::Backend(name) => self.rebuild(named(BACKENDS, &name)?, settings.integrator)?,
            Edit::Integrator(name) => self.rebuild(self.device.info().backend, named(INTEGRATORS, &name)?)?,
            Edit::Pass(name) => {
                self.pass = named(&controls::passes(), &name)?;
                self.refiner.restart();
            }
            Edit::Tonemap(name) => {
                settings.look.tonemap = named(TONEMAPS, &name)?;
                self.renderer.set_settings(settings)?;
            }
            Edit::Exposure(stops) => {
                settings.look.exposure = stops;
                self.renderer.set_settings(settings)?;
            }
        }
        Ok(())
    }

    /// A gesture that would make the camera invalid, such as a zoom without end, simply stops there.
    fn aim(&mut self, camera: Camera) {
        if camera != *self.renderer.camera() && self.renderer.set_camera(camera).is_ok() {
            self.refiner.restart();
        }
    }

    /// `None` for the sky.
    fn depth_at(&mut self, [x, y]: [f64; 2]) -> Result<Option<f64>> {
        let &Settings { width, height, .. } = self.renderer.settings();
        let pixel = |share: f64, side: u32| ((share * f64::from(side)) as u32).min(side - 1);
        let region = Region { x: pixel(x, width), y: pixel(y, height), width: 1, height: 1 };
        let [depth, ..] = self.renderer.pass(Pass::Depth, region, 1)?.pixel(0, 0);
        Ok((depth > 0.0).then_some(depth.into()))
    }

    /// Of the surfaces in view.
    fn median_depth(&mut self) -> Result<Option<f64>> {
        let image = thumbnail(&mut self.renderer, Some(Pass::Depth), DEPTH_PROBES)?;
        let mut depths = Vec::from_iter(image.pixels.iter().map(|pixel| pixel[0]).filter(|&depth| depth > 0.0));
        depths.sort_by(f32::total_cmp);
        Ok(depths.get(depths.len() / 2).map(|&depth| depth.into()))
    }

    fn rebuild(&mut self, backend: Backend, integrator: Integrator) -> Result<()> {
        self.publish(Some("Preparing"));
        let is_open = backend == self.device.info().backend;
        let device = if is_open { self.device.clone() } else { self.args.device.open_any_adapter(backend)? };
        let (camera, settings) = (self.renderer.camera().clone(), self.renderer.settings().clone());
        self.renderer = prepare(&device, &mut self.loaded.scene, camera, Settings { integrator, ..settings })?;
        self.device = device;
        self.refiner.restart();
        Ok(())
    }

    fn reload(&mut self) -> Result<()> {
        self.publish(Some("Loading"));
        let mut loaded = load(self.args, &mut self.inbox)?;
        let (old, new, is_model) = (&self.loaded.scene, &loaded.scene, Model::recognizes(&self.args.scene));
        let settings = reload::settings(&old.settings, &new.settings, self.renderer.settings());
        let camera = reload::camera(&old.camera, &new.camera, self.renderer.camera(), is_model);
        self.renderer = prepare(&self.device, &mut loaded.scene, camera, settings)?;
        self.new_warnings.extend(loaded.warnings.iter().filter(|it| !self.loaded.warnings.contains(it)).cloned());
        self.loaded = loaded;
        self.refiner.restart();
        Ok(())
    }

    /// `busy` names a long task that is about to start.
    fn publish(&self, busy: Option<&str>) {
        let (renderer, settings, scene) = (&self.renderer, self.renderer.settings(), &self.loaded.scene);
        let status = json!({
            "scene": self.args.scene.file_name().unwrap_or_default().to_string_lossy(),
            "is_model": Model::recognizes(&self.args.scene),
            "device": console::describe(self.device.info()),
            "width": settings.width,
            "height": settings.height,
            "samples": settings.samples,
            "toml": self.exporter.toml(renderer.camera(), settings, &scene.settings, self.pass),
            "command": self.exporter.command(renderer.camera(), settings, &self.device, self.pass),
            "controls": controls::describe(renderer, self.pass, scene),
            "edit_count": self.edit_count,
            "busy": busy,
            "errors": Vec::from_iter(self.mistake.iter().chain(&self.failure).map(Error::to_string)),
            "is_outdated": self.mistake.is_some(),
            "warnings": self.loaded.warnings,
            "new_warnings": self.new_warnings,
        });
        self.inbox.snapshots.send_modify(|last| {
            *last = Snapshot { number: last.number + 1, status, picture: self.picture.clone(), look: settings.look };
        });
    }
}

fn load(args: &Args, inbox: &mut Inbox) -> Result<Loaded> {
    let loaded;
    (loaded, inbox.sources) = Sources::record(|| args.overrides.load_with_warnings(&args.scene));
    loaded
}

/// A renderer of `scene` with another camera and settings. The scene is left as it was, without being copied.
fn prepare(device: &Device, scene: &mut Scene, camera: Camera, settings: Settings) -> Result<Renderer> {
    let own = std::mem::replace(&mut scene.settings, settings);
    let renderer = Renderer::new(device, scene);
    scene.settings = own;
    let mut renderer = renderer?;
    renderer.set_camera(camera)?;
    Ok(renderer)
}
