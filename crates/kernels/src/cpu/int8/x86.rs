//! The integer dot products of x86-64.

use std::arch::x86_64::*;

use super::tile::{Kernel, Sums, tile};
use crate::cpu::matrix::Matrix;

/// The best first, each with its name for `PURR_SIMD` and whether the CPU has it.
pub fn kernels() -> Vec<(&'static str, bool, Kernel)> {
    let has_avx2 = is_x86_feature_detected!("avx2");
    vec![
        ("avx512", is_x86_feature_detected!("avx512vnni"), avx512_vnni),
        ("avxvnni", has_avx2 && is_x86_feature_detected!("avxvnni"), avx_vnni),
        ("avx2", has_avx2, avx2),
    ]
}

#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn avx512_vnni(left: Matrix<u8>, panel: &[i8], ahead: *const i8, sums: &mut Sums) {
    let dot = |sum, bytes, weights| _mm512_dpbusd_epi32(sum, bytes, weights);
    // SAFETY: the sizes are the caller's promise.
    unsafe { tile::<__m512i, 6, 4>(left, panel, ahead, sums, |word| _mm512_set1_epi32(word), dot) }
}

#[target_feature(enable = "avx2,avxvnni")]
unsafe fn avx_vnni(left: Matrix<u8>, panel: &[i8], ahead: *const i8, sums: &mut Sums) {
    let dot = |sum, bytes, weights| _mm256_dpbusd_avx_epi32(sum, bytes, weights);
    // SAFETY: the sizes are the caller's promise.
    unsafe { tile::<__m256i, 6, 2>(left, panel, ahead, sums, |word| _mm256_set1_epi32(word), dot) }
}

#[target_feature(enable = "avx2")]
unsafe fn avx2(left: Matrix<u8>, panel: &[i8], ahead: *const i8, sums: &mut Sums) {
    // AVX2's own product of bytes saturates, so the even and the odd ones are widened apart.
    let dot = |sum, bytes, weights| {
        let even_weights = _mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(weights));
        let even =
            _mm256_madd_epi16(_mm256_and_si256(bytes, _mm256_set1_epi16(0xff)), even_weights);
        let odd = _mm256_madd_epi16(_mm256_srli_epi16::<8>(bytes), _mm256_srai_epi16::<8>(weights));
        _mm256_add_epi32(sum, _mm256_add_epi32(even, odd))
    };
    // SAFETY: the sizes are the caller's promise.
    unsafe { tile::<__m256i, 3, 2>(left, panel, ahead, sums, |word| _mm256_set1_epi32(word), dot) }
}
