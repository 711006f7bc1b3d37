//! What every way of training a run shares: its recipe on disk, its checkpoints and its scores.

use purr_metrics::{CurvePoint, FineTuning, HeadSummary, LayerSummary, RecallThreshold};
use purr_models::{BackboneConfig, Blueprint, Model, Network};
use purr_pictures::check_memory;

use super::data::RunData;
use super::folder::RunFolder;
use super::labelled::Labelled;
use super::splits::Splits;
use crate::evaluate::evaluate_or_stop;
use crate::features::Features;
use crate::{
    CheckpointFile, Error, Evaluation, Event, Examples, Fitted, HeadKind, Inputs, Lesson, Observer,
    Processor, Recipe, Result,
};

/// The third stage: a trained network, and how it does on each split.
pub struct Trained {
    /// With all that was left open decided.
    pub recipe: Recipe,
    pub layers: Vec<LayerSummary>,
    pub fitted: Fitted<Network>,
    pub evaluations: Splits<Evaluation>,
    /// Those that each of `evaluations` is of.
    pub labelled: Splits<Labelled>,
    /// A head's answer for every training picture, without having seen it.
    pub held_out: Option<Evaluation>,
    /// What the network's backbone finds in the training pictures.
    pub features: Option<Features>,
    pub method: Method,
    pub seconds: f64,
}

/// What there is to say of how it was trained, beyond the loop's record.
#[derive(Default)]
pub struct Method {
    /// The coordinates that the first layer trained on, if not on pixels.
    pub span: Option<usize>,
    pub head: Option<HeadSummary>,
    pub fine_tuning: Option<FineTuning>,
    pub recall: Option<RecallThreshold>,
}

impl Trained {
    /// Takes a head's `held_out` answers, which are the validation score unless there is one already.
    pub fn cross_validated(
        mut self,
        held_out: Evaluation,
        learning_curve: Vec<CurvePoint>,
    ) -> Self {
        self.method.head = Some(HeadSummary {
            features: self.recipe.features.clone().unwrap_or_default().to_string(),
            penalty: self.recipe.penalty,
            is_cross_validated: self.evaluations.validation.is_none(),
            learning_curve,
        });
        self.evaluations.validation.get_or_insert_with(|| held_out.clone());
        self.labelled.validation.get_or_insert_with(|| self.labelled.train.clone());
        Self { held_out: Some(held_out), ..self }
    }

    /// Puts a multi-label model's `thresholds` in force in all of its answers.
    pub fn set_thresholds(&mut self, thresholds: &[f32]) {
        let Splits { train, validation, test } = &mut self.evaluations;
        let all = [Some(train), validation.as_mut(), test.as_mut(), self.held_out.as_mut()];
        all.into_iter().flatten().for_each(|answers| answers.thresholds = thresholds.into());
    }

    /// Follows a `change` to the network's logits in all of its answers.
    pub fn change_logits(&mut self, change: impl Fn(&mut [f32])) {
        self.evaluations = self.evaluations.map(|answers| answers.with_logits(&change));
    }
}

#[derive(Clone, Copy)]
pub struct Trainer<'a> {
    pub data: &'a RunData,
    pub folder: &'a RunFolder,
    pub processor: &'a Processor,
    pub observer: &'a dyn Observer,
}

impl<'a> Trainer<'a> {
    pub fn blueprint(&self, recipe: &Recipe) -> Blueprint {
        Blueprint {
            architecture: recipe.model.clone(),
            input: self.data.preparation.shape,
            classes: self.data.classes.len(),
            intercept: recipe.intercept,
            is_multi_label: self.data.labelling.is_multi_label(),
        }
    }

    /// Checks that there is room for the run, records its completed `recipe`, and announces it.
    pub fn start(&self, recipe: &Recipe, examples: usize) -> Result<Vec<LayerSummary>> {
        let features = recipe.features.clone().unwrap_or_default();
        let config =
            self.data.backbone_config().map(|config| BackboneConfig { features, ..config.clone() });
        let (_, layers) = self.blueprint(recipe).build_on(
            config.as_ref(),
            recipe.seed,
            &self.processor.device,
        )?;
        let summarize = |layer: purr_models::LayerInfo| LayerSummary {
            output: layer.output_text(),
            name: layer.name,
            parameters: layer.parameters,
        };
        let layers: Vec<_> = layers.into_iter().map(summarize).collect();

        // Each weight that learns has a gradient, two moments and a best copy; a checkpoint is built in memory.
        let model_bytes = layers.iter().map(|layer| 4 * layer.parameters as u64).sum::<u64>();
        let is_frozen =
            config.is_some() && recipe.fine_tune.is_none_or(|phase| phase.rank != Some(0));
        let bytes = model_bytes.saturating_mul(if is_frozen { 2 } else { 10 });
        check_memory(bytes, &format!("the model {}", recipe.model))?;
        self.folder.check_room(bytes.saturating_add(5 << 20))?;

        self.folder.record_recipe(recipe)?;
        let (learning_rate, device) = (
            recipe.learning_rate.filter(|_| recipe.head == HeadKind::Descent),
            &self.processor.name,
        );
        self.observer.on(Event::Started { layers: &layers, examples, learning_rate, device });
        Ok(layers)
    }

    pub fn lesson<I: Inputs + 'static>(
        &self,
        recipe: &'a Recipe,
        examples: &'a Splits<Examples<I>>,
        checkpoint: Option<CheckpointFile<'a>>,
    ) -> Lesson<'a> {
        let validation = examples.validation.as_ref().map(|examples| examples as _);
        Lesson { recipe, train: &examples.train, validation, checkpoint, observer: self.observer }
    }

    /// Scores a model that was `fitted` by `recipe`.
    pub fn evaluate<I: Inputs + 'static>(
        &self,
        fitted: &Fitted<impl Model>,
        recipe: &Recipe,
        examples: &Splits<Examples<I>>,
    ) -> Result<Splits<Evaluation>> {
        let evaluations = self.observer.watch(|watcher| {
            examples.try_map(|examples| evaluate_or_stop(&fitted.model, examples, watcher))
        })?;
        // No cost has yet been measured after the last update.
        match evaluations.train.cost().is_nan() {
            true => Err(Error::diverged(fitted.steps, recipe)),
            false => Ok(evaluations),
        }
    }
}
