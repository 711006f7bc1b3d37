//! Multi-head attention. The kernel serves inference; training uses plain Burn.

use burn::tensor::Tensor;

use super::log_softmax::largest;
use crate::bridge::{Array, Storage};
use crate::cpu::matrix::{Matrix, MatrixMut};
use crate::cpu::memory::{LINE, Scratch, arbitrary};
use crate::cpu::product::{Write, multiply};
use crate::cpu::simd::*;
use crate::cpu::threads::{in_parallel, pieces};
use crate::is_tuned;
use crate::stand_in::{permute, softmax};

/// Scaled dot-product attention. Queries, keys, values and the result are `[batch, tokens, width]`,
/// and each head takes an equal part of the width.
pub fn attention(inputs: [Tensor<3>; 3], heads: usize) -> Tensor<3> {
    let ([batch, tokens, width], device) = (inputs[0].dims(), inputs[0].device());
    let is_alike = inputs.iter().all(|input| input.dims() == [batch, tokens, width]);
    assert!(is_alike && width.is_multiple_of(heads), "the inputs do not fit {heads} heads");
    let is_training = inputs.iter().any(Tensor::is_autodiff);
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&device) && !is_training && crate::gpu::attention::suits(width / heads) {
        return crate::gpu::attention::attention(inputs, heads);
    }
    if !is_tuned(&device) || is_training {
        return plain(inputs, heads);
    }
    let inputs = inputs.map(Array::take);
    let inputs = inputs.each_ref().map(|array| Matrix::new(array.values(), width));
    let of_pictures: Vec<_> = pieces(0..batch * tokens, tokens).collect();
    let of_heads: Vec<_> = pieces(0..width, width / heads).collect();

    let mut output = arbitrary(batch * tokens * width);
    in_parallel(
        MatrixMut::new(&mut output, width).into_blocks(&of_pictures, &of_heads),
        |mut block| {
            let [queries, keys, values] =
                inputs.map(|all| all.block(block.rows.clone(), block.columns.clone()));
            let stride = tokens.next_multiple_of(LINE);
            let mut scratch = Scratch::new(tokens * stride);
            let mut scores = MatrixMut::strided(&mut scratch, [tokens, tokens], stride);
            let temperature = (block.columns.len() as f32).sqrt();
            multiply(
                queries.scaled(temperature.recip()),
                keys.transposed(),
                &mut scores,
                Write::Replace,
            );
            vectorized!(simd => for token in 0..tokens {
                softmax_in_place(simd, scores.row(token));
            });
            multiply(
                Matrix::strided(&scratch, [tokens, tokens], stride),
                values,
                &mut block.target,
                Write::Replace,
            );
        },
    );
    Array::new(output, [batch, tokens, width]).into_tensor()
}

#[inline(always)]
fn softmax_in_place<S: Simd>(simd: S, row: &mut [f32]) {
    let (top, mut sum) = (largest(simd, row), splat(simd, 0.0));
    for part in row.chunks_mut(lanes(simd)) {
        let weight = exp_of_negative(simd, load_or(simd, part, f32::NEG_INFINITY) - top);
        sum += weight;
        store(simd, weight, part);
    }
    let inverse_sum = sum.reduce_sum().recip();
    for part in row.chunks_mut(lanes(simd)) {
        store(simd, load(simd, part) * inverse_sum, part);
    }
}

fn plain(inputs: [Tensor<3>; 3], heads: usize) -> Tensor<3> {
    let [batch, tokens, width] = inputs[0].dims();
    let [queries, keys, values] =
        inputs.map(|all| all.reshape([batch, tokens, heads, width / heads]));
    let queries = permute(queries / ((width / heads) as f32).sqrt(), [0, 2, 1, 3]);
    let weights = softmax(queries.matmul(permute(keys, [0, 2, 3, 1])));
    let mixed = weights.matmul(permute(values, [0, 2, 1, 3]));
    permute(mixed, [0, 2, 1, 3]).reshape([batch, tokens, width])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_many_cases;

    #[test]
    fn matches_plain_burn() {
        for_many_cases(40, |case| {
            let heads = case.size(4);
            let dims = [case.size(3), 1 + case.size(280), heads * case.size(70)];
            let inputs = [(); 3].map(|()| case.tensor(dims));
            case.compare([attention, plain], |run| {
                run(inputs.each_ref().map(|input| input.get() * 2.0), heads)
            });
        });
    }
}
