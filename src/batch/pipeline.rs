//! Three threads in a row: one loads, one renders and one writes. None runs ahead by more than a step or two, so
//! memory does not grow with the batch.

use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Instant;
use std::{fs, thread};

use super::animation::Animation;
use super::{Loader, Plan, Tally, Task};
use crate::denoise::Denoiser;
use crate::device::Device;
use crate::job::{Event, Job, Listener, Rendered};
use crate::renderer::Renderer;
use crate::sources::Inputs;
use crate::{Error, Result, Sources, file};

struct Loaded<'a> {
    task: &'a Task<'a>,
    renderer: Renderer,
    /// The number of images that come before its own.
    before: usize,
    /// What follows its last image.
    last: Option<Delivery<'a>>,
}

enum Delivery<'a> {
    Image { scene: &'a Path, path: PathBuf, rendered: Box<Rendered> },
    Animation(Animation),
    Cameras { path: PathBuf, text: String },
}

struct Pipeline<'a> {
    plan: &'a Plan<'a>,
    tasks: &'a [Task<'a>],
    listener: Listener<'a>,
    /// The first thing that ended the batch.
    failure: OnceLock<Error>,
}

pub fn run(
    plan: &Plan,
    tasks: &[Task],
    device: &Device,
    denoiser: Option<&Denoiser>,
    load: Loader,
    listener: Listener,
) -> Result<Tally> {
    let pipeline = Pipeline { plan, tasks, listener, failure: OnceLock::new() };
    let mut tally = Tally::default();
    let written = thread::scope(|scope| {
        let ((to_render, loaded), (to_write, deliveries)) = (sync_channel(0), sync_channel(1));
        thread::Builder::new().spawn_scoped(scope, || pipeline.load_all(device, load, to_render, &mut tally))?;
        thread::Builder::new().spawn_scoped(scope, || pipeline.render_all(loaded, to_write))?;
        // The denoiser cannot leave this thread.
        Ok(pipeline.write_all(deliveries, denoiser))
    });
    let written =
        written.map_err(|error: std::io::Error| Error::Unavailable(format!("cannot start a thread: {error}")));
    pipeline.failure.into_inner().map_or(written, Err).map(|written| Tally { written, ..tally })
}

impl<'a> Pipeline<'a> {
    fn load_all(&self, device: &Device, load: Loader, next: SyncSender<Loaded<'a>>, tally: &mut Tally) {
        let inputs = match self.inputs_at_risk(load) {
            Ok(inputs) => inputs,
            Err(error) => return self.fail(error),
        };
        let mut images = 0;
        for task in self.tasks.iter().take_while(|_| self.failure.get().is_none()) {
            let start = Instant::now();
            let (job, files) = (&self.plan.batch.job, self.plan.files_of(task));
            let scene =
                inputs.check_apart_from(&files).and_then(|()| Sources::load_apart_from(&files, || load(task.scene)));
            let result = scene.and_then(|scene| job.prepare(device, &scene, self.listener)).and_then(|renderer| {
                job.check_memory(&renderer)?;
                Ok(Loaded { task, before: images, last: self.prepare_files(task, &renderer)?, renderer })
            });
            tally.load_time += start.elapsed();
            match result {
                // If the next thread has ended, it has left a failure.
                Ok(loaded) => _ = next.send(loaded),
                Err(error) if is_disk_full(&error) => self.fail(error),
                Err(error) => {
                    tally.failed += 1;
                    _ = (self.listener)(Event::Failed { scene: task.scene, error: &error });
                }
            }
            images += task.views.len();
        }
    }

    /// One scene's image may have the name of another's texture. Only loading them all can show that, so it is done only
    /// if a file is to be replaced.
    fn inputs_at_risk(&self, load: Loader) -> Result<Inputs> {
        let scenes = &self.plan.batch.scenes;
        if scenes.len() == 1 || !self.tasks.iter().flat_map(|task| self.plan.files_of(task)).any(|file| file.is_file())
        {
            return Ok(Inputs::default());
        }
        let listener = self.listener;
        let (outcome, sources) = Sources::record(|| {
            scenes.iter().try_for_each(|scene| {
                // A scene that fails is reported in its turn.
                _ = load(scene);
                listener(Event::Progress(0.0)).continue_value().ok_or(Error::Interrupted)
            })
        });
        outcome.map(|()| sources.inputs())
    }

    /// Checks that the images can be written, and records their cameras.
    ///
    /// Other cameras stay on record until the last of their images is replaced, so that an interrupted batch cannot
    /// pass old images off as new ones. The record is then returned, to be written last.
    fn prepare_files(&self, task: &Task, renderer: &Renderer) -> Result<Option<Delivery<'a>>> {
        for path in self.plan.files_of(task) {
            file::create_folder_of(&path)?;
            file::check_writable(&path)?;
        }
        let Some(path) = self.plan.cameras_path(task.scene) else { return Ok(None) };
        let text = self.plan.cameras_text(&path, task.scene, renderer.camera(), renderer.settings());
        match fs::read(&path) {
            Ok(old) if old == text.as_bytes() => Ok(None),
            Ok(old) if !self.plan.lists_only_views(&old, &path, task.scene) => Err(Error::Invalid(format!(
                "{} holds the cameras of other images; choose another folder, or put {{name}} in the output",
                path.display()
            ))),
            Ok(_) if self.plan.batch.skip_existing => Err(Error::Invalid(format!(
                "{} has other cameras or passes, so its images cannot be kept; remove them, or render them all again",
                path.display()
            ))),
            _ if !task.leads => Ok(None),
            Ok(_) => Ok(Some(Delivery::Cameras { path, text })),
            Err(_) => file::create_folder_of(&path).and_then(|()| file::write(&path, text.as_bytes())).map(|()| None),
        }
    }

    fn render_all(&self, loaded: Receiver<Loaded<'a>>, next: SyncSender<Delivery<'a>>) {
        let total = self.tasks.iter().map(|task| task.views.len()).sum();
        if let Err(error) = loaded.iter().try_for_each(|loaded| self.render(loaded, total, &next)) {
            self.fail(error);
        }
    }

    fn render(
        &self,
        Loaded { task, mut renderer, before, last }: Loaded<'a>,
        total: usize,
        next: &SyncSender<Delivery<'a>>,
    ) -> Result<()> {
        let (plan, job, scene) = (self.plan, &self.plan.batch.job, task.scene);
        let (first, name) = (renderer.camera().clone(), Job::name_of(scene));
        let animate = || Animation::new(plan.template.path(scene, 0), plan.batch.frame_rate, renderer.settings());
        let mut animation = plan.is_animated.then(animate);
        for (done, &view) in (before..).zip(&task.views) {
            renderer.set_camera(plan.camera(&first, view))?;
            let mut path = plan.template.path(scene, view);
            if let Some(animation) = &mut animation {
                path = animation.add_frame(&job.key(&renderer, &name)?);
                file::create_folder_of(&path)?;
                if path.is_file() {
                    continue;
                }
            }
            let listener = |event: Event| match event {
                Event::Progress(_) if self.failure.get().is_some() => ControlFlow::Break(()),
                Event::Progress(share) => (self.listener)(Event::Progress((done as f64 + share) / total as f64)),
                other => (self.listener)(other),
            };
            let rendered = job.render(&mut renderer, &name, Some(&path), &listener)?.into();
            _ = next.send(Delivery::Image { scene, path, rendered });
        }
        _ = animation.map(Delivery::Animation).or(last).map(|delivery| next.send(delivery));
        Ok(())
    }

    /// Returns the number of images. After a failure it still takes those that were finished.
    fn write_all(&self, deliveries: Receiver<Delivery>, denoiser: Option<&Denoiser>) -> usize {
        let mut written = 0;
        for delivery in deliveries {
            let result = match delivery {
                Delivery::Image { scene, path, rendered } => {
                    let summary =
                        rendered.deliver(denoiser, &|frame, look| frame.write(&path, self.plan.batch.format, look));
                    written += usize::from(summary.is_ok());
                    summary.map(|summary| (self.listener)(Event::Written { scene, output: &path, summary: &summary }))
                }
                Delivery::Animation(animation) => animation.write().map(|is_tidy| {
                    let (path, folder) = (animation.path.display(), animation.folder());
                    (self.listener)(Event::Note(&match is_tidy {
                        true => format!("{path}: {} frames", self.plan.view_count),
                        false => format!("{path} is done; {} holds frames of another render", folder.display()),
                    }))
                }),
                Delivery::Cameras { .. } if self.failure.get().is_some() => continue,
                Delivery::Cameras { path, text } => file::write(&path, text.as_bytes()).map(ControlFlow::Continue),
            };
            _ = result.map_err(|error| self.fail(error));
        }
        written
    }

    fn fail(&self, error: Error) {
        _ = self.failure.set(error);
    }
}

fn is_disk_full(error: &Error) -> bool {
    matches!(error, Error::Write { cause, .. } if matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}
