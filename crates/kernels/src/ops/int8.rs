//! Dense layers and convolutions whose weights are constants of 8 bits.

use std::fmt;
use std::sync::{Arc, OnceLock};

use burn::tensor::{Device, Tensor, TensorData};

use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::epilogue::CpuEpilogue;
use crate::cpu::int8::{self, Activations, PackedWeights};
use crate::cpu::matrix::Matrix;
use crate::cpu::pack::to_rows;
use crate::ops::window::Geometry;
use crate::{Activation, Epilogue, Window, conv, is_tuned, linear};

/// `[outputs, inputs]` signed bytes, with a scale for each output. Cheap to clone.
#[derive(Clone)]
pub struct Int8Weight {
    packed: Arc<PackedWeights>,
    /// For the backward pass.
    transposed: Arc<OnceLock<PackedWeights>>,
}

impl Int8Weight {
    /// From rows of bytes, with a scale for each. Its inputs will be rounded a `group` at a time,
    /// which must be a multiple of 4.
    pub fn new(bytes: &[i8], scales: Vec<f32>, group: usize) -> Self {
        Self::of(PackedWeights::new(bytes, scales, group))
    }

    /// The nearest to `weights`, which have one output a row.
    pub fn rounded(weights: &[f32], inputs: usize, group: usize) -> Self {
        Self::of(PackedWeights::rounded(weights, inputs, group))
    }

    /// For a convolution's `weights`, of `[outputs, size, size, channels]`.
    pub fn rounded_filters(weights: &[f32], dims: [usize; 4], group: usize) -> Self {
        Self::of(PackedWeights::rounded_filters(weights, weights.len() / dims[0], dims[3], group))
    }

    fn of(packed: PackedWeights) -> Self {
        Self { packed: packed.into(), transposed: Arc::default() }
    }

    pub fn dims(&self) -> [usize; 2] {
        self.packed.dims()
    }

    pub fn bytes(&self) -> Vec<i8> {
        self.packed.bytes()
    }

    pub fn scales(&self) -> &[f32] {
        self.packed.scales()
    }

    /// The floats that it stands for.
    pub fn to_tensor(&self, device: &Device) -> Tensor<2> {
        Tensor::from_data(TensorData::new(self.floats(), self.dims()), device)
    }

    fn floats(&self) -> Vec<f32> {
        let bytes = self.bytes();
        let rows = bytes.chunks(self.dims()[1]).zip(self.scales());
        rows.flat_map(|(row, scale)| row.iter().map(move |&byte| f32::from(byte) * scale)).collect()
    }

    fn input_gradient(&self, gradient: &[f32]) -> Vec<f32> {
        let [outputs, inputs] = self.dims();
        // Not `get_or_init`: a thread that waited for this parallel work could meet the same layer again.
        let transposed = self.transposed.get().unwrap_or_else(|| {
            let rows = to_rows(Matrix::new(&self.floats(), inputs).transposed());
            let packed = PackedWeights::rounded(&rows, outputs, self.packed.group);
            self.transposed.get_or_init(|| packed)
        });
        let gradient = Activations::of(Matrix::new(gradient, outputs), transposed.group);
        int8::product(&gradient, transposed, CpuEpilogue::default())
    }
}

impl fmt::Debug for Int8Weight {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Int8Weight({:?})", self.dims())
    }
}

/// Whether [`int8_linear`] has a kernel there. Elsewhere it widens its weights at every call.
pub fn runs_int8(device: &Device) -> bool {
    is_tuned(device) && int8::is_supported()
}

/// [`linear`], with the input rounded to 8 bits too. The gradient takes that rounding for none.
pub fn int8_linear<const D: usize>(
    input: Tensor<D>,
    weight: &Int8Weight,
    mut epilogue: Epilogue<D>,
) -> Tensor<D> {
    let learns =
        |vector: &Option<Tensor<1>>| Parent::<Array>::optional(vector.as_ref()).needs_gradient();
    if !runs_int8(&input.device()) || learns(&epilogue.scale) || learns(&epilogue.bias) {
        let weight = weight.to_tensor(&input.device());
        return linear(input, weight, epilogue);
    }
    let ([outputs, inputs], input_dims) = (weight.dims(), input.dims());
    let mut dims = input_dims;
    assert_eq!(
        std::mem::replace(&mut dims[D - 1], outputs),
        inputs,
        "the weight does not fit the input"
    );
    epilogue.assert_fits(dims);

    let parents = [Parent::of(&input), Parent::optional(epilogue.shortcut.as_ref())];
    let left_over = match parents.iter().any(Parent::needs_gradient) {
        true => std::mem::take(&mut epilogue.activation),
        false => Activation::None,
    };
    let args = epilogue.args::<Array>();
    let rounded =
        Activations::of(Matrix::new(Array::of(&input).values(), inputs), weight.packed.group);
    let sums = int8::product(&rounded, &weight.packed, args.on_cpu(outputs));
    let (weight, scale) = (weight.clone(), args.scale);
    left_over.apply_tuned(register(
        Array::new(sums, dims),
        parents,
        move |gradient, [input, shortcut]| {
            let of_input = input.then(|| {
                let mut of_sums = gradient.clone();
                if let Some(scale) = &scale {
                    for row in of_sums.values_mut().chunks_mut(outputs) {
                        row.iter_mut()
                            .zip(scale.values())
                            .for_each(|(slope, scale)| *slope *= scale);
                    }
                }
                Array::new(weight.input_gradient(of_sums.values()), input_dims)
            });
            [of_input, shortcut.then_some(gradient)]
        },
    ))
}

/// [`conv`], with each picture rounded to 8 bits too. Under autodiff it runs in floats.
pub fn int8_conv(
    input: Tensor<4>,
    weight: &Int8Weight,
    window: Window,
    epilogue: Epilogue<4>,
) -> Tensor<4> {
    let (shape, [outputs, _]) = (Geometry::new(input.dims(), window), weight.dims());
    if !runs_int8(&input.device()) || input.is_autodiff() {
        let dims = [outputs, window.size, window.size, shape.channels];
        let weight = weight.to_tensor(&input.device()).reshape(dims);
        return conv(input, weight, window, epilogue);
    }
    epilogue.assert_fits(shape.output_dims(outputs));
    let patches = Activations::of_patches(shape, Array::of(&input).values(), weight.packed.group);
    let sums = int8::product(&patches, &weight.packed, epilogue.args::<Array>().on_cpu(outputs));
    Array::new(sums, shape.output_dims(outputs)).into_tensor()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::for_many_cases;

    fn relative_error<const D: usize>(found: Tensor<D>, expected: Tensor<D>) -> f32 {
        let length = |tensor: Tensor<D>| tensor.square().sum().into_scalar::<f32>().sqrt();
        length(found - expected.clone()) / length(expected).max(1.0)
    }

    #[test]
    fn is_within_rounding_of_plain_burn_forward_and_backward() {
        for_many_cases(60, |case| {
            let [batch, rows, inputs, outputs] = [3, 300, 1700, 300].map(|most| case.size(most));
            let (input, floats) =
                (case.tensor([batch, rows, inputs]).get(), case.weight([outputs, inputs]).get());
            let (values, group) =
                (Vec::from_iter(floats.to_data().iter()), case.pick([64, 384, 768]));
            let weight = Int8Weight::rounded(&values, inputs, group);
            let stored = Int8Weight::new(&weight.bytes(), weight.scales().into(), group);
            let activation = case.pick([Activation::None, Activation::GeluTanh]);
            let epilogue = Epilogue { activation, ..case.epilogue([batch, rows, outputs]).get() };
            let is_rough = case.pick([true, false]);
            let slopes = case.tensor([batch, rows, outputs]).get();

            let [found, expected] = [true, false].map(|is_tuned| {
                let run = |input: Tensor<3>| match is_tuned {
                    true => {
                        crate::autocast(is_rough, || int8_linear(input, &stored, epilogue.clone()))
                    }
                    false => {
                        epilogue.clone().apply(input.matmul(floats.clone().transpose().unsqueeze()))
                    }
                };
                let leaf = Tensor::from_inner(input.clone()).require_grad();
                let gradients = (run(leaf.clone()) * slopes.clone()).sum().backward();
                [run(input.clone()), leaf.grad(&gradients).unwrap()]
            });
            for (found, expected) in found.into_iter().zip(expected) {
                let error = relative_error(found, expected);
                assert!(error < 0.02, "{error}");
            }
        });
    }

    #[test]
    fn a_convolution_is_within_rounding_and_each_picture_has_its_own_range() {
        for_many_cases(60, |case| {
            let (window, channels, outputs) = (case.window(), case.size(70), case.size(150));
            let dims = case.pictures_for(window, channels);
            let (input, floats) = (
                case.tensor(dims).get(),
                case.weight([outputs, window.size, window.size, channels]).get(),
            );
            let values = Vec::from_iter(floats.to_data().iter());
            let weight = Int8Weight::rounded_filters(&values, floats.dims(), 384);
            let errors =
                (weight.to_tensor(&Device::flex()) - floats.clone().flatten(1, 3)).sum_dim(1);
            let summed = errors
                .into_data()
                .iter::<f32>()
                .zip(weight.scales())
                .map(|(sum, scale)| sum.abs() / scale)
                .fold(0.0, f32::max);
            assert!(summed < 1.0, "a filter's errors add up to {summed} steps");

            let epilogue = case.epilogue(Geometry::new(dims, window).output_dims(outputs)).get();
            let found = int8_conv(input.clone(), &weight, window, epilogue.clone());
            let error = relative_error(found, conv(input.clone(), floats, window, epilogue));
            assert!(error < 0.02, "{error}");

            let beside_a_bright_one = Tensor::cat(vec![input.clone() * 1000.0, input.clone()], 0);
            let [alone, beside] = [input, beside_a_bright_one]
                .map(|input| int8_conv(input, &weight, window, Epilogue::default()));
            assert_eq!(relative_error(beside.narrow(0, dims[0], dims[0]), alone), 0.0);
        });
    }

    #[test]
    fn lets_nan_through() {
        let input = Tensor::<2>::from_data([[1.0, f32::NAN], [0.0, 0.0]], &Device::flex());
        let output =
            int8_linear(input, &Int8Weight::rounded(&[1.0, 2.0], 2, 4), Epilogue::default());
        let output: Vec<f32> = output.into_data().iter().collect();
        assert!(output[0].is_nan() && output[1] == 0.0, "{output:?}");
    }
}
