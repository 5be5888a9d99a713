//! The one interface that both backends implement.

use std::ops::{ControlFlow, Range};
use std::time::Duration;

use crate::Result;
use crate::kernel::host::Pixel;
use crate::pack::Packed;

/// Told every so often how many samples have been added so far. It may ask to stop.
pub type Observer<'a> = &'a mut dyn FnMut(u64) -> ControlFlow<()>;

/// Adds samples to pixels.
pub trait Tracer: Send {
    /// Brings each pixel's count up to its goal, and returns the number of rays that took.
    ///
    /// After a stop or an error, each pixel holds exactly its first `count` samples.
    fn trace(&mut self, scene: &Packed, pixels: &mut [Pixel], timings: &mut Timings, observer: Observer)
    -> Result<u64>;

    /// Takes note that some rows of the heap have changed. No tree depends on them.
    fn update(&mut self, _scene: &Packed, _rows: Range<usize>) -> Result<()> {
        Ok(())
    }
}

/// Where a renderer's time has gone. `kernel` and `readback` grow with each render.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timings {
    /// Checking the scene, and laying it out for the shaders.
    pub pack: Duration,
    /// Building trees.
    pub bvh: Duration,
    /// Uploading the scene and compiling the kernel.
    pub pipeline: Duration,
    /// Tracing, by the GPU's own timestamps where it has them.
    pub kernel: Duration,
    /// Copying pixels back from the GPU.
    pub readback: Duration,
}
