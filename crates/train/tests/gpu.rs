//! Whole models on a GPU, or on software Vulkan, against the CPU.
#![cfg(feature = "wgpu")]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::module::{Module, ModuleVisitor, Param};
use burn::optim::GradientsParams;
use burn::tensor::{Device, Tensor};
use purr_data::{Pixels, Shape, Values, testing::skip};
use purr_models::{
    Architecture, BackboneKind, BackboneName, Batch, Blueprint, Dense, Footprint, Init, Model,
    Network, read_values, weights,
};
use purr_train::pretrained::Pretrained;
use purr_train::{
    Augment, BatchSize, Examples, Lesson, OptimizerKind, Processor, Recipe, Schedule, Targets,
    cross_entropy, evaluate, fit,
};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const EVERY_LAYER: &str =
    "conv:12,convbn:16,pool,res:16,res:20,dropout:0.2,conv:9,pool,gap,dense:12";
const SMALL: Shape = Shape { height: 13, width: 10, channels: 3 };

/// The CPU, then the GPU.
fn devices() -> [Device; 2] {
    [Device::flex(), Processor::on_adapter("0").unwrap().device]
}

fn examples(count: usize, shape: Shape, classes: usize) -> Examples {
    let mut rng = ChaCha8Rng::seed_from_u64(count as u64);
    let bytes: Vec<u8> = (0..count * shape.len()).map(|_| rng.random()).collect();
    let labels = (0..count).map(|index| (index % classes) as u32).collect();
    Examples {
        labelling: Default::default(),
        inputs: purr_train::ScaledPixels {
            pixels: Pixels { shape, values: Values::Bytes(bytes.into()) },
            divisor: 255.0,
        },
        labels,
        classes,
    }
}

fn network(architecture: Architecture, examples: &Examples, device: &Device) -> Network {
    let (input, classes) = (examples.inputs.pixels.shape, examples.classes);
    Blueprint { architecture, input, classes, intercept: true, is_multi_label: false }
        .build(1, device)
        .unwrap()
        .0
}

/// Within a thousandth of the length of `expected`.
#[track_caller]
fn assert_agree(found: &[f32], expected: &[f32], what: &str) {
    let length = |values: &mut dyn Iterator<Item = f32>| values.map(|x| x * x).sum::<f32>().sqrt();
    let error = length(&mut found.iter().zip(expected).map(|(a, b)| a - b));
    let size = length(&mut expected.iter().copied());
    assert!(
        found.len() == expected.len() && error <= 1e-3 * size + 1e-6,
        "{what}: off by {error} in {size}"
    );
}

/// The gradient of each tensor in the order of `weights::sizes`, empty where there is none.
struct InOrder(GradientsParams, Vec<Vec<f32>>);

impl ModuleVisitor for InOrder {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.1.push(
            self.0.get::<D>(param.id).map(read_values).transpose().unwrap().unwrap_or_default(),
        );
    }
}

/// Compares the logits without autodiff and with it, the cost, and every gradient.
fn check_both_ways(examples: &Examples, build: impl Fn(&Device) -> Network) {
    let [expected, found] = devices().map(|device| {
        let network = build(&device);
        let mut names =
            vec!["the logits".into(), "the logits in training".into(), "the cost".into()];
        names.extend(weights::sizes(&network).into_iter().map(|(name, _)| name));
        let at_rest = network.valid().logits(examples.batch(0..examples.len(), &device).unwrap());

        let (network, device) = (network.train(), device.autodiff());
        let logits = network.logits(examples.batch(0..examples.len(), &device).unwrap());
        let class_weights: Vec<_> =
            (0..examples.classes).map(|class| 0.1 + class as f32 / 9.0).collect();
        let targets =
            Targets::new(&examples.labels, &class_weights, 0.1, logits.dims()[1], &device);
        let cost = cross_entropy(logits.clone(), &targets);
        let gradients = GradientsParams::from_grads(cost.backward(), &network);
        let forward =
            [at_rest, logits, cost.unsqueeze()].map(|values| read_values(values).unwrap());
        let mut all = InOrder(gradients, forward.into());
        network.visit(&mut all);
        names.into_iter().zip(all.1).collect::<Vec<_>>()
    });
    assert!(
        expected[3].1.iter().any(|slope| slope.abs() > 1e-5),
        "no gradient reached the first layer"
    );
    for ((name, found), (_, expected)) in found.iter().zip(&expected) {
        assert_agree(found, expected, name);
    }
}

#[test]
fn every_layer_and_both_losses_agree_forward_and_backward() {
    for (model, classes) in [("logistic", 2), ("softmax", 7), (EVERY_LAYER, 2), (EVERY_LAYER, 40)] {
        let examples = examples(45, SMALL, classes);
        check_both_ways(&examples, |device| network(model.parse().unwrap(), &examples, device));
    }
}

#[test]
fn every_backbone_agrees_forward_and_backward() {
    let tiny = |name| {
        BackboneName::Folder(format!("{}/../../tests/reference/{name}", env!("CARGO_MANIFEST_DIR")))
    };
    let known = [BackboneKind::MobileNetV3, BackboneKind::ResNet18, BackboneKind::DinoV2];
    for name in
        known.map(BackboneName::Known).into_iter().chain(["tiny-siglip", "tiny-convnext"].map(tiny))
    {
        let mut pretrained = match Pretrained::fetch(&name, None, purr_data::Watcher::NONE) {
            Ok(pretrained) => pretrained,
            Err(error) => return skip(&error.to_string()),
        };
        pretrained.config.features = pretrained.config.candidate_features();
        let (config, architecture) = (&pretrained.config, Architecture::Backbone(name));
        let blueprint = Blueprint {
            architecture,
            input: config.shape(),
            classes: 3,
            intercept: true,
            is_multi_label: false,
        };
        check_both_ways(&examples(1, config.shape(), 3), |device| {
            let (width, init) = (config.feature_count(), &mut Init::new(0, device));
            let mut head = blueprint.build_head(width, device).unwrap();
            *head.head.linear_mut() = Dense::new(width, 3, 1.0, init);
            head.on_top_of(pretrained.load(device).unwrap().0)
        });
    }
}

/// A network that counts how often its code runs in training.
#[derive(Module, Debug)]
struct Counted {
    network: Network,
    #[module(skip)]
    calls: Arc<AtomicUsize>,
    replays: bool,
}

impl Model for Counted {
    fn logits(&self, batch: Batch) -> Tensor<2> {
        let logits = self.network.logits(batch);
        self.calls.fetch_add(logits.is_autodiff().into(), Ordering::Relaxed);
        logits
    }

    fn is_replayable(&self) -> bool {
        self.replays
    }

    fn footprint(&self) -> Footprint {
        self.network.footprint()
    }
}

#[test]
fn replayed_steps_are_exactly_the_steps_and_follow_the_cpu() {
    let shifting = Recipe {
        batch_size: BatchSize::Of(16),
        epochs: Some(8),
        schedule: Schedule::Cosine,
        augment: Augment { shift: 0.2, rotate: 20.0, scale: 0.1, flip: true },
        ..Recipe::default()
    };
    let full = Recipe { batch_size: BatchSize::Full, iterations: Some(24), ..Recipe::default() };
    for (model, classes, optimizer, rate, recipe) in [
        (EVERY_LAYER, 3, OptimizerKind::AdamW, 1e-4, &shifting),
        ("dense:9", 2, OptimizerKind::Nesterov, 1e-2, &shifting),
        ("softmax", 3, OptimizerKind::Sgd, 1e-2, &full),
    ] {
        let recipe =
            Recipe { optimizer, learning_rate: Some(rate), report_every: 1, ..recipe.clone() };
        let (train, validation) = (examples(40, SMALL, classes), examples(21, SMALL, classes));
        let [cpu, gpu] = devices();
        let run = |device: &Device, replays: bool| {
            let network = network(model.parse().unwrap(), &train, device);
            let start = Counted { network, calls: Arc::default(), replays };
            let before = evaluate(&start, &train).unwrap().cost();
            let lesson = Lesson { validation: Some(&validation), ..Lesson::new(&recipe, &train) };
            let fitted = fit(start.valid(), lesson).unwrap();
            assert_eq!(
                evaluate(&start, &train).unwrap().cost(),
                before,
                "the caller's model changed"
            );

            // Later steps must have left the kept model as it was.
            let kept = fitted.history.iter().find(|entry| entry.step == fitted.kept_step).unwrap();
            assert_eq!(
                Some(evaluate(&fitted.model, &validation).unwrap().cost()),
                kept.validation_cost
            );
            let validated = fitted.history.iter().flat_map(|entry| entry.validation_cost);
            let costs = fitted.costs.iter().map(|cost| cost.cost).chain(validated);
            let costs: Vec<_> = costs.map(|cost| cost as f32).collect();
            (costs, start.calls.load(Ordering::Relaxed), fitted.kept_step)
        };
        let [on_cpu, stepped, replayed] = [run(&cpu, true), run(&gpu, false), run(&gpu, true)];
        assert_agree(&replayed.0, &on_cpu.0, model);
        assert!(replayed.0.iter().zip(&stepped.0).all(|(a, b)| (a - b).abs() < 1e-6), "{model}");
        assert!(
            stepped.1 == 24 && replayed.1 <= 12,
            "{model}: {} and {} calls",
            stepped.1,
            replayed.1
        );
        assert_eq!(replayed.2, on_cpu.2);
    }
}

/// Runs the test of this `name` in a process of its own, on a small card. There it returns true.
#[cfg(target_os = "linux")]
fn is_alone(name: &str) -> bool {
    use std::process::Command;
    if std::env::var_os("PURR_TEST_ALONE").is_some() {
        return true;
    }
    let folder = tempfile::tempdir().unwrap();
    let card = folder.path().join("card.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/cli/small_card.c");
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", source, "-o"])
            .arg(&card)
            .status()
            .unwrap()
            .success()
    );
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args([name, "--exact"])
        .env("PURR_TEST_ALONE", "")
        .env("LD_PRELOAD", card)
        .current_dir(&folder);
    let output = test.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && printed.contains("1 passed") && !printed.contains("panicked"),
        "{printed}"
    );
    false
}

#[cfg(target_os = "linux")]
#[test]
fn work_goes_on_after_running_out_of_memory() {
    if !is_alone("work_goes_on_after_running_out_of_memory") {
        return;
    }
    let gpu = Processor::on_adapter("software").unwrap().device;
    let train = examples(80, Shape { height: 28, width: 28, channels: 3 }, 3);
    let recipe = Recipe {
        batch_size: BatchSize::Of(80),
        iterations: Some(2),
        report_every: 1,
        ..Recipe::default()
    };
    let costs = |device: &Device| {
        let network = network("convbn:128,convbn:4,gap".parse().unwrap(), &train, device);
        let fitted = fit(network, Lesson::new(&recipe, &train))?;
        purr_train::Result::Ok(Vec::from_iter(fitted.costs.iter().map(|cost| cost.cost as f32)))
    };
    assert!(matches!(costs(&gpu), Err(purr_train::Error::GpuMemory { .. })));
    std::fs::write("freed", "").unwrap();
    assert_agree(&costs(&gpu).unwrap(), &costs(&Device::flex()).unwrap(), "the costs");
}

#[cfg(target_os = "linux")]
#[test]
fn a_lost_device_is_an_error() {
    struct Disconnecting;
    impl purr_train::Observer for Disconnecting {
        fn on(&self, event: purr_train::Event) {
            if let purr_train::Event::Step { done: 9, .. } = event {
                purr_kernels::gpu::adapters()[0].disconnect();
            }
        }
    }
    if !is_alone("a_lost_device_is_an_error") {
        return;
    }
    let ([_, gpu], train) = (devices(), examples(40, SMALL, 3));
    let recipe =
        Recipe { batch_size: BatchSize::Of(16), iterations: Some(40), ..Recipe::default() };
    let network = network(EVERY_LAYER.parse().unwrap(), &train, &gpu);
    let lesson = Lesson { observer: &Disconnecting, ..Lesson::new(&recipe, &train) };
    let message = fit(network.clone(), lesson).err().unwrap().to_string();
    assert!(message.contains("the device failed") && message.len() < 400, "{message}");
    assert!(evaluate(&network, &train).is_err() && weights::collect(&network).is_err());
}
