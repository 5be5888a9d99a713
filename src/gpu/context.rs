//! A device's buffers and submissions, with its errors as values.

use std::fmt::Display;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wgpu::wgc;

use crate::{Error, Result};

/// Dropped submissions with no progress between them. A few more resets in a minute would crash Windows.
pub const MOST_DROPS: u32 = 3;

pub struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// wgpu's own `poll` panics on a lost device. The layer below it returns an error.
    core: (Arc<wgc::device::Device>, Arc<wgc::device::queue::Queue>),
    /// GL has one context, and wgpu panics if a thread has to wait long for it.
    turn: Option<Mutex<()>>,
    next_serial: AtomicU32,
    planted: Mutex<Option<(Fault, Range<u32>)>>,
}

/// For tests: what a driver may do to a submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It runs only half of a dispatch's workgroups.
    SkipWorkgroups,
    /// It runs none of the commands and reports success, as wgpu does for a command buffer that Metal aborts.
    SkipCommands,
    /// It loses the device.
    LoseDevice,
}

/// Bytes on their way to the host.
pub struct Download {
    pub staging: wgpu::Buffer,
    size: u64,
    /// `None` if it is done already.
    submission: Option<wgc::SubmissionIndex>,
}

impl Context {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let core = device.as_core().zip(queue.as_core());
        let core = core
            .filter(|(device, queue)| device.get_queue().is_some_and(|own| Arc::ptr_eq(&own, queue)))
            .ok_or_else(|| Error::Invalid("gpurt needs a native wgpu device, with that device's own queue".into()))?;
        let turn = (device.adapter_info().backend == wgpu::Backend::Gl).then(Mutex::default);
        // Fresh memory is zero.
        Ok(Self { device, queue, core, turn, next_serial: AtomicU32::new(1), planted: Mutex::default() })
    }

    /// Keeps other threads off a GL device.
    pub fn take_turn(&self) -> Option<MutexGuard<'_, ()>> {
        self.turn.as_ref().map(lock)
    }

    /// Runs calls to wgpu, and turns what goes wrong in them into an error. Error scopes belong to a thread, so an
    /// application's handlers hear nothing of this, and this hears nothing of the application.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let [validation, internal, memory] =
            [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let result = catch_unwind(AssertUnwindSafe(work));
        let errors = [memory, internal, validation].map(|scope| pollster::block_on(scope.pop()));
        // No panic is known to be in reach. If one is, the caller can still save its work.
        let result = result.map_err(|_| failed("wgpu panicked"))?;
        self.check()?;
        match errors.into_iter().flatten().next() {
            Some(wgpu::Error::OutOfMemory { .. }) => Err(failed("it ran out of memory")),
            Some(error) => Err(failed(Vec::from_iter(error.to_string().split_whitespace()).join(" "))),
            None => result,
        }
    }

    /// Outside the making of a buffer, wgpu answers a lack of memory by losing the device.
    pub fn check(&self) -> Result<()> {
        self.core.0.check_is_valid().map_err(|_| failed("the device was lost, or ran out of memory"))
    }

    /// The most bytes that one storage binding holds.
    pub fn binding_size(&self) -> u64 {
        let limits = self.device.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
    }

    /// A failure shows at once, since later calls would take a missing buffer for a mistake.
    pub fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor {
            label: Some("gpurt"),
            size: size as u64,
            usage: usage | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        self.guard(|| Ok(self.device.create_buffer(&descriptor)))
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Submits commands that fill the first `size` bytes of `staging`.
    pub fn download(&self, commands: wgpu::CommandEncoder, staging: wgpu::Buffer, size: u64) -> Result<Download> {
        let submission = self.submit(commands)?;
        staging.map_async(wgpu::MapMode::Read, ..size, drop);
        Ok(Download { staging, size, submission })
    }

    /// Waits for a download, but not for later submissions, and lends its bytes.
    pub fn read<T>(&self, download: &Download, reader: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.wait(download.submission)?;
        let value = reader(&download.staging.get_mapped_range(..download.size).map_err(failed)?);
        download.staging.unmap();
        Ok(value)
    }

    fn submit(&self, commands: wgpu::CommandEncoder) -> Result<Option<wgc::SubmissionIndex>> {
        self.queue.submit([commands.finish()]).ok_or_else(|| failed("it refused a submission"))?;
        // wgpu hides the number that the layer below waits on. This gives the last one.
        Ok(self.core.1.on_submitted_work_done(Box::new(|| ())))
    }

    fn wait(&self, submission: Option<wgc::SubmissionIndex>) -> Result<()> {
        use wgpu::wgt::PollType::{Poll, Wait};
        let until = submission.map_or(Poll, |index| Wait { submission_index: Some(index), timeout: None });
        self.core.0.poll(until).map(drop).map_err(failed)
    }

    /// A mark that no recent submission on this device has had, and any fault that a test has planted for it.
    pub fn next_serial(&self) -> (u32, Option<Fault>) {
        let serial = self.next_serial.fetch_add(1, Relaxed);
        let planted = lock(&self.planted).clone();
        (serial, planted.filter(|(_, serials)| serials.contains(&serial)).map(|(fault, _)| fault))
    }

    pub fn plant_fault(&self, fault: Fault, submissions: Range<u32>) {
        let serial = |submission| self.next_serial.load(Relaxed).saturating_add(submission);
        *lock(&self.planted) = Some((fault, serial(submissions.start)..serial(submissions.end)));
    }
}

pub fn failed(why: impl Display) -> Error {
    Error::Gpu(format!("the GPU failed: {why}"))
}

pub fn keeps_dropping() -> Error {
    failed("the driver keeps dropping its work; use the cpu backend")
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
