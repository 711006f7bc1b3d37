//! The integer dot products of x86-64.

use std::arch::x86_64::*;

use fearless_simd::{Avx2, Avx512, Level, Simd};

use super::Kernel;
use super::loops::{Dot, Factors, write};
use crate::cpu::matrix::Block;

/// Those that the CPU has are `Some`. The best is first, and each has its name for `PURR_SIMD`.
pub fn kernels() -> Vec<(&'static str, Option<Kernel>)> {
    let (level, has_vnni) = (Level::new(), is_x86_feature_detected!("avx512vnni"));
    let kernel = |has_it: bool, write, is_wide| {
        (has_it && level.as_avx2().is_some()).then_some(Kernel { write, is_wide })
    };
    vec![
        ("avx512", kernel(level.as_avx512().is_some(), avx512, false)),
        (
            "avx512vnni",
            kernel(has_vnni && is_x86_feature_detected!("avx512vl"), early_avx512, false),
        ),
        ("avxvnni", kernel(is_x86_feature_detected!("avxvnni"), avx_vnni, false)),
        ("avx2", kernel(true, avx2, true)),
    ]
}

unsafe fn avx512(factors: &Factors, block: &mut Block) {
    // SAFETY: the caller vouches for this level, which includes VNNI.
    let simd = unsafe { Avx512::assume_supported() };
    simd.vectorize(
        #[inline(always)]
        || write::<_, _, 6, 4, 4>(simd, Avx512Vnni, factors, block),
    )
}

/// Cascade Lake has the products, but not all that the library's AVX-512 asks for.
#[target_feature(enable = "avx512vl,avx512vnni,bmi1,bmi2,cmpxchg16b,lzcnt,movbe,popcnt,xsave")]
unsafe fn early_avx512(factors: &Factors, block: &mut Block) {
    // SAFETY: the caller vouches for AVX2.
    write::<_, _, 6, 4, 8>(unsafe { Avx2::assume_supported() }, Avx512Vnni, factors, block)
}

#[target_feature(enable = "avxvnni,bmi1,bmi2,cmpxchg16b,f16c,fma,lzcnt,movbe,popcnt,xsave")]
unsafe fn avx_vnni(factors: &Factors, block: &mut Block) {
    // SAFETY: the caller vouches for AVX2.
    write::<_, _, 6, 2, 2>(unsafe { Avx2::assume_supported() }, AvxVnni, factors, block)
}

unsafe fn avx2(factors: &Factors, block: &mut Block) {
    // SAFETY: the caller vouches for AVX2.
    let simd = unsafe { Avx2::assume_supported() };
    simd.vectorize(
        #[inline(always)]
        || write::<_, _, 6, 2, 2>(simd, Words, factors, block),
    )
}

macro_rules! dot {
    ($name:ident, $register:ty, $splat:ident, is_wide: $is_wide:literal, |$sum:ident, $bytes:ident, $weights:ident| $dot:block) => {
        #[derive(Clone, Copy)]
        struct $name;

        impl Dot for $name {
            type Register = $register;
            const IS_WIDE: bool = $is_wide;

            #[inline(always)]
            fn splat(self, activations: i32) -> $register {
                // SAFETY: only a kernel above that has the instructions uses this type.
                unsafe { $splat(activations) }
            }

            #[inline(always)]
            fn dot(self, $sum: $register, $bytes: $register, $weights: $register) -> $register {
                // SAFETY: as above.
                unsafe { $dot }
            }
        }
    };
}

dot!(Avx512Vnni, __m512i, _mm512_set1_epi32, is_wide: false, |sum, bytes, weights| {
    _mm512_dpbusd_epi32(sum, bytes, weights)
});
dot!(AvxVnni, __m256i, _mm256_set1_epi32, is_wide: false, |sum, bytes, weights| {
    _mm256_dpbusd_avx_epi32(sum, bytes, weights)
});
// AVX2's own product of bytes saturates.
dot!(Words, __m256i, _mm256_set1_epi32, is_wide: true, |sum, words, weights| {
    _mm256_add_epi32(sum, _mm256_madd_epi16(words, weights))
});
