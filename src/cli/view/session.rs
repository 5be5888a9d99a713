//! The state of the view, and what edits and saved files do to it.

use std::mem::take;
use std::sync::Arc;

use gpurt::scene::{Camera, Integrator, Loaded, Model, Scene, Settings};
use gpurt::{Backend, Device, Error, Pass, Region, Renderer, Result, Sources};
use serde_json::{Value, json};

use super::inbox::{Edit, Inbox};
use super::refiner::Refiner;
use super::snapshot::{Picture, Snapshot};
use super::{Args, camera};
use crate::cli::console;
use crate::cli::device_args::BACKENDS;
use crate::cli::scene_args::{INTEGRATORS, TONEMAPS};

pub struct Session<'a> {
    args: &'a Args,
    inbox: Inbox,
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
            loaded,
            device,
            renderer,
            pass: None,
            refiner,
            picture: None,
            mistake: None,
            failure: None,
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
        self.failure = None;
        if take(&mut self.inbox.files_changed) {
            self.mistake = self.reload().inspect_err(|error| console::error(error)).err();
        }
        for edit in take(&mut self.inbox.edits) {
            self.failure = self.apply(edit).err().or(self.failure.take());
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
            Edit::Orbit(drag) => self.aim(camera::orbit(&now, drag)),
            Edit::Pan(drag) => self.aim(camera::pan(&now, drag)),
            Edit::Zoom(factor) => self.aim(camera::zoom(&now, factor)),
            Edit::Aperture(aperture) => self.aim(camera::with_aperture(&now, aperture)),
            Edit::Reset => self.aim(self.loaded.scene.camera.clone()),
            Edit::Focus(point) => {
                if let Some(depth) = self.depth_at(point)? {
                    self.aim(camera::focus(&now, depth));
                }
            }
            Edit::Backend(name) => self.rebuild(named(BACKENDS, &name)?, settings.integrator)?,
            Edit::Integrator(name) => self.rebuild(self.device.info().backend, named(INTEGRATORS, &name)?)?,
            Edit::Pass(name) => {
                self.pass = named(&passes(), &name)?;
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

    fn rebuild(&mut self, backend: Backend, integrator: Integrator) -> Result<()> {
        self.publish(Some("Preparing"));
        let is_open = backend == self.device.info().backend;
        let device = if is_open { self.device.clone() } else { self.args.device.open(backend)? };
        let (camera, settings) = (self.renderer.camera().clone(), self.renderer.settings().clone());
        self.renderer = prepare(&device, &mut self.loaded.scene, camera, Settings { integrator, ..settings })?;
        self.device = device;
        self.refiner.restart();
        Ok(())
    }

    /// The user's choices stay, except where the files now say something new.
    fn reload(&mut self) -> Result<()> {
        self.publish(Some("Loading"));
        let mut loaded = load(self.args, &mut self.inbox)?;
        let (old, new, chosen) = (&self.loaded.scene, &loaded.scene, self.renderer.settings());
        let mut settings = new.settings.clone();
        keep(&mut settings.integrator, &old.settings.integrator, chosen.integrator);
        keep(&mut settings.look.exposure, &old.settings.look.exposure, chosen.look.exposure);
        keep(&mut settings.look.tonemap, &old.settings.look.tonemap, chosen.look.tonemap);
        // A bare model is framed anew whenever its shape changes, which is no wish to move the camera.
        let holds_view = Model::recognizes(&self.args.scene) && *self.renderer.camera() != old.camera;
        let mut camera = if holds_view { &old.camera } else { &new.camera }.clone();
        keep(&mut camera, &old.camera, self.renderer.camera().clone());

        self.renderer = prepare(&self.device, &mut loaded.scene, camera, settings)?;
        self.loaded = loaded;
        self.refiner.restart();
        Ok(())
    }

    /// `busy` names a long task that is about to start.
    fn publish(&self, busy: Option<&str>) {
        let (camera, settings, device) = (self.renderer.camera(), self.renderer.settings(), self.device.info());
        let backends = Vec::from_iter(BACKENDS.iter().copied().filter(|&(_, backend)| is_offered(backend)));
        let status = json!({
            "scene": self.args.scene.file_name().unwrap_or_default().to_string_lossy(),
            "device": console::describe(device),
            "width": settings.width,
            "height": settings.height,
            "samples": settings.samples,
            "camera": camera::to_toml(camera),
            "controls": {
                "backend": choice(&backends, device.backend),
                "integrator": choice(INTEGRATORS, settings.integrator),
                "pass": choice(&passes(), self.pass),
                "tonemap": choice(TONEMAPS, settings.look.tonemap),
                "exposure": { "value": settings.look.exposure },
                "aperture": { "value": camera::aperture(camera) },
            },
            "busy": busy,
            "errors": Vec::from_iter(self.mistake.iter().chain(&self.failure).map(Error::to_string)),
            "warnings": self.loaded.warnings,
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

/// Puts the user's choice in place of a value that was just loaded, unless that differs from the one loaded before.
fn keep<T: PartialEq>(value: &mut T, before: &T, chosen: T) {
    if value == before {
        *value = chosen;
    }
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

fn passes() -> Vec<(&'static str, Option<Pass>)> {
    std::iter::once(("image", None)).chain(Pass::ALL.map(|pass| (pass.name(), Some(pass)))).collect()
}

fn named<T: Copy>(options: &[(&str, T)], name: &str) -> Result<T> {
    let found = options.iter().find(|(known, _)| *known == name);
    found.map(|&(_, value)| value).ok_or_else(|| Error::Invalid(format!("there is no choice `{name}`")))
}

fn choice<T: PartialEq>(options: &[(&str, T)], chosen: T) -> Value {
    let value = options.iter().find(|(_, value)| *value == chosen).map(|(name, _)| name);
    json!({ "value": value, "options": Vec::from_iter(options.iter().map(|(name, _)| name)) })
}
