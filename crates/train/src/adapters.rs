//! The GPUs that the `wgpu` backend can use, and the choice among them.

use burn::tensor::Device;
use serde::Serialize;

use crate::{DeviceProblem, Result};

/// A GPU, or software that imitates one.
#[derive(Clone, Debug, Serialize)]
pub struct Adapter {
    pub index: usize,
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `other` or `software`.
    pub kind: String,
    pub api: String,
    pub driver: String,
    /// Whether [`crate::Backend::Wgpu`] takes this one. It never takes a software one.
    pub default: bool,
}

/// The best first.
pub fn adapters() -> Result<Vec<Adapter>> {
    #[cfg(feature = "wgpu")]
    {
        use purr_kernels::gpu;
        let describe = |(index, adapter): (usize, &gpu::Adapter)| Adapter {
            index,
            name: adapter.name.clone(),
            kind: format!("{:?}", adapter.kind).to_lowercase(),
            api: adapter.api.into(),
            driver: adapter.driver.clone(),
            default: index == 0 && adapter.kind != gpu::AdapterKind::Software,
        };
        Ok(gpu::adapters().iter().enumerate().map(describe).collect())
    }
    #[cfg(not(feature = "wgpu"))]
    Err(DeviceProblem::NotBuilt(crate::Backend::Wgpu).into())
}

/// The chosen adapter's device, and its name.
pub(crate) fn open(choice: Option<&str>) -> Result<(Device, String)> {
    let Adapter { index, name, .. } = choose(&adapters()?, choice)?.clone();
    #[cfg(feature = "wgpu")]
    let opened = purr_kernels::gpu::adapters()[index].open();
    #[cfg(not(feature = "wgpu"))]
    let opened = Err("this build has no GPU backend");
    match opened {
        Ok(device) => Ok((device, name)),
        Err(cause) => Err(DeviceProblem::Unopened { index, name, cause: cause.to_string() }.into()),
    }
}

fn choose<'a>(adapters: &'a [Adapter], choice: Option<&str>) -> Result<&'a Adapter> {
    let Some(choice) = choice else {
        let software = adapters.first().map(|adapter| adapter.name.clone());
        let default = adapters.iter().find(|adapter| adapter.default);
        return default.ok_or(DeviceProblem::NoGpu { software }.into());
    };
    // A number past the list may still be part of a name, as in 4090.
    let by_index = choice.parse().ok().and_then(|index: usize| adapters.get(index));
    let part = choice.to_lowercase();
    let is_named = |adapter: &&Adapter| {
        [&adapter.name, &adapter.kind]
            .iter()
            .any(|text| part.len() > 2 && text.to_lowercase().contains(&part))
    };
    let found = by_index.or_else(|| adapters.iter().find(is_named));
    found.ok_or_else(|| DeviceProblem::Unknown(choice.into()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chooses_by_index_name_or_kind_and_software_only_when_asked() {
        let adapter = |index, name: &str, kind: &str| Adapter {
            index,
            name: name.into(),
            kind: kind.into(),
            api: "vulkan".into(),
            driver: String::new(),
            default: index == 0,
        };
        let all = [
            adapter(0, "NVIDIA GeForce RTX 4090", "discrete"),
            adapter(1, "Intel UHD 630", "integrated"),
            adapter(2, "llvmpipe", "software"),
        ];
        let index = |choice| choose(&all, choice).ok().map(|adapter| adapter.index);
        let choices = ["1", "4090", "INTEL", "software", "3", "amd", ""].map(Some);
        assert_eq!(choices.map(index), [Some(1), Some(0), Some(1), Some(2), None, None, None]);
        assert_eq!(index(None), Some(0));
        assert!(choose(&all[2..], None).unwrap_err().to_string().contains("only llvmpipe"));
    }
}
