//! One tile of the integer product, with the best instructions that the CPU has.

use std::sync::LazyLock;

#[cfg(target_arch = "aarch64")]
use super::arm::kernels;
#[cfg(target_arch = "x86_64")]
use super::x86::kernels;
use crate::cpu::matrix::Matrix;
use crate::cpu::memory::prefetch;

/// The rows and the outputs of a tile.
pub const ROWS: usize = 6;
pub const PANEL: usize = 64;
/// The products that one instruction adds to each sum.
pub const STEP: usize = 4;

pub type Sums = [[i32; PANEL]; ROWS];

/// Takes the activations, a panel of weights as deep as they are, an address to prefetch from, and the sums.
pub type Kernel = unsafe fn(Matrix<u8>, &[i8], *const i8, &mut Sums);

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

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn kernels() -> Vec<(&'static str, bool, Kernel)> {
    Vec::new()
}

/// Keeps `HEIGHT` rows of `VECTORS` vectors of sums in registers at a time.
///
/// # Safety
/// `V` must be a vector of `i32`, and the sizes must be those that [`multiply_tile`] asserts.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]
pub unsafe fn tile<V: Copy, const HEIGHT: usize, const VECTORS: usize>(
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
            // SAFETY: they hold integers.
            let mut registers: [[V; VECTORS]; HEIGHT] = unsafe { std::mem::zeroed() };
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
                let sums = sums[first..][..VECTORS * lanes].as_mut_ptr();
                // SAFETY: the slice is as long as the vectors, which hold integers.
                unsafe { sums.cast::<[V; VECTORS]>().write_unaligned(registers) };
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
