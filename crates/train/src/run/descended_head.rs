//! Training a head on a frozen backbone's features, by the loop.

use std::time::Instant;

use purr_models::Backbone;

use super::folder::CHECKPOINT;
use super::read::{Part, Select};
use super::splits::Splits;
use super::trainer::{Method, Trained, Trainer};
use crate::cross_validate::{cross_validate, learning_curve};
use crate::features::{Features, Standardizer};
use crate::groups::Groups;
use crate::{Augment, CheckpointFile, Event, Lesson, Observer, Recipe, Result, evaluate, fit};

const TASK: &str = "Cross-validating";

pub fn train(
    trainer: Trainer,
    recipe: &Recipe,
    parts: &Splits<Part<Features>>,
    backbone: &Backbone,
) -> Result<Trained> {
    let (standardizer, classes) =
        (Standardizer::of(&parts.train.inputs, recipe.intercept)?, trainer.data.classes.len());
    let standardized = |part: &Part<Features>| {
        Result::Ok(part.examples(classes, standardizer.apply(&part.inputs)?))
    };
    let examples = parts.try_map(standardized)?;
    let recipe = recipe.completed(&examples.train)?;
    let layers = trainer.start(&recipe, examples.train.len())?;

    let (started, path) = (Instant::now(), &trainer.folder.path().join(CHECKPOINT));
    let blueprint = trainer.blueprint(&recipe);
    let new_head = || blueprint.build_head(parts.train.inputs.width, &trainer.processor.device);
    // Features are found once, so augmentation waits for fine-tuning.
    let unaugmented = Recipe { augment: Augment::default(), ..recipe.clone() };
    let checkpoint = CheckpointFile { path, recipe: &recipe };
    let mut fitted = fit(new_head()?, trainer.lesson(&unaugmented, &examples, Some(checkpoint)))?;

    let evaluations = trainer.evaluate(&fitted, &recipe, &examples)?;
    standardizer.fold_into(fitted.model.head.linear_mut())?;
    let mut trained = Trained {
        fitted: fitted.map(|head| head.on_top_of(backbone.clone())),
        recipe,
        layers,
        evaluations,
        labelled: parts.labelled(),
        held_out: None,
        features: Some(parts.train.inputs.clone()),
        method: Method::default(),
        seconds: 0.0,
    };
    if unaugmented.cross_validate {
        let groups = parts.train.labelled.groups(classes, unaugmented.seed);
        let learn = |groups: &Groups, asked: &[usize]| {
            let train = standardized(&parts.train.select(&groups.pictures()))?;
            let asked = standardized(&parts.train.select(asked))?;
            let (recipe, observer) =
                (&Recipe { patience: 0, ..unaugmented.clone() }, &Unheard(trainer.observer));
            let lesson =
                Lesson { recipe, train: &train, validation: None, checkpoint: None, observer };
            evaluate(&fit(new_head()?, lesson)?.model, &asked)
        };
        trainer.observer.on(Event::Working { what: TASK, done: 0, total: 0 });
        if let Some(held_out) = cross_validate(&groups, &learn)? {
            let curve = learning_curve(&groups, &held_out, &learn)?;
            trained = trained.cross_validated(held_out, curve);
        }
        trainer.observer.on(Event::Working { what: TASK, done: 1, total: 1 });
    }
    Ok(Trained { seconds: started.elapsed().as_secs_f64(), ..trained })
}

/// Keeps the folds' steps and costs from an observer, who can still stop them.
struct Unheard<'a>(&'a dyn Observer);

impl Observer for Unheard<'_> {
    fn should_stop(&self) -> bool {
        self.0.should_stop()
    }
}
