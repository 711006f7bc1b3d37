//! Trains a Burn module of our own on MNIST: `cargo run --release --example own_model`.

use burn::nn::{Linear, LinearConfig};
use burn::prelude::*;
use purr_models::{Batch, Model};
use purr_train::{Examples, Lesson, Recipe, Source, evaluate, fit};

/// A hidden layer whose outputs gate each other.
#[derive(Module, Debug)]
struct Gated {
    value: Linear,
    gate: Linear,
    output: Linear,
}

impl Model for Gated {
    fn logits(&self, batch: Batch) -> Tensor<2> {
        let pixels = batch.rows();
        self.output.forward(self.value.forward(pixels.clone()) * self.gate.forward(pixels).tanh())
    }
}

#[cfg_attr(test, test)]
fn main() -> purr_train::Result<()> {
    let mnist = Source::new("mnist").open(&())?;
    let train = Examples::new(mnist.train.as_ref().unwrap(), 10)?;
    let test = Examples::new(mnist.test.as_ref().unwrap(), 10)?;

    let linear = |inputs, outputs| LinearConfig::new(inputs, outputs).init(&Device::flex());
    let model = Gated { value: linear(784, 64), gate: linear(784, 64), output: linear(64, 10) };
    let recipe = Recipe { epochs: Some(2), ..Recipe::load("layers")? };
    let fitted = fit(model, Lesson::new(&recipe, &train))?;

    let accuracy = evaluate(&fitted.model, &test)?.accuracy();
    println!("Test accuracy: {:.1}%", 100.0 * accuracy);
    assert!(accuracy > 0.94, "it should beat softmax regression");
    Ok(())
}
