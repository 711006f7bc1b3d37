//! The steps after a sum (scale, bias, shortcut, activation), before it is written.

use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::is_nan;
use crate::Activation;
use crate::ops::activation::{GELU_CUBIC, GELU_LINEAR};
use crate::ops::epilogue::EpilogueArgs;

pub const NO_EPILOGUE: EpilogueArgs<Buffer> =
    EpilogueArgs { scale: None, bias: None, shortcut: None, activation: Activation::None };

const RELU: u32 = Activation::Relu as u32;
const HARD_SIGMOID: u32 = Activation::HardSigmoid as u32;
const HARD_SWISH: u32 = Activation::HardSwish as u32;
const GELU: u32 = Activation::Gelu as u32;
const GELU_TANH: u32 = Activation::GeluTanh as u32;

/// Chosen at run time, which costs nothing where all threads agree, and spares compiling each mix.
#[derive(CubeType, CubeLaunch)]
pub struct GpuEpilogue {
    scale: Box<[f32]>,
    bias: Box<[f32]>,
    shortcut: Box<[f32]>,
    has_scale: u32,
    has_bias: u32,
    has_shortcut: u32,
    activation: u32,
}

/// An absent term still needs a binding, which `unread` fills.
pub fn epilogue_arg(args: &EpilogueArgs<Buffer>, unread: &Buffer) -> GpuEpilogueLaunch {
    let all = [&args.scale, &args.bias, &args.shortcut];
    let [scale, bias, shortcut] = all.map(|term| term.as_ref().unwrap_or(unread).arg());
    let [has_scale, has_bias, has_shortcut] = all.map(|term| term.is_some().into());
    let activation = args.activation as u32;
    GpuEpilogueLaunch::new(scale, bias, shortcut, has_scale, has_bias, has_shortcut, activation)
}

#[cube]
impl GpuEpilogue {
    /// For the value at `index` of the whole result, which is in `column`.
    pub fn apply(&self, sum: f32, index: usize, column: usize) -> f32 {
        let mut x = sum;
        if self.has_scale != 0 {
            x *= self.scale[column];
        }
        if self.has_bias != 0 {
            x += self.bias[column];
        }
        if self.has_shortcut != 0 {
            x += self.shortcut[index];
        }
        if self.activation == RELU {
            // NaN stays, so that a diverged run is noticed.
            x = select(is_nan(x) || x > 0.0, x, 0.0);
        } else if self.activation == HARD_SIGMOID {
            x = hard_sigmoid(x);
        } else if self.activation == HARD_SWISH {
            x *= hard_sigmoid(x);
        } else if self.activation == GELU {
            x *= 0.5 + 0.5 * Erf::erf(x * std::f32::consts::FRAC_1_SQRT_2);
        } else if self.activation == GELU_TANH {
            // WGSL leaves the result of an overflow open.
            x /= 1.0 + Exp::exp(clamp(-x * (x * x * GELU_CUBIC + GELU_LINEAR), -80.0, 80.0));
        }
        x
    }
}

#[cube]
fn hard_sigmoid(x: f32) -> f32 {
    clamp(x / 6.0 + 0.5, 0.0, 1.0)
}
