//! From the shaders to a pipeline for each set of features.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::cache::KernelCache;
use super::context::{Context, failed, lock};
use super::{Arithmetic, GpuTuning, spirv};
use crate::Result;
use crate::kernel::WGSL;
use crate::kernel::host::{MAX_PAGES, Overrides};

/// The parameters and the batch; then the report and work memory; then the pages of the heap.
const UNIFORMS: u32 = 2;
const WRITABLE: u32 = 2;
pub const STORAGE_BINDINGS: u32 = WRITABLE + MAX_PAGES;
const BINDINGS: u32 = UNIFORMS + STORAGE_BINDINGS;

pub struct Compiler {
    pub rounding: Rounding,
    tuning: GpuTuning,
    shader: (naga::Module, ModuleInfo),
    bindings: wgpu::BindGroupLayout,
    pipelines: Mutex<HashMap<Overrides, wgpu::ComputePipeline>>,
    cache: Option<KernelCache>,
}

#[derive(Clone, Copy, Debug)]
pub struct Rounding {
    pub arithmetic: Arithmetic,
    /// Corrections cannot rely on `fma`.
    pub split_products: bool,
}

impl Compiler {
    pub fn new(device: &wgpu::Device, tuning: GpuTuning, cache: Option<PathBuf>) -> Result<Self> {
        let adapter = device.adapter_info();
        // Lavapipe compiles uniforms' values into a shader, anew for each dispatch.
        let avoid_uniforms = (adapter.backend, adapter.device_type) == (wgpu::Backend::Vulkan, wgpu::DeviceType::Cpu)
            && device.limits().max_storage_buffers_per_shader_stage >= BINDINGS;
        let mut module = naga::front::wgsl::parse_str(WGSL).map_err(failed)?;
        for (_, global) in module.global_variables.iter_mut() {
            if avoid_uniforms && global.space == naga::AddressSpace::Uniform {
                global.space = naga::AddressSpace::Storage { access: naga::StorageAccess::LOAD };
            }
        }
        let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).map_err(failed)?;
        Ok(Self {
            rounding: Rounding { arithmetic: Arithmetic::Plain, split_products: false },
            tuning,
            shader: (module, info),
            bindings: binding_layout(device, avoid_uniforms),
            pipelines: Mutex::default(),
            cache: cache.filter(|_| device.features().contains(wgpu::Features::PIPELINE_CACHE)).map(KernelCache::new),
        })
    }

    /// The render kernel for a set of features, compiled once.
    pub fn kernel(&self, context: &Context, overrides: Overrides) -> Result<wgpu::ComputePipeline> {
        let mut pipelines = lock(&self.pipelines);
        if let Some(pipeline) = pipelines.get(&overrides) {
            return Ok(pipeline.clone());
        }
        let pipeline = self.compile(context, "render", overrides)?;
        pipelines.insert(overrides, pipeline.clone());
        Ok(pipeline)
    }

    pub fn compile(&self, context: &Context, entry: &str, features: Overrides) -> Result<wgpu::ComputePipeline> {
        let GpuTuning { workgroup_size, mix_rays, spoil_estimates, .. } = self.tuning;
        let split_products = self.rounding.split_products;
        let overrides = Overrides { workgroup_size, mix_rays, split_products, spoil_estimates, ..features };
        let device = &context.device;
        context.guard(|| {
            let module = &self.specialize(device, entry, overrides)?;
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&self.bindings)],
                immediate_size: 0,
            });
            let create = |cache: Option<&wgpu::PipelineCache>| {
                let descriptor = wgpu::ComputePipelineDescriptor {
                    label: Some("gpurt"),
                    layout: Some(&layout),
                    module,
                    entry_point: Some(entry),
                    compilation_options: Default::default(),
                    cache,
                };
                context.guard(|| Ok(device.create_compute_pipeline(&descriptor)))
            };
            let cached = self.cache.as_ref().and_then(|cache| {
                let name = format!("{entry} {overrides:?} {:?} {WGSL}", self.rounding);
                context.guard(|| cache.compile(device, &name, &create)).ok()
            });
            cached.map_or_else(|| create(None), Ok)
        })
    }

    fn specialize(&self, device: &wgpu::Device, entry: &str, overrides: Overrides) -> Result<wgpu::ShaderModule> {
        let constants = overrides.by_name().into_iter().map(|(name, value)| (name.into(), value)).collect();
        let (module, info) = &self.shader;
        let stage = Some((naga::ShaderStage::Compute, entry));
        let (module, info) =
            naga::back::pipeline_constants::process_overrides(module, info, stage, &constants).map_err(failed)?;
        let arithmetic = self.rounding.arithmetic;
        if arithmetic == Arithmetic::Plain {
            let source = wgpu::ShaderSource::Naga(Cow::Owned(module.into_owned()));
            // Texels and table entries are found from floats, which the host cannot vouch for. Metal would not
            // contain a stray address, so the bounds checks stay.
            let checks =
                wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
            let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
            // SAFETY: every loop of the kernel counts up to a bound or walks a finite tree that the host built.
            return Ok(unsafe { device.create_shader_module_trusted(descriptor, checks) });
        }
        let workgroup_size = (overrides.workgroup_size, 1, 1);
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            spirv: Some(spirv::exact(&module, &info, arithmetic == Arithmetic::Corrected).map_err(failed)?.into()),
            entry_points: vec![wgpu::PassthroughShaderEntryPoint { name: entry.into(), workgroup_size }].into(),
            ..Default::default()
        };
        // SAFETY: naga wrote this from a validated module, for the bindings of our layout, and its loops end as above.
        // wgpu turns on Vulkan's `robustBufferAccess`, which keeps any address within its buffer. Outside buffers,
        // the only indices are a masked one and the traversal's stack height, which `tree::build` bounds.
        Ok(unsafe { device.create_shader_module_passthrough(descriptor) })
    }

    /// `fixed` are the parameters, the batch, the report and work memory. There is at least one page.
    pub fn bind(&self, device: &wgpu::Device, fixed: [&wgpu::Buffer; 4], pages: &[wgpu::Buffer]) -> wgpu::BindGroup {
        let entries = (0..BINDINGS)
            .zip(fixed.into_iter().chain(pages.iter().cycle()))
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let entries = &Vec::from_iter(entries);
        device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout: &self.bindings, entries })
    }
}

/// Adds a dispatch to some commands. A clock gets the times of its start and its end.
pub fn dispatch(
    commands: &mut wgpu::CommandEncoder,
    pipeline: &wgpu::ComputePipeline,
    bindings: &wgpu::BindGroup,
    workgroups: u32,
    clock: Option<&wgpu::QuerySet>,
) {
    let timestamp_writes = clock.map(|query_set| wgpu::ComputePassTimestampWrites {
        query_set,
        beginning_of_pass_write_index: Some(0),
        end_of_pass_write_index: Some(1),
    });
    let mut pass = commands.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, bindings, &[]);
    pass.dispatch_workgroups(workgroups, 1, 1);
}

fn binding_layout(device: &wgpu::Device, avoid_uniforms: bool) -> wgpu::BindGroupLayout {
    let entry = |binding: u32| {
        let storage =
            wgpu::BufferBindingType::Storage { read_only: !(UNIFORMS..UNIFORMS + WRITABLE).contains(&binding) };
        let ty = if binding < UNIFORMS && !avoid_uniforms { wgpu::BufferBindingType::Uniform } else { storage };
        let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
    };
    let entries: Vec<_> = (0..BINDINGS).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}
