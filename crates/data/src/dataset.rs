//! A data set: its classes, and its pictures in up to three splits.

use std::collections::HashMap;

use crate::error::some_of;
use crate::{Error, Pictures, Result};

/// Pictures, and their labels if they have any.
#[derive(Clone, Debug)]
pub struct Split {
    pub pictures: Pictures,
    /// Indices into [`Dataset::classes`].
    pub labels: Option<Vec<u32>>,
}

impl Split {
    /// The examples at `indices`, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            pictures: self.pictures.select(indices),
            labels: self
                .labels
                .as_ref()
                .map(|labels| indices.iter().map(|&index| labels[index]).collect()),
        }
    }
}

/// What [`Dataset::open`] found. A lone split is `train`, unless its name says otherwise.
#[derive(Clone, Debug, Default)]
pub struct Dataset {
    /// A short name, fit for a folder.
    pub name: String,
    pub classes: Vec<String>,
    pub train: Option<Split>,
    pub validation: Option<Split>,
    pub test: Option<Split>,
    /// What the user should know about how the data was read.
    pub warnings: Vec<String>,
}

/// The user's answers where a file is ambiguous.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// The array that holds the pictures.
    pub pixels: Option<String>,
    /// The array that holds the labels, or a table's column by name or number (from 1).
    pub labels: Option<String>,
}

impl Dataset {
    /// The split to score a model on: test, else validation, else train.
    pub fn held_out(&self) -> Option<&Split> {
        self.test.as_ref().or(self.validation.as_ref()).or(self.train.as_ref())
    }

    /// Relabels every split to `classes`, matching by name.
    ///
    /// Where an array's labels are bare numbers and none of `classes` is one, label `i` is
    /// `classes[i]`. An unknown class that has examples is an error, and changes nothing.
    pub fn align_classes(&mut self, classes: &[String]) -> Result<()> {
        let splits = [&mut self.train, &mut self.validation, &mut self.test];
        let splits: Vec<&mut Split> = splits.into_iter().flatten().collect();

        let is_number = |name: &String| name.parse::<f64>().is_ok();
        let by_number = self.classes.iter().all(is_number)
            && !classes.iter().any(is_number)
            && splits.iter().all(|split| split.pictures.shape().is_some());
        let places: HashMap<&String, usize> = classes.iter().zip(0..).collect();
        let place_of = |name: &String| match by_number {
            true => name.parse().ok().filter(|&number| number < classes.len()),
            false => places.get(name).copied(),
        };
        let new_labels: Vec<Option<usize>> = self.classes.iter().map(place_of).collect();

        for split in &splits {
            let mut labels = split.labels.iter().flatten();
            if let Some(&unknown) = labels.find(|&&label| new_labels[label as usize].is_none()) {
                return Err(unknown_class(
                    &split.pictures,
                    &self.classes[unknown as usize],
                    classes,
                ));
            }
        }
        for label in splits.into_iter().flat_map(|split| split.labels.iter_mut().flatten()) {
            *label = new_labels[*label as usize].unwrap_or_default() as u32;
        }
        self.classes = classes.to_vec();
        Ok(())
    }
}

pub(crate) fn unknown_class(pictures: &Pictures, name: &str, known: &[String]) -> Error {
    let problem = format!(
        "has the unknown class \"{name}\", which is not among the training classes ({}); rename \
         it or remove its examples",
        some_of(known)
    );
    Error::invalid(pictures.origin(), problem)
}
