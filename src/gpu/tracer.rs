//! Brings pixels to their goals on a GPU, and does again what a driver has left undone.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::context::{MOST_DROPS, failed, keeps_dropping};
use super::pace::Pace;
use super::schedule::{Ending, Kernel, Schedule, Tally, TraceRequest};
use super::workspace::Workspace;
use super::{Gpu, tree};
use crate::Result;
use crate::kernel::host::{Overrides, Pixel};
use crate::pack::Packed;
use crate::tracer::{Observer, Timings, Tracer};

pub struct GpuTracer {
    gpu: Arc<Gpu>,
    workspace: Workspace,
    /// Passes have their own, and so has a view into a cutaway.
    kernels: HashMap<Overrides, Kernel>,
}

impl GpuTracer {
    pub fn new(gpu: Arc<Gpu>, scene: &Packed, timings: &mut Timings) -> Result<Self> {
        let start = Instant::now();
        let trees = tree::build(scene)?;
        timings.bvh = start.elapsed();
        let turn = gpu.context.take_turn();
        let mut workspace = Workspace::new(&gpu, scene, &trees)?;
        let kernels = [(scene.overrides, prepare_kernel(&gpu, &mut workspace, scene)?)].into();
        drop(turn);
        timings.pipeline = start.elapsed() - timings.bvh;
        Ok(Self { gpu, workspace, kernels })
    }
}

fn prepare_kernel(gpu: &Gpu, workspace: &mut Workspace, scene: &Packed) -> Result<Kernel> {
    let pipeline = gpu.compiler.kernel(&gpu.context, workspace.overrides(scene))?;
    // Some drivers finish compiling at the first dispatch, which would spoil its timing.
    let mut buffers = workspace.load(&[Pixel::default()])?;
    let submission = workspace.dispatch(&pipeline, &mut buffers, 1)?;
    workspace.receive(submission, None)?;
    workspace.unload(buffers);
    Ok(Kernel { pipeline, pace: Pace::new(gpu.tuning.step_budget, workspace.most_pixels()) })
}

impl Tracer for GpuTracer {
    fn trace(
        &mut self,
        scene: &Packed,
        pixels: &mut [Pixel],
        timings: &mut Timings,
        observer: Observer,
    ) -> Result<u64> {
        let Self { gpu, workspace, kernels } = self;
        let mut turn = gpu.context.take_turn();
        // The observer may use the device itself.
        let observer = &mut |done| {
            drop(turn.take());
            let answer = observer(done);
            turn = gpu.context.take_turn();
            answer
        };
        workspace.params = scene.params;
        let kernel = match kernels.entry(scene.overrides) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(prepare_kernel(gpu, workspace, scene)?),
        };
        let mut request = TraceRequest { pixels, added: Tally::default(), timings, observer };
        let mut drops = 0;
        loop {
            let before = request.added.samples;
            match Schedule::new(workspace, kernel, &mut request).run()? {
                Ending::Finished | Ending::Stopped => return Ok(request.added.rays),
                Ending::Outgrown => {}
                Ending::CutShort(budget) if kernel.pace.shorten(budget) => {}
                Ending::CutShort(_) => {
                    return Err(failed(
                        "the driver ends the kernel early even at one ray a dispatch; use the cpu backend",
                    ));
                }
                Ending::Dropped => {
                    drops = if request.added.samples > before { 1 } else { drops + 1 };
                    if drops == MOST_DROPS {
                        return Err(keeps_dropping());
                    }
                    kernel.pace.start_over();
                }
            }
        }
    }

    fn update(&mut self, scene: &Packed, rows: Range<usize>) -> Result<()> {
        let _turn = self.gpu.context.take_turn();
        self.workspace.upload(rows.start, &scene.heap.rows()[rows])
    }
}

impl Drop for GpuTracer {
    fn drop(&mut self) {
        // Freeing a buffer needs GL's context too.
        let _turn = self.gpu.context.take_turn();
        self.workspace.destroy();
    }
}
