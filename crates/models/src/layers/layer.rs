//! Any one hidden layer.

use burn::module::Module;
use purr_kernels::{Activation, StepContext, Window, max_pool};
use purr_pictures::Shape;

use super::dropout::Dropout;
use super::residual::Residual;
use super::{Conv, ConvNorm, Dense, RELU_GAIN, global_average};
use crate::{Batch, Init, LayerKind};

const SQUARES: Window = Window::tiling(2);

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
pub enum Layer {
    Dense(Dense),
    Conv(Conv),
    ConvNorm(ConvNorm),
    Residual(Residual),
    Dropout(Dropout),
    Pool(Pool),
}

#[derive(Module, Debug)]
pub struct Pool {
    /// The average of the whole picture, rather than the maximum of each 2x2 square.
    global: bool,
}

impl Layer {
    pub fn new(kind: LayerKind, input: Shape, init: &mut Init) -> Self {
        match kind {
            LayerKind::Dense(units) => Self::Dense(Dense::new(input.len(), units, RELU_GAIN, init)),
            LayerKind::Conv(filters) => Self::Conv(
                Conv::new(input.channels, filters, Window::same(3, 1), init).with_bias(init),
            ),
            LayerKind::ConvNorm(filters) => {
                Self::ConvNorm(ConvNorm::new(input.channels, filters, 3, init))
            }
            LayerKind::Residual(filters) => {
                Self::Residual(Residual::new(input.channels, filters, init))
            }
            LayerKind::Dropout(probability) => Self::Dropout(Dropout { probability }),
            LayerKind::Pool => Self::Pool(Pool { global: false }),
            LayerKind::GlobalAverage => Self::Pool(Pool { global: true }),
        }
    }

    /// Runs the layers in turn. Dropout acts only in training.
    pub fn forward_all(
        mut layers: &[Self],
        mut batch: Batch,
        step: &StepContext,
        is_training: bool,
    ) -> Batch {
        use Activation::Relu;

        while let Some(layer) = layers.split_off_first() {
            batch = match (layer, layers.first()) {
                // One step, because that is quicker.
                (Self::Conv(conv), Some(Self::Pool(Pool { global: false }))) => {
                    layers = &layers[1..];
                    conv.forward_pooled(batch.pictures(), SQUARES, Relu).into()
                }
                (Self::Conv(conv), _) => conv.forward(batch.pictures(), Relu.into()).into(),
                (Self::ConvNorm(conv), _) => {
                    conv.forward(batch.pictures(), Relu.into(), &step.in_place).into()
                }
                (Self::Residual(block), _) => {
                    block.forward(batch.pictures(), &step.in_place).into()
                }
                (Self::Dense(dense), _) => dense.forward(batch, Relu).into(),
                (Self::Pool(Pool { global: true }), _) => global_average(batch.pictures()).into(),
                (Self::Pool(_), _) => {
                    max_pool(batch.pictures(), SQUARES, None, Activation::None).into()
                }
                (Self::Dropout(dropout), _) if is_training => {
                    dropout.forward(batch.pictures(), &step.seed, layers.len()).into()
                }
                (Self::Dropout(_), _) => batch,
            };
        }
        batch
    }
}
