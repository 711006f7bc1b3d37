//! The kernels themselves: slices in, slices out, and no Burn.

#[cfg(target_arch = "x86_64")]
pub mod bf16;
pub mod columns;
pub mod depthwise;
pub mod dot;
pub mod epilogue;
pub mod gelu;
pub mod gram;
pub mod int8;
pub mod matrix;
pub mod memory;
pub mod pack;
pub mod panels;
pub mod patches;
pub mod product;
pub mod simd;
pub mod sparse;
pub mod threads;
pub mod tile;
pub mod tile_writer;
pub mod winograd;
