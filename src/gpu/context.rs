//! An open adapter: its kernels, its buffers, and its errors as values.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::{Arithmetic, GpuTuning, probe, spirv};
use crate::kernel::WGSL;
use crate::kernel::host::{MAX_PAGES, Overrides};
use crate::{Error, Result};

/// The parameters and the batch; then the report and work memory; then the pages of the heap.
const UNIFORMS: u32 = 2;
const WRITABLE: u32 = 2;
pub const BINDINGS: usize = (UNIFORMS + WRITABLE + MAX_PAGES) as usize;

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

pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub tuning: GpuTuning,
    pub arithmetic: Arithmetic,
    /// Corrections cannot rely on `fma`.
    pub split_products: bool,
    bindings: wgpu::BindGroupLayout,
    shader: (naga::Module, ModuleInfo),
    pipelines: Mutex<HashMap<Overrides, wgpu::ComputePipeline>>,
    /// GL has one context, and wgpu panics if a thread has to wait long for it.
    turn: Option<Mutex<()>>,
    /// The first thing that wgpu reported as wrong.
    failure: Arc<OnceLock<String>>,
}

impl Gpu {
    pub fn open(adapter: &wgpu::Adapter, tuning: GpuTuning) -> Result<Self> {
        let (name, limits) = (adapter.get_info().name, adapter.limits());
        if limits.max_storage_buffers_per_shader_stage < WRITABLE + MAX_PAGES {
            return Err(Error::Unavailable(format!(
                "{name} has fewer than the {} storage buffers that the kernel needs",
                WRITABLE + MAX_PAGES
            )));
        }
        let widest = limits.max_compute_workgroup_size_x.min(limits.max_compute_invocations_per_workgroup);
        if !(1..=widest).contains(&tuning.workgroup_size) || tuning.step_budget == 0 {
            return Err(Error::Invalid(format!(
                "{name} needs a workgroup size from 1 to {widest}, and a step budget above 0"
            )));
        }
        let exact = adapter.get_info().backend == wgpu::Backend::Vulkan
            && adapter.features().contains(wgpu::Features::PASSTHROUGH_SHADERS);
        // Lavapipe compiles uniforms' values into a shader, anew for each dispatch.
        let avoid_uniforms = exact
            && adapter.get_info().device_type == wgpu::DeviceType::Cpu
            && limits.max_storage_buffers_per_shader_stage >= BINDINGS as u32;
        let wanted = wgpu::Features::TIMESTAMP_QUERY
            | if exact { wgpu::Features::PASSTHROUGH_SHADERS } else { wgpu::Features::empty() };
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & wanted,
            required_limits: limits,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| Error::Unavailable(format!("cannot open {name}: {error}")))?;

        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |_, why| drop(on_loss.set(format!("the device was lost: {why}"))));

        let mut module = naga::front::wgsl::parse_str(WGSL).map_err(failed)?;
        if avoid_uniforms {
            let uniforms =
                module.global_variables.iter_mut().filter(|(_, global)| global.space == naga::AddressSpace::Uniform);
            uniforms.for_each(|(_, global)| {
                global.space = naga::AddressSpace::Storage { access: naga::StorageAccess::LOAD }
            });
        }
        let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).map_err(failed)?;
        let bindings = binding_layout(&device, avoid_uniforms);
        let mut gpu = Self {
            device,
            queue,
            tuning,
            arithmetic: Arithmetic::Plain,
            split_products: false,
            bindings,
            shader: (module, info),
            pipelines: Mutex::default(),
            turn: (adapter.get_info().backend == wgpu::Backend::Gl).then(Mutex::default),
            failure,
        };
        if exact {
            probe::choose_arithmetic(&mut gpu)?;
        }
        Ok(gpu)
    }

    /// Runs calls to wgpu, and turns whatever goes wrong in them into an error. It panics when a device is lost.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _turn = self.turn.as_ref().map(Mutex::lock);
        let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(failed("the device was lost")));
        self.check().and(result)
    }

    pub fn check(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |why| Err(failed(why)))
    }

    /// The render kernel for a set of features, compiled once.
    pub fn kernel(&self, overrides: Overrides) -> Result<wgpu::ComputePipeline> {
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pipeline) = pipelines.get(&overrides) {
            return Ok(pipeline.clone());
        }
        let pipeline = self.compile("render", overrides)?;
        pipelines.insert(overrides, pipeline.clone());
        Ok(pipeline)
    }

    pub fn compile(&self, entry: &str, overrides: Overrides) -> Result<wgpu::ComputePipeline> {
        let Self { arithmetic, split_products, tuning: GpuTuning { workgroup_size, spoil_estimates, .. }, .. } = *self;
        let constants = Overrides { workgroup_size, split_products, spoil_estimates, ..overrides }
            .by_name()
            .into_iter()
            .map(|(name, value)| (name.into(), value));
        let (module, info) = &self.shader;
        let stage = Some((naga::ShaderStage::Compute, entry));
        let (module, info) =
            naga::back::pipeline_constants::process_overrides(module, info, stage, &constants.collect())
                .map_err(failed)?;
        let shader = if arithmetic == Arithmetic::Plain {
            let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(module.into_owned()));
            let checks =
                wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
            // SAFETY: every loop of the kernel counts up to a bound or walks a finite tree that the host built.
            unsafe {
                self.device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label: None, source }, checks)
            }
        } else {
            let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
                spirv: Some(spirv::exact(&module, &info, arithmetic == Arithmetic::Corrected).map_err(failed)?.into()),
                entry_points: vec![wgpu::PassthroughShaderEntryPoint {
                    name: entry.into(),
                    workgroup_size: (workgroup_size, 1, 1),
                }]
                .into(),
                ..Default::default()
            };
            // SAFETY: naga wrote this from a validated module, with bounds checks, for the bindings of our layout.
            unsafe { self.device.create_shader_module_passthrough(descriptor) }
        };
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&self.bindings)],
            immediate_size: 0,
        });
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &shader,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        });
        self.check().map(|()| pipeline)
    }

    /// The most bytes that one storage binding holds.
    pub fn binding_size(&self) -> u64 {
        let limits = self.device.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
    }

    pub fn buffer(&self, size: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let descriptor = wgpu::BufferDescriptor {
            label: None,
            size: size as u64,
            usage: usage | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        self.device.create_buffer(&descriptor)
    }

    pub fn bind(&self, buffers: [&wgpu::Buffer; BINDINGS]) -> wgpu::BindGroup {
        let entries = (0..)
            .zip(buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.bindings,
            entries: &entries.collect::<Vec<_>>(),
        })
    }

    /// Commands that run a kernel for some invocations.
    pub fn dispatch(
        &self,
        pipeline: &wgpu::ComputePipeline,
        bindings: &wgpu::BindGroup,
        invocations: u32,
        clock: Option<&wgpu::QuerySet>,
    ) -> wgpu::CommandEncoder {
        let mut commands = self.device.create_command_encoder(&Default::default());
        let timestamp_writes = clock.map(|query_set| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let mut pass = commands.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, bindings, &[]);
        pass.dispatch_workgroups(invocations.div_ceil(self.tuning.workgroup_size), 1, 1);
        drop(pass);
        commands
    }

    /// Submits commands, waits for them, and fills `out` from the start of a buffer that can be mapped.
    pub fn finish(&self, commands: wgpu::CommandEncoder, staging: &wgpu::Buffer, out: &mut [u8]) -> Result<()> {
        self.queue.submit([commands.finish()]);
        let wanted = ..out.len() as u64;
        staging.map_async(wgpu::MapMode::Read, wanted, drop);
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(failed)?;
        self.check()?;
        out.copy_from_slice(&staging.get_mapped_range(wanted).map_err(failed)?);
        staging.unmap();
        Ok(())
    }
}

pub fn failed(why: impl std::fmt::Display) -> Error {
    Error::Gpu(format!("the GPU failed: {why}"))
}

fn binding_layout(device: &wgpu::Device, avoid_uniforms: bool) -> wgpu::BindGroupLayout {
    let entry = |binding: u32| {
        let storage =
            wgpu::BufferBindingType::Storage { read_only: !(UNIFORMS..UNIFORMS + WRITABLE).contains(&binding) };
        let ty = if binding < UNIFORMS && !avoid_uniforms { wgpu::BufferBindingType::Uniform } else { storage };
        let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
    };
    let entries: Vec<_> = (0..BINDINGS as u32).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}
