//! What the user asks for.

use std::path::{Path, PathBuf};

use purr_data::{Dataset, OpenOptions};

use super::folder::RECIPE;
use super::labelled::training_split;
use crate::{Error, FolderProblem, Observer, Overrides, Precision, Processor, Recipe, Result};

/// Data, as the user names it.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// A named set, a file or a folder.
    pub name: String,
    pub options: OpenOptions,
}

impl Source {
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), options: OpenOptions::default() }
    }

    pub fn open(&self, observer: &dyn Observer) -> Result<Dataset> {
        Ok(Dataset::open(&self.name, &self.options, &observer.progress())?)
    }
}

/// All that [`crate::train`] needs.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub data: Source,
    /// Test data, instead of the data's own.
    pub test: Option<String>,
    /// A built-in recipe's name, or a file. With none, one is chosen to suit the data.
    pub recipe: Option<String>,
    pub overrides: Overrides,
    /// The run folder. With none, it is the next `runs/<name>-<n>`.
    pub out: Option<PathBuf>,
    pub resume: bool,
    pub processor: Processor,
    /// For the run's record: a shell command that repeats it, given its recipe's file.
    pub repeat_command: Option<fn(&Request, &Path) -> String>,
}

impl Request {
    pub(super) fn open(&self, observer: &dyn Observer) -> Result<Dataset> {
        let mut dataset = self.data.open(observer)?;
        if let Some(name) = &self.test {
            let mut test = Source { name: name.clone(), ..self.data.clone() }.open(observer)?;
            test.align_classes(&dataset.classes)?;
            dataset.test = test.held_out().cloned();
            dataset.warnings.append(&mut test.warnings);
        }
        Ok(dataset)
    }

    /// With the reason for its model, if the pictures decided that.
    pub(super) fn recipe_for(&self, dataset: &Dataset) -> Result<(Recipe, Option<String>)> {
        let pictures = &training_split(&self.data.name, dataset)?.pictures;
        let (base, reason) = match &self.recipe {
            Some(name) => (Recipe::load(name)?, None),
            None => Recipe::default_for(&self.data.name, pictures, &self.overrides)?,
        };
        Ok((self.overrides.apply(base)?, reason))
    }

    /// The recipe of the run in `folder`, which this request may repeat but not change.
    pub(super) fn recipe_to_resume(&self, folder: &Path) -> Result<Recipe> {
        let saved = Recipe::read(&folder.join(RECIPE))?;
        let mut asked = self
            .overrides
            .apply(self.recipe.as_deref().map_or_else(|| Ok(saved.clone()), Recipe::load)?)?;
        asked.span &= saved.span;
        // A built-in recipe may have gained these since the run began.
        asked.near_copies &= saved.near_copies;
        asked.survey &= saved.survey;
        asked.calibrate &= saved.calibrate;
        asked.cross_validate &= saved.cross_validate;
        if [asked.precision, saved.precision].iter().all(|one| one.is_some_and(Precision::is_int8))
        {
            asked.precision = saved.precision;
        }
        // The run has pinned its backbone to a revision.
        if saved.model.to_string().starts_with(&format!("{}@", asked.model)) {
            asked.model = saved.model.clone();
        }
        match asked.first_line_not_in(&saved)? {
            Some(line) => Err(Error::folder(folder, FolderProblem::OtherSettings(line))),
            None => Ok(saved),
        }
    }
}
