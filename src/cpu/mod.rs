//! The CPU backend: the generated kernel, with a schedule and a tree walk that suit SIMD lanes.

mod layout;
mod packet;
mod rows;
mod table;
mod traversal;
mod tree;
mod wavefront;

use std::num::NonZero;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use fearless_simd::{Level, Simd, SimdBase};

use self::table::BATCH;
use self::tree::Bvh;
use self::wavefront::Wavefront;
use crate::kernel::host::Pixel;
use crate::pack::Packed;
use crate::tracer::{Observer, Timings, Tracer};
use crate::{Error, Result, with_simd};

/// A thread takes about this many paths at a time: few enough that all threads finish together.
const PATHS_PER_CHUNK: u64 = 8192;
/// Each thread takes over a megabyte, and more than these would only take turns.
const MOST_THREADS_PER_CORE: usize = 4;
const STRIP_WIDTH: u32 = 16;
const TILE_HEIGHT: u32 = 32;
const REPORT_EVERY: Duration = Duration::from_millis(50);

pub struct CpuTracer {
    level: Level,
    threads: usize,
    bvh: Bvh,
    /// One for each thread that has run, kept for the next render.
    wavefronts: Vec<Wavefront>,
}

/// What the threads share.
struct WorkQueue<'a, 'b> {
    chunks: Mutex<std::slice::ChunksMut<'a, &'b mut [Pixel]>>,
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
        let bvh = Bvh::new(scene, with_simd!(level, s => lanes(s)))?;
        timings.bvh = start.elapsed();
        let cores = std::thread::available_parallelism().map_or(threads, NonZero::get);
        let threads = threads.min(MOST_THREADS_PER_CORE * cores);
        Ok(Self { level, threads, bvh, wavefronts: Vec::new() })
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
        let mut strips = strips_by_tile(pixels);
        let paths: u64 =
            strips.iter().flat_map(|strip| &**strip).map(|pixel| u64::from(pixel.goal - pixel.count)).sum();
        let fair_share = strips.len().div_ceil(self.threads);
        let chunk_size = ((PATHS_PER_CHUNK * strips.len() as u64 / paths.max(1)) as usize).min(fair_share).max(1);
        let threads = self.threads.min(strips.len().div_ceil(chunk_size)).min(paths.div_ceil(BATCH as u64) as usize);
        self.wavefronts.resize_with(threads.max(self.wavefronts.len()), || Wavefront::new(scene));
        let queue = WorkQueue {
            chunks: Mutex::new(strips.chunks_mut(chunk_size)),
            samples: 0.into(),
            rays: 0.into(),
            stopped: false.into(),
        };

        let (level, bvh, queue) = (self.level, &self.bvh, &queue);
        std::thread::scope(|scope| {
            // Nothing is sent: the channel closes when the last thread ends.
            let (running, ended) = mpsc::channel::<()>();
            for wavefront in &mut self.wavefronts[..threads] {
                let running = running.clone();
                let work = move || {
                    let _running = running;
                    with_simd!(level, s => queue.work(s, scene, bvh, wavefront));
                };
                std::thread::Builder::new().spawn_scoped(scope, work).map_err(|error| {
                    queue.stopped.store(true, Relaxed);
                    Error::Unavailable(format!("cannot start {threads} threads: {error}"))
                })?;
            }
            drop(running);
            loop {
                let finished = ended.recv_timeout(REPORT_EVERY) == Err(mpsc::RecvTimeoutError::Disconnected);
                queue.stopped.fetch_or(observer(queue.samples.load(Relaxed)).is_break(), Relaxed);
                if finished {
                    return Ok::<_, Error>(());
                }
            }
        })?;
        timings.kernel += start.elapsed();
        Ok(queue.rays.load(Relaxed))
    }
}

impl<'a, 'b> WorkQueue<'a, 'b> {
    fn work<S: Simd>(&self, s: S, scene: &Packed, bvh: &Bvh, wavefront: &mut Wavefront) {
        let mut report = |samples: u64, rays: u64| {
            self.samples.fetch_add(samples, Relaxed);
            self.rays.fetch_add(rays, Relaxed);
            if self.stopped.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let mut pixels = Vec::new();
        while let Some(strips) = self.next_chunk() {
            strips.iter().for_each(|strip| pixels.extend_from_slice(strip));
            let outcome = wavefront.render(s, scene, bvh, &mut pixels, &mut report);
            strips.iter_mut().flat_map(|strip| &mut **strip).zip(pixels.drain(..)).for_each(|(old, new)| *old = new);
            if outcome.is_break() {
                return;
            }
        }
    }

    fn next_chunk(&self) -> Option<&'a mut [&'b mut [Pixel]]> {
        self.chunks.lock().ok()?.next()
    }
}

/// Cuts rows into short strips, and orders those so that neighbours in the image follow each other. Their paths
/// meet the same parts of the scene, which are then in the cache.
fn strips_by_tile(pixels: &mut [Pixel]) -> Vec<&mut [Pixel]> {
    let mut strips: Vec<_> = pixels.chunk_by_mut(|a, b| a.position / STRIP_WIDTH == b.position / STRIP_WIDTH).collect();
    strips.sort_by_cached_key(|strip| {
        ((strip[0].position >> 16) / TILE_HEIGHT, (strip[0].position & 0xffff) / STRIP_WIDTH)
    });
    strips
}
