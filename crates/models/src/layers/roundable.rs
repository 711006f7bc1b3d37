//! A backbone's layer whose weight may be held in 8 bits.

use burn::module::{Param, ParamId};
use burn::tensor::{Device, Tensor};
use purr_kernels::Int8Weight;

use crate::Result;

pub trait Roundable {
    /// `[outputs, inputs]`, where a convolution's inputs are those of a whole window.
    fn dims(&self) -> [usize; 2];

    /// Its weight, rounded unless it is so already. Its inputs will be rounded a `group` at a time.
    fn int8_weight(&self, group: usize) -> Result<Int8Weight>;

    fn set_int8_weight(&mut self, weight: Int8Weight);

    /// Makes its weight floats, which it then stays.
    fn widen(&mut self, device: &Device);
}

pub(super) fn parameter<const D: usize>(weight: Tensor<D>) -> Param<Tensor<D>> {
    Param::initialized(ParamId::new(), weight).set_require_grad(true)
}
