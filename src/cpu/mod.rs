//! The CPU backend: the generated kernel, with a schedule and a tree walk that suit SIMD lanes.

mod packet;
mod stacks;
mod table;
mod tree;
mod walk;
mod wavefront;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use fearless_simd::{Level, Simd, SimdBase};

use self::tree::Forest;
use self::wavefront::Wavefront;
use crate::kernel::host::Pixel;
use crate::pack::Packed;
use crate::tracer::{Observer, Timings, Tracer};
use crate::{Error, Result, with_simd};

/// A thread takes about this many paths at a time: few enough that all threads finish together.
const PATHS_PER_CHUNK: u64 = 8192;
const REPORT_EVERY: Duration = Duration::from_millis(50);

pub struct CpuTracer {
    level: Level,
    threads: usize,
    forest: Forest,
    /// One for each thread that has run, kept for the next render.
    wavefronts: Vec<Wavefront>,
}

/// What the threads share.
struct Job<'a> {
    chunks: Mutex<std::slice::ChunksMut<'a, Pixel>>,
    samples: AtomicU64,
    rays: AtomicU64,
    stopped: AtomicBool,
}

impl CpuTracer {
    pub fn new(level: Level, threads: usize, scene: &Packed, timings: &mut Timings) -> Result<Self> {
        fn lanes<S: Simd>(_: S) -> usize {
            S::u32s::LEN
        }
        let start = Instant::now();
        let forest = Forest::new(scene, with_simd!(level, s => lanes(s)))?;
        timings.bvh = start.elapsed();
        Ok(Self { level, threads, forest, wavefronts: Vec::new() })
    }
}

impl Tracer for CpuTracer {
    fn trace(
        &mut self,
        scene: &Packed,
        pixels: &mut [Pixel],
        timings: &mut Timings,
        observer: Observer,
    ) -> Result<u64> {
        let start = Instant::now();
        let paths: u64 = pixels.iter().map(|pixel| u64::from(pixel.goal - pixel.count)).sum();
        let fair_share = pixels.len().div_ceil(self.threads).max(1);
        let chunk_size = ((PATHS_PER_CHUNK * pixels.len() as u64 / paths.max(1)) as usize).max(16).min(fair_share);
        let threads = self.threads.min(pixels.len().div_ceil(chunk_size));
        self.wavefronts.resize_with(threads.max(self.wavefronts.len()), || Wavefront::new(scene));
        let job = Job {
            chunks: Mutex::new(pixels.chunks_mut(chunk_size)),
            samples: 0.into(),
            rays: 0.into(),
            stopped: false.into(),
        };

        let (level, forest, job) = (self.level, &self.forest, &job);
        std::thread::scope(|scope| {
            // Nothing is sent: the channel closes when the last thread ends.
            let (running, ended) = mpsc::channel::<()>();
            for wavefront in &mut self.wavefronts[..threads] {
                let running = running.clone();
                let work = move || {
                    let _running = running;
                    with_simd!(level, s => job.work(s, scene, forest, wavefront));
                };
                std::thread::Builder::new().spawn_scoped(scope, work).map_err(|error| {
                    job.stopped.store(true, Relaxed);
                    Error::Unavailable(format!("cannot start {threads} threads: {error}"))
                })?;
            }
            drop(running);
            loop {
                let finished = ended.recv_timeout(REPORT_EVERY) == Err(mpsc::RecvTimeoutError::Disconnected);
                job.stopped.fetch_or(observer(job.samples.load(Relaxed)).is_break(), Relaxed);
                if finished {
                    return Ok::<_, Error>(());
                }
            }
        })?;
        timings.kernel += start.elapsed();
        Ok(job.rays.load(Relaxed))
    }
}

impl<'a> Job<'a> {
    fn work<S: Simd>(&self, s: S, scene: &Packed, forest: &Forest, wavefront: &mut Wavefront) {
        let mut report = |samples: u64, rays: u64| {
            self.samples.fetch_add(samples, Relaxed);
            self.rays.fetch_add(rays, Relaxed);
            if self.stopped.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        while let Some(chunk) = self.next_chunk()
            && wavefront.render(s, scene, forest, chunk, &mut report).is_continue()
        {}
    }

    fn next_chunk(&self) -> Option<&'a mut [Pixel]> {
        self.chunks.lock().ok()?.next()
    }
}
