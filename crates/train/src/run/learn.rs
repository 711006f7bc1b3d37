//! Which model the loop is given, and how it becomes the whole network again.

use std::path::Path;
use std::time::Instant;

use burn::module::Module;
use purr_models::Network;

use super::folder::{CHECKPOINT, FINE_TUNE_CHECKPOINT};
use super::material::{Material, Part};
use super::span::Span;
use crate::fit::is_better;
use crate::{Augment, Error, Evaluation, Fitted, Lesson, Observer, Recipe, Result, evaluate, fit};

/// A trained network, and how it does on the training, validation and test examples.
pub struct Learned {
    pub fitted: Fitted<Network>,
    pub train: Evaluation,
    pub validation: Option<Evaluation>,
    pub test: Option<Evaluation>,
    pub seconds: f64,
}

pub struct Learner<'a> {
    pub recipe: &'a Recipe,
    pub material: &'a Material,
    pub folder: &'a Path,
    pub observer: &'a dyn Observer,
}

impl Learner<'_> {
    pub fn learn(&self, mut network: Network) -> Result<Learned> {
        let (material, started) = (self.material, Instant::now());
        let checkpoint = self.folder.join(CHECKPOINT);
        let lesson = Lesson {
            recipe: self.recipe,
            train: &material.train.examples,
            validation: material.validation.as_ref().map(|part| &part.examples),
            checkpoint: Some(&checkpoint),
            observer: self.observer,
        };
        let mut fitted = if network.backbone.take().is_some() {
            // The examples are the frozen backbone's features, which only the head sees.
            let recipe = &Recipe { augment: Augment::default(), ..self.recipe.clone() };
            fit(network, Lesson { recipe, ..lesson })?
        } else if let Some(span) = Span::if_worthwhile(self.recipe, lesson.train, lesson.validation)
        {
            span.fit(network, lesson)?
        } else {
            fit(network, lesson)?
        };
        let mut seconds = started.elapsed().as_secs_f64();
        let mut evaluations =
            self.evaluate_parts(|part| evaluate(&fitted.model, &part.examples))?;
        if let Some((backbone, standard)) = &material.backbone {
            standard.fold_into(fitted.model.head.linear_mut())?;
            fitted.model.backbone = Some(backbone.valid());
        }

        // No cost has yet been measured after the last update.
        if evaluations.0.cost().is_nan() {
            return Err(Error::diverged(fitted.steps, self.recipe));
        }

        if let Some(recipe) = self.recipe.fine_tuning() {
            let started = Instant::now();
            let frozen_steps = fitted.steps;
            fitted = self.fine_tune(fitted, &recipe).map_err(Error::while_fine_tuning)?;
            seconds += started.elapsed().as_secs_f64();
            if fitted.kept_step > frozen_steps {
                evaluations = self.evaluate_parts(|part| {
                    evaluate(&fitted.model, &material.pixels_of(part, self.observer)?)
                })?;
            }
            if evaluations.0.cost().is_nan() {
                return Err(Error::diverged(fitted.steps, &recipe).while_fine_tuning());
            }
        }
        let (train, validation, test) = evaluations;
        Ok(Learned { fitted, train, validation, test, seconds })
    }

    fn evaluate_parts(
        &self,
        evaluate: impl Fn(&Part) -> Result<Evaluation>,
    ) -> Result<(Evaluation, Option<Evaluation>, Option<Evaluation>)> {
        let material = self.material;
        let [validation, test] = [&material.validation, &material.test]
            .map(|part| part.as_ref().map(&evaluate).transpose());
        Ok((evaluate(&material.train)?, validation?, test?))
    }

    /// Goes on from `frozen`, and keeps it if fine-tuning validates no better.
    fn fine_tune(&self, mut frozen: Fitted<Network>, recipe: &Recipe) -> Result<Fitted<Network>> {
        let (material, observer) = (self.material, self.observer);
        let train = material.pixels_of(&material.train, observer)?;
        let validation = material
            .validation
            .as_ref()
            .map(|part| material.pixels_of(part, observer))
            .transpose()?;
        let checkpoint = self.folder.join(FINE_TUNE_CHECKPOINT);
        let lesson = Lesson {
            recipe,
            train: &train,
            validation: validation.as_ref(),
            checkpoint: Some(&checkpoint),
            observer,
        };
        let tuned = fit(frozen.model.valid(), lesson)?;

        let [before, after] = [&frozen, &tuned]
            .map(|fitted| fitted.history.iter().find(|entry| entry.step == fitted.kept_step));
        if validation.is_none()
            || before.zip(after).is_some_and(|(before, after)| is_better(after, before))
        {
            (frozen.model, frozen.kept_step) = (tuned.model, frozen.steps + tuned.kept_step);
        }
        let (steps, epochs) = (frozen.steps, frozen.history.last().map_or(0, |entry| entry.epoch));
        frozen.costs.extend(
            tuned
                .costs
                .into_iter()
                .map(|cost| purr_report::Cost { step: steps + cost.step, ..cost }),
        );
        frozen.history.extend(tuned.history.into_iter().map(|entry| purr_report::Epoch {
            step: steps + entry.step,
            epoch: epochs + entry.epoch,
            ..entry
        }));
        frozen.steps += tuned.steps;
        frozen.step_seconds += tuned.step_seconds;
        Ok(frozen)
    }
}
