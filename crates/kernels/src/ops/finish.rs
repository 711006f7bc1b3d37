//! What follows a weighted sum, and the autodiff plumbing that all weighted sums share.

use burn::tensor::Tensor;
use burn::tensor::activation::relu;

use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::finish::{Epilogue, bias_backward, relu_backward};
use crate::cpu::matrix::Matrix;
use crate::stand_in;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    #[default]
    None,
    Relu,
    /// `x / 6 + 1/2`, held within 0 and 1.
    HardSigmoid,
    /// `x` times its hard sigmoid.
    HardSwish,
    Gelu,
}

impl Activation {
    /// In plain Burn.
    pub(crate) fn apply<const D: usize>(self, x: Tensor<D>) -> Tensor<D> {
        match self {
            Self::None => x,
            Self::Relu => relu(x),
            Self::HardSigmoid => (relu(x.clone() + 3.0) - relu(x - 3.0)) / 6.0,
            Self::HardSwish => x.clone() * Self::HardSigmoid.apply(x),
            Self::Gelu => stand_in::gelu(x),
        }
    }

    /// Splits this into what a kernel can differentiate and what is left to plain Burn.
    pub(crate) fn split(self) -> (Self, Self) {
        match self {
            Self::Relu => (self, Self::None),
            _ => (Self::None, self),
        }
    }
}

/// The end of a layer: `activation(sum * scale + bias + shortcut)`, with one scale and bias an output.
#[derive(Clone, Default)]
pub struct Finish<const D: usize> {
    pub scale: Option<Tensor<1>>,
    pub bias: Option<Tensor<1>>,
    pub shortcut: Option<Tensor<D>>,
    pub activation: Activation,
}

impl<const D: usize> From<Activation> for Finish<D> {
    fn from(activation: Activation) -> Self {
        Self { activation, ..Self::default() }
    }
}

/// A [`Finish`] as a kernel takes it.
pub(crate) struct Terms<S> {
    pub scale: Option<S>,
    pub bias: Option<S>,
    pub shortcut: Option<S>,
    pub activation: Activation,
}

/// A kernel whose output is linear in an input and in a weight with one output a row.
pub(crate) trait WeightedSum: Send + 'static {
    type Values: Gradient;

    fn forward(&self, weights: &Self::Values, terms: &Terms<Self::Values>) -> Self::Values;

    /// The gradients of the input and of the weights, where `needed`.
    fn backward(
        &self,
        weights: &Self::Values,
        gradient: &Self::Values,
        needed: [bool; 2],
    ) -> [Option<Self::Values>; 2];
}

/// The gradient of a finished sum.
pub(crate) trait Gradient: Storage {
    /// Takes this back through the ReLU that gave `rectified`, if any, and returns the bias's gradient.
    fn of_bias(&mut self, rectified: Option<&Self>) -> Self;
}

impl<const D: usize> Finish<D> {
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

    pub(crate) fn terms<S: Storage>(&self) -> Terms<S> {
        Terms {
            scale: self.scale.as_ref().map(S::of),
            bias: self.bias.as_ref().map(S::of),
            shortcut: self.shortcut.as_ref().map(S::of),
            activation: self.activation,
        }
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
            if let Some(scale) = self.scale.take() {
                let mut one_a_row = [1; W];
                one_a_row[0] = weight.dims()[0];
                weight = weight * scale.reshape(one_a_row);
            }
        }

        let weights = K::Values::of(&weight);
        let output = kernel.forward(&weights, &self.terms());
        let rectified = (self.activation == Activation::Relu).then(|| output.clone());
        let parents = [input, Parent::of(&weight), bias, shortcut];
        left_over.apply(register(
            output,
            parents,
            move |mut gradient, [input, weight, bias, shortcut]| {
                let of_bias =
                    (bias || rectified.is_some()).then(|| gradient.of_bias(rectified.as_ref()));
                let [of_input, of_weight] = kernel.backward(&weights, &gradient, [input, weight]);
                [of_input, of_weight, of_bias, shortcut.then_some(gradient)]
            },
        ))
    }
}

/// A [`WeightedSum`] on the CPU, in terms of slices.
pub(crate) trait CpuSum: Send + 'static {
    fn forward(&self, weights: Matrix, epilogue: Epilogue) -> Array;

    fn backward(
        &self,
        weights: Matrix,
        gradient: &[f32],
        needed: [bool; 2],
    ) -> (Option<Array>, Option<Vec<f32>>);
}

impl<K: CpuSum> WeightedSum for K {
    type Values = Array;

    fn forward(&self, weights: &Array, terms: &Terms<Array>) -> Array {
        let weights = one_output_a_row(weights);
        let shortcut = terms.shortcut.as_ref().map(Array::values);
        let epilogue = Epilogue {
            scale: terms.scale.as_ref().map(Array::values),
            bias: terms.bias.as_ref().map(Array::values),
            shortcut: shortcut.map(|shortcut| Matrix::new(shortcut, weights.dims()[0])),
            activation: terms.activation,
        };
        CpuSum::forward(self, weights, epilogue)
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

fn one_output_a_row(weights: &Array) -> Matrix<'_> {
    Matrix::new(weights.values(), weights.values().len() / weights.shape()[0])
}
