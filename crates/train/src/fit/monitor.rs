//! What happens between steps: when to read costs, to validate, and to stop.

use std::sync::Arc;
use std::time::Instant;

use purr_metrics::Cost;
use purr_models::{Model, weights};

use super::history::History;
use super::readback::Readback;
use super::step::StepOutput;
use super::{Fitted, Lesson};
use crate::{Error, Event, Result, evaluate};

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    GoingOn,
    EpochEnded,
    Finished,
    Interrupted,
}

pub struct Monitor<'a, M> {
    lesson: Lesson<'a>,
    pub history: History,
    pub best_model: Option<M>,
    readback: Readback,
    step_started: Instant,
}

impl<'a, M: Model> Monitor<'a, M> {
    pub fn new(lesson: Lesson<'a>) -> Self {
        Self::resume(lesson, History::default(), None)
    }

    pub fn resume(lesson: Lesson<'a>, history: History, best_model: Option<M>) -> Self {
        lesson.observer.on(Event::Step { done: history.step, total: lesson.steps() });
        Self {
            lesson,
            history,
            best_model,
            readback: Readback::default(),
            step_started: Instant::now(),
        }
    }

    /// The number of the step to make now, unless training is over.
    pub fn next_step(&mut self) -> Option<usize> {
        self.step_started = Instant::now();
        (!self.is_finished()).then_some(self.history.step)
    }

    /// Called with the model that the step left, and the outputs of its micro-batches.
    pub fn close_step(
        &mut self,
        model: &M,
        outputs: Vec<StepOutput>,
        labels: Arc<[u32]>,
    ) -> Result<Status> {
        let (step, observer) = (self.history.step, self.lesson.observer);
        let (ends_entry, interrupted) = (self.ends_entry(step), observer.should_stop());
        if self.is_tallied(step) || self.reports_cost(step) {
            self.readback.push(step, outputs, labels);
        }
        if ends_entry || interrupted || self.reports_cost(step) || self.readback.is_full() {
            self.read_results()?;
        }
        self.history.step += 1;
        self.history.step_seconds += self.step_started.elapsed().as_secs_f64();
        observer.on(Event::Step { done: self.history.step, total: self.lesson.steps() });
        if ends_entry {
            self.validate(model)?;
        }
        Ok(match (self.is_finished(), interrupted) {
            (true, _) => Status::Finished,
            (_, true) => Status::Interrupted,
            _ if self.history.step.is_multiple_of(self.lesson.steps_an_epoch()) => {
                Status::EpochEnded
            }
            _ => Status::GoingOn,
        })
    }

    pub fn into_fitted(self, last: M) -> Fitted<M> {
        self.history.into_fitted(self.best_model.unwrap_or(last))
    }

    fn is_finished(&self) -> bool {
        let patience = self.lesson.recipe.patience;
        self.history.step >= self.lesson.steps()
            || (patience > 0 && self.history.epochs_since_best() >= patience)
    }

    fn reports_cost(&self, step: usize) -> bool {
        step.is_multiple_of(self.lesson.recipe.report_every)
    }

    /// The history has every epoch, but for full batches, whose every step is one.
    fn ends_entry(&self, step: usize) -> bool {
        let period = match self.lesson.steps_an_epoch() {
            1 => self.lesson.recipe.report_every,
            steps => steps,
        };
        (step + 1).is_multiple_of(period) || step + 1 == self.lesson.steps()
    }

    /// Whether the step is part of an epoch that the history has.
    fn is_tallied(&self, step: usize) -> bool {
        self.lesson.steps_an_epoch() > 1 || self.ends_entry(step)
    }

    fn read_results(&mut self) -> Result<()> {
        for result in self.readback.read()? {
            let cost = Cost { step: result.step, cost: result.cost };
            self.check(cost)?;
            if self.reports_cost(result.step) {
                self.history.costs.push(cost);
                self.lesson.observer.on(Event::Cost(cost));
            }
            if self.is_tallied(result.step) {
                let correct = result.count_correct(&self.lesson.train.labelling);
                self.history.add_batch(result.cost, correct, result.labels.len());
            }
        }
        Ok(())
    }

    fn check(&self, Cost { step, cost }: Cost) -> Result<()> {
        match self.history.has_diverged(cost) {
            true => Err(Error::diverged(step, self.lesson.recipe)),
            false => Ok(()),
        }
    }

    fn validate(&mut self, model: &M) -> Result<()> {
        let step = self.history.step;
        let validation =
            self.lesson.validation.map(|examples| evaluate(model, examples)).transpose()?;
        if let Some(validation) = &validation {
            self.check(Cost { step, cost: validation.cost() })?;
        }
        let epoch = step.div_ceil(self.lesson.steps_an_epoch());
        let (entry, is_best) = self.history.end_epoch(epoch, validation.as_ref());
        if is_best {
            self.best_model = Some(weights::snapshot(model.valid()));
        }
        self.lesson.observer.on(Event::Epoch(entry));
        Ok(())
    }
}
