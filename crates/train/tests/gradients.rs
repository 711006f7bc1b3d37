//! The loop against PyTorch, and autodiff against finite differences.

use std::path::Path;

use burn::module::{Module, ModuleVisitor, Param};
use burn::optim::GradientsParams;
use burn::tensor::{Device, Tensor};
use purr_data::{Framing, Pictures, Pixels, Preparation, Scale, Shape, Values};
use purr_models::tensor_file::{self, Tensors};
use purr_models::{Blueprint, Model, Network, read_values, weights};
use purr_train::{
    Backend, BatchSize, Examples, Lesson, OptimizerKind, Recipe, Targets, cross_entropy, fit,
};

/// `tests/reference/README.md` says how it is made.
const REFERENCE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/reference/steps.safetensors");
const EVERY_LAYER: &str = "conv:16,convbn:16,pool,res:16,res:24,dropout:0,pool,gap,dense:12";
const INPUT: Shape = Shape { height: 12, width: 12, channels: 3 };

fn examples(classes: usize) -> Examples {
    let file = std::fs::read(REFERENCE).unwrap();
    let file = safetensors::SafeTensors::deserialize(&file).unwrap();
    let [pixels, labels] =
        ["pixels", "labels"].map(|name| file.tensor(name).unwrap().data().to_vec());
    let labels = labels.into_iter().map(|label| u32::from(label) % classes as u32).collect();
    Examples {
        labelling: Default::default(),
        inputs: purr_train::ScaledPixels {
            pixels: Pixels { shape: INPUT, values: Values::Bytes(pixels.into()) },
            divisor: 255.0,
        },
        labels,
        classes,
    }
}

fn network(model: &str, classes: usize, device: &Device) -> Network {
    let blueprint = Blueprint {
        architecture: model.parse().unwrap(),
        input: INPUT,
        classes,
        intercept: true,
        is_multi_label: false,
    };
    blueprint.build(1, device).unwrap().0
}

fn assert_close(found: impl IntoIterator<Item = f32>, reference: &Tensors, name: &str) {
    let (found, expected): (Vec<_>, Vec<f32>) =
        (found.into_iter().collect(), reference[name].iter().collect());
    let agrees = found.len() == expected.len()
        && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4);
    assert!(agrees, "{name}: {found:?}, not {expected:?}");
}

#[test]
fn twenty_steps_of_every_layer_and_optimizer_give_pytorchs_costs() {
    let (reference, examples) = (tensor_file::read(Path::new(REFERENCE)).unwrap(), examples(5));
    let device = Backend::Cpu.open().unwrap().device;
    for (name, optimizer, rate, weight_decay, label_smoothing) in [
        ("sgd", OptimizerKind::Sgd, 0.002, 0.0, 0.0),
        ("nesterov", OptimizerKind::Nesterov, 0.0003, 0.5, 0.0),
        ("adam", OptimizerKind::Adam, 0.00003, 0.1, 0.0),
        ("adamw", OptimizerKind::AdamW, 0.00003, 20.0, 0.1),
    ] {
        let steps = Recipe {
            iterations: Some(20),
            batch_size: BatchSize::Full,
            report_every: 1,
            ..Recipe::default()
        };
        let recipe =
            Recipe { optimizer, learning_rate: Some(rate), weight_decay, label_smoothing, ..steps };
        let mut tensors = reference.clone();
        tensors.retain(|name, _| !name.starts_with("costs.") && !name.starts_with("logits."));
        let start = weights::assign(network(EVERY_LAYER, 5, &device), tensors).unwrap();
        let fitted = fit(start, Lesson::new(&recipe, &examples)).unwrap();
        assert_close(
            fitted.costs.iter().map(|cost| cost.cost as f32),
            &reference,
            &format!("costs.{name}"),
        );
        if name == "sgd" {
            // These depend on the batch norms' running statistics too.
            let logits = fitted.model.logits(examples.batch(0..examples.len(), &device).unwrap());
            assert_close(read_values(logits).unwrap(), &reference, "logits.sgd");
        }
    }
}

#[test]
fn pictures_that_are_streamed_train_as_those_in_memory() {
    let (examples, device) = (examples(5), Device::flex());
    let pictures = Pictures::from_pixels("steps", examples.inputs.pixels.clone(), Scale::BYTES);
    let how = Preparation::new(INPUT, Framing::Stretch, Scale::BYTES);
    let streamed = examples.with_inputs(purr_train::StreamedPictures::new(pictures, how));
    for batch_size in [BatchSize::Of(8), BatchSize::Full] {
        let recipe = Recipe {
            batch_size,
            iterations: Some(6),
            optimizer: OptimizerKind::Sgd,
            ..Recipe::default()
        };
        let lessons = [Lesson::new(&recipe, &examples), Lesson::new(&recipe, &streamed)];
        let [expected, found] = lessons.map(|lesson| {
            let fitted = fit(network("conv:4,dense:6", 5, &device), lesson).unwrap();
            tensor_file::checksum(&weights::collect(&fitted.model).unwrap())
        });
        assert_eq!(found, expected);
    }
}

/// The gradients, in the order of `weights::sizes`.
struct InOrder(GradientsParams, Vec<Vec<f32>>);

impl ModuleVisitor for InOrder {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.1.push(read_values(self.0.get::<D>(param.id).unwrap()).unwrap());
    }
}

#[test]
fn autodiff_agrees_with_finite_differences() {
    const NUDGE: f32 = 2e-3;
    let device = Device::flex();
    for (model, classes) in [("logistic", 2), ("softmax", 5), ("dense:6", 2)] {
        let (examples, network) = (examples(classes), network(model, classes, &device));
        let outputs = if classes == 2 { 1 } else { classes };
        let targets =
            Targets::new(&examples.labels, &vec![1.0 / 32.0; classes], 0.0, outputs, &device);
        let cost = |network: &Network| {
            cross_entropy(network.logits(examples.batch(0..32, &device).unwrap()), &targets)
        };

        // A few steps away from zero weights, where many a wrong gradient would still be right.
        let recipe = Recipe { iterations: Some(3), ..Recipe::default() };
        let network = fit(network, Lesson::new(&recipe, &examples)).unwrap().model.train();
        let mut gradients =
            InOrder(GradientsParams::from_grads(cost(&network).backward(), &network), Vec::new());
        network.visit(&mut gradients);

        let mut largest = 0f32;
        for ((name, size), gradient) in weights::sizes(&network).into_iter().zip(gradients.1) {
            for index in (0..size).step_by(size.div_ceil(20)) {
                let [below, above] = [-NUDGE, NUDGE].map(|nudge| {
                    let mut tensors = weights::collect(&network).unwrap();
                    tensors.get_mut(&name).unwrap().as_mut_slice::<f32>().unwrap()[index] += nudge;
                    cost(&weights::assign(network.valid(), tensors).unwrap()).into_scalar::<f32>()
                });
                let slope = (above - below) / (2.0 * NUDGE);
                assert!(
                    (slope - gradient[index]).abs() < 3e-4,
                    "{model} {name}[{index}]: {}, not {slope}",
                    gradient[index]
                );
                largest = largest.max(slope.abs());
            }
        }
        assert!(largest > 0.02, "{model}: the slopes are too small to tell anything");
    }
}
