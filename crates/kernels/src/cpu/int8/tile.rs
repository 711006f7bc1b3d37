//! One tile of the integer product, with the best instructions that the CPU has.

use std::sync::LazyLock;

use crate::cpu::matrix::Matrix;

/// The rows and the outputs of a tile.
pub const ROWS: usize = 6;
pub const PANEL: usize = 64;
/// The products that one instruction adds to each sum.
pub const STEP: usize = 4;

pub type Sums = [[i32; PANEL]; ROWS];

/// Takes the activations, a panel of weights as deep as they are, an address to prefetch from, and the sums.
type Kernel = unsafe fn(Matrix<u8>, &[i8], *const i8, &mut Sums);

static BEST: LazyLock<Option<Kernel>> = LazyLock::new(|| {
    let limit = std::env::var("PURR_SIMD").unwrap_or_default();
    let all = kernels();
    let first = all.iter().position(|(name, ..)| *name == limit).unwrap_or(0);
    let best = all[first..].iter().find(|(_, is_present, _)| *is_present);
    best.filter(|_| limit != "baseline").map(|&(.., kernel)| kernel)
});

/// Whether this CPU has a kernel that is quicker than floats.
pub fn is_supported() -> bool {
    BEST.is_some()
}

/// Sets `sums` to the products of each row of `left` with each output of `panel`.
#[inline]
pub fn multiply_tile(left: Matrix<u8>, panel: &[i8], ahead: *const i8, sums: &mut Sums) {
    let [rows, depth] = left.dims();
    assert!(
        left.has_whole_rows() && rows == ROWS && depth % STEP == 0 && panel.len() == depth * PANEL
    );
    // SAFETY: the CPU has this kernel's instructions, and the assertion holds its sizes.
    unsafe { BEST.expect("the caller asks whether int8 is supported")(left, panel, ahead, sums) }
}

/// The best first, each with its name for `PURR_SIMD` and whether the CPU has it.
fn kernels() -> Vec<(&'static str, bool, Kernel)> {
    #[cfg(target_arch = "x86_64")]
    return x86::kernels();
    #[cfg(not(target_arch = "x86_64"))]
    Vec::new()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::*;
    use crate::cpu::memory::prefetch;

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
        unsafe {
            tile::<__m512i, 6, 4>(left, panel, ahead, sums, |word| _mm512_set1_epi32(word), dot)
        }
    }

    #[target_feature(enable = "avx2,avxvnni")]
    unsafe fn avx_vnni(left: Matrix<u8>, panel: &[i8], ahead: *const i8, sums: &mut Sums) {
        let dot = |sum, bytes, weights| _mm256_dpbusd_avx_epi32(sum, bytes, weights);
        // SAFETY: the sizes are the caller's promise.
        unsafe {
            tile::<__m256i, 6, 2>(left, panel, ahead, sums, |word| _mm256_set1_epi32(word), dot)
        }
    }

    #[target_feature(enable = "avx2")]
    unsafe fn avx2(left: Matrix<u8>, panel: &[i8], ahead: *const i8, sums: &mut Sums) {
        // AVX2's own product of bytes saturates, so the even and the odd ones are widened apart.
        let dot = |sum, bytes, weights| {
            let even_weights = _mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(weights));
            let even =
                _mm256_madd_epi16(_mm256_and_si256(bytes, _mm256_set1_epi16(0xff)), even_weights);
            let odd =
                _mm256_madd_epi16(_mm256_srli_epi16::<8>(bytes), _mm256_srai_epi16::<8>(weights));
            _mm256_add_epi32(sum, _mm256_add_epi32(even, odd))
        };
        // SAFETY: the sizes are the caller's promise.
        unsafe {
            tile::<__m256i, 3, 2>(left, panel, ahead, sums, |word| _mm256_set1_epi32(word), dot)
        }
    }

    /// Keeps `HEIGHT` rows of `VECTORS` vectors of sums in registers at a time.
    ///
    /// # Safety
    /// The sizes must be those that [`multiply_tile`] asserts.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn tile<V: bytemuck::Pod, const HEIGHT: usize, const VECTORS: usize>(
        left: Matrix<u8>,
        panel: &[i8],
        ahead: *const i8,
        sums: &mut Sums,
        splat: impl Fn(i32) -> V,
        dot: impl Fn(V, V, V) -> V,
    ) {
        let (lanes, stride) = (size_of::<V>() / STEP, left.strides()[0]);
        for first in (0..PANEL).step_by(VECTORS * lanes) {
            for top in (0..ROWS).step_by(HEIGHT) {
                let mut registers = [[splat(0); VECTORS]; HEIGHT];
                for step in 0..left.dims()[1] / STEP {
                    // SAFETY: the panel has `PANEL` words for each step, and each row of `left` one.
                    unsafe {
                        let weights = panel.as_ptr().add((step * PANEL + first) * STEP);
                        let weights = weights.cast::<[V; VECTORS]>().read_unaligned();
                        for row in 0..HEIGHT {
                            let word = left.start().add((top + row) * stride + step * STEP);
                            let bytes = splat(word.cast::<i32>().read_unaligned());
                            for vector in 0..VECTORS {
                                registers[row][vector] =
                                    dot(registers[row][vector], bytes, weights[vector]);
                            }
                        }
                    }
                    prefetch(ahead.wrapping_add(step * 16));
                }
                for (sums, registers) in sums[top..].iter_mut().zip(registers) {
                    sums[first..][..VECTORS * lanes]
                        .copy_from_slice(bytemuck::cast_slice(&registers));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn every_kernel_that_the_cpu_has_is_exact_even_at_the_extremes() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        for case in 0..20 {
            let depth = STEP * rng.random_range(1..200);
            let left: Vec<u8> =
                (0..ROWS * depth).map(|_| if case < 2 { 255 } else { rng.random() }).collect();
            let panel: Vec<i8> =
                (0..PANEL * depth).map(|_| [127, -128, rng.random()][case.min(2)]).collect();
            let weight = |output, at| panel[(at / STEP * PANEL + output) * STEP + at % STEP];
            let expected: Sums = std::array::from_fn(|row| {
                std::array::from_fn(|output| {
                    (0..depth)
                        .map(|at| i32::from(left[row * depth + at]) * i32::from(weight(output, at)))
                        .sum()
                })
            });
            for (name, _, kernel) in kernels().into_iter().filter(|&(_, is_present, _)| is_present)
            {
                let mut found = [[0; PANEL]; ROWS];
                // SAFETY: the CPU has the kernel, and the sizes are those of a tile.
                unsafe { kernel(Matrix::new(&left, depth), &panel, panel.as_ptr(), &mut found) };
                assert_eq!(found, expected, "{name}");
            }
        }
    }
}
