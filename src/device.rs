//! Choosing what to render on.

use std::fmt;
use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::cpu::CpuTracer;
use crate::gpu::{self, Fault, Gpu, GpuTracer, GpuTuning};
use crate::kernel::InstructionSet;
use crate::pack::Packed;
use crate::tracer::{Timings, Tracer};
use crate::{Error, Result};

/// A way to run the kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Backend {
    /// A real GPU if there is one, else the CPU. Never a software driver, which is far slower than the CPU backend.
    #[default]
    Auto,
    /// Vulkan, which gives the same bits as the CPU.
    Vulkan,
    /// Apple's Metal.
    Metal,
    /// Direct3D 12.
    Dx12,
    /// OpenGL 4.3 or OpenGL ES 3.1.
    Gl,
    /// Code that is generated from the shaders, on SIMD lanes.
    Cpu,
}

/// What to open, and how to run on it. None of it changes an image on the CPU or on Vulkan.
#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    /// Which API.
    pub backend: Backend,
    /// Part of an adapter's name in any case, or its index in [`Device::list`].
    pub adapter: Option<String>,
    /// The CPU backend's threads; one for each core if `None`.
    pub threads: Option<NonZero<usize>>,
    /// The CPU backend's instructions; the best if `None`.
    pub instruction_set: Option<InstructionSet>,
    /// The GPU backend's choices.
    pub gpu: GpuTuning,
    /// A folder of your own that keeps up to 64 MiB of Vulkan's compiled kernels. Nothing is written if `None`.
    pub kernel_cache: Option<PathBuf>,
}

/// What a device is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    /// Never [`Backend::Auto`].
    pub backend: Backend,
    /// The adapter's name, or the CPU's instruction set and threads.
    pub name: String,
    /// The driver and its version; empty for the CPU.
    pub driver: String,
    /// A driver that emulates a GPU on the CPU. Its times say nothing about GPUs.
    pub software: bool,
}

/// An open GPU, or the CPU. Renderers that share one share its compiled kernels.
#[derive(Clone)]
pub struct Device {
    info: DeviceInfo,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Cpu { level: fearless_simd::Level, threads: usize },
    Gpu(Arc<Gpu>),
}

impl Backend {
    const APIS: [(Self, wgpu::Backend); 4] = [
        (Self::Vulkan, wgpu::Backend::Vulkan),
        (Self::Metal, wgpu::Backend::Metal),
        (Self::Dx12, wgpu::Backend::Dx12),
        (Self::Gl, wgpu::Backend::Gl),
    ];

    /// Its name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Vulkan => "vulkan",
            Self::Metal => "metal",
            Self::Dx12 => "dx12",
            Self::Gl => "gl",
            Self::Cpu => "cpu",
        }
    }

    /// What to do when it has no adapter.
    fn advice(self) -> &'static str {
        match self {
            Self::Vulkan if cfg!(target_os = "macos") => "use the metal backend on macOS",
            Self::Vulkan if cfg!(windows) => "install your GPU's driver from its maker",
            Self::Vulkan | Self::Auto | Self::Cpu => {
                "install your GPU's Vulkan driver and the loader (on Debian and Ubuntu: apt install mesa-vulkan-drivers libvulkan1)"
            }
            Self::Metal => "Metal needs macOS",
            Self::Dx12 => "Direct3D 12 needs Windows 10 or later, and your GPU's driver",
            Self::Gl => {
                "install an OpenGL 4.3 driver with EGL (on Debian and Ubuntu: apt install libegl1 libgl1-mesa-dri)"
            }
        }
    }

    fn apis(self) -> wgpu::Backends {
        let apis = Self::APIS.iter().filter(|(backend, _)| self == Self::Auto || self == *backend);
        apis.map(|(_, api)| wgpu::Backends::from(*api)).collect()
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl DeviceInfo {
    fn of(adapter: &wgpu::AdapterInfo) -> Self {
        let backend =
            Backend::APIS.iter().find(|(_, api)| *api == adapter.backend).map_or(Backend::Gl, |(backend, _)| *backend);
        let driver = format!("{} {}", adapter.driver, adapter.driver_info).trim().into();
        Self { backend, name: adapter.name.clone(), driver, software: adapter.device_type == wgpu::DeviceType::Cpu }
    }
}

impl Device {
    /// The GPU adapters of this machine, the best first. The CPU is always there too.
    pub fn list() -> Vec<DeviceInfo> {
        gpu::adapters(Backend::Auto.apis()).iter().map(|adapter| DeviceInfo::of(&adapter.get_info())).collect()
    }

    /// Opens the best device that fits the options. A backend that is named and missing is an error.
    pub fn open(options: &DeviceOptions) -> Result<Self> {
        if options.backend == Backend::Cpu {
            return Self::cpu(options);
        }
        if options.backend == Backend::Auto && options.adapter.is_none() {
            let mut hardware = gpu::adapters(Backend::Auto.apis());
            hardware.retain(|adapter| !DeviceInfo::of(&adapter.get_info()).software);
            // A GPU that does not open is passed over, but a mistake in the options is reported.
            let mut attempts = hardware.iter().map(|adapter| Self::gpu(adapter, options));
            return attempts
                .find(|it| matches!(it, Ok(_) | Err(Error::Invalid(_))))
                .unwrap_or_else(|| Self::cpu(options));
        }
        Self::gpu(&find_adapter(options)?, options)
    }

    /// Renders on an application's own wgpu device. Of the options, `gpu` and `kernel_cache` count.
    ///
    /// wgpu's default limits are enough. The bits are the CPU's only on Vulkan, with the features of
    /// [`Self::wgpu_descriptor`]: see [`Self::is_exact`]. The device's error handlers and its callback for a loss stay
    /// the application's, and gpurt's own errors come back as values. A render polls the device.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue, options: &DeviceOptions) -> Result<Self> {
        let info = DeviceInfo::of(&device.adapter_info());
        let gpu = Gpu::new(device, queue, options.gpu, options.kernel_cache.clone())?;
        Ok(Self { info, kind: Kind::Gpu(Arc::new(gpu)) })
    }

    /// The features and limits that serve gpurt best on an adapter. Add your own to them.
    pub fn wgpu_descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
        gpu::descriptor(adapter)
    }

    /// What it is.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// How it divides and takes roots, if it is a GPU.
    pub fn arithmetic(&self) -> Option<gpu::Arithmetic> {
        match &self.kind {
            Kind::Cpu { .. } => None,
            Kind::Gpu(gpu) => Some(gpu.compiler.rounding.arithmetic),
        }
    }

    /// Whether it gives the CPU's bits: it is the CPU, or Vulkan that a probe has found to round alike.
    pub fn is_exact(&self) -> bool {
        match &self.kind {
            Kind::Cpu { .. } => true,
            Kind::Gpu(gpu) => gpu.is_exact,
        }
    }

    /// For tests: spoils some of a GPU's coming submissions, of which the next is 0.
    #[doc(hidden)]
    pub fn plant_fault(&self, fault: Fault, submissions: Range<u32>) {
        if let Kind::Gpu(gpu) = &self.kind {
            gpu.context.plant_fault(fault, submissions);
        }
    }

    fn cpu(options: &DeviceOptions) -> Result<Self> {
        let set = options.instruction_set.unwrap_or_else(InstructionSet::best);
        let level = set.level().ok_or_else(|| Error::Unavailable(format!("this processor has no {}", set.name())))?;
        let threads = options.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let name = format!("{}, {threads} thread{}", set.name(), if threads == 1 { "" } else { "s" });
        let info = DeviceInfo { backend: Backend::Cpu, name, driver: String::new(), software: false };
        Ok(Self { info, kind: Kind::Cpu { level, threads } })
    }

    fn gpu(adapter: &wgpu::Adapter, options: &DeviceOptions) -> Result<Self> {
        let (device, queue) = pollster::block_on(adapter.request_device(&Self::wgpu_descriptor(adapter)))
            .map_err(|error| Error::Unavailable(format!("cannot open {}: {error}", adapter.get_info().name)))?;
        Self::from_wgpu(device, queue, options)
    }

    pub(crate) fn tracer(&self, scene: &Packed, timings: &mut Timings) -> Result<Box<dyn Tracer>> {
        Ok(match &self.kind {
            Kind::Cpu { level, threads } => Box::new(CpuTracer::new(*level, *threads, scene, timings)?),
            Kind::Gpu(gpu) => Box::new(GpuTracer::new(gpu.clone(), scene, timings)?),
        })
    }
}

fn find_adapter(options: &DeviceOptions) -> Result<wgpu::Adapter> {
    let backend = options.backend;
    let index = options.adapter.as_ref().and_then(|text| text.parse::<usize>().ok());
    // Indices count the adapters of every API.
    let adapters = gpu::adapters(if index.is_some() { Backend::Auto.apis() } else { backend.apis() });
    let mut offered: Vec<_> = adapters.into_iter().enumerate().collect();
    offered.retain(|(_, adapter)| backend.apis().contains(adapter.get_info().backend.into()));
    if offered.is_empty() {
        let kind = if backend == Backend::Auto { "GPU" } else { backend.name() };
        return Err(Error::Unavailable(format!(
            "no {kind} adapter was found: {}, or use the cpu backend",
            backend.advice()
        )));
    }
    let wanted = options.adapter.as_deref().unwrap_or_default();
    let named = |adapter: &wgpu::Adapter| adapter.get_info().name.to_lowercase().contains(&wanted.to_lowercase());
    // A number that is no index, such as 4090, is part of a name.
    let found = offered.iter().find(|(place, _)| Some(*place) == index);
    let found =
        found.or_else(|| offered.iter().find(|(_, adapter)| index.is_none_or(|index| index >= 100) && named(adapter)));
    found.map(|(_, adapter)| adapter.clone()).ok_or_else(|| {
        let names: Vec<_> = offered.iter().map(|(_, adapter)| adapter.get_info().name).collect();
        Error::Unavailable(format!("no adapter matches \"{wanted}\"; {backend} has: {}", names.join("; ")))
    })
}
