//! One step of gradient descent.

use burn::tensor::Tensor;
use purr_models::{Batch, Model};

use super::loss::{Targets, cross_entropy};
use super::optimizer::Optimizer;

/// What a step saw before it changed the model.
#[derive(Clone)]
pub struct StepOutput {
    pub logits: Tensor<2>,
    pub cost: Tensor<1>,
}

pub fn step<M: Model>(
    model: M,
    inputs: Batch,
    targets: &Targets,
    optimizer: &mut Optimizer,
) -> (M, StepOutput) {
    let logits = model.logits(inputs);
    let cost = cross_entropy(logits.clone(), targets);
    let gradients = cost.backward();
    let model = optimizer.update(model, gradients);

    (model, StepOutput { logits: logits.inner(), cost: cost.inner() })
}
