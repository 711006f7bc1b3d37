//! The loop's bookkeeping: costs, history, divergence, the best model and when to stop.

use std::sync::Arc;
use std::time::Instant;

use burn::tensor::Tensor;
use purr_kernels::snapshot;
use purr_models::{Model, likeliest, read_all, weights};
use purr_report::{Cost, Epoch};
use serde::{Deserialize, Serialize};

use super::{Fitted, Lesson};
use crate::{Error, Event, Result, evaluate};

/// A cost this many times the first has diverged, though it is still finite.
const DIVERGED: f64 = 1e6;
/// The most steps whose results wait on the device. Reading them back makes a GPU stop and wait.
const MOST_UNREAD: usize = 100;

/// All of the journal that a checkpoint holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    /// Steps made.
    step: usize,
    costs: Vec<Cost>,
    history: Vec<Epoch>,
    /// The entry of `history` that validated best.
    best: Option<usize>,
    epoch_so_far: Tally,
    step_seconds: f64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Tally {
    summed_cost: f64,
    correct: usize,
    examples: usize,
}

/// One step's results, still on the device.
struct Unread {
    step: usize,
    /// The cost and the logits of each piece in turn.
    results: Vec<Tensor<2>>,
    labels: Arc<[u32]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    GoOn,
    EpochEnded,
    Finished,
    Interrupted,
}

pub struct Journal<'a, M> {
    lesson: Lesson<'a>,
    steps: usize,
    steps_an_epoch: usize,
    pub record: Record,
    pub best_model: Option<M>,
    unread: Vec<Unread>,
    step_started: Instant,
}

impl<'a, M: Model> Journal<'a, M> {
    pub fn new(lesson: Lesson<'a>) -> Self {
        Self::resume(lesson, Record::default(), None)
    }

    pub fn resume(lesson: Lesson<'a>, record: Record, best_model: Option<M>) -> Self {
        let examples = lesson.train.len();
        let (steps, steps_an_epoch) =
            (lesson.recipe.steps(examples), lesson.recipe.batch_size.batches_in(examples));
        lesson.observer.on(Event::Step { done: record.step, total: steps });
        Self {
            lesson,
            steps,
            steps_an_epoch,
            record,
            best_model,
            unread: Vec::new(),
            step_started: Instant::now(),
        }
    }

    /// The number of the step to make now, unless training is over.
    pub fn next_step(&mut self) -> Option<usize> {
        self.step_started = Instant::now();
        (!self.is_finished()).then_some(self.record.step)
    }

    /// Called with the model that the step left, and each of its pieces' cost and logits in turn.
    pub fn close_step(
        &mut self,
        model: &M,
        results: Vec<Tensor<2>>,
        labels: Arc<[u32]>,
    ) -> Result<Verdict> {
        let (step, observer) = (self.record.step, self.lesson.observer);
        let (ends_entry, interrupted) = (self.ends_entry(step), observer.should_stop());
        if self.steps_an_epoch > 1 || self.reports_cost(step) || ends_entry {
            let results = results.into_iter().map(snapshot).collect();
            self.unread.push(Unread { step, results, labels });
        }
        if ends_entry || interrupted || self.reports_cost(step) || self.unread.len() >= MOST_UNREAD
        {
            self.read_results()?;
        }
        self.record.step += 1;
        self.record.step_seconds += self.step_started.elapsed().as_secs_f64();
        observer.on(Event::Step { done: self.record.step, total: self.steps });
        if ends_entry {
            self.add_entry(model)?;
        }
        Ok(match (self.is_finished(), interrupted) {
            (true, _) => Verdict::Finished,
            (_, true) => Verdict::Interrupted,
            _ if self.record.step.is_multiple_of(self.steps_an_epoch) => Verdict::EpochEnded,
            _ => Verdict::GoOn,
        })
    }

    pub fn into_fitted(self, last: M) -> Fitted<M> {
        let Record { step, costs, history, best, step_seconds, .. } = self.record;
        let kept_step = best.and_then(|best| history.get(best)).map_or(step, |entry| entry.step);
        Fitted {
            model: self.best_model.unwrap_or(last),
            steps: step,
            kept_step,
            costs,
            history,
            step_seconds,
        }
    }

    fn is_finished(&self) -> bool {
        let (record, patience) = (&self.record, self.lesson.recipe.patience);
        record.step >= self.steps
            || (patience > 0
                && record
                    .best
                    .is_some_and(|best| record.history.len() > best.saturating_add(patience)))
    }

    fn reports_cost(&self, step: usize) -> bool {
        step.is_multiple_of(self.lesson.recipe.report_every)
    }

    /// The history has every epoch, but for full batches, whose every step is one.
    fn ends_entry(&self, step: usize) -> bool {
        let period = if self.steps_an_epoch > 1 {
            self.steps_an_epoch
        } else {
            self.lesson.recipe.report_every
        };
        (step + 1).is_multiple_of(period) || step + 1 == self.steps
    }

    fn read_results(&mut self) -> Result<()> {
        let unread = std::mem::take(&mut self.unread);
        let mut values =
            read_all(unread.iter().flat_map(|unread| unread.results.clone()).collect())?
                .into_iter();
        for Unread { step, results, labels } in unread {
            let results: Vec<_> = values.by_ref().take(results.len()).collect();
            let cost = results.iter().step_by(2).map(|cost| f64::from(cost[0])).sum();
            self.check(cost, step)?;
            if self.reports_cost(step) {
                self.record.costs.push(Cost { step, cost });
                self.lesson.observer.on(Event::Cost(Cost { step, cost }));
            }
            if self.steps_an_epoch > 1 || self.ends_entry(step) {
                let logits: Vec<_> = results.into_iter().skip(1).step_by(2).collect();
                let tally = &mut self.record.epoch_so_far;
                tally.summed_cost += cost * labels.len() as f64;
                tally.examples += labels.len();
                tally.correct += count_correct(&logits.concat(), &labels);
            }
        }
        Ok(())
    }

    fn check(&self, cost: f64, step: usize) -> Result<()> {
        let first = self.record.costs.first().map_or(cost, |first| first.cost);
        match cost.is_finite() && cost <= DIVERGED * first.max(1.0) {
            true => Ok(()),
            false => Err(Error::diverged(step, self.lesson.recipe)),
        }
    }

    fn add_entry(&mut self, model: &M) -> Result<()> {
        let validation =
            self.lesson.validation.map(|examples| evaluate(model, examples)).transpose()?;
        validation
            .iter()
            .try_for_each(|validation| self.check(validation.cost(), self.record.step))?;
        let record = &mut self.record;
        let tally = std::mem::take(&mut record.epoch_so_far);
        let entry = Epoch {
            epoch: record.step.div_ceil(self.steps_an_epoch),
            step: record.step,
            train_cost: tally.summed_cost / tally.examples as f64,
            train_accuracy: tally.correct as f64 / tally.examples as f64,
            validation_cost: validation.as_ref().map(|validation| validation.cost()),
            validation_accuracy: validation.as_ref().map(|validation| validation.accuracy()),
        };
        let best = record.best.and_then(|best| record.history.get(best));
        if validation.is_some() && best.is_none_or(|best| is_better(&entry, best)) {
            record.best = Some(record.history.len());
            self.best_model = Some(weights::snapshot(model.valid()));
        }
        record.history.push(entry);
        self.lesson.observer.on(Event::Epoch(entry));
        Ok(())
    }
}

/// By validation accuracy and, where that ties, by validation cost.
pub fn is_better(entry: &Epoch, than: &Epoch) -> bool {
    let merit =
        |entry: &Epoch| (entry.validation_accuracy, entry.validation_cost.map(|cost| -cost));
    merit(entry) > merit(than)
}

fn count_correct(logits: &[f32], labels: &[u32]) -> usize {
    let guess =
        |row: &[f32]| if let [only] = row { usize::from(*only > 0.0) } else { likeliest(row) };
    logits
        .chunks(logits.len() / labels.len())
        .zip(labels)
        .filter(|&(row, &label)| guess(row) == label as usize)
        .count()
}
