//! The second stage: every picture is read, as pixels or as features, and some are held out.

use purr_data::stratified_split;
use purr_pictures::{Pictures, Preparation, Watcher};

use super::labelled::Labelled;
use super::splits::Splits;
use super::warnings::Warnings;
use crate::examples::{StoredPixels, TableDraft};
use crate::features::Features;
use crate::{Examples, Result, ScaledPixels};

/// The pictures of one split that could be read, and what was read from each.
#[derive(Clone)]
pub struct Part<I> {
    pub labelled: Labelled,
    pub inputs: I,
}

/// The index of each picture that could not be read, in order, with the reason.
pub type Unreadable = Vec<(usize, purr_pictures::Error)>;

pub trait Select {
    /// A copy of the rows at `indices`, in that order.
    fn select(&self, indices: &[usize]) -> Self;
}

impl Select for ScaledPixels {
    fn select(&self, indices: &[usize]) -> Self {
        Self { pixels: self.pixels.select(indices), ..*self }
    }
}

impl Select for StoredPixels {
    fn select(&self, indices: &[usize]) -> Self {
        Self { table: self.table.select(indices), ..*self }
    }
}

impl Select for Features {
    fn select(&self, indices: &[usize]) -> Self {
        Features::select(self, indices)
    }
}

impl<I: Select> Select for Part<I> {
    fn select(&self, indices: &[usize]) -> Self {
        Self { labelled: self.labelled.select(indices), inputs: self.inputs.select(indices) }
    }
}

impl<I> Part<I> {
    /// Its labels, with these `inputs`.
    pub fn examples<J>(&self, classes: usize, inputs: J) -> Examples<J> {
        Examples {
            labels: self.labelled.labels.clone(),
            classes,
            labelling: self.labelled.labelling.clone(),
            inputs,
        }
    }
}

/// Prepares picture files a few at a time, into a temporary file.
pub fn store(
    pictures: &Pictures,
    how: Preparation,
    watcher: Watcher,
) -> Result<(StoredPixels, Unreadable)> {
    const BYTES_AT_ONCE: usize = 8 << 20;
    let (count, size) = (pictures.len(), how.shape.len());
    let (mut table, mut skipped) = (TableDraft::new(count, size)?, Unreadable::new());
    pictures.prepare_in_rounds(
        &how,
        (BYTES_AT_ONCE / size).max(1),
        watcher,
        |some, prepared| {
            (watcher.progress)("Preparing pictures", some.start as u64, count as u64);
            table.write(some.start - skipped.len(), prepared.pixels.values.as_bytes())?;
            skipped
                .extend(prepared.skipped.into_iter().map(|(at, error)| (some.start + at, error)));
            Result::Ok(())
        },
    )?;
    (watcher.progress)("Preparing pictures", 1, 1);
    Ok((StoredPixels { table: table.finish(0..count - skipped.len()), preparation: how }, skipped))
}

/// Has `read` read every split, and leaves out the pictures that it could not.
pub fn read_splits<I>(
    splits: &Splits<Labelled>,
    warnings: &mut Warnings,
    mut read: impl FnMut(&Labelled) -> Result<(I, Unreadable)>,
) -> Result<Splits<Part<I>>> {
    let mut parts = splits.try_map(|all| {
        let (inputs, unreadable) = read(all)?;
        for (index, error) in &unreadable {
            warnings.unreadable(all.pictures.name(*index), error);
        }
        warnings.left_out(unreadable.len(), &all.pictures);
        let is_read = |index: &usize| unreadable.binary_search_by_key(index, |gap| gap.0).is_err();
        let readable: Vec<_> = (0..all.labels.len()).filter(is_read).collect();
        Result::Ok(Part { labelled: all.select(&readable), inputs })
    })?;
    for part in [&mut parts.validation, &mut parts.test] {
        part.take_if(|part| part.labelled.labels.is_empty());
    }
    Ok(parts)
}

/// Sets this `share` of the training pictures aside for validation, unless there are some already.
pub fn hold_out<I: Select>(
    parts: &mut Splits<Part<I>>,
    share: f64,
    seed: u64,
    warnings: &mut Warnings,
) {
    if parts.validation.is_some() || share == 0.0 {
        return;
    }
    let train = &parts.train.labelled;
    let (kept, held_out) = stratified_split(&train.strata(), &train.group_keys, share, seed);
    if held_out.is_empty() {
        return warnings.add("there are too few examples to hold any out for validation");
    }
    parts.validation = Some(parts.train.select(&held_out));
    parts.train = parts.train.select(&kept);
}

impl<I> Splits<Part<I>> {
    pub fn labelled(&self) -> Splits<Labelled> {
        self.map(|part| part.labelled.clone())
    }
}
