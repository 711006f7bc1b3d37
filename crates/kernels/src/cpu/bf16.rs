//! Factors in bf16, which is the upper half of an f32.
//!
//! Two neighbours along a product's depth share the place of one float. The product then runs as usual,
//! over half the depth, and one instruction multiplies both halves and adds them to an f32 sum.

use std::arch::x86_64::*;
use std::sync::LazyLock;

use fearless_simd::Avx512;

use super::matrix::Matrix;
use super::memory::{LINE, Scratch, prefetch};
use super::simd::{LEVEL, Simd, Vector};

/// Whether the CPU has the instruction, and `PURR_SIMD` allows it.
pub fn is_supported() -> bool {
    static HAS_IT: LazyLock<bool> =
        LazyLock::new(|| LEVEL.as_avx512().is_some() && is_x86_feature_detected!("avx512bf16"));
    *HAS_IT
}

/// The instructions for a product in bf16, unless it is so shallow that writing its result bounds it.
pub fn for_depth(depth: usize) -> Option<Avx512> {
    LEVEL.as_avx512().filter(|_| depth >= 3 * LINE && is_supported())
}

/// A matrix whose columns were rounded and paired. It lies in memory the way its source did.
pub struct Pairs {
    words: Scratch,
    /// As it lies in memory.
    dims: [usize; 2],
    stride: usize,
    is_transposed: bool,
}

impl Pairs {
    /// The scale is left for the caller to apply.
    pub fn of(source: Matrix) -> Self {
        assert!(is_supported());
        let ([rows, columns], is_transposed) = (source.dims(), !source.has_whole_rows());
        let dims =
            if is_transposed { [columns.div_ceil(2), rows] } else { [rows, columns.div_ceil(2)] };
        // An odd number of lines spreads the rows over the cache's sets.
        let stride = (dims[1].div_ceil(LINE) | 1) * LINE;
        let mut words = Scratch::new(dims[0] * stride);
        // SAFETY: the assertion shows that the CPU has these instructions.
        unsafe {
            match is_transposed {
                true => pair_rows(source.transposed(), &mut words, stride),
                false => pair_neighbours(source, &mut words, stride),
            }
        }
        Self { words, dims, stride, is_transposed }
    }

    pub fn matrix(&self) -> Matrix<'_> {
        let stored = Matrix::strided(&self.words, self.dims, self.stride);
        if self.is_transposed { stored.transposed() } else { stored }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pair_neighbours(source: Matrix, words: &mut [f32], stride: usize) {
    for (row, words) in words.chunks_mut(stride).enumerate().take(source.dims()[0]) {
        let (whole, rest) = source.row(row).as_chunks::<{ 2 * LINE }>();
        let words = words.as_chunks_mut::<LINE>().0;
        for (values, words) in whole.iter().zip(&mut *words) {
            let (low, high) = values.split_at(LINE);
            [low, high].into_iter().for_each(|part| ask_ahead(part, source));
            *words = bytemuck::cast(rounded(low, high));
        }
        if !rest.is_empty() {
            let (low, high) = rest.split_at(rest.len().min(LINE));
            words[whole.len()] = bytemuck::cast(rounded(low, high));
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn pair_rows(source: Matrix, words: &mut [f32], stride: usize) {
    let riffle = const { riffle() };
    let rows = source.dims()[0];
    for (row, words) in (0..rows).step_by(2).zip(words.chunks_mut(stride)) {
        let below = if row + 1 < rows { source.row(row + 1) } else { &[] };
        let parts = source.row(row).chunks(LINE).zip(words.as_chunks_mut::<LINE>().0);
        for (index, (upper, words)) in parts.enumerate() {
            let lower = below.get(index * LINE..).unwrap_or_default();
            [upper, lower].into_iter().for_each(|part| ask_ahead(part, source));
            let halves = rounded(upper, lower);
            *words = bytemuck::cast(_mm512_permutexvar_epi16(bytemuck::cast(riffle), halves));
        }
    }
}

/// For the same `part` of a later row. The CPU does not foresee a walk down a narrow block.
#[inline(always)]
fn ask_ahead(part: &[f32], source: Matrix) {
    prefetch(part.as_ptr().wrapping_add(8 * source.strides()[0]));
}

/// The order that takes values from the two halves of a vector in turn.
const fn riffle() -> [u16; 2 * LINE] {
    let (mut order, mut at) = ([0; 2 * LINE], 0);
    while at < order.len() {
        order[at] = (at / 2 + at % 2 * LINE) as u16;
        at += 1;
    }
    order
}

/// A vector's worth of `low` and then of `high`, each filled up with zeros.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512bf16")]
fn rounded(low: &[f32], high: &[f32]) -> __m512i {
    let load = |values: &[f32]| {
        let mask = ((1u32 << values.len().min(LINE)) - 1) as u16;
        // SAFETY: the mask hides all beyond `values`.
        unsafe { _mm512_maskz_loadu_ps(mask, values.as_ptr()) }
    };
    // SAFETY: both types are any 64 bytes.
    unsafe { std::mem::transmute::<__m512bh, __m512i>(_mm512_cvtne2ps_pbh(load(high), load(low))) }
}

/// `sum` plus both products of each lane's pairs.
///
/// # Safety
/// The CPU must have bf16, and the vectors be those of AVX-512.
#[inline(always)]
pub unsafe fn dot<S: Simd>(left: Vector<S>, right: Vector<S>, sum: Vector<S>) -> Vector<S> {
    use std::mem::transmute_copy as same;

    /// The intrinsic would not be inlined into code that is compiled for AVX-512 alone.
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn instruction(left: __m512, right: __m512, mut sum: __m512) -> __m512 {
        // SAFETY: the caller vouches for the instruction, which touches only registers.
        unsafe {
            std::arch::asm!(
                "vdpbf16ps {}, {}, {}", inout(zmm_reg) sum, in(zmm_reg) left, in(zmm_reg) right,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sum
    }
    // SAFETY: the caller's promise makes each vector 16 floats.
    unsafe { same(&instruction(same(&left), same(&right), same(&sum))) }
}
