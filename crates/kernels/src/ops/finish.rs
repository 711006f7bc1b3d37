//! What follows a weighted sum, and the autodiff plumbing that all weighted sums share.

use burn::tensor::Tensor;
use burn::tensor::activation::relu;

use crate::bridge::{Array, Parent, register};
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

/// A kernel whose output is linear in an input and in a weight with one output a row.
pub(crate) trait WeightedSum: Send + 'static {
    fn forward(&self, weights: Matrix, epilogue: Epilogue) -> Array;

    /// The gradients of the input and of the weights, where `needed`.
    fn backward(
        &self,
        weights: Matrix,
        gradient: &[f32],
        needed: [bool; 2],
    ) -> (Option<Array>, Option<Vec<f32>>);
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

    /// Runs `kernel` with as much of this fused into it as its backward pass allows.
    pub(crate) fn run<const W: usize>(
        mut self,
        kernel: impl WeightedSum,
        input: Parent,
        mut weight: Tensor<W>,
    ) -> Tensor<D> {
        let outputs = weight.dims()[0];
        let is_training = input.needs_gradient()
            || Parent::of(&weight).needs_gradient()
            || [&self.scale, &self.bias]
                .iter()
                .any(|vector| Parent::optional(vector.as_ref()).needs_gradient())
            || Parent::optional(self.shortcut.as_ref()).needs_gradient();
        let mut left_over = Activation::None;
        if is_training {
            (self.activation, left_over) = self.activation.split();
            if let Some(scale) = self.scale.take() {
                let mut one_a_row = [1; W];
                one_a_row[0] = outputs;
                weight = weight * scale.reshape(one_a_row);
            }
        }

        let weights = Array::of(&weight);
        let row_len = weights.values().len() / outputs;
        let [scale, bias] = [&self.scale, &self.bias].map(|vector| vector.as_ref().map(Array::of));
        let shortcut = self.shortcut.as_ref().map(Array::of);
        let epilogue = Epilogue {
            scale: scale.as_ref().map(Array::values),
            bias: bias.as_ref().map(Array::values),
            shortcut: shortcut.as_ref().map(|shortcut| Matrix::new(shortcut.values(), outputs)),
            activation: self.activation,
        };
        let output = kernel.forward(Matrix::new(weights.values(), row_len), epilogue);

        let rectified = (self.activation == Activation::Relu).then(|| output.clone());
        let parents = [
            input,
            Parent::of(&weight),
            Parent::optional(self.bias.as_ref()),
            Parent::optional(self.shortcut.as_ref()),
        ];
        left_over.apply(register(
            output,
            parents,
            move |mut gradient, [input, weight, bias, shortcut]| {
                let of_bias = match rectified {
                    Some(output) => {
                        Some(relu_backward(gradient.values_mut(), output.values(), outputs))
                    }
                    None => bias.then(|| bias_backward(gradient.values(), outputs)),
                };
                let (of_input, of_weight) = kernel.backward(
                    Matrix::new(weights.values(), row_len),
                    gradient.values(),
                    [input, weight],
                );
                [
                    of_input,
                    of_weight.map(|values| Array::new(values, weights.shape())),
                    of_bias.map(|values| Array::new(values, [outputs])),
                    shortcut.then_some(gradient),
                ]
            },
        ))
    }
}
