//! One file with all that an interrupted run needs to end exactly as it would have.

use std::time::{Duration, Instant};

use purr_data::Values;
use purr_models::tensor_file::{Format, Tensors};
use purr_models::{Model, check_device, weights};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::journal::{Journal, Record, Verdict};
use super::optimizer::Optimizer;
use super::{Lesson, device_of};
use crate::{Error, Result};

const FORMAT: Format = Format { name: "purr_checkpoint", version: 1 };

/// Epochs can be far quicker than writing a file, so those that end sooner than this are not saved.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
struct Note {
    /// A hash of the examples, so that a run never goes on with other data.
    data: String,
    record: Record,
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
        verdict: Verdict,
        model: &M,
        optimizer: &Optimizer,
        journal: &Journal<M>,
    ) -> Result<()> {
        let is_due = verdict == Verdict::Interrupted
            || (verdict == Verdict::EpochEnded && self.last_saved.elapsed() > SHORTEST_INTERVAL);
        let Some(path) = self.lesson.checkpoint.filter(|_| is_due) else {
            return Ok(());
        };
        // A good checkpoint is not to be replaced by what a failed device holds.
        check_device(&device_of(model)?)?;
        let (moments, scalars) = optimizer.save(model);
        let best = journal.best_model.as_ref().map(weights::collect).unwrap_or_default();
        let groups =
            [("model", weights::collect(&model.valid())), ("best", best), ("optimizer", moments)];
        let named = groups.into_iter().flat_map(|(group, tensors)| {
            tensors.into_iter().map(move |(name, data)| (format!("{group}.{name}"), data))
        });
        FORMAT.write(
            path,
            &Note { data: self.data_hash(), record: journal.record.clone(), optimizer: scalars },
            &named.collect(),
        )?;
        self.last_saved = Instant::now();
        Ok(())
    }

    /// The state in the lesson's checkpoint, if it has one. `model` gives the shapes.
    pub fn restore<M: Model>(
        &mut self,
        model: &M,
        optimizer: &mut Optimizer,
    ) -> Result<Option<(M, Journal<'a, M>)>> {
        let Some(path) = self.lesson.checkpoint.filter(|path| path.exists()) else {
            return Ok(None);
        };
        let (note, mut tensors): (Note, _) = FORMAT.read(path)?;
        if note.data != self.data_hash() {
            return Err(Error::folder(
                path,
                "it was trained on other data. Resume with the same data, or start a new run",
            ));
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
            Journal::resume(self.lesson, note.record, best),
        )))
    }

    fn data_hash(&mut self) -> String {
        let Lesson { train, validation, .. } = self.lesson;
        let hash_all = || {
            let mut hash = Xxh3::new();
            for examples in [Some(train), validation].into_iter().flatten() {
                hash.update(bytemuck::cast_slice(&examples.labels));
                match &examples.pixels.values {
                    Values::Bytes(bytes) => hash.update(bytes),
                    Values::Floats(floats) => hash.update(bytemuck::cast_slice(floats)),
                }
            }
            format!("{:016x}", hash.digest())
        };
        self.data.get_or_insert_with(hash_all).clone()
    }
}
