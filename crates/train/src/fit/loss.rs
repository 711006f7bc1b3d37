//! The cost: cross-entropy. It is computed from the logits `z`, so that it stays finite when a
//! probability `p` rounds to 0 or 1.

use burn::tensor::Tensor;
use burn::tensor::activation::log_sigmoid;
use purr_kernels::{inner_product, log_softmax};

/// The labels `y` of a batch of `m` examples, already divided by `m`, so that a sum is the mean.
#[derive(Clone)]
#[allow(clippy::large_enum_variant)]
pub enum Targets {
    /// For one neuron, or one for each of several labels: `y` and `1 - y`, each `[batch, neurons]`.
    Binary { y: Tensor<2>, not_y: Tensor<2> },
    /// One-hot rows, `[batch, classes]`.
    OneHot { y: Tensor<2> },
}

pub fn cross_entropy(z: Tensor<2>, targets: &Targets) -> Tensor<1> {
    match targets.clone() {
        Targets::Binary { y, not_y } => binary_cross_entropy(z, y, not_y),
        Targets::OneHot { y } => softmax_cross_entropy(z, y),
    }
}

/// `-sum(y log p + (1 - y) log (1 - p))`, where `p = sigmoid(z)`.
fn binary_cross_entropy(z: Tensor<2>, y: Tensor<2>, not_y: Tensor<2>) -> Tensor<1> {
    let log_p = log_sigmoid(z.clone());
    let minus_log_not_p = z - log_p.clone();
    inner_product(minus_log_not_p, not_y) - inner_product(log_p, y)
}

/// `-sum(y log p)`, where `p = softmax(z)`.
fn softmax_cross_entropy(z: Tensor<2>, y: Tensor<2>) -> Tensor<1> {
    let log_p = log_softmax(z);
    -inner_product(log_p, y)
}
