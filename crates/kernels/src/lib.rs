//! Tuned tensor operations, as Burn backend extensions.
//!
//! Every operation here takes and returns ordinary Burn tensors and runs on every backend. On the
//! CPU backend (Flex) and on a GPU it runs a kernel of our own, and registers its backward pass
//! with Burn's autodiff. Anywhere else it is a few lines of plain Burn, which the tests also use to
//! check the kernels.
//!
//! Pictures are channels-last: `[batch, height, width, channels]`. A weight has one output a row.

#![allow(unsafe_code)]

mod allocator;
mod autocast;
mod bridge;
mod cpu;
mod devices;
mod fault;
#[cfg(feature = "wgpu")]
pub mod gpu;
mod memo;
mod ops;
mod step_context;
mod step_runner;
#[cfg(test)]
mod testing;
pub mod trace;

pub use allocator::ReportingAllocator;
pub use autocast::autocast;
pub use cpu::gram::byte_gram;
pub use cpu::threads::with_threads_awake;
pub use devices::{is_gpu, is_tuned, largest_tensor, snapshot};
pub use fault::{Fault, Job, fault_on};
pub use memo::Memo;
pub use ops::activation::Activation;
pub use ops::adam::{FusedAdam, WeightDecay};
pub use ops::affine::AffineTransform;
pub use ops::attention::attention;
pub use ops::batch_norm::{Normalized, batch_norm, update_average};
pub use ops::colours::standardize_colours;
pub use ops::conv::{PackedFilters, conv, depthwise_conv};
pub use ops::dropout::dropout;
pub use ops::epilogue::Epilogue;
pub use ops::inner_product::inner_product;
pub use ops::int8::{Int8Rows, Int8Weight, int8_conv, int8_linear, runs_int8};
pub use ops::layer_norm::layer_norm;
pub use ops::linear::{ByteRows, byte_linear, linear};
pub use ops::log_softmax::log_softmax;
pub use ops::pool::{global_average, max_pool};
pub use ops::window::Window;
pub use step_context::{InPlace, MapTensors, Seed, StepContext};
pub use step_runner::{StepRunner, UpdateRule};
