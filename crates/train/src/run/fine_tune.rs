//! Going on from a trained head, so that the backbone learns too.

use std::sync::Arc;
use std::time::Instant;

use burn::module::Module;
use purr_metrics::{Cost, Epoch, FineTuning};
use purr_models::{Adapted, Adapters, Backbone, FeatureSet, Init, Network};

use super::folder::FINE_TUNE_CHECKPOINT;
use super::frozen::Frozen;
use super::read::{Part, hold_out};
use super::solved_head::refit;
use super::splits::Splits;
use super::trainer::{Trained, Trainer};
use super::warnings::Warnings;
use crate::features::{Extractor, Features};
use crate::{
    CheckpointFile, Error, Evaluation, Event, Examples, FineTune, Fitted, HeadKind, Inputs, Recipe,
    Result, ScaledPixels, StreamedPictures, fit,
};

/// More bytes of prepared pictures than this are decoded anew for each batch.
const MOST_HELD: usize = 1 << 30;
/// A ridge head with this penalty knows little more than each class's mean.
const COARSE_PENALTY: f64 = 3.0;

type Parts = Splits<Part<Features>>;
type PictureExamples = Splits<Examples<Box<dyn Inputs>>>;

/// Keeps the model of the `run` so far if fine-tuning validates no better, or is not asked for.
pub fn train(
    trainer: Trainer,
    mut run: Trained,
    parts: &Parts,
    frozen: &Frozen,
) -> Result<Trained> {
    let Some(recipe) = run.recipe.fine_tuning() else {
        return Ok(run);
    };
    trainer.observer.on(Event::FineTuning);
    let (started, whole_recipe) = (Instant::now(), run.recipe.clone());
    let tuner = Tuner { trainer, frozen, whole_recipe, recipe };
    match run.recipe.head {
        HeadKind::Descent => tuner.after_descent(&mut run, parts),
        HeadKind::Ridge => tuner.around_ridge(&mut run, parts),
    }
    .map_err(Error::while_fine_tuning)?;
    if let Some((head, tuning)) = run.method.head.as_mut().zip(run.method.fine_tuning) {
        head.is_cross_validated &= !tuning.is_kept;
    }
    run.seconds += started.elapsed().as_secs_f64();
    Ok(run)
}

struct Tuner<'a> {
    trainer: Trainer<'a>,
    frozen: &'a Frozen,
    whole_recipe: Recipe,
    /// That of this phase.
    recipe: Recipe,
}

impl Tuner<'_> {
    fn after_descent(&self, run: &mut Trained, parts: &Parts) -> Result<()> {
        let examples = self.pictures_of(parts)?;
        let tuned = self.tune(&run.fitted.model, &examples)?;
        let evaluations = self.trainer.evaluate(&tuned, &self.recipe, &examples)?;
        let verdict = judge(&run.evaluations, &evaluations);
        if verdict.is_kept {
            let backbone = tuned.model.valid().backbone.expect("a backbone was tuned");
            let train = Splits { train: parts.train.clone(), validation: None, test: None };
            run.features = Some(self.seen_anew(&train, &backbone, tuned.steps)?.train.inputs);
            (run.evaluations, run.labelled) = (evaluations, parts.labelled());
        }
        append(&mut run.fitted, tuned, verdict.is_kept);
        run.method.fine_tuning = Some(verdict);
        Ok(())
    }

    /// A ridge head already fits every training picture, which would leave the backbone nothing to
    /// learn. So it learns under a coarse head, and the real one is then solved on what it has become.
    fn around_ridge(&self, run: &mut Trained, parts: &Parts) -> Result<()> {
        let (trainer, recipe, config) =
            (self.trainer, &self.whole_recipe, self.frozen.backbone.config());
        let with_judges = |parts: &Parts, observer| {
            let mut parts = Splits { test: None, ..parts.clone() };
            hold_out(
                &mut parts,
                FineTune::JUDGING_SHARE,
                recipe.seed,
                &mut Warnings::new(observer),
            );
            parts
        };
        let trial = with_judges(parts, trainer.observer);
        let coarse = Recipe { features: None, penalty: Some(COARSE_PENALTY), ..recipe.clone() };
        let (head, _) = refit(trainer, &coarse, &trial, config)?;
        let start = head.on_top_of(self.frozen.backbone.clone().giving(FeatureSet::default()));
        let examples = self.pictures_of(&Splits { validation: None, ..trial.clone() })?;
        let mut tuned = self.tune(&start, &examples)?;

        let backbone = tuned
            .model
            .backbone
            .clone()
            .expect("a backbone was tuned")
            .giving(recipe.features.clone().unwrap_or_default());
        let parts = self.seen_anew(parts, &backbone, tuned.steps)?;
        let before = refit(trainer, recipe, &trial, config)?.1;
        let after = refit(trainer, recipe, &with_judges(&parts, &()), backbone.config())?.1;
        let verdict = judge(&before, &after);
        if verdict.is_kept {
            // The backbone has seen the other pictures, so only the judges can give a held-out score.
            let (head, evaluations) = refit(trainer, recipe, &parts, backbone.config())?;
            run.evaluations = Splits { validation: after.validation, ..evaluations };
            run.labelled.validation = trial.labelled().validation;
            run.features = Some(parts.train.inputs);
            tuned.model = head.on_top_of(backbone);
        }
        append(&mut run.fitted, tuned, verdict.is_kept);
        run.method.fine_tuning = Some(verdict);
        Ok(())
    }

    /// The same pictures, with the features that a `backbone` finds after so many `steps` of tuning.
    fn seen_anew(&self, parts: &Parts, backbone: &Backbone, steps: usize) -> Result<Parts> {
        let Trainer { data, processor, observer, .. } = self.trainer;
        let mut extractor = Extractor::new(backbone.clone(), None, data.preparation, processor);
        parts.try_map(|Part { labelled, .. }| {
            let (inputs, unreadable) = observer.watch(|watcher| {
                extractor.features(&labelled.pictures, labelled.fingerprints.clone(), watcher)
            })?;
            match unreadable.into_iter().next() {
                Some((_, gone)) => Err(Error::from(gone)),
                None if !inputs
                    .rows()
                    .flatten()
                    .all(|row| row.iter().all(|value| value.is_finite())) =>
                {
                    Err(Error::diverged(steps, &self.recipe))
                }
                None => Ok(Part { labelled: labelled.clone(), inputs }),
            }
        })
    }

    /// Trains adapters under the frozen head of `start`, or else all of its weights.
    fn tune(&self, start: &Network, examples: &PictureExamples) -> Result<Fitted<Network>> {
        let (trainer, pretrained) = (self.trainer, &self.frozen.pretrained);
        let (path, device) =
            (&trainer.folder.path().join(FINE_TUNE_CHECKPOINT), &trainer.processor.device);
        let checkpoint = CheckpointFile { path, recipe: &self.whole_recipe };
        let lesson = trainer.lesson(&self.recipe, examples, Some(checkpoint));
        let frozen = start.backbone.clone().expect("the head is on a backbone");
        let unrounded =
            || Result::Ok(pretrained.load(device)?.0.giving(frozen.config().features.clone()));

        let phase = self.recipe.fine_tune.unwrap_or_default();
        let mut tuned = match phase.rank.unwrap_or(0) {
            0 => fit(start.valid().on_top_of(unrounded()?), lesson)?,
            rank => {
                let init = &mut Init::new(self.recipe.seed, device);
                let adapters =
                    Adapters::new(&frozen, rank, phase.blocks.unwrap_or(usize::MAX), init);
                let tuned = fit(
                    Adapted { adapters, frozen: Arc::new((frozen.clone(), start.head.clone())) },
                    lesson,
                )?;
                let merged = tuned.model.adapters.merged_into(unrounded()?, device);
                tuned.map(|_| start.clone().on_top_of(merged))
            }
        };
        let backbone =
            tuned.model.backbone.map(|backbone| pretrained.in_its_precision(backbone, device));
        tuned.model.backbone = backbone.transpose()?;
        Ok(tuned)
    }

    fn pictures_of(&self, parts: &Parts) -> Result<PictureExamples> {
        let Trainer { data, observer, .. } = self.trainer;
        parts.try_map(|part| {
            let (pictures, how) = (&part.labelled.pictures, data.preparation);
            let inputs: Box<dyn Inputs> = if pictures.len() * how.shape.len() <= MOST_HELD {
                let pixels =
                    observer.watch(|watcher| pictures.prepare_or_stop(&how, watcher))?.whole()?;
                Box::new(ScaledPixels { pixels, divisor: how.scale.divisor() })
            } else {
                Box::new(StreamedPictures::new(pictures.clone(), how))
            };
            Ok(part.examples(data.classes.len(), inputs))
        })
    }
}

/// By validation accuracy and, where that ties, by cost. With nothing held out, fine-tuning is kept.
fn judge(frozen: &Splits<Evaluation>, tuned: &Splits<Evaluation>) -> FineTuning {
    let [frozen, tuned] = [frozen, tuned]
        .map(|all| all.validation.as_ref().map(|held_out| (held_out.accuracy(), -held_out.cost())));
    FineTuning {
        is_kept: tuned.is_none() || tuned > frozen,
        frozen_accuracy: frozen.map(|(accuracy, _)| accuracy),
        tuned_accuracy: tuned.map(|(accuracy, _)| accuracy),
    }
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
