//! The logarithm of softmax.

use burn::tensor::{Tensor, activation};

use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::memory::arbitrary;
use crate::cpu::simd::*;
use crate::cpu::threads::Shares;
use crate::is_tuned;

/// Multiply-adds that take as long as one value here.
const COST: usize = 100;

/// The logarithm of the softmax of each row.
pub fn log_softmax(input: Tensor<2>) -> Tensor<2> {
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&input.device()) {
        return crate::gpu::rows::log_softmax(input);
    }
    if !is_tuned(&input.device()) {
        return plain(input);
    }
    let dims = input.dims();
    let output = Array::new(forward(Array::of(&input).values(), dims), dims);
    register(output.clone(), [Parent::of(&input)], move |gradient, _| {
        [Some(Array::new(backward(output.values(), gradient.values(), dims), dims))]
    })
}

fn plain(input: Tensor<2>) -> Tensor<2> {
    activation::log_softmax(input, 1)
}

#[inline(always)]
pub(crate) fn largest<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let whole = values.chunks_exact(lanes(simd));
    let mut largest = load_or(simd, whole.remainder(), f32::NEG_INFINITY);
    for part in whole {
        largest = largest.max(load(simd, part));
    }
    largest.reduce_max()
}

fn forward(input: &[f32], [rows, columns]: [usize; 2]) -> Vec<f32> {
    /// Rows go through each stage together, so that the CPU overlaps their long chains of steps.
    const BLOCK: usize = 64;
    let mut output = arbitrary(input.len());
    Shares::new(rows, input.len() * COST).fill(&mut output, columns, |rows, output| {
        let blocks = input[rows.start * columns..rows.end * columns].chunks(BLOCK * columns);
        vectorized!(simd => for (input, output) in blocks.zip(output.chunks_mut(BLOCK * columns)) {
            let (mut tops, mut sums) = ([0.0; BLOCK], [1.0f32; BLOCK]);
            for (row, top) in input.chunks(columns).zip(&mut tops) {
                *top = largest(simd, row);
            }
            for ((row, top), total) in input.chunks(columns).zip(tops).zip(&mut sums) {
                let mut sum = splat(simd, 0.0);
                for part in row.chunks(lanes(simd)) {
                    sum += exp_of_negative(simd, load_or(simd, part, f32::NEG_INFINITY) - top);
                }
                *total = sum.reduce_sum();
            }
            let logs = sums.map(f32::ln);
            for (index, (row, output)) in input.chunks(columns).zip(output.chunks_mut(columns)).enumerate() {
                for (part, output) in row.chunks(lanes(simd)).zip(output.chunks_mut(lanes(simd))) {
                    store(simd, load(simd, part) - tops[index] - logs[index], output);
                }
            }
        })
    });
    output
}

fn backward(output: &[f32], gradient: &[f32], [rows, columns]: [usize; 2]) -> Vec<f32> {
    let mut result = arbitrary(output.len());
    Shares::new(rows, output.len() * COST).fill(&mut result, columns, |rows, result| {
        vectorized!(simd => for (row, result) in rows.zip(result.chunks_mut(columns)) {
            let (output, gradient) = (&output[row * columns..][..columns], &gradient[row * columns..][..columns]);
            let mut sum = splat(simd, 0.0);
            for part in gradient.chunks(lanes(simd)) {
                sum += load(simd, part);
            }
            let sum = sum.reduce_sum();
            for at in (0..columns).step_by(lanes(simd)) {
                let probability = exp_of_negative(simd, load(simd, &output[at..]));
                store(simd, probability.mul_add(-sum, load(simd, &gradient[at..])), &mut result[at..]);
            }
        })
    });
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_many_cases;

    #[test]
    fn matches_plain_burn_from_tiny_to_huge_inputs() {
        for_many_cases(100, |case| {
            let dims = [case.size(2000), 1 + case.size(120)];
            let (input, size) = (case.tensor(dims), case.pick([0.01, 1.0, 30.0]));
            case.compare([log_softmax, plain], |run| run(input.get() * size));
        });
    }
}
