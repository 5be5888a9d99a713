//! A scene and its work memory on the GPU, and the two things to ask of them: a dispatch and a readback.

use std::sync::Arc;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use wgpu::BufferUsages as Usage;

use super::context::{Download, Fault, MOST_DROPS, keeps_dropping};
use super::{Gpu, compiler};
use crate::kernel::host::{self, Dispatch, MAX_PAGES, Overrides, Params, Pixel, Report};
use crate::kernel::runtime::Row;
use crate::pack::Packed;
use crate::{Error, Result};

const ROW_BYTES: usize = size_of::<Row>();
/// Several times what the largest GPUs run at once.
const MOST_PIXELS: usize = 1 << 20;
const MOST_BATCH_BYTES: u64 = 256 << 20;
/// wgpu keeps a copy of each write until it is done, so a scene goes up in pieces.
const UPLOAD_ROWS: usize = 1 << 21;
/// How far a ray may overrun a dispatch's budget. With fewer shapes and triangles than this, no traversal needs to pause.
const LONGEST_TRAVERSAL: u32 = 2048;

pub struct Workspace {
    gpu: Arc<Gpu>,
    /// What the next dispatch renders with.
    pub params: Params,
    pages: Vec<wgpu::Buffer>,
    /// Where the trees start in the heap.
    trees: u32,
    path_rows: u32,
    has_long_traversals: bool,
    /// The queue runs in order, so all submissions can share these.
    shared: Shared,
    clock: Option<wgpu::QuerySet>,
    spare_buffers: Vec<BatchBuffers>,
    spare_staging: Vec<wgpu::Buffer>,
}

struct Shared {
    params: wgpu::Buffer,
    dispatch: wgpu::Buffer,
    report: wgpu::Buffer,
    timestamps: wgpu::Buffer,
}

/// The work memory of one batch: its paths' own rows, its pixels, its parked paths and their paused traversals.
pub struct BatchBuffers {
    work: wgpu::Buffer,
    bindings: wgpu::BindGroup,
    capacity: usize,
    dispatch: Dispatch,
}

/// A submission that is under way.
pub struct PendingSubmission {
    download: Download,
    serial: u32,
}

/// What comes back from a submission. A readback's pixels follow it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Outcome {
    timestamps: [[u32; 2]; 2],
    pub report: Report,
}

impl Workspace {
    pub fn new(gpu: &Arc<Gpu>, scene: &Packed, trees: &[Row]) -> Result<Self> {
        let context = &gpu.context;
        let uniform = |size: usize| context.buffer(size.next_multiple_of(ROW_BYTES), Usage::UNIFORM | Usage::STORAGE);
        let shared = Shared {
            params: uniform(size_of::<Params>())?,
            dispatch: uniform(size_of::<Dispatch>())?,
            report: context.buffer(size_of::<Report>(), Usage::STORAGE | Usage::COPY_SRC)?,
            timestamps: context.buffer(2 * size_of::<u64>(), Usage::QUERY_RESOLVE | Usage::COPY_SRC)?,
        };
        let clock = context.guard(|| {
            let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
            let has_clock = context.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
            Ok(has_clock.then(|| context.device.create_query_set(&descriptor)))
        })?;
        let mut workspace = Self {
            gpu: gpu.clone(),
            params: scene.params,
            pages: new_pages(gpu, scene.heap.rows().len() + trees.len())?,
            trees: scene.heap.rows().len() as u32,
            path_rows: scene.work_rows_per_path(),
            has_long_traversals: scene.placed_primitives() > LONGEST_TRAVERSAL as usize,
            shared,
            clock,
            spare_buffers: Vec::new(),
            spare_staging: Vec::new(),
        };
        workspace.upload(0, scene.heap.rows())?;
        workspace.upload(scene.heap.rows().len(), trees)?;
        Ok(workspace)
    }

    /// Lays rows over the pages, from an address on.
    pub fn upload(&mut self, mut at: usize, mut rows: &[Row]) -> Result<()> {
        let piece_rows = page_rows(&self.gpu).min(UPLOAD_ROWS);
        while !rows.is_empty() {
            let piece;
            (piece, rows) = rows.split_at(rows.len().min(piece_rows - at % piece_rows));
            self.upload_piece(at, piece)?;
            at += piece.len();
        }
        Ok(())
    }

    fn upload_piece(&mut self, at: usize, piece: &[Row]) -> Result<()> {
        let page_rows = page_rows(&self.gpu);
        for _ in 0..MOST_DROPS {
            let (context, offset) = (&self.gpu.context, (at % page_rows * ROW_BYTES) as u64);
            let staging = context.buffer(size_of::<Outcome>(), Usage::MAP_READ)?;
            let submission = self.submit(&staging, 0, &|_, _| {
                context.queue.write_buffer(&self.pages[at / page_rows], offset, bytemuck::cast_slice(piece));
            })?;
            if self.receive(submission, None)?.is_some() {
                return Ok(());
            }
        }
        Err(keeps_dropping())
    }

    /// A scene's features, with how its heap is paged here.
    pub fn overrides(&self, scene: &Packed) -> Overrides {
        let (pages, page_bits) = (self.pages.len() as u32, page_rows(&self.gpu).ilog2());
        Overrides { pages, page_bits, has_long_traversals: self.has_long_traversals, ..scene.overrides }
    }

    /// Only the GPU's own clock can time a dispatch that has waited behind another.
    pub fn queue_depth(&self) -> usize {
        if self.clock.is_some() { self.gpu.tuning.queue_depth as usize } else { 1 }
    }

    /// The size of the largest batch.
    pub fn most_pixels(&self) -> usize {
        let Gpu { context, tuning, .. } = &*self.gpu;
        let workgroups = context.device.limits().max_compute_workgroups_per_dimension as usize;
        let fitting = context.binding_size().min(MOST_BATCH_BYTES) as usize / self.bytes_per_pixel();
        fitting.min(workgroups * tuning.workgroup_size as usize).clamp(1, MOST_PIXELS)
    }

    fn bytes_per_pixel(&self) -> usize {
        let traversal_rows = if self.has_long_traversals { host::PAUSED_TRAVERSAL_ROWS } else { 0 };
        (self.path_rows + host::PIXEL_ROWS + host::PARKED_ROWS + traversal_rows) as usize * ROW_BYTES
    }

    /// Batches vary a little in size, which should not call for new buffers.
    fn room_for(&self, pixels: usize) -> usize {
        pixels.next_power_of_two().min(self.most_pixels())
    }

    /// Sends a batch of pixels up with the next submission.
    pub fn load(&mut self, pixels: &[Pixel]) -> Result<BatchBuffers> {
        let spare = self.spare_buffers.pop().filter(|buffers| buffers.capacity >= pixels.len());
        let context = &self.gpu.context;
        context.guard(|| {
            let mut buffers = spare.map_or_else(|| self.new_buffers(self.room_for(pixels.len())), Ok)?;
            (buffers.dispatch.pixel_count, buffers.dispatch.resumed) = (pixels.len() as u32, 0);
            context.queue.write_buffer(&buffers.work, buffers.pixels_offset(), bytemuck::cast_slice(pixels));
            Ok(buffers)
        })
    }

    /// Takes back a batch whose last submission has been made.
    pub fn unload(&mut self, buffers: BatchBuffers) {
        self.spare_buffers.push(buffers);
    }

    fn new_buffers(&self, capacity: usize) -> Result<BatchBuffers> {
        let Gpu { context, compiler, .. } = &*self.gpu;
        let Shared { params, dispatch, report, .. } = &self.shared;
        let work = context.buffer(capacity * self.bytes_per_pixel(), Usage::STORAGE | Usage::COPY_SRC)?;
        let bindings = compiler.bind(&context.device, [params, dispatch, report, &work], &self.pages);
        let pixels = capacity as u32 * self.path_rows;
        let parked = pixels + capacity as u32 * host::PIXEL_ROWS;
        let paused_traversals = parked + capacity as u32 * host::PARKED_ROWS;
        let dispatch = Dispatch { pixels, parked, paused_traversals, trees: self.trees, two: 2, ..Default::default() };
        Ok(BatchBuffers { work, bindings, capacity, dispatch })
    }

    /// Lets each pixel of a batch take some steps.
    pub fn dispatch(
        &self,
        kernel: &wgpu::ComputePipeline,
        buffers: &mut BatchBuffers,
        step_budget: u32,
    ) -> Result<PendingSubmission> {
        let (Gpu { context, tuning, .. }, shared) = (&*self.gpu, &self.shared);
        let dispatch =
            Dispatch { step_budget, step_limit: step_budget.saturating_add(LONGEST_TRAVERSAL), ..buffers.dispatch };
        buffers.dispatch.resumed = 1;
        let staging = context.buffer(size_of::<Outcome>(), Usage::MAP_READ)?;
        self.submit(&staging, 0, &|commands, fault| {
            context.queue.write_buffer(&shared.params, 0, bytemuck::bytes_of(&self.params));
            context.queue.write_buffer(&shared.dispatch, 0, bytemuck::bytes_of(&dispatch));
            let workgroups = dispatch.pixel_count.div_ceil(tuning.workgroup_size);
            let workgroups = if fault == Some(Fault::SkipWorkgroups) { workgroups / 2 } else { workgroups };
            compiler::dispatch(commands, kernel, &buffers.bindings, workgroups, self.clock.as_ref());
            if let Some(clock) = &self.clock {
                commands.resolve_query_set(clock, 0..2, &shared.timestamps, 0);
                commands.copy_buffer_to_buffer(&shared.timestamps, 0, &staging, 0, None);
            }
        })
    }

    /// Asks for a batch's pixels, as they will be after the dispatches that are under way.
    pub fn read_back(&mut self, buffers: &BatchBuffers) -> Result<PendingSubmission> {
        let size = |pixels: usize| size_of::<Outcome>() + pixels * size_of::<Pixel>();
        let count = buffers.dispatch.pixel_count as usize;
        let spare = self.spare_staging.pop().filter(|spare| spare.size() >= size(count) as u64);
        let staging = spare.map_or_else(|| self.gpu.context.buffer(size(self.room_for(count)), Usage::MAP_READ), Ok)?;
        let (start, bytes) = (size(0) as u64, (count * size_of::<Pixel>()) as u64);
        self.submit(&staging, bytes, &|commands, _| {
            commands.copy_buffer_to_buffer(&buffers.work, buffers.pixels_offset(), &staging, start, bytes);
        })
    }

    /// The serial number goes up with the writes and comes back after the commands, so its return vouches for both.
    fn submit(
        &self,
        staging: &wgpu::Buffer,
        pixel_bytes: u64,
        record: &dyn Fn(&mut wgpu::CommandEncoder, Option<Fault>),
    ) -> Result<PendingSubmission> {
        let (context, report) = (&self.gpu.context, &self.shared.report);
        let (serial, fault) = context.next_serial();
        context.guard(|| {
            context.queue.write_buffer(report, 0, bytemuck::bytes_of(&Report { serial, ..Default::default() }));
            let mut commands = context.encoder();
            record(&mut commands, fault);
            commands.copy_buffer_to_buffer(report, 0, staging, std::mem::offset_of!(Outcome, report) as u64, None);
            match fault {
                Some(Fault::SkipCommands) => commands = context.encoder(),
                Some(Fault::LoseDevice) => context.device.destroy(),
                _ => {}
            }
            let download = context.download(commands, staging.clone(), size_of::<Outcome>() as u64 + pixel_bytes)?;
            Ok(PendingSubmission { download, serial })
        })
    }

    /// Waits for a submission, and fills `pixels` if it is a readback. `None` if the driver dropped it.
    pub fn receive(&mut self, submission: PendingSubmission, pixels: Option<&mut [Pixel]>) -> Result<Option<Outcome>> {
        let (context, is_readback) = (&self.gpu.context, pixels.is_some());
        let reader = |bytes: &[u8]| {
            // What a lost device has written is undefined.
            context.check()?;
            let (head, rest) = bytes.split_at(size_of::<Outcome>());
            let outcome = Some(bytemuck::pod_read_unaligned::<Outcome>(head));
            let outcome = outcome.filter(|outcome| outcome.report.serial == submission.serial);
            if let Some(pixels) = pixels.filter(|_| outcome.is_some()) {
                bytemuck::cast_slice_mut(pixels).copy_from_slice(rest);
            }
            Ok(outcome)
        };
        let outcome = context.guard(|| context.read(&submission.download, reader)?)?;
        if is_readback {
            self.spare_staging.push(submission.download.staging);
        }
        Ok(outcome)
    }

    /// How long a dispatch ran by the GPU's clock, if it has one.
    pub fn gpu_time(&self, outcome: &Outcome) -> Option<Duration> {
        let [start, end]: [u64; 2] = bytemuck::cast(outcome.timestamps);
        let nanoseconds = end.saturating_sub(start) as f64 * f64::from(self.gpu.context.queue.get_timestamp_period());
        Duration::try_from_secs_f64(1e-9 * nanoseconds).ok().filter(|time| !time.is_zero())
    }

    /// Frees what it has on the GPU, now and on this thread.
    pub fn destroy(&self) {
        let Shared { params, dispatch, report, timestamps } = &self.shared;
        let spares = self.spare_buffers.iter().map(|buffers| &buffers.work).chain(&self.spare_staging);
        spares.chain(&self.pages).chain([params, dispatch, report, timestamps]).for_each(wgpu::Buffer::destroy);
        self.clock.iter().for_each(wgpu::QuerySet::destroy);
    }
}

impl BatchBuffers {
    fn pixels_offset(&self) -> u64 {
        u64::from(self.dispatch.pixels) * ROW_BYTES as u64
    }
}

/// A power of two that fits a binding, and whose bytes a shader can count in 32 bits.
fn page_rows(gpu: &Gpu) -> usize {
    1 << (gpu.context.binding_size() / ROW_BYTES as u64).max(1).ilog2().min(27)
}

fn new_pages(gpu: &Gpu, rows: usize) -> Result<Vec<wgpu::Buffer>> {
    let (context, page_rows) = (&gpu.context, page_rows(gpu));
    let most_rows = page_rows * MAX_PAGES as usize;
    let too_large = |problem: String| {
        let size = mebibytes(rows);
        Error::Gpu(format!(
            "the scene takes {size:.1} MiB, and {problem}; use the cpu backend, or smaller meshes and textures"
        ))
    };
    if rows > most_rows {
        return Err(too_large(format!("this adapter holds at most {:.1} MiB", mebibytes(most_rows))));
    }
    let page = |first: usize| context.buffer((rows - first).min(page_rows) * ROW_BYTES, Usage::STORAGE);
    let pages = (0..rows).step_by(page_rows).map(page).collect::<Result<Vec<_>>>();
    context.check()?;
    pages.map_err(|error| too_large(error.to_string()))
}

fn mebibytes(rows: usize) -> f64 {
    (rows * ROW_BYTES) as f64 / f64::from(1 << 20)
}
