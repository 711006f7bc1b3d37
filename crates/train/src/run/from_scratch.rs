//! Training a whole network on pixels.

use std::time::Instant;

use super::folder::CHECKPOINT;
use super::read::Part;
use super::splits::Splits;
use super::trainer::{Method, Trained, Trainer};
use crate::span::{self, fit_in_span};
use crate::{CheckpointFile, Inputs, Recipe, Result, fit};

pub fn train(
    trainer: Trainer,
    recipe: &Recipe,
    parts: &Splits<Part<impl Inputs + Clone + 'static>>,
) -> Result<Trained> {
    let examples = parts.map(|part| part.examples(trainer.data.classes.len(), part.inputs.clone()));
    let mut recipe = recipe.completed(&examples.train)?;
    recipe.span = span::is_worthwhile(trainer.lesson(&recipe, &examples, None));
    let layers = trainer.start(&recipe, examples.train.len())?;

    let (started, path) = (Instant::now(), &trainer.folder.path().join(CHECKPOINT));
    let (network, _) = trainer.blueprint(&recipe).build(recipe.seed, &trainer.processor.device)?;
    let lesson = trainer.lesson(&recipe, &examples, Some(CheckpointFile { path, recipe: &recipe }));
    let (fitted, span) = match recipe.span {
        true => fit_in_span(network, lesson)?,
        false => (fit(network, lesson)?, None),
    };
    let seconds = started.elapsed().as_secs_f64();

    let evaluations = trainer.evaluate(&fitted, &recipe, &examples)?;
    let method = Method { span, ..Method::default() };
    let (labelled, held_out, features) = (parts.labelled(), None, None);
    Ok(Trained {
        recipe,
        layers,
        fitted,
        evaluations,
        labelled,
        held_out,
        features,
        method,
        seconds,
    })
}
