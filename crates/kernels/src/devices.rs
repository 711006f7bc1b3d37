//! What the rest of `purr` needs to know about the device that a tensor is on.

use burn::tensor::GradientCheckpointingStrategy::Balanced;
use burn::tensor::{Device, Tensor};

/// Whether the CPU kernels run on this device, rather than their plain-Burn defaults.
pub fn is_tuned(device: &Device) -> bool {
    keeps_results(device) && device.clone().without_autodiff() == Device::flex()
}

/// Whether the GPU kernels do.
pub fn is_gpu(device: &Device) -> bool {
    #[cfg(feature = "wgpu")]
    let is_reachable = crate::gpu::buffer::is_reachable(device);
    #[cfg(not(feature = "wgpu"))]
    let is_reachable = false;
    keeps_results(device) && is_reachable
}

/// The kernels cannot be run again in the backward pass, as gradient checkpointing asks.
fn keeps_results(device: &Device) -> bool {
    device.gradient_checkpointing_strategy() != Some(Balanced)
}

/// The tensor's present values, without autodiff, safe from a replayed step that overwrites its memory.
pub fn snapshot<const D: usize>(tensor: Tensor<D>) -> Tensor<D> {
    #[cfg(feature = "wgpu")]
    if is_gpu(&tensor.device()) {
        use crate::bridge::Storage;
        return crate::gpu::buffer::Buffer::take(tensor).copy().into_tensor();
    }
    tensor.without_autodiff()
}

/// The most bytes that one tensor can have there, if there is a limit.
#[cfg_attr(not(feature = "wgpu"), allow(unused_variables))]
pub fn largest_tensor(device: &Device) -> Option<u64> {
    #[cfg(feature = "wgpu")]
    return crate::gpu::buffer::largest(device);
    #[cfg(not(feature = "wgpu"))]
    None
}
