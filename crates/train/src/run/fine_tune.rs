//! Going on from a trained head, so that the backbone learns too.

use std::time::Instant;

use burn::module::Module;
use purr_metrics::{Cost, Epoch};
use purr_models::Network;

use super::folder::FINE_TUNE_CHECKPOINT;
use super::read::Part;
use super::splits::Splits;
use super::trainer::{Trained, Trainer};
use crate::features::Features;
use crate::{
    CheckpointFile, Error, Evaluation, Examples, Fitted, Inputs, Recipe, Result, ScaledPixels,
    StreamedPictures, fit,
};

/// More bytes of prepared pictures than this are decoded anew for each batch.
const MOST_HELD: usize = 1 << 30;

/// Keeps the `frozen` model if fine-tuning validates no better, or if its recipe asks for none.
pub fn train(trainer: Trainer, frozen: Trained, parts: &Splits<Part<Features>>) -> Result<Trained> {
    let Some(recipe) = frozen.recipe.fine_tuning() else {
        return Ok(frozen);
    };
    let (how, classes) = (trainer.data.preparation, trainer.data.classes.len());
    let tuned = if parts.train.labelled.labels.len() * how.shape.len() <= MOST_HELD {
        let examples = parts.try_map(|part| {
            let prepared = trainer
                .observer
                .watch(|watcher| part.labelled.pictures.prepare_or_stop(&how, watcher))?;
            let inputs = ScaledPixels { pixels: prepared.whole()?, divisor: how.scale.divisor() };
            Result::Ok(part.examples(classes, inputs))
        })?;
        tune(trainer, frozen, &recipe, &examples)
    } else {
        let streamed = |part: &Part<_>| StreamedPictures::new(part.labelled.pictures.clone(), how);
        tune(trainer, frozen, &recipe, &parts.map(|part| part.examples(classes, streamed(part))))
    };
    tuned.map_err(Error::while_fine_tuning)
}

fn tune<I: Inputs + 'static>(
    trainer: Trainer,
    mut run: Trained,
    recipe: &Recipe,
    examples: &Splits<Examples<I>>,
) -> Result<Trained> {
    let (started, path) = (Instant::now(), &trainer.folder.path().join(FINE_TUNE_CHECKPOINT));
    let checkpoint = CheckpointFile { path, recipe: &run.recipe };
    let tuned = fit(run.fitted.model.valid(), trainer.lesson(recipe, examples, Some(checkpoint)))?;
    run.seconds += started.elapsed().as_secs_f64();

    let before =
        run.evaluations.validation.as_ref().map(|all: &Evaluation| (all.accuracy(), -all.cost()));
    let kept = tuned.history.iter().find(|entry| entry.step == tuned.kept_step);
    let after = kept.and_then(|entry| Some((entry.validation_accuracy?, -entry.validation_cost?)));
    let is_better = before.is_none() || after > before;
    if is_better {
        run.evaluations = trainer.evaluate(&tuned, recipe, examples)?;
    }
    append(&mut run.fitted, tuned, is_better);
    Ok(run)
}

/// Makes one record of two fits, the `later` of which went on from the `earlier`.
fn append(earlier: &mut Fitted<Network>, later: Fitted<Network>, keep_later: bool) {
    let (steps, epochs) = (earlier.steps, earlier.history.last().map_or(0, |entry| entry.epoch));
    if keep_later {
        (earlier.model, earlier.kept_step) = (later.model, steps + later.kept_step);
    }
    earlier
        .costs
        .extend(later.costs.into_iter().map(|cost| Cost { step: steps + cost.step, ..cost }));
    let renumber =
        |entry: Epoch| Epoch { step: steps + entry.step, epoch: epochs + entry.epoch, ..entry };
    earlier.history.extend(later.history.into_iter().map(renumber));
    earlier.steps += later.steps;
    earlier.step_seconds += later.step_seconds;
}
