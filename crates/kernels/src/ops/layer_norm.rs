//! Layer normalization. On a GPU, training uses plain Burn.

use burn::tensor::Tensor;

use super::epilogue::assert_one_a_column;
use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::columns::{each_span, rows_of};
use crate::cpu::memory::arbitrary;
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares, total};
use crate::is_tuned;
use crate::trace::{Operation, is_traced, traced};

/// Gives the last dimension mean 0 and variance 1, then multiplies by `scale` and adds `bias`.
pub fn layer_norm<const D: usize>(
    input: Tensor<D>,
    scale: Tensor<1>,
    bias: Tensor<1>,
    epsilon: f32,
) -> Tensor<D> {
    assert_one_a_column([Some(&scale), Some(&bias)], input.dims()[D - 1]);
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&input.device())
        && !(input.is_autodiff() || scale.is_autodiff() || bias.is_autodiff())
    {
        return crate::gpu::rows::layer_norm(input, scale, bias, epsilon);
    }
    if is_traced(&input) {
        let inputs = [traced(input.clone()), traced(scale), traced(bias)];
        return Operation::LayerNorm { epsilon }.record(inputs, input.dims());
    }
    if !is_tuned(&input.device()) {
        return plain(input, scale, bias, epsilon);
    }
    let parents = [Parent::of(&input), Parent::of(&scale), Parent::of(&bias)];
    let (input, scale) = (Array::take(input), Array::take(scale));
    let output = forward(input.values(), scale.values(), Array::take(bias).values(), epsilon);
    register(Array::new(output, input.shape()), parents, move |mut gradient, _| {
        let mut of_scale = backward(input.values(), scale.values(), epsilon, gradient.values_mut());
        let of_bias = of_scale.split_off(scale.values().len());
        [gradient, Array::new(of_scale, scale.shape()), Array::new(of_bias, scale.shape())]
            .map(Some)
    })
}

/// Rows go through each stage together, so that the CPU overlaps their long chains of steps.
const AT_ONCE: usize = 4;

fn forward(input: &[f32], scale: &[f32], bias: &[f32], epsilon: f32) -> Vec<f32> {
    let (columns, mut output) = (scale.len(), arbitrary(input.len()));
    Shares::new(input.len() / columns, input.len() * MEMORY_COST).fill(&mut output, columns, |rows, output| {
        let blocks = rows_of(input, &rows, columns).chunks(AT_ONCE * columns);
        vectorized!(simd => for (input, output) in blocks.zip(output.chunks_mut(AT_ONCE * columns)) {
            let rows = input.chunks_exact(columns).zip(output.chunks_exact_mut(columns));
            for ((row, output), [mean, inverse_deviation]) in rows.zip(statistics(simd, input, columns, epsilon)) {
                each_span(simd, columns, #[inline(always)] |span| {
                    let normal = (load(simd, &row[span.clone()]) - mean) * inverse_deviation;
                    let (scale, bias) = (load(simd, &scale[span.clone()]), load(simd, &bias[..columns][span.clone()]));
                    store(simd, normal.mul_add(scale, bias), &mut output[span]);
                });
            }
        })
    });
    output
}

/// Turns the output's `gradient` into the input's, and returns the scale's followed by the bias's.
fn backward(input: &[f32], scale: &[f32], epsilon: f32, gradient: &mut [f32]) -> Vec<f32> {
    let columns = scale.len();
    total(Shares::new(input.len() / columns, input.len() * MEMORY_COST).fill(gradient, columns, |rows, gradient| {
        let mut sums = vec![0.0; 2 * columns];
        let (of_scale, of_bias) = sums.split_at_mut(columns);
        vectorized!(simd => for (row, gradient) in rows.zip(gradient.chunks_mut(columns)) {
            let row = &input[row * columns..][..columns];
            let [[mean, inverse_deviation], ..] = statistics(simd, row, columns, epsilon);
            let (mut sum, mut along) = (splat(simd, 0.0), splat(simd, 0.0));
            for at in (0..columns).step_by(lanes(simd)) {
                let (normal, slope) = ((load(simd, &row[at..]) - mean) * inverse_deviation, load(simd, &gradient[at..]));
                add_to(simd, slope * normal, &mut of_scale[at..]);
                add_to(simd, slope, &mut of_bias[at..]);
                let of_normal = slope * load(simd, &scale[at..]);
                (sum, along) = (sum + of_normal, of_normal.mul_add(normal, along));
            }
            // Normalizing undoes any change along the mean, or along the row itself.
            let (shift, stretch) = (sum.reduce_sum() / columns as f32, along.reduce_sum() / columns as f32);
            for at in (0..columns).step_by(lanes(simd)) {
                let normal = (load(simd, &row[at..]) - mean) * inverse_deviation;
                let of_normal = load(simd, &gradient[at..]) * load(simd, &scale[at..]);
                store(simd, (of_normal - shift - normal * stretch) * inverse_deviation, &mut gradient[at..]);
            }
        });
        sums
    }))
}

/// The mean of each of up to [`AT_ONCE`] rows, and one over its standard deviation.
#[inline(always)]
fn statistics<S: Simd>(simd: S, rows: &[f32], columns: usize, epsilon: f32) -> [[f32; 2]; AT_ONCE] {
    let mut all = [[0.0; 2]; AT_ONCE];
    for ([mean, _], row) in all.iter_mut().zip(rows.chunks_exact(columns)) {
        let mut sum = splat(simd, 0.0);
        each_span(
            simd,
            columns,
            #[inline(always)]
            |span| sum += stream(simd, &row[span]),
        );
        *mean = sum.reduce_sum() / columns as f32;
    }
    for ([mean, inverse_deviation], row) in all.iter_mut().zip(rows.chunks_exact(columns)) {
        let mut squares = splat(simd, 0.0);
        each_span(
            simd,
            columns,
            #[inline(always)]
            |span| {
                let centred = load_or(simd, &row[span], *mean) - *mean;
                squares = centred.mul_add(centred, squares);
            },
        );
        *inverse_deviation = (squares.reduce_sum() / columns as f32 + epsilon).sqrt().recip();
    }
    all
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
