//! What the loop is given.

use std::path::Path;

use crate::{Error, Examples, Inputs, Observer, Recipe, Result};

/// What to learn from, and how.
#[derive(Clone, Copy)]
pub struct Lesson<'a> {
    pub recipe: &'a Recipe,
    pub train: &'a Examples<dyn Inputs>,
    pub validation: Option<&'a Examples<dyn Inputs>>,
    pub checkpoint: Option<CheckpointFile<'a>>,
    pub observer: &'a dyn Observer,
}

/// Where to keep a checkpoint. If there is one already, training goes on from it.
#[derive(Clone, Copy)]
pub struct CheckpointFile<'a> {
    pub path: &'a Path,
    /// That of the whole run, of which this lesson may be one part. No other can go on from here.
    pub recipe: &'a Recipe,
}

impl<'a> Lesson<'a> {
    /// With no validation, no checkpoint and no observer.
    pub fn new(recipe: &'a Recipe, train: &'a Examples<dyn Inputs>) -> Self {
        Self { recipe, train, validation: None, checkpoint: None, observer: &() }
    }

    pub(super) fn steps(&self) -> usize {
        self.recipe.steps(self.train.len())
    }

    pub(super) fn steps_an_epoch(&self) -> usize {
        self.recipe.batch_size.batches_in(self.train.len())
    }

    /// Whether every step sees the very same inputs.
    pub(super) fn repeats_one_batch(&self) -> bool {
        self.steps_an_epoch() == 1 && !self.recipe.augment.is_on()
    }

    pub(super) fn check(&self) -> Result<()> {
        let (shape, classes) = (self.train.inputs.shape(), self.train.classes);
        let is_sound = |examples: &Examples<dyn Inputs>| {
            let values = examples.inputs.in_memory();
            !examples.is_empty()
                && values.is_none_or(|values| values.len() == examples.len() * shape.size())
                && (examples.inputs.shape(), examples.classes) == (shape, classes)
                && examples
                    .labels
                    .iter()
                    .all(|&label| (label as usize) < examples.labelling.count(classes))
        };
        if !is_sound(self.train) || !self.validation.is_none_or(is_sound) {
            let rule = "the examples must be one or more inputs of one shape, each labelled with a known class";
            return Err(Error::Setting(rule.into()));
        }
        self.recipe.check()
    }
}
