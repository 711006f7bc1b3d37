//! The first stage: pictures with their labels, checked, and not yet decoded.

use purr_data::{Dataset, Split};
use purr_pictures::Pictures;
use purr_pictures::pixels::select_rows;

use super::splits::Splits;
use super::warnings::Warnings;
use crate::examples::{Labelling, labelling_of, labels_of};
use crate::groups::Groups;
use crate::{DataProblem, Error, Result};

/// A report has a cell for every pair of classes.
const MOST_CLASSES: usize = 5000;

#[derive(Clone)]
pub struct Labelled {
    pub pictures: Pictures,
    pub labels: Vec<u32>,
    pub labelling: Labelling,
    /// Equal for identical pictures.
    pub fingerprints: Vec<u128>,
    /// Equal for pictures that are held out together: at first the identical, later the near-copies.
    pub group_keys: Vec<u128>,
    /// Whether the training split, if this is another, has a copy of each picture.
    pub is_copy: Vec<bool>,
}

impl Labelled {
    fn of(split: &Split, labelling: &Labelling) -> Result<Self> {
        let (labels, pictures) = (labels_of(split, labelling)?, split.pictures.clone());
        let (fingerprints, is_copy) = (pictures.fingerprints(), vec![false; labels.len()]);
        Ok(Self {
            group_keys: fingerprints.clone(),
            fingerprints,
            is_copy,
            pictures,
            labels,
            labelling: labelling.clone(),
        })
    }

    pub fn groups(&self, classes: usize, seed: u64) -> Groups {
        Groups::new(&self.group_keys, &self.strata(), classes, seed)
    }

    /// One class for each picture, by which to share them out.
    pub fn strata(&self) -> Vec<u32> {
        self.labelling.strata(&self.labels)
    }

    pub fn class_counts(&self, classes: usize) -> Vec<usize> {
        self.labelling.class_counts(&self.labels, classes)
    }

    pub fn select(&self, indices: &[usize]) -> Self {
        Self {
            pictures: self.pictures.select(indices),
            labels: select_rows(&self.labels, 1, indices),
            labelling: self.labelling.clone(),
            fingerprints: select_rows(&self.fingerprints, 1, indices),
            group_keys: select_rows(&self.group_keys, 1, indices),
            is_copy: select_rows(&self.is_copy, 1, indices),
        }
    }
}

/// The labelled splits of `dataset`, which the user calls `name`.
pub fn labelled_splits(
    name: &str,
    dataset: &Dataset,
    validates: bool,
    warnings: &mut Warnings,
) -> Result<Splits<Labelled>> {
    let all = [&dataset.train, &dataset.validation, &dataset.test];
    let labelling = &labelling_of(all.into_iter().flatten());
    let train = Labelled::of(training_split(name, dataset)?, labelling)?;
    check_classes(name, &train, &dataset.classes)?;
    let mut held_out = |split: Option<&Split>| match split {
        Some(split) if !split.is_labelled() => {
            let origin = split.pictures.origin();
            warnings.add(format!(
                "{origin} has no labels, so it is not scored; the model can label it"
            ));
            Ok(None)
        }
        _ => split.map(|split| Labelled::of(split, labelling)).transpose(),
    };
    let validation = held_out(dataset.validation.as_ref().filter(|_| validates))?;
    Ok(Splits { train, validation, test: held_out(dataset.test.as_ref())? })
}

pub fn training_split<'a>(name: &str, dataset: &'a Dataset) -> Result<&'a Split> {
    dataset.train.as_ref().ok_or_else(|| Error::unusable(name, DataProblem::OnlyHeldOut))
}

pub fn check_classes(name: &str, train: &Labelled, classes: &[String]) -> Result<()> {
    let counts = train.class_counts(classes.len());
    let present: Vec<_> = classes.iter().zip(counts).filter(|&(_, count)| count > 0).collect();
    let problem = match present[..] {
        [] => DataProblem::NoExamples,
        [(only, _)] => DataProblem::OneClass(only.clone()),
        _ if classes.len() > MOST_CLASSES => {
            DataProblem::TooManyClasses { count: classes.len(), limit: MOST_CLASSES }
        }
        _ => return Ok(()),
    };
    Err(Error::unusable(name, problem))
}
