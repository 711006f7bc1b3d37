//! Layer normalization. The kernel serves inference; training uses plain Burn.

use burn::tensor::Tensor;

use super::epilogue::assert_one_a_column;
use crate::bridge::{Array, Storage};
use crate::cpu::memory::arbitrary;
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares};
use crate::is_tuned;

/// Gives the last dimension mean 0 and variance 1, then multiplies by `scale` and adds `bias`.
pub fn layer_norm<const D: usize>(
    input: Tensor<D>,
    scale: Tensor<1>,
    bias: Tensor<1>,
    epsilon: f32,
) -> Tensor<D> {
    assert_one_a_column([Some(&scale), Some(&bias)], input.dims()[D - 1]);
    let is_training = input.is_autodiff() || scale.is_autodiff() || bias.is_autodiff();
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&input.device()) && !is_training {
        return crate::gpu::rows::layer_norm(input, scale, bias, epsilon);
    }
    if !is_tuned(&input.device()) || is_training {
        return plain(input, scale, bias, epsilon);
    }
    let (dims, columns) = (input.dims(), input.dims()[D - 1]);
    let (input, scale, bias) = (Array::take(input), Array::take(scale), Array::take(bias));
    let (input, scale, bias) = (input.values(), scale.values(), bias.values());
    let mut output = arbitrary(input.len());
    Shares::new(input.len() / columns, input.len() * MEMORY_COST).fill(&mut output, columns, |rows, output| {
        vectorized!(simd => for (row, output) in rows.zip(output.chunks_mut(columns)) {
            let row = &input[row * columns..][..columns];
            let (mut sum, mut squares) = (splat(simd, 0.0), splat(simd, 0.0));
            for part in row.chunks(lanes(simd)) {
                sum += load(simd, part);
            }
            let mean = sum.reduce_sum() / columns as f32;
            for part in row.chunks(lanes(simd)) {
                let centred = load_or(simd, part, mean) - mean;
                squares = centred.mul_add(centred, squares);
            }
            let inverse_deviation = (squares.reduce_sum() / columns as f32 + epsilon).sqrt().recip();
            for at in (0..columns).step_by(lanes(simd)) {
                let normal = (load(simd, &row[at..]) - mean) * inverse_deviation;
                store(simd, normal.mul_add(load(simd, &scale[at..]), load(simd, &bias[at..])), &mut output[at..]);
            }
        })
    });
    Array::new(output, dims).into_tensor()
}

fn plain<const D: usize>(
    input: Tensor<D>,
    scale: Tensor<1>,
    bias: Tensor<1>,
    epsilon: f32,
) -> Tensor<D> {
    let columns = input.dims()[D - 1] as f32;
    let centred = input.clone() - input.sum_dim(D - 1) / columns;
    let variance = (centred.clone() * centred.clone()).sum_dim(D - 1) / columns;
    centred / (variance + epsilon).sqrt() * scale.unsqueeze() + bias.unsqueeze()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_many_cases;

    #[test]
    fn matches_plain_burn() {
        for_many_cases(60, |case| {
            let dims = [case.size(3), case.size(300), 3 + case.size(400)];
            let (input, scale, bias) =
                (case.tensor(dims), case.tensor([dims[2]]), case.tensor([dims[2]]));
            case.compare([layer_norm, plain], |run| {
                run(input.get() + 5.0, scale.get(), bias.get(), 1e-6)
            });
        });
    }
}
