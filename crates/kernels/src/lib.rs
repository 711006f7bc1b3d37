//! Tuned tensor operations, as Burn backend extensions.
//!
//! Every operation here takes and returns ordinary Burn tensors and runs on every backend. On the
//! CPU backend (Flex) and on a GPU it runs a kernel of our own, and registers its backward pass
//! with Burn's autodiff. Anywhere else it is a few lines of plain Burn, which the tests also use to
//! check the kernels.
//!
//! Pictures are channels-last: `[batch, height, width, channels]`. A weight has one output a row.

#![allow(unsafe_code)]

mod bridge;
mod cpu;
mod devices;
#[cfg(feature = "wgpu")]
pub mod gpu;
mod ops;
mod repeater;
pub mod stand_in;
#[cfg(test)]
mod testing;

pub use cpu::gram::byte_gram;
pub use cpu::threads::with_threads_awake;
pub use devices::{Fault, fault_on, is_gpu, is_tuned, largest_tensor, snapshot};
pub use ops::adam::{FusedAdam, WeightDecay};
pub use ops::attention::attention;
pub use ops::batch_norm::{Normalized, batch_norm, update_average};
pub use ops::conv::{conv, depthwise_conv};
pub use ops::dropout::{Seed, dropout};
pub use ops::finish::{Activation, Finish};
pub use ops::layer_norm::layer_norm;
pub use ops::linear::{ByteRows, byte_linear, linear};
pub use ops::log_softmax::log_softmax;
pub use ops::motion::Motion;
pub use ops::pool::max_pool;
pub use ops::weighted_total::weighted_total;
pub use ops::window::Window;
pub use repeater::Repeater;
