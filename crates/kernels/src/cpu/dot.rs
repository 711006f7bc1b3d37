//! The product of many examples with few rows of weights, as in logistic or softmax regression.
//!
//! So few outputs cannot fill a vector, so the vectors run along the features instead. The work
//! is bound by reading the examples, which is why they may stay bytes.

use super::matrix::{Block, Matrix, MatrixMut};
use super::memory::{arbitrary, prefetch};
use super::simd::*;
use super::threads::{Shares, even_ranges, pieces};

/// `examples x weights^T` on all threads. `then` sees each block of the result while it is in cache.
pub fn dot_products<T: Number>(
    examples: Matrix<T>,
    weights: Matrix,
    then: impl Fn(&mut Block) + Sync,
) -> Vec<f32> {
    const BLOCK_ROWS: usize = 48;
    let ([count, features], [outputs, _]) = (examples.dims(), weights.dims());
    let mut result = arbitrary(count * outputs);
    Shares::new(count, count * features * outputs.max(4)).fill(
        &mut result,
        outputs,
        |share, part| {
            for (rows, part) in pieces(share, BLOCK_ROWS).zip(part.chunks_mut(BLOCK_ROWS * outputs))
            {
                part.fill(0.0);
                let mut block =
                    Block { rows, columns: 0..outputs, target: MatrixMut::new(part, outputs) };
                let examples = examples.some_rows(block.rows.clone());
                vectorized!(simd => add_block(simd, examples, weights, &mut block.target));
                then(&mut block);
            }
        },
    );
    result
}

#[inline(always)]
fn add_block<S: Simd, T: Number>(
    simd: S,
    examples: Matrix<T>,
    weights: Matrix,
    result: &mut MatrixMut,
) {
    const GROUP: usize = 5;
    /// The weights of one pass fit the first-level cache.
    const WEIGHTS_A_PASS: usize = 5 << 10;
    let ([count, features], [outputs, _]) = (examples.dims(), weights.dims());
    for features in pieces(0..features, WEIGHTS_A_PASS / outputs.min(GROUP) / 64 * 64) {
        let examples = examples.some_columns(features.clone());
        for group in even_ranges(outputs, outputs.div_ceil(GROUP), 1) {
            let weights = weights.block(group.clone(), features.clone());
            let result = &mut result.block(0..count, group.clone());
            macro_rules! add_group {
                ($($outputs:literal)*) => {
                    match group.len() {
                        $(
                            $outputs if const { has_32_registers::<S>() } => add_tiles::<S, T, 4, $outputs>(simd, examples, weights, result),
                            $outputs => add_tiles::<S, T, { if $outputs > 3 { 2 } else { 3 } }, $outputs>(simd, examples, weights, result),
                        )*
                        _ => unreachable!("no group has this size"),
                    }
                };
            }
            add_group!(1 2 3 4 5);
        }
    }
}

// Out of line, so that each shape has the registers to itself.
#[inline(never)]
#[allow(clippy::needless_range_loop)]
fn add_tiles<S: Simd, T: Number, const ROWS: usize, const OUTPUTS: usize>(
    simd: S,
    examples: Matrix<T>,
    weights: Matrix,
    result: &mut MatrixMut,
) {
    let [count, features] = examples.dims();
    assert!(examples.has_whole_rows() && weights.has_whole_rows() && weights.dims()[1] == features);
    let scale = examples.scale * weights.scale;
    let weights: [_; OUTPUTS] = std::array::from_fn(|output| weights.row(output));
    let (whole, [stride, _]) = (features - features % lanes(simd), examples.strides());
    simd.vectorize(
        #[inline(always)]
        move || {
            for first in (0..count).step_by(ROWS) {
                // A short last tile repeats its last row.
                let rows: [_; ROWS] =
                    std::array::from_fn(|r| examples.row((first + r).min(count - 1)));
                let mut sums = [[splat(simd, 0.0); OUTPUTS]; ROWS];
                for at in (0..whole).step_by(lanes(simd)) {
                    if size_of::<T>() == 1 {
                        // A step reads at most one cache line, so one row ahead a step keeps up.
                        let row = at / lanes(simd) % ROWS;
                        prefetch(rows[0].as_ptr().wrapping_add((2 * ROWS + row) * stride + at));
                    }
                    // SAFETY: every row is `features` long, and `at` is a vector or more short of that.
                    unsafe { add_step(simd, rows, weights, at..at + lanes(simd), &mut sums) };
                }
                if whole < features {
                    // SAFETY: every row is `features` long.
                    unsafe { add_step(simd, rows, weights, whole..features, &mut sums) };
                }
                let mut totals = [[0.0; OUTPUTS]; ROWS];
                for r in 0..ROWS {
                    for output in 0..OUTPUTS {
                        totals[r][output] = sums[r][output].reduce_sum();
                    }
                }
                for (row, totals) in (first..count).zip(totals) {
                    for (target, total) in result.row(row)[..OUTPUTS].iter_mut().zip(totals) {
                        *target += total * scale;
                    }
                }
            }
        },
    )
}

/// # Safety
/// `features` must lie within every row and every row of weights.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
unsafe fn add_step<S: Simd, T: Number, const ROWS: usize, const OUTPUTS: usize>(
    simd: S,
    rows: [&[T]; ROWS],
    weights: [&[f32]; OUTPUTS],
    features: std::ops::Range<usize>,
    sums: &mut [[Vector<S>; OUTPUTS]; ROWS],
) {
    let mut values = [splat(simd, 0.0); ROWS];
    for r in 0..ROWS {
        // SAFETY: the caller's promise.
        values[r] = load(simd, unsafe { rows[r].get_unchecked(features.clone()) });
    }
    for output in 0..OUTPUTS {
        // SAFETY: the caller's promise.
        let weight = load(simd, unsafe { weights[output].get_unchecked(features.clone()) });
        for r in 0..ROWS {
            sums[r][output] = values[r].mul_add(weight, sums[r][output]);
        }
    }
}
