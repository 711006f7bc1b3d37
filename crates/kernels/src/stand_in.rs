//! The operations that burn-onnx cannot write.
//!
//! On a real device these are Burn's own. While a model is traced for export, each one is recorded
//! as a multiplication by its code, a reshape and a multiplication by [`END`]. The exporter then
//! swaps those nodes for the real ONNX operator, so no network is described twice.

use burn::backend::DispatchDevice;
use burn::tensor::{Tensor, activation};

/// Closes a stand-in. Like the codes, it is far from any factor that a model really uses.
pub const END: f32 = 7_000_000.0;
const ERF: f32 = 7_000_001.0;
const SOFTMAX: f32 = 7_000_002.0;
/// Plus the axes, counted from 1, as decimal digits.
const TRANSPOSE: f32 = 8_000_000.0;

/// An ONNX operator that has a stand-in.
#[derive(Debug, PartialEq)]
pub enum Operator {
    Erf,
    /// Over the last axis.
    Softmax,
    Transpose(Vec<usize>),
}

impl Operator {
    /// The operator whose stand-in opens with a multiplication by `factor`.
    pub fn from_code(factor: f32) -> Option<Self> {
        match factor {
            ERF => Some(Self::Erf),
            SOFTMAX => Some(Self::Softmax),
            _ if factor > TRANSPOSE => {
                let digits = ((factor - TRANSPOSE) as u32).to_string();
                let axes = digits.bytes().map(|digit| digit.checked_sub(b'1').map(usize::from));
                axes.collect::<Option<_>>().map(Self::Transpose)
            }
            _ => None,
        }
    }
}

pub fn permute<const D: usize>(input: Tensor<D>, axes: [usize; D]) -> Tensor<D> {
    if !is_traced(&input) {
        return input.permute(axes);
    }
    let digits = axes.iter().fold(0, |digits, axis| digits * 10 + axis + 1);
    let dims = input.dims();
    let permuted = axes.map(|axis| dims[axis]);
    (input * (TRANSPOSE + digits as f32)).reshape(permuted) * END
}

/// Softmax over the last axis.
pub fn softmax<const D: usize>(input: Tensor<D>) -> Tensor<D> {
    match is_traced(&input) {
        true => input * SOFTMAX * END,
        false => activation::softmax(input, D - 1),
    }
}

pub fn gelu<const D: usize>(input: Tensor<D>) -> Tensor<D> {
    // Elsewhere Burn's own takes its gradient from the approximation by tanh.
    if crate::is_tuned(&input.device()) {
        return activation::gelu(input);
    }
    let scaled = input.clone() / std::f32::consts::SQRT_2;
    let erf = if is_traced(&input) { scaled * ERF * END } else { scaled.erf() };
    input * (erf + 1.0) * 0.5
}

fn is_traced<const D: usize>(tensor: &Tensor<D>) -> bool {
    matches!(tensor.device().as_dispatch(), DispatchDevice::Capture(_))
}
