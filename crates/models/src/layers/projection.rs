//! A backbone's dense layer, which may be held in 8 bits, or carry an adapter.

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use purr_kernels::{Activation, Epilogue, Int8Rows, Int8Weight, int8_linear};

use super::dense::with_bias;
use super::roundable::{Roundable, parameter};
use super::{Adapter, Dense};
use crate::{Init, Result, read_values};

#[derive(Module, Debug)]
pub struct Projection {
    inner: Weights,
    pub adapter: Option<Adapter>,
}

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
enum Weights {
    Float(Dense),
    Int8(Int8Dense),
}

#[derive(Module, Debug)]
struct Int8Dense {
    #[module(skip)]
    weight: Int8Weight,
    bias: Option<Param<Tensor<1>>>,
}

impl Projection {
    pub fn new(inputs: usize, outputs: usize, init: &mut Init) -> Self {
        Self { inner: Weights::Float(Dense::new(inputs, outputs, 1.0, init)), adapter: None }
    }

    /// `[.., inputs]` to `[.., outputs]`
    pub fn forward<const D: usize>(&self, input: Tensor<D>) -> Tensor<D> {
        self.apply(input, Epilogue::default())
    }

    pub fn apply<const D: usize>(&self, input: Tensor<D>, mut epilogue: Epilogue<D>) -> Tensor<D> {
        if let Some(adapter) = &self.adapter {
            let (scale, shortcut) = (epilogue.scale.clone(), epilogue.shortcut.take());
            let of_adapter = Epilogue { scale, shortcut, ..Epilogue::default() };
            epilogue.shortcut = Some(adapter.apply(input.clone(), of_adapter));
        }
        match &self.inner {
            Weights::Float(dense) => dense.apply(input, epilogue),
            Weights::Int8(dense) => {
                int8_linear(input, &dense.weight, with_bias(&dense.bias, epilogue))
            }
        }
    }

    /// Each of `layers` on the same input, which in 8 bits is rounded only once.
    pub fn forward_each<const D: usize, const N: usize>(
        layers: [&Self; N],
        input: Tensor<D>,
    ) -> [Tensor<D>; N] {
        let rounded = layers[0].frozen_int8().and_then(|first| Int8Rows::of(&input, &first.weight));
        layers.map(|layer| match layer.frozen_int8().zip(rounded.as_ref()) {
            Some((dense, rounded)) => {
                rounded.linear(&dense.weight, with_bias(&dense.bias, Epilogue::default()))
            }
            None => layer.forward(input.clone()),
        })
    }

    /// Two layers with an `activation` between them. In 8 bits, the first writes the second's bytes.
    pub fn mlp<const D: usize>(
        [first, second]: [&Self; 2],
        activation: Activation,
        input: Tensor<D>,
        then: Epilogue<D>,
    ) -> Tensor<D> {
        if let Some((first, second)) = first.frozen_int8().zip(second.frozen_int8())
            && let Some(input) = Int8Rows::of(&input, &first.weight)
        {
            let hidden =
                input.linear_rounded(&first.weight, with_bias(&first.bias, activation.into()));
            return hidden.linear(&second.weight, with_bias(&second.bias, then));
        }
        second.apply(first.apply(input, activation.into()), then)
    }

    fn frozen_int8(&self) -> Option<&Int8Dense> {
        match (&self.inner, &self.adapter) {
            (Weights::Int8(dense), None) => Some(dense),
            _ => None,
        }
    }

    /// As floats, which it then stays.
    pub fn widened(&mut self, device: &Device) -> &mut Dense {
        self.widen(device);
        match &mut self.inner {
            Weights::Float(dense) => dense,
            Weights::Int8(_) => unreachable!("it was just widened"),
        }
    }
}

impl Roundable for Projection {
    fn dims(&self) -> [usize; 2] {
        match &self.inner {
            Weights::Float(dense) => dense.weight.lazy_shape().dims(),
            Weights::Int8(dense) => dense.weight.dims(),
        }
    }

    fn int8_weight(&self, group: usize) -> Result<Int8Weight> {
        match &self.inner {
            Weights::Float(dense) => {
                Ok(Int8Weight::rounded(&read_values(dense.weight.val())?, self.dims()[1], group))
            }
            Weights::Int8(dense) => Ok(dense.weight.clone()),
        }
    }

    fn set_int8_weight(&mut self, weight: Int8Weight) {
        let (Weights::Float(Dense { bias, .. }) | Weights::Int8(Int8Dense { bias, .. })) =
            &mut self.inner;
        self.inner = Weights::Int8(Int8Dense { weight, bias: bias.take() });
    }

    fn widen(&mut self, device: &Device) {
        if let Weights::Int8(Int8Dense { weight, bias }) = &mut self.inner {
            let weight = parameter(weight.to_tensor(device));
            self.inner = Weights::Float(Dense { weight, bias: bias.take() });
        }
    }
}
