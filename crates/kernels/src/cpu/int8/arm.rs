//! The integer dot products of 64-bit ARM.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use fearless_simd::Neon;

use super::Kernel;
use super::loops::{Dot, Factors, write};
use crate::cpu::matrix::Block;

/// Those that the CPU has are `Some`. The best is first, and each has its name for `PURR_SIMD`.
pub fn kernels() -> Vec<(&'static str, Option<Kernel>)> {
    let kernel = |has_it: bool, write| has_it.then_some(Kernel { write, is_wide: false });
    vec![
        ("i8mm", kernel(is_aarch64_feature_detected!("i8mm"), i8mm)),
        ("dotprod", kernel(is_aarch64_feature_detected!("dotprod"), dotprod)),
    ]
}

macro_rules! kernel {
    ($name:ident, $feature:literal, $instruction:literal, is_centred: $is_centred:literal) => {
        #[target_feature(enable = $feature)]
        unsafe fn $name(factors: &Factors, block: &mut Block) {
            #[inline]
            #[target_feature(enable = $feature)]
            fn instruction(mut sum: int32x4_t, left: int32x4_t, right: int32x4_t) -> int32x4_t {
                // SAFETY: this function requires the instruction, which touches only registers.
                unsafe {
                    asm!(
                        concat!($instruction, " {0:v}.4s, {1:v}.16b, {2:v}.16b"),
                        inout(vreg) sum, in(vreg) left, in(vreg) right,
                        options(pure, nomem, nostack, preserves_flags),
                    );
                }
                sum
            }

            #[derive(Clone, Copy)]
            struct Instruction;

            impl Dot for Instruction {
                type Register = int32x4_t;
                const IS_CENTRED: bool = $is_centred;

                #[inline(always)]
                fn splat(self, activations: i32) -> int32x4_t {
                    let top_bits = i32::from_ne_bytes([if $is_centred { 128 } else { 0 }; 4]);
                    // SAFETY: every such CPU has NEON.
                    unsafe { veorq_s32(vdupq_n_s32(activations), vdupq_n_s32(top_bits)) }
                }

                #[inline(always)]
                fn dot(self, sum: int32x4_t, left: int32x4_t, right: int32x4_t) -> int32x4_t {
                    // SAFETY: only the kernel around it, which requires the instruction, knows this type.
                    unsafe { instruction(sum, left, right) }
                }
            }

            write::<_, _, 6, 4, 4>(Neon::assume_supported(), Instruction, factors, block)
        }
    };
}

kernel!(i8mm, "neon,i8mm", "usdot", is_centred: false);
// These CPUs multiply only bytes of one sign.
kernel!(dotprod, "neon,dotprod", "sdot", is_centred: true);
