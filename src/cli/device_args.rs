//! The flags that choose and tune a device. `--backend` is each command's own, since some take a list.

use std::num::NonZero;
use std::path::PathBuf;

use gpurt::{Arithmetic, Backend, Device, DeviceOptions, Error, GpuTuning, InstructionSet, Result};

use super::{cache_folder, flags, one_of, refuse};

pub const BACKENDS: &[(&str, Backend)] = &[
    (Backend::Auto.name(), Backend::Auto),
    (Backend::Vulkan.name(), Backend::Vulkan),
    (Backend::Metal.name(), Backend::Metal),
    (Backend::Dx12.name(), Backend::Dx12),
    (Backend::Gl.name(), Backend::Gl),
    (Backend::Cpu.name(), Backend::Cpu),
];
const ARITHMETICS: &[(&str, Arithmetic)] =
    &[("plain", Arithmetic::Plain), ("exact", Arithmetic::Exact), ("corrected", Arithmetic::Corrected)];
const SHADOW_RAYS: &[(&str, Mixed)] = &[("apart", false), ("mixed", true)];
const INSTRUCTION_SETS: &[(&str, InstructionSet)] =
    &[("baseline", InstructionSet::Baseline), ("avx2", InstructionSet::Avx2), ("avx512", InstructionSet::Avx512)];

#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// Part of a GPU's name, or its index in `gpurt devices`
    #[arg(long, value_name = "NAME|INDEX")]
    adapter: Option<String>,
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// The CPU backend's instructions [default: the best]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = one_of(INSTRUCTION_SETS))]
    instruction_set: Option<InstructionSet>,
    /// Invocations in a GPU workgroup
    #[arg(long, value_name = "N", default_value_t = GpuTuning::default().workgroup_size)]
    workgroup_size: u32,
    /// The most steps that a GPU invocation takes in one dispatch
    #[arg(long, value_name = "N", default_value_t = GpuTuning::default().step_budget)]
    step_budget: u32,
    /// Dispatches that are queued on a GPU at once
    #[arg(long, value_name = "N", default_value_t = GpuTuning::default().queue_depth)]
    queue_depth: u32,
    /// Whether a GPU's invocations trace shadow rays beside other rays, or all take turns at each kind
    #[arg(long, value_name = "NAME", default_value = "apart", ignore_case = true, value_parser = one_of(SHADOW_RAYS))]
    shadow_rays: Mixed,
    /// How closely Vulkan is held to the CPU's rounding [default: exact, or corrected where a probe shows the need]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = one_of(ARITHMETICS))]
    arithmetic: Option<Arithmetic>,
    /// Where Vulkan's compiled kernels are kept [default: gpurt/kernels in your cache folder]
    #[arg(long, value_name = "FOLDER")]
    kernel_cache: Option<PathBuf>,
    /// Keep no compiled kernels
    #[arg(long, conflicts_with = "kernel_cache")]
    no_kernel_cache: bool,
}

/// clap would make a switch of a plain `bool`.
type Mixed = bool;

impl DeviceArgs {
    /// Holds loading and encoding to `--threads` too. Call it once, before either.
    pub fn limit_threads(&self) -> Result<()> {
        let Some(threads) = self.threads else { return Ok(()) };
        let built = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
        built.map_err(|error| Error::Unavailable(format!("cannot start {threads} threads: {error}")))
    }

    /// Refuses the flags that none of `backends` would use. `auto` may turn out to be any.
    pub fn check_effect(&self, backends: &[Backend]) -> Result<()> {
        let may_use = |wanted| backends.iter().any(|&backend| backend == wanted || backend == Backend::Auto);
        if backends.iter().all(|&backend| backend == Backend::Cpu) {
            flags::forbid(&["adapter", "workgroup_size", "step_budget", "queue_depth", "shadow_rays"], "on the CPU")?;
        }
        if !may_use(Backend::Vulkan) {
            flags::forbid(&["arithmetic", "kernel_cache", "no_kernel_cache"], "without Vulkan")?;
        }
        if !may_use(Backend::Cpu) {
            flags::forbid(&["instruction_set"], "on a GPU")?;
        }
        Ok(())
    }

    pub fn open(&self, backend: Backend) -> Result<Device> {
        Device::open(&self.options(backend))
    }

    /// As [`Self::open`], but a backend that lacks the adapter that was named gives its best.
    #[cfg(feature = "view")]
    pub fn open_any_adapter(&self, backend: Backend) -> Result<Device> {
        match self.open(backend) {
            Err(Error::Unavailable(_)) if self.adapter.is_some() => {
                Device::open(&DeviceOptions { adapter: None, ..self.options(backend) })
            }
            opened => opened,
        }
    }

    /// What takes over if a GPU fails: the CPU, unless a backend was named.
    pub fn open_fallback(&self, backend: Backend) -> Result<Option<Device>> {
        (backend == Backend::Auto).then(|| self.open(Backend::Cpu)).transpose()
    }

    /// As [`Self::open`], but never the CPU: `auto` takes a software driver if there is nothing better.
    pub fn open_gpu(&self, backend: Backend) -> Result<Device> {
        if backend == Backend::Cpu {
            return refuse("the CPU is the reference, so --backend must name a GPU API");
        }
        // An empty name matches every adapter.
        let adapter = Some(self.adapter.clone().unwrap_or_default());
        Device::open(&DeviceOptions { adapter, ..self.options(backend) })
    }

    /// The choices in force on a GPU, in words. Those of the CPU are in its name.
    pub fn tuning(&self, device: &Device) -> String {
        let Self { workgroup_size, step_budget, queue_depth, .. } = self;
        let (shadow_rays, _) = SHADOW_RAYS[usize::from(self.shadow_rays)];
        let arithmetic = ARITHMETICS.iter().find(|&&(_, arithmetic)| Some(arithmetic) == device.arithmetic());
        arithmetic.map_or(String::new(), |(name, _)| {
            format!(
                "workgroup size {workgroup_size}, step budget {step_budget}, queue depth {queue_depth}, \
                 shadow rays {shadow_rays}, {name} arithmetic"
            )
        })
    }

    fn options(&self, backend: Backend) -> DeviceOptions {
        let Self {
            workgroup_size, step_budget, queue_depth, shadow_rays: mix_rays, arithmetic, instruction_set, ..
        } = *self;
        DeviceOptions {
            backend,
            adapter: self.adapter.clone(),
            threads: self.threads.and_then(|threads| NonZero::new(threads.into())),
            instruction_set,
            gpu: GpuTuning { workgroup_size, step_budget, queue_depth, mix_rays, arithmetic, ..GpuTuning::default() },
            kernel_cache: self
                .kernel_cache
                .clone()
                .or_else(|| cache_folder("kernels"))
                .filter(|_| !self.no_kernel_cache),
        }
    }
}
