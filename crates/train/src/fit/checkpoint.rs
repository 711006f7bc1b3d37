//! One file with all that an interrupted run needs to end exactly as it would have.

use std::time::{Duration, Instant};

use purr_models::tensor_file::{Format, Tensors};
use purr_models::{Model, check_device, weights};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::history::History;
use super::monitor::{Monitor, Status};
use super::optimizer::Optimizer;
use super::{CheckpointFile, Lesson};
use crate::device::device_of;
use crate::{Error, FolderProblem, Recipe, Result};

const FORMAT: Format = Format { name: "purr_checkpoint", version: 2 };

/// Epochs can be far quicker than writing a file, so those that end sooner than this are not saved.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
struct Note {
    /// A hash of the examples, so that a run never goes on with other data.
    data: String,
    /// The run's, as TOML. Version 1 has none.
    recipe: Option<String>,
    record: History,
    optimizer: serde_json::Value,
}

pub struct Checkpoints<'a> {
    lesson: Lesson<'a>,
    data: Option<String>,
    last_saved: Instant,
}

impl<'a> Checkpoints<'a> {
    pub fn new(lesson: Lesson<'a>) -> Self {
        Self { lesson, data: None, last_saved: Instant::now() }
    }

    pub fn save_if_due<M: Model>(
        &mut self,
        status: Status,
        model: &M,
        optimizer: &Optimizer,
        monitor: &Monitor<M>,
    ) -> Result<()> {
        let is_due = status == Status::Interrupted
            || (status == Status::EpochEnded && self.last_saved.elapsed() > SHORTEST_INTERVAL);
        let Some(CheckpointFile { path, recipe }) = self.lesson.checkpoint.filter(|_| is_due)
        else {
            return Ok(());
        };
        // A good checkpoint is not to be replaced by what a failed device holds.
        check_device(&device_of(model)?)?;
        let (moments, scalars) = optimizer.save(model);
        let best =
            monitor.best_model.as_ref().map(weights::collect).transpose()?.unwrap_or_default();
        let groups =
            [("model", weights::collect(&model.valid())?), ("best", best), ("optimizer", moments)];
        let named = groups.into_iter().flat_map(|(group, tensors)| {
            tensors.into_iter().map(move |(name, data)| (format!("{group}.{name}"), data))
        });
        let data = self.data.take().map_or_else(|| hash_data(self.lesson, true), Ok)?;
        let (recipe, record) = (Some(recipe.to_toml()?), monitor.history.clone());
        let note = Note { data, recipe, record, optimizer: scalars };
        FORMAT.write(path, &note, &named.collect())?;
        self.data = Some(note.data);
        self.last_saved = Instant::now();
        Ok(())
    }

    /// The state in the lesson's checkpoint, if it has one. `model` gives the shapes.
    pub fn restore<M: Model>(
        &mut self,
        model: &M,
        optimizer: &mut Optimizer,
    ) -> Result<Option<(M, Monitor<'a, M>)>> {
        let Some(CheckpointFile { path, recipe }) =
            self.lesson.checkpoint.filter(|file| file.path.exists())
        else {
            return Ok(None);
        };
        let (note, mut tensors): (Note, _) = FORMAT.read(path)?;
        if let Some(text) = &note.recipe {
            let trained_by = Recipe::parse(&path.display().to_string(), text)?;
            if trained_by != *recipe {
                let line = trained_by.first_line_not_in(recipe)?;
                let settings = line.map_or("fewer settings".into(), |line| format!("`{line}`"));
                return Err(Error::folder(path, FolderProblem::EditedRecipe(settings)));
            }
        }
        // Version 1 hashed the values themselves, even a backbone's features.
        if note.data != hash_data(self.lesson, note.recipe.is_some())? {
            return Err(Error::folder(path, FolderProblem::OtherData));
        }
        let mut group = |prefix: &str| -> Tensors {
            let members = tensors.extract_if(.., |name, _| name.starts_with(prefix));
            members.map(|(name, data)| (name[prefix.len()..].to_owned(), data)).collect()
        };
        let damaged = |cause: String| purr_models::Error::damaged(path, cause);
        let with_weights = |tensors| weights::assign(model.valid(), tensors).map_err(damaged);
        let best =
            Some(group("best.")).filter(|best| !best.is_empty()).map(with_weights).transpose()?;
        let restored = optimizer.restore(model, group("optimizer."), note.optimizer);
        restored.map_err(|error| damaged(error.to_string()))?;
        Ok(Some((
            with_weights(group("model."))?.train(),
            Monitor::resume(self.lesson, note.record, best),
        )))
    }
}

/// Fingerprints, unlike rounded values, are the same on every device.
fn hash_data(lesson: Lesson, by_fingerprints: bool) -> Result<String> {
    let mut hash = Xxh3::new();
    for examples in [Some(lesson.train), lesson.validation].into_iter().flatten() {
        hash.update(bytemuck::cast_slice(&examples.labels));
        match examples.inputs.fingerprints().filter(|_| by_fingerprints) {
            Some(fingerprints) => hash.update(bytemuck::cast_slice(fingerprints)),
            None => examples.visit_values(|values| hash.update(values.as_bytes()))?,
        }
    }
    Ok(format!("{:016x}", hash.digest()))
}
