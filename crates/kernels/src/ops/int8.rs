//! Dense layers and convolutions whose weights are constants of 8 bits.

use std::fmt;
use std::sync::{Arc, OnceLock};

use burn::tensor::{Device, Tensor, TensorData};

use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::epilogue::CpuEpilogue;
use crate::cpu::int8::{self, Activations, PackedWeights, Product};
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
    /// For a convolution over an odd number of channels, such as three colours.
    padded: Arc<OnceLock<PackedWeights>>,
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
        Self { packed: packed.into(), transposed: Arc::default(), padded: Arc::default() }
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
        let transposed = made_once(&self.transposed, || {
            let rows = to_rows(Matrix::new(&self.floats(), inputs).transposed());
            PackedWeights::rounded(&rows, outputs, self.packed.group)
        });
        let gradient = Activations::of(Matrix::new(gradient, outputs), transposed.group);
        Product::new(&gradient, transposed, CpuEpilogue::default()).floats()
    }
}

/// Not plain `get_or_init`: a thread that waited for this parallel work could meet the same layer again.
fn made_once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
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
    let sums = Product::new(&rounded, &weight.packed, args.on_cpu(outputs)).floats();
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

/// The input of dense layers, rounded to 8 bits once for all of them. It has no gradient.
pub struct Int8Rows<const D: usize> {
    rounded: Activations,
    group: usize,
    dims: [usize; D],
}

impl<const D: usize> Int8Rows<D> {
    /// As the layer with this `weight` rounds it. `None` under autodiff, or where there is no kernel.
    pub fn of(input: &Tensor<D>, weight: &Int8Weight) -> Option<Self> {
        let (dims, group) = (input.dims(), weight.packed.group);
        (runs_int8(&input.device()) && !input.is_autodiff()).then(|| {
            let rounded =
                Activations::of(Matrix::new(Array::of(input).values(), dims[D - 1]), group);
            Self { rounded, group, dims }
        })
    }

    /// [`int8_linear`]
    pub fn linear(&self, weight: &Int8Weight, epilogue: Epilogue<D>) -> Tensor<D> {
        self.multiply(weight, epilogue, |product, dims| Array::new(product.floats(), dims))
            .into_tensor()
    }

    /// The same, for a result that only goes into another such layer.
    pub fn linear_rounded(&self, weight: &Int8Weight, epilogue: Epilogue<D>) -> Self {
        self.multiply(weight, epilogue, |product, dims| Self {
            rounded: product.rounded(self.group),
            group: self.group,
            dims,
        })
    }

    fn multiply<R>(
        &self,
        weight: &Int8Weight,
        epilogue: Epilogue<D>,
        finish: impl FnOnce(Product, [usize; D]) -> R,
    ) -> R {
        assert_eq!(self.group, weight.packed.group, "the weight does not fit the input's groups");
        let mut dims = self.dims;
        dims[D - 1] = weight.dims()[0];
        epilogue.assert_fits(dims);
        let args = epilogue.args::<Array>();
        finish(Product::new(&self.rounded, &weight.packed, args.on_cpu(dims[D - 1])), dims)
    }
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
    let args = epilogue.args::<Array>();
    let packed = match window.size * shape.channels {
        run if run.is_multiple_of(int8::STEP) => &weight.packed,
        run => made_once(&weight.padded, || weight.packed.in_whole_steps(run)),
    };
    let sums = Product::new(&patches, packed, args.on_cpu(outputs)).floats();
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
            // After ReLU, the padding of a single picture is skipped.
            let input = input.clamp_min(case.pick([0.0, f32::MIN]));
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
    fn rows_that_are_rounded_once_give_the_very_same_results() {
        for_many_cases(30, |case| {
            let [rows, inputs, hidden, outputs] = [300, 500, 900, 100].map(|most| case.size(most));
            let group = case.pick([20, 64, 384]);
            let [first, second] = [[hidden, inputs], [outputs, hidden]].map(|dims| {
                Int8Weight::rounded(
                    &Vec::from_iter(case.weight(dims).get().to_data().iter()),
                    dims[1],
                    group,
                )
            });
            let input = case.tensor([rows, inputs]).get();
            let (between, last) =
                (case.epilogue([rows, hidden]).get(), case.epilogue([rows, outputs]).get());
            let Some(rounded) = Int8Rows::of(&input, &first) else {
                return assert!(!runs_int8(&input.device()));
            };
            let found =
                rounded.linear_rounded(&first, between.clone()).linear(&second, last.clone());
            let expected = int8_linear(int8_linear(input, &first, between), &second, last);
            assert_eq!(relative_error(found, expected), 0.0);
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
