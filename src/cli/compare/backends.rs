//! Scenes on GPUs against the CPU.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Instant;
use std::{mem, thread};

use gpurt::compare::{self, Comparison, Evidence, Suite};
use gpurt::image::Image;
use gpurt::scene::Scene;
use gpurt::{Backend, Device, Error, Renderer, Result};

use super::ledger::{Entry, Ledger};
use super::{Args, render};
use crate::cli::console;
use crate::cli::scene_args::SUITE_PREFIX;

/// The suite's time goes into compiling kernels, which a device does one at a time. So several devices share it.
const MOST_SUITE_WORKERS: usize = 4;

pub fn gpus_against_cpu(args: &Args, ledger: &mut Ledger) -> Result<()> {
    let mut workers = vec![Worker::open(args)?];
    let default = (args.inputs.is_empty() && !args.suite).then(|| Scene::DEFAULT_NAME.into());
    for name in args.inputs.iter().chain(&default) {
        workers[0].compare(name, true).into_iter().try_for_each(|entry| ledger.add(entry))?;
    }
    if !args.suite {
        return Ok(());
    }

    while workers.len() < rayon::current_num_threads().min(MOST_SUITE_WORKERS) {
        workers.push(Worker::open(args)?);
    }
    let names = Vec::from_iter(Suite::names().map(|name| PathBuf::from(format!("{SUITE_PREFIX}{name}"))));
    thread::scope(|scope| {
        let queues = Vec::from_iter(workers.iter().enumerate().map(|(first, worker)| {
            let (sender, queue) = mpsc::channel();
            let mut share = names.iter().skip(first).step_by(workers.len());
            scope.spawn(move || share.try_for_each(|name| sender.send(worker.compare(name, false))));
            queue
        }));
        let in_order = queues.iter().cycle().map_while(|queue| queue.recv().ok());
        in_order.flatten().try_for_each(|entry| ledger.add(entry))
    })
}

/// A set of open devices.
struct Worker<'a> {
    args: &'a Args,
    cpu: Device,
    gpus: Vec<Device>,
}

impl<'a> Worker<'a> {
    fn open(args: &'a Args) -> Result<Self> {
        let gpus = args.backends(Backend::Auto).map(|backend| args.device.open_gpu(backend)).collect::<Result<_>>()?;
        Ok(Self { args, cpu: args.device.open(Backend::Cpu)?, gpus })
    }

    /// An entry for each GPU. A scene that the user named shows its progress, and warns if it is blank.
    fn compare(&self, name: &Path, is_users: bool) -> Vec<Entry> {
        let mut start = Instant::now();
        let render = |device: &Device, scene: &Scene| -> Result<_> {
            let (mut renderer, film) = render(device, scene, name, is_users)?;
            if is_users && device.info().backend == Backend::Cpu {
                self.args.overrides.strictness.warn_of_blank(name, renderer.why_blank(&film, false)?.as_deref())?;
            }
            Ok((renderer, film.image()))
        };
        let mut on_cpu = self.args.overrides.load(name).and_then(|scene| Ok((render(&self.cpu, &scene)?, scene)));
        Vec::from_iter(self.gpus.iter().map(|gpu| {
            let evidence = match &mut on_cpu {
                Ok((reference, scene)) => render(gpu, scene).and_then(|candidate| judge(reference, candidate, scene)),
                Err(error) => Err(Error::Invalid(error.to_string())),
            };
            let sources = [&self.cpu, gpu].map(|device| console::describe(device.info()));
            let time = mem::replace(&mut start, Instant::now()).elapsed();
            Entry { name: name.display().to_string(), sources, time, evidence }
        }))
    }
}

fn judge(on_cpu: &mut (Renderer, Image), on_gpu: (Renderer, Image), scene: &Scene) -> Result<Evidence> {
    let ((cpu, reference), (mut gpu, candidate), settings) = (on_cpu, on_gpu, &scene.settings);
    let mut comparison = Comparison::of_renders(reference, &candidate, &settings.look);
    if let Some(first) = &mut comparison.first_difference {
        first.sample = compare::first_differing_sample([cpu, &mut gpu], first.x, first.y, settings.samples)?;
    }
    Ok(Evidence { comparison, images: [reference.clone(), candidate], look: settings.look })
}
