//! What a user can choose about the GPU backend.

use crate::{Error, Result};

/// Each queued dispatch delays a stop.
const DEEPEST_QUEUE: u32 = 8;

/// The GPU backend's choices. The defaults suit most GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuTuning {
    /// Invocations in a workgroup.
    pub workgroup_size: u32,
    /// The most steps, about one for each tree node, that an invocation takes in one dispatch.
    pub step_budget: u32,
    /// Dispatches that are queued at once, up to 8. With 1, as on a device without timestamps, the GPU waits for the
    /// host after each.
    pub queue_depth: u32,
    /// Trace shadow rays beside other rays, where otherwise all invocations take turns at each kind.
    pub mix_rays: bool,
    /// Chosen by a probe if `None`. Only Vulkan has a choice.
    pub arithmetic: Option<Arithmetic>,
    /// For tests: [`Arithmetic::Corrected`] starts from estimates that are up to 3 ULP off on purpose.
    #[doc(hidden)]
    pub spoil_estimates: bool,
}

impl Default for GpuTuning {
    fn default() -> Self {
        Self {
            workgroup_size: 64,
            step_budget: 4096,
            queue_depth: 2,
            mix_rays: false,
            arithmetic: None,
            spoil_estimates: false,
        }
    }
}

impl GpuTuning {
    pub(super) fn validate(&self, limits: &wgpu::Limits) -> Result<()> {
        let widest = limits.max_compute_workgroup_size_x.min(limits.max_compute_invocations_per_workgroup);
        let choices = [
            ("workgroup size", self.workgroup_size, widest),
            ("step budget", self.step_budget, u32::MAX),
            ("queue depth", self.queue_depth, DEEPEST_QUEUE),
        ];
        match choices.into_iter().find(|&(_, value, most)| !(1..=most).contains(&value)) {
            Some((name, value, most)) => {
                Err(Error::Invalid(format!("the {name} must be from 1 to {most}, not {value}")))
            }
            None => Ok(()),
        }
    }
}

/// How closely a GPU is held to the CPU's arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// The driver may fuse and reorder, so a few paths take another turn.
    Plain,
    /// Each operation is rounded on its own.
    Exact,
    /// As `Exact`, with quotients and roots corrected for hardware that does not round them as IEEE 754 does.
    Corrected,
}
