//! A ray tracer that gives the same bits on the GPU and the CPU.
//!
#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

pub mod batch;
pub mod bench;
pub mod compare;
mod cpu;
mod denoise;
mod device;
mod error;
pub mod file;
mod film;
mod frame;
mod gpu;
pub mod image;
mod input;
pub mod job;
#[doc(hidden)]
pub mod kernel;
mod markup;
mod memory;
#[doc(hidden)]
pub mod pack;
mod pages;
mod pass;
mod render_state;
mod renderer;
pub mod scene;
mod sources;
mod tracer;

pub use denoise::Denoiser;
pub use device::{Backend, Device, DeviceInfo, DeviceOptions};
pub use error::{Error, Result};
pub use film::{Film, Part, Region};
pub use frame::Frame;
pub use glam;
#[doc(hidden)]
pub use gpu::Fault;
pub use gpu::{Arithmetic, GpuTuning};
pub use kernel::InstructionSet;
pub use pass::Pass;
pub use renderer::{Progress, Renderer, Stop};
pub use sources::Sources;
pub use tracer::Timings;
pub use wgpu;
