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
    /// In place of `labels`, where a picture may have several classes or none: its indices into
    /// [`Dataset::classes`], in rising order.
    pub tags: Option<Vec<Vec<u32>>>,
}

impl Split {
    /// The examples at `indices`, in that order.
    pub fn select(&self, indices: &[usize]) -> Self {
        fn chosen<T: Clone>(items: &Option<Vec<T>>, indices: &[usize]) -> Option<Vec<T>> {
            items.as_ref().map(|items| indices.iter().map(|&index| items[index].clone()).collect())
        }
        Self {
            pictures: self.pictures.select(indices),
            labels: chosen(&self.labels, indices),
            tags: chosen(&self.tags, indices),
        }
    }

    /// Whether it has `labels` or `tags`.
    pub fn is_labelled(&self) -> bool {
        self.labels.is_some() || self.tags.is_some()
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
    /// The array that holds the labels, or a table's column by name or number (from 1). Several
    /// columns of 0 and 1 have commas between them.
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
        self.align(classes, Unknown::Refuse)
    }

    pub(crate) fn align(&mut self, known: &[String], unknown: Unknown) -> Result<()> {
        let mut splits = [self.train.clone(), self.validation.clone(), self.test.clone()];
        let is_number = |name: &String| name.parse::<f64>().is_ok();
        let by_number = self.classes.iter().all(is_number)
            && !known.iter().any(is_number)
            && splits.iter().flatten().all(|split| split.pictures.shape().is_some());
        let numbered = |name: &String| known.get(name.parse::<usize>().ok()?).filter(|_| by_number);
        let names: Vec<String> =
            self.classes.iter().map(|name| numbered(name).unwrap_or(name).clone()).collect();

        let mut classes = Classes::new(known.to_vec(), unknown);
        for split in splits.iter_mut().flatten() {
            classes.relabel(split, &names)?;
        }
        [self.train, self.validation, self.test] = splits;
        self.classes = classes.into_names();
        Ok(())
    }
}

/// What becomes of a class that has examples, and is not among the known ones.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unknown {
    Refuse,
    Append,
}

/// A list of classes that splits are brought to.
pub(crate) struct Classes {
    names: Vec<String>,
    places: HashMap<String, u32>,
    unknown: Unknown,
}

impl Classes {
    pub fn new(names: Vec<String>, unknown: Unknown) -> Self {
        Self { places: names.iter().cloned().zip(0..).collect(), names, unknown }
    }

    pub fn into_names(self) -> Vec<String> {
        self.names
    }

    /// Turns a split's indices into `own_names` into indices into this list.
    pub fn relabel(&mut self, split: &mut Split, own_names: &[String]) -> Result<()> {
        let mut places: Vec<Option<u32>> =
            own_names.iter().map(|name| self.places.get(name).copied()).collect();
        let tags = split.tags.iter_mut().flatten().flatten();
        for label in split.labels.iter_mut().flatten().chain(tags) {
            let old = *label as usize;
            *label = match places[old] {
                Some(place) => place,
                None => *places[old].insert(self.admit(&own_names[old], &split.pictures)?),
            };
        }
        split.tags.iter_mut().flatten().for_each(|tags| tags.sort_unstable());
        Ok(())
    }

    fn admit(&mut self, name: &str, pictures: &Pictures) -> Result<u32> {
        if self.unknown == Unknown::Refuse {
            let problem = format!(
                "has the unknown class \"{name}\", which is not among the training classes ({}); rename it or remove its examples",
                some_of(&self.names)
            );
            return Err(Error::invalid(pictures.origin(), problem));
        }
        let place = self.names.len() as u32;
        self.names.push(name.into());
        self.places.insert(name.into(), place);
        Ok(place)
    }
}
