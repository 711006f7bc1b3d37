//! The integer dot products of 64-bit ARM.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use super::tile::{Kernel, PANEL, STEP, Sums, tile};
use crate::cpu::matrix::Matrix;

/// The best first, each with its name for `PURR_SIMD` and whether the CPU has it.
pub fn kernels() -> Vec<(&'static str, bool, Kernel)> {
    vec![
        ("i8mm", is_aarch64_feature_detected!("i8mm"), i8mm),
        ("dotprod", is_aarch64_feature_detected!("dotprod"), dotprod),
    ]
}

/// Adds the products of four neighbouring bytes to each lane of `$sum`.
macro_rules! dot {
    ($instruction:literal, $sum:expr, $left:expr, $right:expr) => {{
        let mut sum: int32x4_t = $sum;
        // SAFETY: each function that uses this requires its instruction, which touches only registers.
        unsafe {
            asm!(
                concat!($instruction, " {0:v}.4s, {1:v}.16b, {2:v}.16b"),
                inout(vreg) sum, in(vreg) $left, in(vreg) $right,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sum
    }};
}

#[target_feature(enable = "neon,i8mm")]
unsafe fn i8mm(left: Matrix<u8>, panel: &[i8], ahead: *const i8, sums: &mut Sums) {
    let dot = |sum, bytes: int32x4_t, weights: int32x4_t| dot!("usdot", sum, bytes, weights);
    // SAFETY: the sizes are the caller's promise.
    unsafe { tile::<int32x4_t, 6, 4>(left, panel, ahead, sums, |word| vdupq_n_s32(word), dot) }
}

/// These CPUs multiply only bytes of one sign. So 128 is taken off each activation, and its product
/// with the weights is put back afterwards.
#[target_feature(enable = "neon,dotprod")]
unsafe fn dotprod(left: Matrix<u8>, panel: &[i8], ahead: *const i8, sums: &mut Sums) {
    let dot = |sum, bytes: int32x4_t, weights: int32x4_t| dot!("sdot", sum, bytes, weights);
    let minus_128 = vreinterpretq_s32_s8(vdupq_n_s8(i8::MIN));
    let signed = |word| veorq_s32(vdupq_n_s32(word), minus_128);
    // SAFETY: the sizes are the caller's promise.
    unsafe { tile::<int32x4_t, 6, 4>(left, panel, ahead, sums, signed, dot) };

    let mut taken_off = [vdupq_n_s32(0); PANEL / 4];
    for step in panel.as_chunks::<{ PANEL * STEP }>().0 {
        for (sum, weights) in taken_off.iter_mut().zip(step.as_chunks::<16>().0) {
            // SAFETY: the chunk is one vector long.
            let weights = unsafe { vld1q_s8(weights.as_ptr()) };
            *sum = dot(*sum, minus_128, vreinterpretq_s32_s8(weights));
        }
    }
    for row in sums {
        for (sums, taken_off) in row.as_chunks_mut::<4>().0.iter_mut().zip(taken_off) {
            // SAFETY: the chunk is one vector long.
            unsafe { vst1q_s32(sums.as_mut_ptr(), vsubq_s32(vld1q_s32(sums.as_ptr()), taken_off)) };
        }
    }
}
