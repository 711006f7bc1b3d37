//! What follows a weighted sum, and the autodiff plumbing that all weighted sums share.

use burn::tensor::Tensor;

use crate::Activation;
use crate::autocast;
use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::epilogue::{CpuEpilogue, bias_backward, relu_backward};
use crate::cpu::matrix::Matrix;
use crate::trace::{Operation, traced};

/// The end of a layer: `activation(sum * scale + bias + shortcut)`, with one scale and bias an output.
#[derive(Clone, Default)]
pub struct Epilogue<const D: usize> {
    pub scale: Option<Tensor<1>>,
    pub bias: Option<Tensor<1>>,
    pub shortcut: Option<Tensor<D>>,
    pub activation: Activation,
}

impl<const D: usize> From<Activation> for Epilogue<D> {
    fn from(activation: Activation) -> Self {
        Self { activation, ..Self::default() }
    }
}

/// An [`Epilogue`] as a kernel takes it.
pub(crate) struct EpilogueArgs<S> {
    pub scale: Option<S>,
    pub bias: Option<S>,
    pub shortcut: Option<S>,
    pub activation: Activation,
}

impl EpilogueArgs<Array> {
    pub fn on_cpu(&self, outputs: usize) -> CpuEpilogue<'_> {
        CpuEpilogue {
            scale: self.scale.as_ref().map(Array::values),
            bias: self.bias.as_ref().map(Array::values),
            shortcut: self.shortcut.as_ref().map(|all| Matrix::new(all.values(), outputs)),
            activation: self.activation,
            is_rough: autocast::is_on(),
        }
    }
}

/// A kernel whose output is linear in an input and in a weight with one output a row.
pub(crate) trait WeightedSum: Send + 'static {
    type Values: Gradient;

    fn forward(&self, weights: &Self::Values, args: &EpilogueArgs<Self::Values>) -> Self::Values;

    /// The gradients of the input and of the weights, where `needed`.
    fn backward(
        &self,
        weights: &Self::Values,
        gradient: &Self::Values,
        needed: [bool; 2],
    ) -> [Option<Self::Values>; 2];
}

/// The gradient of a sum after its epilogue.
pub(crate) trait Gradient: Storage {
    /// Takes this back through the ReLU that gave `rectified`, if any, and returns the bias's gradient.
    fn of_bias(&mut self, rectified: Option<&Self>) -> Self;
}

impl<const D: usize> Epilogue<D> {
    /// The kernels read these tensors by the sizes of their `output`, and on a GPU without checks.
    pub(crate) fn assert_fits(&self, output: [usize; D]) {
        assert_one_a_column([self.scale.as_ref(), self.bias.as_ref()], output[D - 1]);
        if let Some(shortcut) = &self.shortcut {
            assert_eq!(shortcut.dims(), output, "the shortcut does not fit the output");
        }
    }

    pub(crate) fn is_autodiff(&self) -> bool {
        [&self.scale, &self.bias].into_iter().flatten().any(Tensor::is_autodiff)
            || self.shortcut.as_ref().is_some_and(Tensor::is_autodiff)
    }

    /// In plain Burn.
    pub(crate) fn apply(self, mut sum: Tensor<D>) -> Tensor<D> {
        if let Some(scale) = self.scale {
            sum = sum * scale.unsqueeze();
        }
        if let Some(bias) = self.bias {
            sum = sum + bias.unsqueeze();
        }
        if let Some(shortcut) = self.shortcut {
            sum = sum + shortcut;
        }
        self.activation.apply(sum)
    }

    pub(crate) fn args<S: Storage>(&self) -> EpilogueArgs<S> {
        EpilogueArgs {
            scale: self.scale.as_ref().map(S::of),
            bias: self.bias.as_ref().map(S::of),
            shortcut: self.shortcut.as_ref().map(S::of),
            activation: self.activation,
        }
    }

    /// Moves the scale, if there is one, into a `weight` with one output a row.
    fn scale_into<const W: usize>(&mut self, weight: Tensor<W>) -> Tensor<W> {
        let mut one_a_row = [1; W];
        one_a_row[0] = weight.dims()[0];
        self.scale
            .take()
            .into_iter()
            .fold(weight, |weight, scale| weight * scale.reshape(one_a_row))
    }

    /// Adds a weighted `sum` to a trace, with the scale and the bias inside it.
    pub(crate) fn record<const W: usize>(
        mut self,
        sum: Operation,
        input: Tensor<D>,
        weight: Tensor<W>,
        dims: [usize; D],
    ) -> Tensor<D> {
        let inputs = [traced(input), traced(self.scale_into(weight))];
        let bias = self.bias.take().map(traced);
        self.apply(sum.record(inputs.into_iter().chain(bias), dims))
    }

    /// Runs `kernel` with as much of this fused into it as its backward pass allows.
    pub(crate) fn run<K: WeightedSum, const W: usize>(
        mut self,
        kernel: K,
        input: Parent<K::Values>,
        mut weight: Tensor<W>,
    ) -> Tensor<D> {
        let [scale, bias] = [&self.scale, &self.bias].map(Option::as_ref).map(Parent::optional);
        let shortcut = Parent::optional(self.shortcut.as_ref());
        let is_training = [&input, &Parent::of(&weight), &scale, &bias, &shortcut]
            .into_iter()
            .any(Parent::needs_gradient);
        let mut left_over = Activation::None;
        if is_training {
            (self.activation, left_over) = self.activation.split();
            weight = self.scale_into(weight);
        }

        let weights = K::Values::of(&weight);
        let output = kernel.forward(&weights, &self.args());
        let rectified = (self.activation == Activation::Relu).then(|| output.clone());
        let (parents, in_bf16) = ([input, Parent::of(&weight), bias, shortcut], autocast::is_on());
        left_over.apply_tuned(register(
            output,
            parents,
            move |mut gradient, [input, weight, bias, shortcut]| {
                let of_bias =
                    (bias || rectified.is_some()).then(|| gradient.of_bias(rectified.as_ref()));
                let [of_input, of_weight] =
                    autocast(in_bf16, || kernel.backward(&weights, &gradient, [input, weight]));
                [of_input, of_weight, of_bias, shortcut.then_some(gradient)]
            },
        ))
    }
}

/// A [`WeightedSum`] on the CPU, in terms of slices.
pub(crate) trait CpuSum: Send + 'static {
    fn forward(&self, weights: Matrix, epilogue: CpuEpilogue) -> Array;

    fn backward(
        &self,
        weights: Matrix,
        gradient: &[f32],
        needed: [bool; 2],
    ) -> (Option<Array>, Option<Vec<f32>>);
}

impl<K: CpuSum> WeightedSum for K {
    type Values = Array;

    fn forward(&self, weights: &Array, args: &EpilogueArgs<Array>) -> Array {
        let weights = one_output_a_row(weights);
        CpuSum::forward(self, weights, args.on_cpu(weights.dims()[0]))
    }

    fn backward(&self, weights: &Array, gradient: &Array, needed: [bool; 2]) -> [Option<Array>; 2] {
        let (of_input, of_weight) =
            CpuSum::backward(self, one_output_a_row(weights), gradient.values(), needed);
        [of_input, of_weight.map(|values| Array::new(values, weights.shape()))]
    }
}

impl Gradient for Array {
    fn of_bias(&mut self, rectified: Option<&Self>) -> Self {
        let outputs = *self.shape().last().expect("a tensor has a dimension");
        let sums = match rectified {
            Some(output) => relu_backward(self.values_mut(), output.values(), outputs),
            None => bias_backward(self.values(), outputs),
        };
        Array::new(sums, [outputs])
    }
}

pub(crate) fn one_output_a_row(weights: &Array) -> Matrix<'_> {
    Matrix::new(weights.values(), weights.values().len() / weights.shape()[0])
        .allowing_bf16(autocast::is_on())
}

pub(crate) fn assert_one_a_column<const N: usize>(
    vectors: [Option<&Tensor<1>>; N],
    columns: usize,
) {
    for vector in vectors.into_iter().flatten() {
        assert_eq!(vector.dims(), [columns], "a scale or bias does not fit the output");
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;
    use crate::testing::for_many_cases;
    use crate::{
        Window, attention, batch_norm, conv, depthwise_conv, layer_norm, linear, max_pool,
    };

    #[test]
    fn tensors_of_the_wrong_size_never_reach_a_kernel() {
        for_many_cases(1, |case| {
            let device = &case.device;
            let (pictures, window) = (Tensor::<4>::ones([2, 3, 3, 4], device), Window::same(3, 1));
            let vector = |len| Tensor::<1>::ones([len], device);
            let assert_refused = |run: &dyn Fn(Tensor<4>) -> Tensor<4>| {
                let panic = catch_unwind(AssertUnwindSafe(|| run(pictures.clone()))).unwrap_err();
                assert!(panic.downcast_ref::<String>().unwrap().contains("not fit"));
            };
            let right =
                Epilogue { scale: Some(vector(4)), bias: Some(vector(4)), ..Epilogue::default() };
            for wrong in [
                Epilogue { scale: Some(vector(3)), ..right.clone() },
                Epilogue { bias: Some(vector(5)), ..right.clone() },
                Epilogue { shortcut: Some(Tensor::ones([1, 3, 3, 4], device)), ..right },
            ] {
                assert_refused(&|x| linear(x, Tensor::ones([4, 4], device), wrong.clone()));
                assert_refused(&|x| {
                    conv(x, Tensor::ones([4, 3, 3, 4], device), window, wrong.clone())
                });
                assert_refused(&|x| {
                    depthwise_conv(x, Tensor::ones([4, 3, 3, 1], device), window, wrong.clone())
                });
                assert_refused(&|x| batch_norm(x, 1e-5, wrong.clone()).output);
            }
            assert_refused(&|x| max_pool(x, window, Some(vector(3)), Activation::None));
            assert_refused(&|x| layer_norm(x, vector(4), vector(3), 1e-5));
            assert_refused(&|_| {
                attention([9, 9, 8].map(|tokens| Tensor::ones([1, tokens, 4], device)), 1)
                    .unsqueeze()
            });
        });
    }
}
