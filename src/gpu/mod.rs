//! The GPU backend: the shaders through wgpu.

mod context;
mod pace;
mod probe;
mod spirv;
mod tracer;
mod tree;

pub use context::{Gpu, adapters};
pub use tracer::GpuTracer;

/// The GPU backend's choices. The defaults suit most GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuTuning {
    /// Invocations in a workgroup.
    pub workgroup_size: u32,
    /// The most steps, about one for each tree node, that an invocation takes in one dispatch.
    pub step_budget: u32,
    /// Chosen by a probe if `None`. Only Vulkan has a choice.
    pub arithmetic: Option<Arithmetic>,
    /// For tests: [`Arithmetic::Corrected`] starts from estimates that are up to 3 ULP off on purpose.
    #[doc(hidden)]
    pub spoil_estimates: bool,
}

impl Default for GpuTuning {
    fn default() -> Self {
        Self { workgroup_size: 64, step_budget: 4096, arithmetic: None, spoil_estimates: false }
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
