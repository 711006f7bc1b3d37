//! Dense layers, on floats or directly on pixel bytes.

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::{Device, Shape, Tensor, TensorData, module};

use super::epilogue::{CpuSum, Epilogue};
use crate::bridge::{Array, Parent, Storage};
use crate::cpu::dot::dot_products;
use crate::cpu::epilogue::CpuEpilogue;
use crate::cpu::matrix::{Block, Matrix};
use crate::cpu::pack::to_rows;
use crate::cpu::product::{Cut, deep_product, product};
use crate::cpu::simd::Number;
use crate::cpu::sparse;
use crate::is_tuned;
use crate::trace::{Operation, is_traced};

/// Fewer outputs than this leave too much of a product's vectors empty.
const FEW_OUTPUTS: usize = 32;

/// `input [.., features]` times `weight [outputs, features]`, giving `[.., outputs]`.
pub fn linear<const D: usize>(
    input: Tensor<D>,
    weight: Tensor<2>,
    epilogue: Epilogue<D>,
) -> Tensor<D> {
    let mut dims = input.dims();
    assert_eq!(dims[D - 1], weight.dims()[1], "the weight does not fit the input");
    dims[D - 1] = weight.dims()[0];
    epilogue.assert_fits(dims);
    #[cfg(feature = "wgpu")]
    if crate::is_gpu(&input.device()) {
        return crate::gpu::dense::linear(input, weight, epilogue);
    }
    match is_tuned(&input.device()) {
        true => epilogue.run(FloatRows::of(&input), Parent::of(&input), weight),
        false if is_traced(&input) => epilogue.record(Operation::Linear, input, weight, dims),
        false => plain(input, weight, epilogue),
    }
}

/// [`linear`] on bytes, which are a quarter of the memory to read.
pub fn byte_linear(input: &ByteRows, weight: Tensor<2>, epilogue: Epilogue<2>) -> Tensor<2> {
    assert_eq!(input.columns, weight.dims()[1], "the weight does not fit the input");
    epilogue.assert_fits([input.rows.len(), weight.dims()[0]]);
    #[cfg(feature = "wgpu")]
    if let Some(stored) = &input.on_gpu {
        return crate::gpu::dense::byte_linear(stored, weight, epilogue);
    }
    let device = weight.device();
    match is_tuned(&device) && is_quicker_as_bytes(input.matrix(), weight.dims()[0]) {
        true => epilogue.run(input.clone(), Parent::CONSTANT, weight),
        false => linear(input.to_tensor(&device), weight, epilogue),
    }
}

/// The dense product reads each byte many times, so for that they are best widened just once.
fn is_quicker_as_bytes(input: Matrix<u8>, outputs: usize) -> bool {
    outputs < FEW_OUTPUTS || sparse::cost(input, outputs) < 1.0
}

fn plain<const D: usize>(input: Tensor<D>, weight: Tensor<2>, epilogue: Epilogue<D>) -> Tensor<D> {
    epilogue.apply(module::linear(input, weight.transpose(), None))
}

/// Some rows of a matrix of bytes, each standing for its value over `divisor`.
#[derive(Clone)]
pub struct ByteRows {
    bytes: Arc<Vec<u8>>,
    rows: Range<usize>,
    columns: usize,
    divisor: f32,
    #[cfg(feature = "wgpu")]
    on_gpu: Option<crate::gpu::DevicePictures>,
}

impl ByteRows {
    /// For use on `device`. A GPU gets its copy now.
    #[cfg_attr(not(feature = "wgpu"), allow(unused_variables))]
    pub fn new(
        bytes: Arc<Vec<u8>>,
        rows: Range<usize>,
        columns: usize,
        divisor: f32,
        device: &Device,
    ) -> Self {
        #[cfg(feature = "wgpu")]
        let on_gpu = crate::is_gpu(device).then(|| {
            let bytes = &bytes[rows.start * columns..rows.end * columns];
            crate::gpu::DevicePictures::bytes(bytes, columns, divisor, device)
        });
        Self {
            bytes,
            rows,
            columns,
            divisor,
            #[cfg(feature = "wgpu")]
            on_gpu,
        }
    }

    /// As floats: `[rows, columns]`.
    pub fn to_tensor(&self, device: &Device) -> Tensor<2> {
        #[cfg(feature = "wgpu")]
        if let Some(stored) = &self.on_gpu {
            return stored.widened(device);
        }
        Tensor::from_data(
            TensorData::new(to_rows(self.matrix()), [self.rows.len(), self.columns]),
            device,
        )
    }

    fn matrix(&self) -> Matrix<'_, u8> {
        Matrix::new(&self.bytes, self.columns)
            .some_rows(self.rows.clone())
            .scaled(self.divisor.recip())
    }
}

/// Only where [`is_quicker_as_bytes`].
impl CpuSum for ByteRows {
    fn forward(&self, weights: Matrix, epilogue: CpuEpilogue) -> Array {
        let sums = match weights.dims()[0] < FEW_OUTPUTS {
            true => dot_products(self.matrix(), weights, |block| epilogue.apply(block)),
            false => {
                let cut = Cut::for_result(self.rows.len(), weights.dims()[0]);
                sparse::product(self.matrix(), weights.transposed(), cut, |block| {
                    epilogue.apply(block)
                })
            }
        };
        Array::new(sums, [self.rows.len(), weights.dims()[0]])
    }

    fn backward(
        &self,
        weights: Matrix,
        gradient: &[f32],
        [_, weight]: [bool; 2],
    ) -> (Option<Array>, Option<Vec<f32>>) {
        let gradient = Matrix::new(gradient, weights.dims()[0]);
        (None, weight.then(|| weight_gradient(gradient, self.matrix())))
    }
}

/// Floats whose last dimension is the features.
pub(crate) struct FloatRows {
    rows: Array,
    /// Only then are zeros skipped. The whole batch decides that, and it changes the rounding, whereas
    /// a photo's features must not depend on which others were beside it.
    is_training: bool,
}

impl FloatRows {
    pub fn of<const D: usize>(input: &Tensor<D>) -> Self {
        Self { rows: Array::of(input), is_training: input.is_autodiff() }
    }
}

impl CpuSum for FloatRows {
    fn forward(&self, weights: Matrix, epilogue: CpuEpilogue) -> Array {
        let [outputs, features] = weights.dims();
        let input = Matrix::new(self.rows.values(), features);
        let then = |block: &mut Block| epilogue.apply(block);
        let sums = if outputs < FEW_OUTPUTS && features >= 4 * outputs {
            dot_products(input, weights, then)
        } else if self.is_training {
            quickest_product(input, weights.transposed(), &then)
        } else {
            product(input, weights.transposed(), then)
        };
        let mut shape: Shape = self.rows.shape();
        let last = shape.num_dims() - 1;
        shape[last] = outputs;
        Array::new(sums, shape)
    }

    fn backward(
        &self,
        weights: Matrix,
        gradient: &[f32],
        [input, weight]: [bool; 2],
    ) -> (Option<Array>, Option<Vec<f32>>) {
        let [outputs, features] = weights.dims();
        let gradient = Matrix::new(gradient, outputs).allowing_bf16(weights.allows_bf16);
        (
            input.then(|| {
                Array::new(quickest_product(gradient, weights, &|_| ()), self.rows.shape())
            }),
            weight.then(|| weight_gradient(gradient, Matrix::new(self.rows.values(), features))),
        )
    }
}

fn quickest_product(left: Matrix, right: Matrix, then: &(dyn Fn(&mut Block) + Sync)) -> Vec<f32> {
    let [rows, columns] = [left.dims()[0], right.dims()[1]];
    match sparse::cost(left, columns) < 1.0 {
        true => sparse::product(left, right, Cut::for_result(rows, columns), then),
        false => product(left, right, then),
    }
}

/// `gradient^T x input`, skipping the zeros of either if that is quicker.
fn weight_gradient<T: Number>(gradient: Matrix, input: Matrix<T>) -> Vec<f32> {
    let (by_output, by_feature) = (gradient.transposed(), input.transposed());
    let [outputs, features] = [gradient.dims()[1], input.dims()[1]];
    // Only the dense product shares out the examples, and few outputs leave little else to share.
    if outputs < FEW_OUTPUTS {
        return deep_product(by_output, input);
    }
    let skipping_gradient = sparse::cost(by_output, features);
    let skipping_input = sparse::cost(by_feature, outputs) + sparse::transposing_cost(by_feature);
    if skipping_gradient.min(skipping_input) >= 1.0 {
        deep_product(by_output, input)
    } else if skipping_gradient <= skipping_input {
        sparse::product(by_output, input, Cut::Rows, |_| ())
    } else {
        sparse::transposed_product(by_feature, gradient)
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::activation::relu;
    use rand::RngExt;

    use super::*;
    use crate::testing::for_many_cases;

    #[test]
    fn matches_plain_burn() {
        for_many_cases(150, |case| {
            let [batch, rows, features, outputs] = [3, 400, 700, 300].map(|most| case.size(most));
            let (input, weight) =
                (case.tensor([batch, rows, features]), case.weight([outputs, features]));
            let (epilogue, is_sparse) =
                (case.epilogue([batch, rows, outputs]), case.pick([true, false]));
            let input = || if is_sparse { relu(input.get() - 0.6) } else { input.get() };
            case.compare([linear, plain], |run| run(input(), weight.get(), epilogue.get()));
        });
    }

    #[test]
    fn bytes_match_plain_burn_on_floats() {
        for_many_cases(150, |case| {
            let (filled, most) = case.pick([(1.0, [3, 900, 6000, 40]), (0.1, [3, 900, 900, 400])]);
            let [skipped, rows, columns, outputs] = most.map(|most| case.size(most));
            let mut byte = || if case.rng.random_bool(filled) { case.rng.random() } else { 0 };
            let bytes: Vec<u8> = (0..(skipped + rows) * columns).map(|_| byte()).collect();
            let floats = bytes[skipped * columns..]
                .iter()
                .map(|&byte| f32::from(byte) / 255.0)
                .collect::<Vec<_>>();
            let floats =
                Tensor::from_data(TensorData::new(floats, [rows, columns]), &Device::flex());
            let bytes =
                ByteRows::new(bytes.into(), skipped..skipped + rows, columns, 255.0, &case.device);
            let (weight, epilogue) =
                (case.weight([outputs, columns]), case.epilogue([rows, outputs]));
            case.compare([true, false], |tuned| match tuned {
                true => byte_linear(&bytes, weight.get(), epilogue.get()),
                false => plain(floats.clone(), weight.get(), epilogue.get()),
            });
        });
    }
}
