//! The names of the backends.

use std::fmt;
use std::str::FromStr;

/// A Burn backend. All but the first exist only in a build with the feature of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// Burn's Flex, with our kernels.
    #[default]
    Cpu,
    NdArray,
    Wgpu,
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
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = [Self::Cpu, Self::NdArray, Self::Wgpu]
            .into_iter()
            .find(|backend| backend.to_string() == name);
        known.ok_or("the backends are cpu, ndarray and wgpu")
    }
}
