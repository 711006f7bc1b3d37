//! Which model the loop is given, and how it becomes the whole network again.

use std::path::Path;
use std::time::Instant;

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor, TensorData};
use purr_models::{Blueprint, Network, read_values};

use super::centre::Centre;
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
    pub blueprint: &'a Blueprint,
    pub recipe: &'a Recipe,
    pub material: &'a Material,
    pub device: &'a Device,
    pub folder: &'a Path,
    pub observer: &'a dyn Observer,
}

impl Learner<'_> {
    /// Trains `network`, which was built from the blueprint.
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
            fit_head(network, lesson)?
        } else if let Some(span) = Span::if_worthwhile(self.recipe, lesson.train, lesson.validation)
        {
            self.fit_in_span(&span, network, lesson)?
        } else {
            fit(network, lesson)?
        };
        let mut seconds = started.elapsed().as_secs_f64();
        let mut evaluations =
            self.evaluate_parts(|part| evaluate(&fitted.model, &part.examples))?;
        fitted.model.backbone = material.backbone.as_ref().map(Module::valid);

        if let Some(recipe) = self.recipe.fine_tuning() {
            let started = Instant::now();
            let frozen_steps = fitted.steps;
            fitted = self.fine_tune(fitted, &recipe)?;
            seconds += started.elapsed().as_secs_f64();
            if fitted.kept_step > frozen_steps {
                evaluations = self.evaluate_parts(|part| {
                    evaluate(&fitted.model, &material.pixels_of(part, self.observer)?)
                })?;
            }
        }
        // No cost has yet been measured after the last update.
        let (train, validation, test) = evaluations;
        if train.cost().is_nan() {
            return Err(Error::Diverged {
                step: fitted.steps,
                rate: self.recipe.learning_rate.unwrap_or_default(),
            });
        }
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

    fn fit_in_span(
        &self,
        span: &Span,
        mut network: Network,
        lesson: Lesson,
    ) -> Result<Fitted<Network>> {
        let (small, _) = Blueprint { input: span.train.pixels.shape, ..self.blueprint.clone() }
            .build(self.recipe.seed, self.device)?;
        let validation = lesson.validation.and_then(|examples| span.project(examples));
        let fitted =
            fit(small, Lesson { train: &span.train, validation: validation.as_ref(), ..lesson })?;

        let (learned, linear) = (fitted.model.head.linear(), network.head.linear_mut());
        let weights = TensorData::new(
            span.to_pixel_weights(&read_values(learned.weight.val())?),
            linear.weight.lazy_shape(),
        );
        linear.weight =
            Param::initialized(linear.weight.id, Tensor::from_data(weights, self.device));
        linear.bias = learned.bias.clone();
        Ok(Fitted { model: network, ..fitted })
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

/// The examples are a frozen backbone's features, so `network` is only the head.
fn fit_head(network: Network, lesson: Lesson) -> Result<Fitted<Network>> {
    let lesson = Lesson {
        recipe: &Recipe { augment: Augment::default(), ..lesson.recipe.clone() },
        ..lesson
    };
    if !lesson.recipe.intercept {
        return fit(network, lesson);
    }
    let centre = Centre::of(lesson.train);
    let (train, validation) = (
        centre.subtract_from(lesson.train),
        lesson.validation.map(|examples| centre.subtract_from(examples)),
    );
    let mut fitted =
        fit(network, Lesson { train: &train, validation: validation.as_ref(), ..lesson })?;
    centre.fold_into(fitted.model.head.linear_mut())?;
    Ok(fitted)
}
