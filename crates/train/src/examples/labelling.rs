//! What an example's label stands for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// By default a label is a class. Where a picture may have several classes, a label is the number
/// of its set of them, so that every stage still carries one number for each picture.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labelling(Option<Arc<Vec<Vec<u32>>>>);

impl Labelling {
    /// With a label for each of these sets of classes, each of which is in rising order.
    pub(crate) fn of_sets<'a>(sets: impl Iterator<Item = &'a [u32]>) -> Self {
        let distinct: BTreeSet<_> = sets.collect();
        Self(Some(distinct.into_iter().map(Vec::from).collect::<Vec<_>>().into()))
    }

    pub(crate) fn is_multi_label(&self) -> bool {
        self.0.is_some()
    }

    /// How many labels there are.
    pub(crate) fn count(&self, classes: usize) -> usize {
        self.0.as_ref().map_or(classes, |sets| sets.len())
    }

    /// That of some `classes` which are among its sets, or else of the first of them.
    pub(crate) fn label_of(&self, classes: &[u32]) -> u32 {
        match &self.0 {
            Some(sets) => sets.partition_point(|set| set[..] < *classes) as u32,
            None => classes[0],
        }
    }

    pub(crate) fn classes_of<'a>(&'a self, label: &'a u32) -> &'a [u32] {
        self.0.as_ref().map_or(std::slice::from_ref(label), |sets| &sets[*label as usize])
    }

    pub(crate) fn has(&self, label: u32, class: usize) -> bool {
        self.classes_of(&label).contains(&(class as u32))
    }

    /// How many of `labels` have each class.
    pub(crate) fn class_counts(&self, labels: &[u32], classes: usize) -> Vec<usize> {
        let all: Vec<_> = labels.iter().flat_map(|label| self.classes_of(label)).copied().collect();
        super::class_counts(&all, classes)
    }

    /// One class for each of `labels`, by which to share them out: its rarest, or else the first.
    pub(crate) fn strata(&self, labels: &[u32]) -> Vec<u32> {
        let mut counts = BTreeMap::<u32, usize>::new();
        for &class in labels.iter().flat_map(|label| self.classes_of(label)) {
            *counts.entry(class).or_default() += 1;
        }
        let rarest =
            |label| self.classes_of(label).iter().copied().min_by_key(|class| counts[class]);
        labels.iter().map(|label| rarest(label).unwrap_or(0)).collect()
    }
}

/// As a person would say some classes.
pub(crate) fn name_of(set: &[u32], classes: &[String]) -> String {
    match set {
        [] => "no label".into(),
        _ => set
            .iter()
            .map(|&class| classes[class as usize].as_str())
            .collect::<Vec<_>>()
            .join(" + "),
    }
}
