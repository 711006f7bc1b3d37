//! The choice of device.

use burn::module::Module;
use burn::tensor::Device;

use crate::{Backend, DeviceProblem, Error, Result, adapters};

/// An opened device.
#[derive(Clone, Debug)]
pub struct Processor {
    pub backend: Backend,
    pub device: Device,
    /// For people: the backend and, for a GPU, the adapter.
    pub name: String,
    /// How the adapter was asked for, if it was.
    pub choice: Option<String>,
}

impl Default for Processor {
    fn default() -> Self {
        Self {
            backend: Backend::Cpu,
            device: Device::flex(),
            name: Backend::Cpu.to_string(),
            choice: None,
        }
    }
}

impl Backend {
    /// For `wgpu`, the best real GPU.
    pub fn open(self) -> Result<Processor> {
        match self {
            Self::Cpu => Ok(Processor::default()),
            #[cfg(feature = "ndarray")]
            #[allow(deprecated)]
            Self::NdArray => Ok(Processor {
                backend: self,
                device: Device::ndarray(),
                name: self.to_string(),
                choice: None,
            }),
            Self::Wgpu => Processor::on_gpu(None),
            #[allow(unreachable_patterns)]
            _ => Err(DeviceProblem::NotBuilt(self).into()),
        }
    }
}

impl Processor {
    /// One of [`crate::adapters`], a software one too, by its index or by part of its name.
    pub fn on_adapter(choice: &str) -> Result<Self> {
        Self::on_gpu(Some(choice))
    }

    fn on_gpu(choice: Option<&str>) -> Result<Self> {
        let (device, adapter) = adapters::open(choice)?;
        let backend = Backend::Wgpu;
        Ok(Self {
            backend,
            device,
            name: format!("{backend} ({adapter})"),
            choice: choice.map(Into::into),
        })
    }
}

pub(crate) fn device_of(model: &impl Module) -> Result<Device> {
    let device = model.devices().pop().map(Device::without_autodiff);
    device.ok_or_else(|| Error::Setting("the model has no parameters to train".into()))
}
