//! The GPU backend: the shaders through wgpu.

mod adapter;
mod cache;
mod compiler;
mod context;
mod pace;
mod probe;
mod schedule;
mod spirv;
mod tracer;
mod tree;
mod tuning;
mod workspace;

pub use adapter::{Gpu, adapters, descriptor};
pub use context::Fault;
pub use tracer::GpuTracer;
pub use tuning::{Arithmetic, GpuTuning};
