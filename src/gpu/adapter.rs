//! Finds adapters, and makes a device ready to render.

use std::path::PathBuf;

use wgpu::Features;

use super::compiler::{Compiler, STORAGE_BINDINGS};
use super::context::Context;
use super::{GpuTuning, probe};
use crate::{Error, Result};

/// The adapters that can run the kernel, the best first.
pub fn adapters(backends: wgpu::Backends) -> Vec<wgpu::Adapter> {
    use wgpu::DeviceType::{Cpu, DiscreteGpu, IntegratedGpu, Other, VirtualGpu};
    let flags = wgpu::InstanceFlags::empty().with_env();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        flags,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut adapters = pollster::block_on(instance.enumerate_adapters(backends));
    adapters
        .retain(|adapter| adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS));
    adapters.sort_by_key(|adapter| {
        let info = adapter.get_info();
        let rank =
            [DiscreteGpu, IntegratedGpu, VirtualGpu, Other, Cpu].iter().position(|kind| *kind == info.device_type);
        (rank, info.backend != wgpu::Backend::Vulkan, info.backend == wgpu::Backend::Gl)
    });
    adapters
}

/// Asks for all that helps and that the adapter has.
pub fn descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
    let mut wanted = Features::TIMESTAMP_QUERY | Features::PIPELINE_CACHE;
    wanted.set(Features::PASSTHROUGH_SHADERS, adapter.get_info().backend == wgpu::Backend::Vulkan);
    wgpu::DeviceDescriptor {
        required_features: adapter.features() & wanted,
        required_limits: adapter.limits(),
        ..Default::default()
    }
}

/// What the renderers on one device share.
pub struct Gpu {
    pub context: Context,
    pub compiler: Compiler,
    pub tuning: GpuTuning,
    /// The probe found the CPU's rounding.
    pub is_exact: bool,
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, tuning: GpuTuning, cache: Option<PathBuf>) -> Result<Self> {
        let (name, limits) = (device.adapter_info().name, device.limits());
        if limits.max_storage_buffers_per_shader_stage < STORAGE_BINDINGS {
            return Err(Error::Unavailable(format!(
                "the kernel needs {STORAGE_BINDINGS} storage buffers, and the device on {name} has {}",
                limits.max_storage_buffers_per_shader_stage
            )));
        }
        tuning.validate(&limits)?;
        let context = Context::new(device, queue)?;
        let mut compiler = context.guard(|| Compiler::new(&context.device, tuning, cache))?;
        let is_exact = probe::choose_rounding(&context, &mut compiler, tuning)?;
        Ok(Self { context, compiler, tuning, is_exact })
    }
}
