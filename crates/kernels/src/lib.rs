//! Tuned tensor operations, as Burn backend extensions.
//!
//! Every operation here takes and returns ordinary Burn tensors and runs on every backend. On the
//! CPU backend (Flex) it runs a vectorized, threaded kernel and registers its backward pass with
//! Burn's autodiff. Anywhere else it is a few lines of plain Burn, which the tests also use to
//! check the kernel.
//!
//! Pictures are channels-last: `[batch, height, width, channels]`. A weight has one output a row.

#![allow(unsafe_code)]

mod bridge;
mod cpu;
mod ops;
pub mod stand_in;
#[cfg(test)]
mod testing;

pub use cpu::gram::byte_gram;
pub use cpu::threads::with_threads_awake;
pub use ops::adam::{FusedAdam, WeightDecay};
pub use ops::attention::attention;
pub use ops::batch_norm::{Normalized, batch_norm};
pub use ops::conv::{conv, depthwise_conv};
pub use ops::finish::{Activation, Finish};
pub use ops::layer_norm::layer_norm;
pub use ops::linear::{ByteRows, byte_linear, linear};
pub use ops::log_softmax::log_softmax;
pub use ops::pool::max_pool;
pub use ops::weighted_total::weighted_total;
pub use ops::window::Window;

/// Whether the kernels run on this device, rather than their plain-Burn defaults.
pub fn is_tuned(device: &burn::tensor::Device) -> bool {
    use burn::tensor::{Device, GradientCheckpointingStrategy::Balanced};

    device.gradient_checkpointing_strategy() != Some(Balanced)
        && device.clone().without_autodiff() == Device::flex()
}
