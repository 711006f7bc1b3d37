//! The training loop, which every model shares.

mod augment;
mod batches;
mod checkpoint;
mod journal;
pub mod loss;
mod optimizer;
mod random;
#[cfg(feature = "wgpu")]
mod resident;
mod room;
mod schedule;

use std::path::Path;

use burn::module::Module;
use burn::optim::{GradientsAccumulator, GradientsParams};
use burn::tensor::Device;
use purr_kernels::Repeater;
use purr_models::{Model, weights};
use purr_report::{Cost, Epoch};

use self::batches::Batches;
use self::checkpoint::Checkpoints;
pub(crate) use self::journal::is_better;
use self::journal::{Journal, Verdict};
use self::loss::cross_entropy;
use self::optimizer::Optimizer;
use self::schedule::rate_at;
use crate::{Error, Event, Examples, Observer, Recipe, Result};

/// What to learn from, and how.
#[derive(Clone, Copy)]
pub struct Lesson<'a> {
    pub recipe: &'a Recipe,
    pub train: &'a Examples,
    pub validation: Option<&'a Examples>,
    /// Where to keep a checkpoint. If there is one already, training goes on from it.
    pub checkpoint: Option<&'a Path>,
    pub observer: &'a dyn Observer,
}

impl<'a> Lesson<'a> {
    /// With no validation, no checkpoint and no observer.
    pub fn new(recipe: &'a Recipe, train: &'a Examples) -> Self {
        Self { recipe, train, validation: None, checkpoint: None, observer: &() }
    }

    /// Whether every step sees the very same pictures.
    fn repeats_one_batch(&self) -> bool {
        self.recipe.batch_size.batches_in(self.train.len()) == 1 && !self.recipe.augment.is_on()
    }
}

/// A trained model, with the record of its training.
pub struct Fitted<M> {
    /// The best one on the validation examples, if there were any, else the last.
    pub model: M,
    pub steps: usize,
    /// The steps that `model` has had.
    pub kept_step: usize,
    pub costs: Vec<Cost>,
    pub history: Vec<Epoch>,
    /// The time in steps alone, without validation and checkpoints.
    pub step_seconds: f64,
}

/// Trains `model` on the device that it is on.
pub fn fit<M: Model>(model: M, lesson: Lesson) -> Result<Fitted<M>> {
    lesson.recipe.check()?;
    let recipe = lesson.recipe.completed(lesson.train);
    let lesson = Lesson { recipe: &recipe, ..lesson };
    let device = device_of(&model)?;
    let batches = Batches::new(&model, lesson)?;
    let at_once = batches.at_once();
    let fitted = match purr_kernels::is_tuned(&device) {
        true => purr_kernels::with_threads_awake(move || descend(model, batches, lesson)),
        false => descend(model, batches, lesson),
    };
    lesson.observer.on(Event::Fitted);
    fitted.map_err(|error| error.with_batch_of(at_once))
}

fn descend<M: Model>(model: M, mut batches: Batches, lesson: Lesson) -> Result<Fitted<M>> {
    let device = device_of(&model)?;
    let mut repeater = Repeater::new(&device, model.is_replayable() && batches.are_on_device());
    let mut optimizer = Optimizer::new(lesson.recipe, &device);
    let mut checkpoints = Checkpoints::new(lesson);
    let (mut model, mut journal) = match checkpoints.restore(&model, &mut optimizer)? {
        Some(restored) => restored,
        None => (weights::snapshot(model).train(), Journal::new(lesson)),
    };

    while let Some(step) = journal.next_step() {
        let labels = batches.draw(step);
        optimizer.set_rate(rate_at(step, lesson), step);
        // The CPU simply calls this closure. A GPU records it once, and then replays it.
        let results;
        (model, results) = repeater.run(labels.len(), model, |model| {
            // A batch is in one piece unless that would not fit in memory.
            let (mut gradients, mut results) = (GradientsAccumulator::new(), Vec::new());
            for piece in batches.pieces() {
                let logits = model.logits(piece.pictures);
                let cost = cross_entropy(logits.clone(), &piece.targets);
                gradients.accumulate(&model, GradientsParams::from_grads(cost.backward(), &model));
                results.extend([cost.inner().unsqueeze(), logits.inner()]);
            }
            (optimizer.step(model, gradients.grads()), results)
        });

        let verdict = journal.close_step(&model, results, labels)?;
        checkpoints.save_if_due(verdict, &model, &optimizer, &journal)?;
        if verdict == Verdict::Interrupted {
            return Err(Error::Interrupted { step: step + 1 });
        }
    }
    Ok(journal.into_fitted(model.valid()))
}

pub(crate) fn device_of(model: &impl Module) -> Result<Device> {
    let device = model.devices().pop().map(Device::without_autodiff);
    device.ok_or_else(|| Error::Setting("the model has no parameters to train".into()))
}
