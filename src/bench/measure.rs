//! Times the frames of one scene on one device.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::check;
use crate::compare::Verdict;
use crate::image::Image;
use crate::scene::Scene;
use crate::{Device, Film, Renderer, Result};

/// How many frames to render.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plan {
    /// Before timing starts. If `None`, at least 1, and enough for a quarter of a second.
    pub warmup: Option<u32>,
    /// To be timed. If `None`, at least 5, and enough for 3 seconds.
    pub frames: Option<u32>,
}

/// The frame times of one scene on one device. A frame is one whole image, up to its arrival on the host.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurement {
    /// The scene's name.
    pub scene: String,
    /// The canonical path of its file. A built-in scene has none.
    #[serde(default)]
    pub file: Option<String>,
    /// The backend's name.
    pub backend: String,
    /// The device's name.
    pub adapter: String,
    /// The driver and its version.
    pub driver: String,
    /// The driver imitates a GPU on the CPU, so these are no GPU's times.
    pub software: bool,
    /// A GPU's workgroup size, step budget and arithmetic, for the caller to fill in.
    pub tuning: String,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Paths for each pixel.
    pub samples: u32,
    /// Scattering events on a path.
    pub max_bounces: u32,
    /// The integrator's name.
    pub integrator: String,
    /// How many frames were timed.
    pub frames: u32,
    /// Each frame's time, in order.
    pub frame_ms: Vec<f64>,
    /// The fastest frame.
    pub min_ms: f64,
    /// The median frame.
    pub median_ms: f64,
    /// The 95th percentile.
    pub p95_ms: f64,
    /// The 99th percentile.
    pub p99_ms: f64,
    /// The slowest frame.
    pub max_ms: f64,
    /// At the median frame time.
    pub frames_per_second: f64,
    /// Million paths a second, at the median frame time.
    pub msamples_per_second: f64,
    /// Million rays a second, at the median frame time.
    pub mrays_per_second: f64,
    /// As the kernel counted them, shadow rays included.
    pub rays_per_frame: u64,
    /// Reading the scene, for the caller to fill in.
    pub load_ms: f64,
    /// Packing the scene and building its trees, once.
    pub bvh_ms: f64,
    /// Uploading it and compiling the kernel, once.
    pub pipeline_ms: f64,
    /// The kernel's mean time in a frame, by the GPU's timestamps where it has them.
    pub kernel_ms: f64,
    /// The mean time in a frame for fetching the pixels.
    pub readback_ms: f64,
    /// How well the frames agree with each other and with the CPU's.
    pub check: Verdict,
    /// Why `check` is [`Verdict::Different`].
    pub faults: Vec<String>,
    /// Why the frames are black or empty, if they are. It is not stored.
    #[serde(skip)]
    pub blank: Option<String>,
}

impl Measurement {
    /// Warms up, times the frames and checks them. `progress` hears the share done, between frames.
    pub fn take(name: &str, scene: &Scene, device: &Device, plan: Plan, mut progress: impl FnMut(f64)) -> Result<Self> {
        let (settings, info) = (&scene.settings, device.info());
        let mut renderer = Renderer::new(device, scene)?;
        renderer.check_memory()?;
        let frame = |renderer: &mut Renderer| -> Result<(Image, Film)> {
            let mut film = renderer.film();
            renderer.advance(&mut film, settings.samples, |_| ControlFlow::Continue(()))?;
            Ok((film.image(), film))
        };

        let mut warmup = Quota::new(plan.warmup, 1, 0.25);
        while warmup.done() < 1.0 {
            warmup.time(|| frame(&mut renderer))?;
        }

        let before = renderer.timings();
        let mut timed = Quota::new(plan.frames.map(|frames| frames.max(1)), 5, 3.0);
        let (first, mut film) = timed.time(|| frame(&mut renderer))?;
        let (rays_per_frame, mut faults) = (film.rays(), Vec::new());
        while timed.done() < 1.0 {
            progress(timed.done());
            let image;
            (image, film) = timed.time(|| {
                drop(film);
                frame(&mut renderer)
            })?;
            if image != first && faults.is_empty() {
                faults.push(format!("frame {} differs from the first", timed.frame_ms.len()));
            }
        }
        let after = renderer.timings();
        let blank = renderer.why_blank(&film, false)?;
        drop((renderer, film));

        let checked = check::against_cpu(scene, &first)?;
        faults.extend(checked.reasons.iter().map(|reason| format!("in a grid of windows from the CPU, {reason}")));
        let frame_ms = timed.frame_ms;
        let [min_ms, median_ms, p95_ms, p99_ms, max_ms] = [0.0, 0.5, 0.95, 0.99, 1.0].map(|at| quantile(&frame_ms, at));
        let paths = first.pixels.len() as f64 * f64::from(settings.samples);
        Ok(Self {
            scene: name.into(),
            file: std::fs::canonicalize(name).ok().map(|path| path.display().to_string()),
            backend: info.backend.to_string(),
            adapter: info.name.clone(),
            driver: info.driver.clone(),
            software: info.software,
            tuning: String::new(),
            width: settings.width,
            height: settings.height,
            samples: settings.samples,
            max_bounces: settings.max_bounces,
            integrator: settings.integrator.name().into(),
            frames: frame_ms.len() as u32,
            min_ms,
            median_ms,
            p95_ms,
            p99_ms,
            max_ms,
            frames_per_second: 1e3 / median_ms,
            msamples_per_second: paths / median_ms / 1e3,
            mrays_per_second: rays_per_frame as f64 / median_ms / 1e3,
            rays_per_frame,
            load_ms: 0.0,
            bvh_ms: milliseconds(after.pack + after.bvh),
            pipeline_ms: milliseconds(after.pipeline),
            kernel_ms: milliseconds(after.kernel - before.kernel) / frame_ms.len() as f64,
            readback_ms: milliseconds(after.readback - before.readback) / frame_ms.len() as f64,
            frame_ms,
            check: if faults.is_empty() { checked.verdict } else { Verdict::Different },
            faults,
            blank,
        })
    }

    /// Tells it from the others of a run.
    pub fn label(&self) -> String {
        format!("{} at {}x{} on {}", self.scene, self.width, self.height, self.backend)
    }

    /// Says what it ran on.
    pub fn device_label(&self) -> String {
        let software = if self.software { "a software driver, not a GPU" } else { "" };
        let parts = [&*self.adapter, &self.driver, &self.tuning, software].into_iter().filter(|part| !part.is_empty());
        format!("{}: {}", self.backend, Vec::from_iter(parts).join(", "))
    }
}

/// A run of frames that lasts for a least number of them and a least time.
struct Quota {
    frames: u32,
    seconds: f64,
    start: Instant,
    frame_ms: Vec<f64>,
}

impl Quota {
    fn new(exactly: Option<u32>, frames: u32, seconds: f64) -> Self {
        let (frames, seconds) = exactly.map_or((frames, seconds), |frames| (frames, 0.0));
        Self { frames, seconds, start: Instant::now(), frame_ms: Vec::new() }
    }

    fn time<T>(&mut self, frame: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = frame();
        self.frame_ms.push(milliseconds(start.elapsed()));
        result
    }

    /// From 0 to 1.
    fn done(&self) -> f64 {
        let share = |had: f64, wanted: f64| if had >= wanted { 1.0 } else { had / wanted };
        share(self.frame_ms.len() as f64, self.frames.into())
            .min(share(self.start.elapsed().as_secs_f64(), self.seconds))
    }
}

fn milliseconds(time: Duration) -> f64 {
    1e3 * time.as_secs_f64()
}

/// Interpolates between the two nearest ranks, as NumPy and R do by default. `values` is not empty.
pub(super) fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    below + rank.fract() * (above - below)
}
