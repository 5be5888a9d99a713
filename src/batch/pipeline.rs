//! Three threads in a row: one loads, one renders and one writes. None runs ahead by more than a step or two, so
//! memory does not grow with the batch.

use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use super::animation::Animation;
use super::record::{self, Record};
use super::{Loader, Plan, Tally, Task};
use crate::denoise::Denoiser;
use crate::device::Device;
use crate::file::Inputs;
use crate::job::{Event, Job, Listener, Rendered};
use crate::renderer::Renderer;
use crate::{Error, Result, Sources, file};

struct Loaded<'a> {
    task: &'a Task<'a>,
    renderer: Renderer,
    /// The number of images that come before its own.
    before: usize,
    /// The cameras, if they must wait for the last image.
    record: Option<Record>,
}

enum Delivery<'a> {
    Image { scene: &'a Path, path: PathBuf, rendered: Box<Rendered>, old_record: Option<PathBuf> },
    Animation(Animation),
    Cameras(Record),
}

struct Pipeline<'a> {
    plan: &'a Plan<'a>,
    tasks: &'a [Task<'a>],
    inputs: &'a Inputs,
    listener: Listener<'a>,
    failed_scenes: AtomicUsize,
    /// The first thing that ended the batch.
    failure: OnceLock<Error>,
}

pub fn run(
    plan: &Plan,
    tasks: &[Task],
    inputs: &Inputs,
    device: &Device,
    denoiser: Option<&Denoiser>,
    load: Loader,
    listener: Listener,
) -> Result<Tally> {
    let pipeline = Pipeline { plan, tasks, inputs, listener, failed_scenes: 0.into(), failure: OnceLock::new() };
    let mut load_time = Duration::ZERO;
    let written = thread::scope(|scope| {
        let ((to_render, loaded), (to_write, deliveries)) = (sync_channel(0), sync_channel(1));
        thread::Builder::new().spawn_scoped(scope, || load_time = pipeline.load_all(device, load, to_render))?;
        thread::Builder::new().spawn_scoped(scope, || pipeline.render_all(loaded, to_write))?;
        // The denoiser cannot leave this thread.
        Ok(pipeline.write_all(deliveries, denoiser))
    });
    let written =
        written.map_err(|error: std::io::Error| Error::Unavailable(format!("cannot start a thread: {error}")));
    let failed = pipeline.failed_scenes.into_inner();
    pipeline.failure.into_inner().map_or(written, Err).map(|written| Tally { written, skipped: 0, failed, load_time })
}

impl<'a> Pipeline<'a> {
    /// Returns the time that it took, without the waiting.
    fn load_all(&self, device: &Device, load: Loader, next: SyncSender<Loaded<'a>>) -> Duration {
        let (mut images, mut time) = (0, Duration::ZERO);
        for task in self.tasks.iter().take_while(|_| self.failure.get().is_none()) {
            let start = Instant::now();
            let result = self.load(task, images, device, load);
            time += start.elapsed();
            match result {
                // If the next thread has ended, it has left a failure.
                Ok(loaded) => _ = next.send(loaded),
                Err(error) if is_disk_full(&error) => self.fail(error),
                Err(error) => self.fail_scene(task.scene, &error),
            }
            images += task.views.len();
        }
        time
    }

    /// Also checks that the images can be written, and records their cameras.
    fn load(&self, task: &'a Task, before: usize, device: &Device, load: Loader) -> Result<Loaded<'a>> {
        let (job, at_risk) = (&self.plan.batch.job, self.plan.files_at_risk(task));
        self.inputs.check_apart_from(&at_risk)?;
        let scene = Sources::load_apart_from(&at_risk, || load(task.scene))?;
        let renderer = job.prepare(device, &scene, self.listener)?;
        job.check_memory(&renderer)?;
        for path in self.plan.files_of(task) {
            file::create_folder_of(&path)?;
            file::check_writable(&path)?;
        }
        Ok(Loaded { task, renderer, before, record: self.plan.record_cameras(task, &scene)? })
    }

    fn render_all(&self, loaded: Receiver<Loaded<'a>>, next: SyncSender<Delivery<'a>>) {
        let total = self.tasks.iter().map(|task| task.views.len()).sum();
        for loaded in loaded {
            let scene = loaded.task.scene;
            match self.render(loaded, total, &next) {
                Ok(()) => {}
                Err(error) if is_warning(&error) => self.fail_scene(scene, &error),
                Err(error) => return self.fail(error),
            }
        }
    }

    fn render(
        &self,
        Loaded { task, mut renderer, before, record }: Loaded<'a>,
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
                if file::is_whole_image(&path) {
                    continue;
                }
            }
            let listener = |event: Event| match event {
                Event::Progress(_) if self.failure.get().is_some() => ControlFlow::Break(()),
                Event::Progress(share) => (self.listener)(Event::Progress((done as f64 + share) / total as f64)),
                other => (self.listener)(other),
            };
            let rendered = job.render(&mut renderer, &name, Some(&path), &listener)?.into();
            let old_record = record.as_ref().map(|record| record.path.clone());
            _ = next.send(Delivery::Image { scene, path, rendered, old_record });
        }
        _ = animation.map(Delivery::Animation).or(record.map(Delivery::Cameras)).map(|delivery| next.send(delivery));
        Ok(())
    }

    /// Returns the number of images. After a failure it still takes those that were finished.
    fn write_all(&self, deliveries: Receiver<Delivery>, denoiser: Option<&Denoiser>) -> usize {
        let mut written = 0;
        for delivery in deliveries {
            let result = match delivery {
                Delivery::Image { scene, path, rendered, old_record } => {
                    let summary = rendered.deliver(denoiser, &|frame, look| {
                        old_record.as_deref().map_or(Ok(()), record::withdraw)?;
                        frame.write(&path, self.plan.batch.format, look)
                    });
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
                Delivery::Cameras(_) if self.failure.get().is_some() => continue,
                Delivery::Cameras(record) => record.write().map(ControlFlow::Continue),
            };
            _ = result.map_err(|error| self.fail(error));
        }
        written
    }

    fn fail(&self, error: Error) {
        _ = self.failure.set(error);
    }

    /// The rest go on.
    fn fail_scene(&self, scene: &Path, error: &Error) {
        self.failed_scenes.fetch_add(1, Ordering::Relaxed);
        _ = (self.listener)(Event::Failed { scene, error });
    }
}

fn is_warning(error: &Error) -> bool {
    match error {
        Error::Unfinished { cause, .. } => is_warning(cause),
        other => matches!(other, Error::Strict(_)),
    }
}

fn is_disk_full(error: &Error) -> bool {
    matches!(error, Error::Write { cause, .. } if matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}
