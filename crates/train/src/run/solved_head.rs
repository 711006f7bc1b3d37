//! Solving a head on a frozen backbone's features, by ridge regression.

use std::time::Instant;

use burn::module::{Module, Param};
use burn::tensor::{Tensor, TensorData};
use purr_data::groups_of_copies;
use purr_metrics::{Cost, Epoch, SolvedHead};
use purr_models::{Backbone, BackboneConfig, FeatureSet, Head, Network};
use purr_pictures::Watcher;

use super::read::Part;
use super::splits::Splits;
use super::trainer::{Method, Trained, Trainer};
use crate::features::{ChosenFeatures, Features};
use crate::ridge::{Groups, RidgeHead, RidgeProblem};
use crate::{Evaluation, Event, Fitted, Recipe, Result, evaluate};

pub fn train(
    trainer: Trainer,
    recipe: &Recipe,
    parts: &Splits<Part<Features>>,
    backbone: &Backbone,
) -> Result<Trained> {
    let (started, config) = (Instant::now(), backbone.config());
    let (features, head, learning_curve) = trainer.observer.watch(|watcher| {
        (watcher.progress)("Choosing the head", 0, 0);
        let problem = problem(trainer, recipe, &parts.train, config, watcher);
        let features =
            recipe.features.clone().map_or_else(|| problem.choose_features(recipe.penalty), Ok)?;
        let head = problem.fit(&features, recipe.penalty)?;
        let learning_curve = problem.learning_curve(&features, &head)?;
        (watcher.progress)("Choosing the head", 1, 1);
        Result::Ok((features, head, learning_curve))
    })?;
    let is_cross_validated = parts.validation.is_none();
    let summary = SolvedHead {
        features: features.to_string(),
        penalty: head.penalty,
        is_cross_validated,
        learning_curve,
    };
    let recipe =
        Recipe { features: Some(features.clone()), penalty: Some(head.penalty), ..recipe.clone() };
    let layers = trainer.start(&recipe, parts.train.labelled.labels.len())?;
    trainer.observer.on(Event::Solved(&summary));

    let (network, mut evaluations) = scored(trainer, &recipe, parts, config, &head)?;
    let mut pictures = parts.pictures();
    evaluations.validation.get_or_insert(head.held_out);
    pictures.validation.get_or_insert(pictures.train.clone());
    let fitted = without_steps(network.on_top_of(backbone.clone().giving(features)), &evaluations);
    let (method, seconds) =
        (Method { head: Some(summary), ..Method::default() }, started.elapsed().as_secs_f64());
    Ok(Trained { recipe, layers, fitted, evaluations, pictures, method, seconds })
}

/// The head alone, with the features and penalty that `recipe` has by now, and its scores.
pub fn refit(
    trainer: Trainer,
    recipe: &Recipe,
    parts: &Splits<Part<Features>>,
    config: &BackboneConfig,
) -> Result<(Network, Splits<Evaluation>)> {
    let head = trainer.observer.watch(|watcher| {
        problem(trainer, recipe, &parts.train, config, watcher)
            .fit(&features_of(recipe), recipe.penalty)
    })?;
    scored(trainer, recipe, parts, config, &head)
}

fn features_of(recipe: &Recipe) -> FeatureSet {
    recipe.features.clone().unwrap_or_default()
}

fn problem<'a>(
    trainer: Trainer,
    recipe: &Recipe,
    train: &'a Part<Features>,
    config: &'a BackboneConfig,
    watcher: Watcher<'a>,
) -> RidgeProblem<'a> {
    let (labels, classes) = (&train.labelled.labels, trainer.data.classes.len());
    let groups =
        Groups::new(groups_of_copies(&train.labelled.fingerprints), labels, classes, recipe.seed);
    RidgeProblem {
        features: &train.inputs,
        config,
        labels,
        classes,
        groups,
        is_balanced: recipe.balance_classes,
        watcher,
    }
}

/// `head` as an ordinary linear layer, which is what is scored.
fn scored(
    trainer: Trainer,
    recipe: &Recipe,
    parts: &Splits<Part<Features>>,
    config: &BackboneConfig,
    head: &RidgeHead,
) -> Result<(Network, Splits<Evaluation>)> {
    let (classes, device) = (trainer.data.classes.len(), &trainer.processor.device);
    let width = head.weight.len() / classes;
    let mut network = trainer.blueprint(recipe).build_head(width, device)?;
    let mut weight =
        Tensor::from_data(TensorData::new(head.weight.clone(), [classes, width]), device);
    let mut bias = Tensor::from_data(&head.bias[..], device);
    if let Head::Logistic(_) = network.head {
        (weight, bias) = (second_less_first(weight), second_less_first(bias));
    }
    let linear = network.head.linear_mut();
    (linear.weight, linear.bias) = (parameter(weight), Some(parameter(bias)));

    let columns = config.columns_of(&features_of(recipe));
    let chosen =
        |part: &Part<Features>| ChosenFeatures { all: part.inputs.clone(), parts: columns.clone() };
    let evaluations =
        parts.try_map(|part| evaluate(&network, &part.examples(classes, chosen(part))))?;
    Ok((network.valid(), evaluations))
}

/// The one neuron that answers as a softmax over two would.
fn second_less_first<const D: usize>(rows: Tensor<D>) -> Tensor<D> {
    rows.clone().narrow(0, 1, 1) - rows.narrow(0, 0, 1)
}

fn parameter<const D: usize>(tensor: Tensor<D>) -> Param<Tensor<D>> {
    Param::initialized(burn::module::ParamId::new(), tensor).set_require_grad(true)
}

/// A record with one entry, for how the model stands.
fn without_steps(
    model: Network,
    Splits { train, validation, .. }: &Splits<Evaluation>,
) -> Fitted<Network> {
    let entry = Epoch {
        epoch: 1,
        step: 0,
        train_cost: train.cost(),
        train_accuracy: train.accuracy(),
        validation_cost: validation.as_ref().map(Evaluation::cost),
        validation_accuracy: validation.as_ref().map(Evaluation::accuracy),
    };
    let costs = vec![Cost { step: 0, cost: entry.train_cost }];
    Fitted { model, steps: 0, kept_step: 0, costs, history: vec![entry], step_seconds: 0.0 }
}
