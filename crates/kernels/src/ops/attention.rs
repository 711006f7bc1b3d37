//! Multi-head attention. On a GPU, training uses plain Burn.

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;

use super::log_softmax::largest;
use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::epilogue::CpuEpilogue;
use crate::cpu::matrix::{Block, Matrix, MatrixMut};
use crate::cpu::memory::{LINE, Scratch, arbitrary};
use crate::cpu::panels::Panels;
use crate::cpu::product::{TILE_ROWS, Write::Replace, multiply};
use crate::cpu::simd::*;
use crate::cpu::threads::{even_ranges, in_parallel, pieces};
use crate::{autocast, is_tuned};

/// Scaled dot-product attention. Queries, keys and values are `[batch, tokens, width]`, though the
/// queries may be fewer, and each head takes an equal part of the width.
pub fn attention(inputs: [Tensor<3>; 3], heads: usize) -> Tensor<3> {
    let ([batch, queries, width], tokens) = (inputs[0].dims(), inputs[1].dims()[1]);
    let is_alike = inputs[1..].iter().all(|input| input.dims() == [batch, tokens, width]);
    assert!(is_alike && width.is_multiple_of(heads), "the inputs do not fit {heads} heads");
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&inputs[0].device())
        && !inputs.iter().any(Tensor::is_autodiff)
        && queries == tokens
        && crate::gpu::attention::suits(width / heads)
    {
        return crate::gpu::attention::attention(inputs, heads);
    }
    if !is_tuned(&inputs[0].device()) {
        return plain(inputs, heads);
    }
    let parents = inputs.each_ref().map(Parent::of);
    let all = Heads {
        inputs: inputs.map(Array::take),
        heads,
        sizes: [batch, queries, tokens, width],
        in_bf16: autocast::is_on(),
    };
    register(all.forward(), parents, move |gradient, _| all.backward(&gradient).map(Some))
}

const AT_ONCE: usize = 2 * TILE_ROWS;

/// Every head of every picture, each of which is one task.
struct Heads {
    inputs: [Array; 3],
    heads: usize,
    /// The batch, the queries, the tokens and the width.
    sizes: [usize; 4],
    in_bf16: bool,
}

impl Heads {
    fn forward(&self) -> Array {
        let mut output = arbitrary(self.inputs[0].values().len());
        in_parallel(
            self.cut(&mut output).into_iter().enumerate().collect(),
            |(task, mut output)| {
                let [queries, keys, values] =
                    self.inputs.each_ref().map(|all| self.part(all, task));
                let (keys, values) = (Panels::of(keys.transposed()), Panels::of(values));
                let ([_, count, tokens, _], plain) = (self.sizes, CpuEpilogue::default());
                // A few queries at a time, so that their scores stay in the first-level cache.
                let stride = tokens.next_multiple_of(LINE);
                let mut scratch = Scratch::new(AT_ONCE * stride);
                for rows in even_ranges(count, count.div_ceil(AT_ONCE), TILE_ROWS / 2) {
                    let (dims, scores) =
                        ([rows.len(), tokens], &mut scratch[..rows.len() * stride]);
                    let queries =
                        queries.some_rows(rows.clone()).scaled(self.inverse_temperature());
                    keys.multiply(
                        queries,
                        &plain,
                        &mut MatrixMut::strided(scores, dims, stride).into(),
                    );
                    softmax_rows(scores, tokens);
                    let mixed = output.target.block(rows, 0..values.dims[1]);
                    values.multiply(
                        Matrix::strided(scores, dims, stride),
                        &plain,
                        &mut mixed.into(),
                    );
                }
            },
        );
        Array::new(output, self.inputs[0].shape())
    }

    fn backward(&self, gradient: &Array) -> [Array; 3] {
        let mut results = self.inputs.each_ref().map(|input| arbitrary(input.values().len()));
        let [of_queries, of_keys, of_values] = results.each_mut().map(|result| self.cut(result));
        let tasks = of_queries.into_iter().zip(of_keys).zip(of_values).enumerate().collect();
        in_parallel(tasks, |(task, ((mut of_queries, mut of_keys), mut of_values))| {
            let [queries, keys, values] = self.inputs.each_ref().map(|all| self.part(all, task));
            // Finding the weights again costs less than keeping them.
            let (weights, gradient) = (self.weights(queries, keys), self.part(gradient, task));
            let weights = self.table(&weights);
            multiply(weights.transposed(), gradient, &mut of_values.target, Replace);

            let of_scores = self.scores(
                gradient,
                values,
                |row, slopes| vectorized!(simd => softmax_backward(simd, weights.row(row), slopes)),
            );
            let of_scores = self.table(&of_scores).scaled(self.inverse_temperature());
            multiply(of_scores, keys, &mut of_queries.target, Replace);
            multiply(of_scores.transposed(), queries, &mut of_keys.target, Replace);
        });
        let mut shapes = self.inputs.iter().map(Array::shape);
        results.map(|values| Array::new(values, shapes.next().expect("one for each input")))
    }

    /// How much each query takes from each token.
    fn weights(&self, queries: Matrix, keys: Matrix) -> Scratch {
        let queries = queries.scaled(self.inverse_temperature());
        let mut scores = self.scores(queries, keys, |_, _| ());
        softmax_rows(&mut scores, self.sizes[2]);
        scores
    }

    /// `left x right^T`, with `then` applied to each row.
    fn scores(&self, left: Matrix, right: Matrix, then: impl Fn(usize, &mut [f32])) -> Scratch {
        let [_, queries, tokens, _] = self.sizes;
        let stride = tokens.next_multiple_of(LINE);
        let mut scratch = Scratch::new(queries * stride);
        let mut scores = MatrixMut::strided(&mut scratch, [queries, tokens], stride);
        multiply(left, right.transposed(), &mut scores, Replace);
        (0..queries).for_each(|row| then(row, scores.row(row)));
        scratch
    }

    fn table<'a>(&self, scores: &'a [f32]) -> Matrix<'a> {
        let [_, queries, tokens, _] = self.sizes;
        Matrix::strided(scores, [queries, tokens], tokens.next_multiple_of(LINE))
    }

    fn inverse_temperature(&self) -> f32 {
        ((self.sizes[3] / self.heads) as f32).sqrt().recip()
    }

    /// A tensor's values, as a block for each task.
    fn cut<'a>(&self, values: &'a mut [f32]) -> Vec<Block<'a>> {
        let [batch, .., width] = self.sizes;
        let rows = values.len() / width;
        let of_pictures: Vec<_> = pieces(0..rows, rows / batch).collect();
        let of_heads: Vec<_> = pieces(0..width, width / self.heads).collect();
        MatrixMut::new(values, width).into_blocks(&of_pictures, &of_heads)
    }

    /// One of those blocks, to read.
    fn part<'a>(&self, tensor: &'a Array, task: usize) -> Matrix<'a> {
        let [batch, .., width] = self.sizes;
        let [rows, columns] = [tensor.values().len() / width / batch, width / self.heads];
        let [top, left] = [task / self.heads * rows, task % self.heads * columns];
        Matrix::new(tensor.values(), width)
            .block(top..top + rows, left..left + columns)
            .allowing_bf16(self.in_bf16)
    }
}

/// For rows of so many `tokens`, each padded to whole cache lines.
fn softmax_rows(scores: &mut [f32], tokens: usize) {
    let stride = tokens.next_multiple_of(LINE);
    // Rows go through each stage together, so that the CPU overlaps their long chains of steps.
    vectorized!(simd => for rows in scores.chunks_mut(AT_ONCE * stride) {
        let mut terms = [0.0; AT_ONCE];
        for row in rows.chunks_exact_mut(stride) {
            for at in (tokens - tokens % lanes(simd)..stride).step_by(lanes(simd)) {
                let padded = load_or(simd, &row[at.min(tokens)..tokens], f32::NEG_INFINITY);
                store(simd, padded, &mut row[at..]);
            }
        }
        for (top, row) in terms.iter_mut().zip(rows.chunks_exact(stride)) {
            *top = largest(simd, row);
        }
        for (term, row) in terms.iter_mut().zip(rows.chunks_exact_mut(stride)) {
            let mut sum = splat(simd, 0.0);
            for part in row.chunks_exact_mut(lanes(simd)) {
                let weight = exp_of_negative(simd, load(simd, part) - *term);
                sum += weight;
                store(simd, weight, part);
            }
            *term = sum.reduce_sum().recip();
        }
        for (&inverse_sum, row) in terms.iter().zip(rows.chunks_exact_mut(stride)) {
            for part in row.chunks_exact_mut(lanes(simd)) {
                store(simd, load(simd, part) * inverse_sum, part);
            }
        }
    })
}

/// Turns the gradient of a row of `weights` into that of the scores that they came from.
#[inline(always)]
fn softmax_backward<S: Simd>(simd: S, weights: &[f32], slopes: &mut [f32]) {
    let mut sum = splat(simd, 0.0);
    for (weights, slopes) in weights.chunks(lanes(simd)).zip(slopes.chunks(lanes(simd))) {
        sum = load(simd, weights).mul_add(load(simd, slopes), sum);
    }
    let mean = sum.reduce_sum();
    for (weights, slopes) in weights.chunks(lanes(simd)).zip(slopes.chunks_mut(lanes(simd))) {
        store(simd, (load(simd, slopes) - mean) * load(simd, weights), slopes);
    }
}

fn plain(inputs: [Tensor<3>; 3], heads: usize) -> Tensor<3> {
    let [batch, tokens, width] = inputs[0].dims();
    let [queries, keys, values] = inputs.map(|all| {
        let tokens = all.dims()[1];
        all.reshape([batch, tokens, heads, width / heads])
    });
    let queries = (queries / ((width / heads) as f32).sqrt()).permute([0, 2, 1, 3]);
    let weights = softmax(queries.matmul(keys.permute([0, 2, 3, 1])), 3);
    let mixed = weights.matmul(values.permute([0, 2, 1, 3]));
    mixed.permute([0, 2, 1, 3]).reshape([batch, tokens, width])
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
            let queries = case.pick([dims[1], dims[1], 1, 7]);
            let inputs = [[dims[0], queries, dims[2]], dims, dims].map(|dims| case.tensor(dims));
            case.compare([attention, plain], |run| {
                run(inputs.each_ref().map(|input| input.get() * 2.0), heads)
            });
        });
    }
}
