//! Runs the kernel over batches of pixels, in short dispatches.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use wgpu::BufferUsages as Usage;

use super::context::{Gpu, failed};
use super::pace::Pace;
use super::tree;
use crate::kernel::host::{self, Batch, MAX_PAGES, Overrides, Pixel, Report};
use crate::kernel::runtime::Row;
use crate::pack::Packed;
use crate::tracer::{Observer, Timings, Tracer};
use crate::{Error, Result};

/// Several times what the largest GPUs run at once.
const MOST_PIXELS: usize = 1 << 20;
/// A batch comes back to the host at least this often, so that a stop or a failure loses little.
const READBACK_EVERY: Duration = Duration::from_secs(2);
const ROW_BYTES: usize = size_of::<Row>();

pub struct GpuTracer {
    gpu: Arc<Gpu>,
    pipeline: wgpu::ComputePipeline,
    /// What `pipeline` was compiled for.
    overrides: Overrides,
    bindings: wgpu::BindGroup,
    buffers: Buffers,
    clock: Option<wgpu::QuerySet>,
    /// Where things lie in work memory and the heap.
    layout: Batch,
    capacity: usize,
    pace: Pace,
}

struct Buffers {
    params: wgpu::Buffer,
    batch: wgpu::Buffer,
    report: wgpu::Buffer,
    work: wgpu::Buffer,
    timestamps: wgpu::Buffer,
    staging: wgpu::Buffer,
}

/// What comes back from a dispatch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Outcome {
    timestamps: [[u32; 2]; 2],
    report: Report,
}

/// Totals over a call to `trace`.
struct Tally<'a> {
    samples: u64,
    rays: u64,
    timings: &'a mut Timings,
    observer: Observer<'a>,
}

enum Ending {
    Finished,
    Stopped,
    /// The driver did not run all of a dispatch, which had this budget.
    CutShort(u32),
}

impl GpuTracer {
    pub fn new(gpu: Arc<Gpu>, scene: &Packed, timings: &mut Timings) -> Result<Self> {
        let start = Instant::now();
        let trees = tree::build(scene)?;
        timings.bvh = start.elapsed();
        let tracer = gpu.guard(|| Self::upload(&gpu, scene, &trees));
        timings.pipeline = start.elapsed() - timings.bvh;
        tracer
    }

    fn upload(gpu: &Arc<Gpu>, scene: &Packed, trees: &[Row]) -> Result<Self> {
        let (pages, page_bits) = upload_pages(gpu, [scene.heap.rows(), trees])?;
        let overrides = Overrides { pages: pages.len() as u32, page_bits, ..scene.overrides };
        let pipeline = gpu.kernel(overrides)?;

        let path_rows = scene.work_rows_per_path();
        let bytes_per_pixel = (path_rows + host::PIXEL_ROWS + host::PARKED_ROWS) as usize * ROW_BYTES;
        let most_invocations =
            gpu.device.limits().max_compute_workgroups_per_dimension as usize * gpu.tuning.workgroup_size as usize;
        let image_pixels = (scene.params.camera.middle * 2.0).as_uvec2().element_product() as usize;
        let capacity = (gpu.binding_size().min(1 << 28) as usize / bytes_per_pixel)
            .min(MOST_PIXELS)
            .min(most_invocations)
            .min(image_pixels);
        let pixels = capacity as u32 * path_rows;
        let parked = pixels + capacity as u32 * host::PIXEL_ROWS;
        let layout = Batch { pixels, parked, trees: scene.heap.rows().len() as u32, two: 2, ..Default::default() };

        let buffers = Buffers {
            params: gpu.buffer(size_of::<host::Params>(), Usage::UNIFORM | Usage::STORAGE),
            batch: gpu.buffer(size_of::<Batch>().next_multiple_of(ROW_BYTES), Usage::UNIFORM | Usage::STORAGE),
            report: gpu.buffer(size_of::<Report>(), Usage::STORAGE | Usage::COPY_SRC),
            work: gpu.buffer(capacity * bytes_per_pixel, Usage::STORAGE | Usage::COPY_SRC),
            timestamps: gpu.buffer(2 * size_of::<u64>(), Usage::QUERY_RESOLVE | Usage::COPY_SRC),
            staging: gpu.buffer((capacity * size_of::<Pixel>()).max(size_of::<Outcome>()), Usage::MAP_READ),
        };
        let fixed = [&buffers.params, &buffers.batch, &buffers.report, &buffers.work];
        let bindings = gpu.bind(std::array::from_fn(|i| {
            fixed.get(i).copied().or_else(|| pages.get(i - fixed.len())).unwrap_or(&pages[0])
        }));
        let clock = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| {
            gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Timestamp,
                count: 2,
            })
        });
        let tracer = Self {
            gpu: gpu.clone(),
            pipeline,
            overrides,
            bindings,
            buffers,
            clock,
            layout,
            capacity,
            pace: Pace::new(gpu.tuning.step_budget),
        };
        // Some drivers finish compiling at the first dispatch, which would spoil its timing.
        tracer.dispatch(Batch { pixel_count: 0, ..layout })?;
        Ok(tracer)
    }

    fn trace_all(&mut self, mut pixels: &mut [Pixel], tally: &mut Tally) -> Result<()> {
        while let Some(first) = pixels.iter().position(|pixel| pixel.count < pixel.goal) {
            pixels = &mut pixels[first..];
            let size = self.pace.batch_size().min(self.capacity).min(pixels.len());
            match self.trace_batch(&mut pixels[..size], tally)? {
                Ending::Finished => {}
                Ending::Stopped => break,
                Ending::CutShort(budget) if self.pace.shorten(budget) => {}
                Ending::CutShort(_) => {
                    return Err(failed(
                        "the driver ends the kernel early even at one ray a dispatch; use the cpu backend",
                    ));
                }
            }
        }
        Ok(())
    }

    /// Only samples from dispatches that proved sound reach `pixels`.
    fn trace_batch(&mut self, pixels: &mut [Pixel], tally: &mut Tally) -> Result<Ending> {
        let pixel_count = pixels.len() as u32;
        self.gpu.queue.write_buffer(&self.buffers.work, self.pixels_offset(), bytemuck::cast_slice(pixels));
        let mut batch = Batch { pixel_count, ..self.layout };
        let (mut samples, mut rays, mut last_readback) = (0, 0, Instant::now());
        loop {
            // Invocations end one by one, and leave their share of the time to the rest.
            batch.step_budget = self.pace.budget(if batch.resumed == 0 { pixel_count } else { batch.resumed });
            let start = Instant::now();
            let (report, gpu_time) = self.dispatch(batch)?;
            self.pace.record(u64::from(report.steps) * 16, start.elapsed());
            tally.timings.kernel += gpu_time.unwrap_or(start.elapsed());
            if report.sound != pixel_count {
                return Ok(Ending::CutShort(batch.step_budget));
            }
            batch.resumed = report.unfinished;
            samples += u64::from(report.samples);
            rays += u64::from(report.rays);

            let stopped = (tally.observer)(tally.samples + samples) == ControlFlow::Break(());
            if stopped || report.unfinished == 0 || last_readback.elapsed() > READBACK_EVERY {
                last_readback = Instant::now();
                self.read_back(pixels)?;
                tally.timings.readback += last_readback.elapsed();
                tally.samples += std::mem::take(&mut samples);
                tally.rays += std::mem::take(&mut rays);
            }
            if stopped || report.unfinished == 0 {
                return Ok(if stopped { Ending::Stopped } else { Ending::Finished });
            }
        }
    }

    fn pixels_offset(&self) -> u64 {
        u64::from(self.layout.pixels) * ROW_BYTES as u64
    }

    /// Also returns the time by the GPU's clock.
    fn dispatch(&self, batch: Batch) -> Result<(Report, Option<Duration>)> {
        let Self { gpu, buffers, .. } = self;
        gpu.queue.write_buffer(&buffers.batch, 0, bytemuck::bytes_of(&batch));
        gpu.queue.write_buffer(&buffers.report, 0, bytemuck::bytes_of(&Report::zeroed()));
        let mut commands = gpu.dispatch(&self.pipeline, &self.bindings, batch.pixel_count.max(1), self.clock.as_ref());
        if let Some(clock) = &self.clock {
            commands.resolve_query_set(clock, 0..2, &buffers.timestamps, 0);
        }
        commands.copy_buffer_to_buffer(&buffers.timestamps, 0, &buffers.staging, 0, None);
        commands.copy_buffer_to_buffer(&buffers.report, 0, &buffers.staging, buffers.timestamps.size(), None);
        let mut outcome = Outcome::zeroed();
        gpu.finish(commands, &buffers.staging, bytemuck::bytes_of_mut(&mut outcome))?;
        let [start, end]: [u64; 2] = bytemuck::cast(outcome.timestamps);
        let seconds = end.saturating_sub(start) as f64 * f64::from(gpu.queue.get_timestamp_period()) * 1e-9;
        Ok((outcome.report, Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero())))
    }

    fn read_back(&self, pixels: &mut [Pixel]) -> Result<()> {
        let mut commands = self.gpu.device.create_command_encoder(&Default::default());
        commands.copy_buffer_to_buffer(
            &self.buffers.work,
            self.pixels_offset(),
            &self.buffers.staging,
            0,
            size_of_val(pixels) as u64,
        );
        self.gpu.finish(commands, &self.buffers.staging, bytemuck::cast_slice_mut(pixels))
    }
}

impl Tracer for GpuTracer {
    fn trace(
        &mut self,
        scene: &Packed,
        pixels: &mut [Pixel],
        timings: &mut Timings,
        observer: Observer,
    ) -> Result<u64> {
        let mut tally = Tally { samples: 0, rays: 0, timings, observer };
        self.gpu.clone().guard(|| {
            self.gpu.queue.write_buffer(&self.buffers.params, 0, bytemuck::bytes_of(&scene.params));
            if self.overrides.integrator != scene.overrides.integrator {
                self.overrides.integrator = scene.overrides.integrator;
                self.pipeline = self.gpu.kernel(self.overrides)?;
            }
            self.trace_all(pixels, &mut tally)
        })?;
        Ok(tally.rays)
    }
}

/// Lays runs of rows one after another over pages that each fit a binding. Also returns log2 of a page's rows.
fn upload_pages(gpu: &Gpu, runs: [&[Row]; 2]) -> Result<(Vec<wgpu::Buffer>, u32)> {
    let page_bits = (gpu.binding_size() / ROW_BYTES as u64).ilog2().min(28);
    let (page_rows, rows) = (1usize << page_bits, runs.iter().map(|run| run.len()).sum::<usize>());
    if rows > page_rows * MAX_PAGES as usize {
        let mebibytes = |rows: usize| (rows * ROW_BYTES).div_ceil(1 << 20);
        return Err(Error::Gpu(format!(
            "the scene takes {} MiB, and this adapter holds at most {} MiB; use the cpu backend, or smaller meshes and textures",
            mebibytes(rows),
            mebibytes(page_rows * MAX_PAGES as usize)
        )));
    }
    let pages: Vec<_> = (0..rows)
        .step_by(page_rows)
        .map(|first| gpu.buffer((rows - first).min(page_rows) * ROW_BYTES, Usage::STORAGE))
        .collect();
    gpu.check()?;
    let mut at = 0;
    for mut run in runs {
        while let Some(piece) =
            run.split_off(..run.len().min(page_rows - at % page_rows)).filter(|piece| !piece.is_empty())
        {
            gpu.queue.write_buffer(
                &pages[at / page_rows],
                (at % page_rows * ROW_BYTES) as u64,
                bytemuck::cast_slice(piece),
            );
            at += piece.len();
        }
    }
    Ok((pages, page_bits))
}
