//! Training a head on a frozen backbone's features, by the loop.

use std::time::Instant;

use purr_models::Backbone;

use super::folder::CHECKPOINT;
use super::read::Part;
use super::splits::Splits;
use super::trainer::{Method, Trained, Trainer};
use crate::features::{Features, Standardizer};
use crate::{Augment, CheckpointFile, Recipe, Result, fit};

pub fn train(
    trainer: Trainer,
    recipe: &Recipe,
    parts: &Splits<Part<Features>>,
    backbone: &Backbone,
) -> Result<Trained> {
    let (standardizer, classes) =
        (Standardizer::of(&parts.train.inputs, recipe.intercept), trainer.data.classes.len());
    let examples = parts.map(|part| part.examples(classes, standardizer.apply(&part.inputs)));
    let recipe = recipe.completed(&examples.train)?;
    let layers = trainer.start(&recipe, examples.train.len())?;

    let (started, path) = (Instant::now(), &trainer.folder.path().join(CHECKPOINT));
    let head = trainer
        .blueprint(&recipe)
        .build_head(parts.train.inputs.width, &trainer.processor.device)?;
    // Features are found once, so augmentation waits for fine-tuning.
    let unaugmented = Recipe { augment: Augment::default(), ..recipe.clone() };
    let checkpoint = CheckpointFile { path, recipe: &recipe };
    let mut fitted = fit(head, trainer.lesson(&unaugmented, &examples, Some(checkpoint)))?;
    let seconds = started.elapsed().as_secs_f64();

    let evaluations = trainer.evaluate(&fitted, &recipe, &examples)?;
    standardizer.fold_into(fitted.model.head.linear_mut())?;
    let fitted = fitted.map(|head| head.on_top_of(backbone.clone()));
    Ok(Trained {
        recipe,
        layers,
        fitted,
        evaluations,
        pictures: parts.pictures(),
        method: Method::default(),
        seconds,
    })
}
