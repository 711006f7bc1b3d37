//! The activation functions that a kernel can apply to its own output.

use burn::tensor::Tensor;
use burn::tensor::activation::{gelu, relu, sigmoid};

use crate::is_tuned;
use crate::trace::{Operation, is_traced, traced};

/// [`Activation::GeluTanh`] is `x * sigmoid(GELU_LINEAR * x + GELU_CUBIC * x^3)`.
pub(crate) const GELU_LINEAR: f32 = 1.595_769;
pub(crate) const GELU_CUBIC: f32 = GELU_LINEAR * 0.044_715;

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
    /// GELU's approximation by the hyperbolic tangent.
    GeluTanh,
}

impl Activation {
    /// In the order of their numbers.
    pub(crate) const ALL: [Self; 6] =
        [Self::None, Self::Relu, Self::HardSigmoid, Self::HardSwish, Self::Gelu, Self::GeluTanh];

    /// In plain Burn.
    pub(crate) fn apply<const D: usize>(self, x: Tensor<D>) -> Tensor<D> {
        match self {
            Self::None => x,
            _ if is_traced(&x) => Operation::Activation(self).record([traced(x.clone())], x.dims()),
            Self::Relu => relu(x),
            Self::HardSigmoid => (relu(x.clone() + 3.0) - relu(x - 3.0)) / 6.0,
            Self::HardSwish => x.clone() * Self::HardSigmoid.apply(x),
            Self::Gelu if is_tuned(&x.device()) => gelu(x),
            // Elsewhere Burn's own takes its gradient from the approximation by tanh.
            Self::Gelu => x.clone() * ((x / std::f32::consts::SQRT_2).erf() + 1.0) * 0.5,
            Self::GeluTanh => {
                x.clone() * sigmoid(x.clone() * (x.clone() * x * GELU_CUBIC + GELU_LINEAR))
            }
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
