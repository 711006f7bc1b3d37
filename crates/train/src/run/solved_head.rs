//! Solving a head on a frozen backbone's features, by ridge regression.

use std::time::Instant;

use purr_metrics::{Cost, Epoch};
use purr_models::{Backbone, BackboneConfig, Network};
use purr_pictures::Watcher;
use purr_pictures::pixels::select_rows;

use super::read::Part;
use super::splits::Splits;
use super::trainer::{Method, Trained, Trainer};
use crate::cross_validate::learning_curve;
use crate::features::{ChosenFeatures, Features};
use crate::groups::Groups;
use crate::linear_head::linear_head;
use crate::ridge::{RidgeHead, RidgeProblem};
use crate::{Evaluation, Event, Examples, Fitted, Recipe, Result, evaluate};

const TASK: &str = "Choosing the head";

pub fn train(
    trainer: Trainer,
    recipe: &Recipe,
    parts: &Splits<Part<Features>>,
    backbone: &Backbone,
) -> Result<Trained> {
    let (started, solver) = (Instant::now(), Solver { trainer, recipe, config: backbone.config() });
    let groups = parts.train.labelled.groups(trainer.data.classes.len(), recipe.seed);
    let (head, curve) = trainer.observer.watch(|watcher| {
        (watcher.progress)(TASK, 0, 0);
        let problem = solver.problem(&parts.train, &groups, watcher);
        let head = problem.solve(recipe.features.as_ref(), recipe.penalty)?;
        let curve = learning_curve(&groups, &head.held_out, &|groups, asked| {
            let lesser =
                RidgeProblem { groups, ..problem }.fit(&head.features, Some(head.penalty))?;
            solver.answers(&lesser, &parts.train, asked.to_vec())
        })?;
        (watcher.progress)(TASK, 1, 1);
        Result::Ok((head, curve))
    })?;
    let (features, penalty) = (head.features.clone(), head.penalty);
    let recipe =
        Recipe { features: Some(features.clone()), penalty: Some(penalty), ..recipe.clone() };
    let layers = trainer.start(&recipe, parts.train.labelled.labels.len())?;
    trainer.observer.on(Event::Solved { features: &features.to_string(), penalty });

    let (network, evaluations) = solver.scored(&head, parts)?;
    let validation = evaluations.validation.as_ref().unwrap_or(&head.held_out);
    let network = network.on_top_of(backbone.clone().giving(features));
    let trained = Trained {
        fitted: without_steps(network, &evaluations.train, validation),
        recipe,
        layers,
        evaluations,
        labelled: parts.labelled(),
        held_out: None,
        features: Some(parts.train.inputs.clone()),
        method: Method::default(),
        seconds: started.elapsed().as_secs_f64(),
    };
    Ok(trained.cross_validated(head.held_out, curve))
}

/// The head alone, with the features and penalty that `recipe` has by now, and its scores.
pub fn refit(
    trainer: Trainer,
    recipe: &Recipe,
    parts: &Splits<Part<Features>>,
    config: &BackboneConfig,
) -> Result<(Network, Splits<Evaluation>)> {
    let (solver, features) = (Solver { trainer, recipe, config }, recipe.features.clone());
    let groups = parts.train.labelled.groups(trainer.data.classes.len(), recipe.seed);
    let head = trainer.observer.watch(|watcher| {
        solver
            .problem(&parts.train, &groups, watcher)
            .fit(&features.unwrap_or_default(), recipe.penalty)
    })?;
    solver.scored(&head, parts)
}

struct Solver<'a> {
    trainer: Trainer<'a>,
    recipe: &'a Recipe,
    config: &'a BackboneConfig,
}

impl Solver<'_> {
    fn problem<'a>(
        &'a self,
        train: &'a Part<Features>,
        groups: &'a Groups,
        watcher: Watcher<'a>,
    ) -> RidgeProblem<'a> {
        RidgeProblem {
            features: &train.inputs,
            config: self.config,
            labels: &train.labelled.labels,
            classes: self.trainer.data.classes.len(),
            labelling: &train.labelled.labelling,
            groups,
            is_balanced: self.recipe.balance_classes,
            watcher,
        }
    }

    fn scored(
        &self,
        head: &RidgeHead,
        parts: &Splits<Part<Features>>,
    ) -> Result<(Network, Splits<Evaluation>)> {
        let all = |part: &Part<Features>| (0..part.labelled.labels.len()).collect();
        Ok((self.network(head)?, parts.try_map(|part| self.answers(head, part, all(part)))?))
    }

    fn answers(
        &self,
        head: &RidgeHead,
        part: &Part<Features>,
        rows: Vec<usize>,
    ) -> Result<Evaluation> {
        let (labels, classes) = (select_rows(&part.labelled.labels, 1, &rows), head.bias.len());
        let parts = self.config.columns_of(&head.features);
        let inputs = ChosenFeatures { all: part.inputs.clone(), rows, parts };
        evaluate(
            &self.network(head)?,
            &Examples { labels, classes, labelling: part.labelled.labelling.clone(), inputs },
        )
    }

    /// `head` as an ordinary linear layer, which is what is scored.
    fn network(&self, head: &RidgeHead) -> Result<Network> {
        let blueprint = self.trainer.blueprint(self.recipe);
        linear_head(&blueprint, &head.weight, &head.bias, &self.trainer.processor.device)
    }
}

/// A record with one entry, for how the model stands.
fn without_steps(model: Network, train: &Evaluation, validation: &Evaluation) -> Fitted<Network> {
    let entry = Epoch {
        epoch: 1,
        step: 0,
        train_cost: train.cost(),
        train_accuracy: train.accuracy(),
        validation_cost: Some(validation.cost()),
        validation_accuracy: Some(validation.accuracy()),
    };
    let costs = vec![Cost { step: 0, cost: entry.train_cost }];
    Fitted { model, steps: 0, kept_step: 0, costs, history: vec![entry], step_seconds: 0.0 }
}
