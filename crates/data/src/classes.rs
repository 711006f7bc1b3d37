//! Giving the splits of a data set one list of classes.

use std::collections::HashMap;

use crate::dataset::unknown_class;
use crate::names::Part;
use crate::{Dataset, Pictures, Result, Split};

/// One split's labels, under that split's own names.
#[derive(Default)]
pub(crate) struct Labels {
    pub names: Vec<String>,
    /// One index into `names` for each example.
    pub indices: Vec<u32>,
}

impl Labels {
    /// Labels each example with its name. Names are ordered as numbers if all are, else as text.
    pub fn from_names<'a>(examples: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut places: HashMap<&str, u32> = examples.clone().map(|name| (name, 0)).collect();
        let mut names: Vec<&str> = places.keys().copied().collect();
        names.sort_unstable();
        if names.iter().all(|name| name.parse::<i64>().is_ok()) {
            names.sort_by_key(|name| name.parse::<i64>().ok());
        }
        places.extend(names.iter().copied().zip(0..));
        Self {
            indices: examples.map(|name| places[name]).collect(),
            names: names.into_iter().map(String::from).collect(),
        }
    }
}

/// A split, before its classes are matched with the others'.
pub(crate) struct Found {
    pub part: Part,
    pub pictures: Pictures,
    pub labels: Option<Labels>,
}

/// Joins the splits. The first labelled one, which is train if there is one, names the classes.
pub(crate) fn unite(mut splits: Vec<Found>, warnings: Vec<String>) -> Result<Dataset> {
    splits.sort_by_key(|split| split.part);
    let classes = splits
        .iter()
        .find_map(|split| Some(split.labels.as_ref()?.names.clone()))
        .unwrap_or_default();
    let places: HashMap<&String, u32> = classes.iter().zip(0..).collect();
    let mut dataset = Dataset { classes: classes.clone(), warnings, ..Dataset::default() };

    for Found { part, pictures, labels } in splits {
        let has_labelled_train = dataset.train.as_ref().is_some_and(|train| train.labels.is_some());
        if labels.is_none() && has_labelled_train {
            dataset.warnings.push(format!(
                "{}: the {part} pictures have no labels, so they are left out; `purr predict` can classify them",
                pictures.origin()
            ));
            continue;
        }
        let relabel = |labels: Labels| {
            let new: Vec<Option<&u32>> = labels.names.iter().map(|name| places.get(name)).collect();
            let unknown = |old: usize| unknown_class(&pictures, &labels.names[old], &classes);
            let indices = labels.indices.iter().map(|&old| old as usize);
            indices
                .map(|old| new[old].copied().ok_or_else(|| unknown(old)))
                .collect::<Result<Vec<u32>>>()
        };
        let labels = labels.map(relabel).transpose()?;
        let place = match part {
            Part::Train => &mut dataset.train,
            Part::Validation => &mut dataset.validation,
            Part::Test => &mut dataset.test,
        };
        *place = Some(Split { pictures, labels });
    }
    Ok(dataset)
}
