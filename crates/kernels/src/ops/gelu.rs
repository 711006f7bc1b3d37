//! GELU by itself, for training, where it cannot be part of the product before it.

use burn::tensor::Tensor;

use crate::bridge::{Array, Parent, Storage, register};
use crate::cpu::gelu::{by_tanh, exact};
use crate::cpu::memory::arbitrary;
use crate::cpu::simd::*;
use crate::cpu::threads::{MEMORY_COST, Shares};
use crate::{Activation, is_tuned};

impl Activation {
    /// [`Self::apply`], by a kernel where there is one.
    pub(crate) fn apply_tuned<const D: usize>(self, input: Tensor<D>) -> Tensor<D> {
        if !matches!(self, Self::Gelu | Self::GeluTanh) || !is_tuned(&input.device()) {
            return self.apply(input);
        }
        let values = Array::of(&input);
        register(gelu(self, &values, None), [Parent::of(&input)], move |gradient, _| {
            [Some(gelu(self, &values, Some(&gradient)))]
        })
    }
}

/// Its values or, given their `gradient`, that of the input.
fn gelu(form: Activation, input: &Array, gradient: Option<&Array>) -> Array {
    let (inputs, gradient) = (input.values(), gradient.map(Array::values));
    let mut result = arbitrary(inputs.len());
    Shares::new(inputs.len(), inputs.len() * MEMORY_COST).fill(&mut result, 1, |share, result| {
        vectorized!(simd => for (at, target) in share.step_by(lanes(simd)).zip(result.chunks_mut(lanes(simd))) {
            let x = load(simd, &inputs[at..]);
            let (value, slope) = if form == Activation::Gelu { exact(simd, x) } else { by_tanh(simd, x) };
            match gradient {
                Some(gradient) => store(simd, slope * load(simd, &gradient[at..]), target),
                None => store(simd, value, target),
            }
        })
    });
    Array::new(result, input.shape())
}
