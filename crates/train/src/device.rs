//! The choice of device.

use std::fmt;
use std::str::FromStr;

use burn::tensor::Device;

use crate::{Error, Result};

/// A Burn backend. All but the first exist only in a build with the feature of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Burn's Flex, with our kernels.
    #[default]
    Cpu,
    NdArray,
    Wgpu,
}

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
            Self::Wgpu => crate::adapters::open(None),
            #[allow(unreachable_patterns)]
            _ => Err(self.not_built()),
        }
    }

    pub(crate) fn not_built(self) -> Error {
        Error::Backend(format!(
            "this purr was built without the {self} backend. Build it with --features {self}, or use --backend cpu"
        ))
    }
}

impl Processor {
    /// One of [`crate::adapters`], a software one too, by its index or by part of its name.
    pub fn on_adapter(choice: &str) -> Result<Self> {
        crate::adapters::open(Some(choice))
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Cpu => "cpu",
            Self::NdArray => "ndarray",
            Self::Wgpu => "wgpu",
        })
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = [Self::Cpu, Self::NdArray, Self::Wgpu]
            .into_iter()
            .find(|backend| backend.to_string() == name);
        known.ok_or_else(|| Error::Setting("the backends are cpu, ndarray and wgpu".into()))
    }
}
