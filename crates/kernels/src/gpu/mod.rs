//! The kernels for any GPU, written in CubeCL, and what lets a training step run without the CPU.
//!
//! Nothing here is tuned at run time: sizes alone choose each kernel's tiles. So a first run waits
//! only for the driver's compiler, and sums are always taken in the same order.

mod adapters;
pub(crate) mod attention;
pub(crate) mod batch_norm;
pub(crate) mod buffer;
mod columns;
pub(crate) mod conv;
mod copy;
pub(crate) mod dense;
pub(crate) mod depthwise;
pub(crate) mod dropout;
mod epilogue;
pub(crate) mod faults;
mod in_place;
pub(crate) mod inner_product;
mod launch;
mod operand;
pub(crate) mod optimizers;
mod pictures;
pub(crate) mod pool;
mod product;
pub(crate) mod replay;
pub(crate) mod rows;
mod slide;

pub use adapters::{Adapter, AdapterKind, adapters};
pub use buffer::overwrite;
pub use pictures::{DevicePictures, Picks};
