//! Telling pictures of the kind that a model was trained on from all others.

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor, TensorData};
use purr_kernels::Epilogue;

use crate::reading::read_data;
use crate::{Dense, Result};

/// Keeps the whole above zero for the blank picture itself.
const ROUNDING: f32 = 1e-4;

/// The training pictures' pooled features lie close to a few directions. A picture is unfamiliar if
/// too small a share of its own lies along those.
///
/// The first direction is that of a blank picture. Every picture has much of it, so it counts for
/// neither the share nor the whole.
#[derive(Clone, Debug)]
pub struct Familiarity {
    directions: Dense,
    pub least_share: f32,
}

impl Familiarity {
    /// `directions` is `[count, pooled features]`, with rows of length 1 at right angles to each other.
    pub fn new(directions: TensorData, least_share: f32, device: &Device) -> Self {
        let weight = Param::from_tensor(Tensor::from_data(directions, device));
        Self {
            directions: Dense { weight: weight.set_require_grad(false), bias: None },
            least_share,
        }
    }

    /// `[batch, features]`, which begin with the pooled ones, to `[batch, 1]`.
    pub fn shares(&self, features: Tensor<2>) -> Tensor<2> {
        let [_, width] = self.directions.weight.dims();
        let pooled = features.narrow(1, 0, width);
        let along = self.directions.apply(pooled.clone(), Epilogue::default());
        let squared_length = |rows: Tensor<2>| (rows.clone() * rows).sum_dim(1);
        let blank = squared_length(along.clone().narrow(1, 0, 1));
        (squared_length(along) - blank.clone())
            / (squared_length(pooled) * (1.0 + ROUNDING) - blank)
    }

    pub(crate) fn copied_to(&self, device: &Device) -> Self {
        Self { directions: self.directions.clone().to_device(device), ..*self }
    }

    pub fn directions(&self) -> Result<TensorData> {
        read_data(self.directions.weight.val())
    }
}
