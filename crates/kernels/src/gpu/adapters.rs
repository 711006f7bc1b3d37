//! Finding this machine's GPUs, and opening one.

use std::sync::{LazyLock, OnceLock};

use burn::tensor::Device;
use cubecl::future::block_on;
use cubecl::wgpu::{WgpuSetup, wgpu};
use wgpu::{Backend, DeviceType, Features};

use super::buffer::cube_device;
use super::faults;

/// The best first. OpenGL is a last resort for old drivers.
const APIS: [Backend; 4] = [Backend::Vulkan, Backend::Metal, Backend::Dx12, Backend::Gl];

/// One way to reach one GPU, or a program that imitates a GPU.
pub struct Adapter {
    pub name: String,
    pub kind: AdapterKind,
    /// Vulkan, Metal, DirectX 12 or OpenGL, as wgpu spells them.
    pub api: &'static str,
    pub driver: String,
    instance: wgpu::Instance,
    adapter: wgpu::Adapter,
    opened: OnceLock<Result<(Device, wgpu::Device), String>>,
}

/// The likeliest to be fast first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AdapterKind {
    Discrete,
    Integrated,
    Virtual,
    Other,
    /// Runs on the CPU, far more slowly than the CPU's own kernels.
    Software,
}

/// Every adapter that can run kernels, the best first. Nothing touches a GPU before this is called.
pub fn adapters() -> &'static [Adapter] {
    static ALL: LazyLock<Vec<Adapter>> = LazyLock::new(|| {
        let mut found = Vec::new();
        for api in APIS {
            // Starting an API takes time, and would mostly list the same cards again.
            if found.iter().all(|adapter: &Adapter| adapter.kind == AdapterKind::Software) {
                found.extend(adapters_of(api));
            }
        }
        found.sort_by_key(|adapter| adapter.kind);
        found
    });
    &ALL
}

fn adapters_of(api: Backend) -> impl Iterator<Item = Adapter> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: api.into(),
        flags: wgpu::InstanceFlags::empty().with_env(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let computes = |adapter: &wgpu::Adapter| {
        adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
    };
    block_on(instance.enumerate_adapters(api.into())).into_iter().filter(computes).map(
        move |adapter| {
            let info = adapter.get_info();
            Adapter {
                name: info.name,
                kind: match info.device_type {
                    DeviceType::DiscreteGpu => AdapterKind::Discrete,
                    DeviceType::IntegratedGpu => AdapterKind::Integrated,
                    DeviceType::VirtualGpu => AdapterKind::Virtual,
                    DeviceType::Other => AdapterKind::Other,
                    DeviceType::Cpu => AdapterKind::Software,
                },
                api: api.to_str(),
                driver: format!("{} {}", info.driver, info.driver_info).trim().into(),
                instance: instance.clone(),
                adapter,
                opened: OnceLock::new(),
            }
        },
    )
}

impl Adapter {
    /// The same device each time.
    pub fn open(&self) -> Result<Device, String> {
        let opened = self.opened.get_or_init(|| self.start().map_err(|error| error.to_string()));
        opened.clone().map(|(device, _)| device)
    }

    /// Loses the device for good, as a reset of its driver would. It is for testing what then happens.
    pub fn disconnect(&self) {
        if let Some(Ok((_, driver))) = self.opened.get() {
            driver.destroy();
        }
    }

    /// The kernels' tests get only what WebGPU promises of every card, so that wgpu checks each launch.
    fn limits(&self) -> wgpu::Limits {
        if cfg!(test) { wgpu::Limits::default() } else { self.adapter.limits() }
    }

    fn start(&self) -> Result<(Device, wgpu::Device), Box<dyn std::error::Error>> {
        // CubeCL counts on every feature that the adapter has.
        let unwanted = Features::MAPPABLE_PRIMARY_BUFFERS | Features::all_experimental_mask();
        let (device, queue) = block_on(self.adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: self.adapter.features().difference(unwanted),
            required_limits: self.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        }))?;
        let setup = WgpuSetup {
            instance: self.instance.clone(),
            adapter: self.adapter.clone(),
            device: device.clone(),
            queue,
            backend: self.adapter.get_info().backend,
        };
        let opened = Device::wgpu_options().setup(setup).init()?;
        faults::watch(&device, cube_device(&opened).ok_or("it is no GPU")?);
        Ok((opened, device))
    }
}
