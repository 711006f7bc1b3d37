//! Giving the splits of a data set one list of classes.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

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
        let spellings: HashSet<&str> = examples.clone().collect();
        let mut names: Vec<String> =
            spellings.iter().map(|spelling| class_name(spelling)).collect();
        names.sort_unstable();
        names.dedup();
        if names.iter().all(|name| name.parse::<i64>().is_ok()) {
            names.sort_by_key(|name| name.parse::<i64>().ok());
        }
        let places: HashMap<&String, u32> = names.iter().zip(0..).collect();
        let labels: HashMap<&str, u32> =
            spellings.iter().map(|&spelling| (spelling, places[&class_name(spelling)])).collect();
        Self { indices: examples.map(|spelling| labels[spelling]).collect(), names }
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
    if let Some(train) = dataset
        .train
        .as_ref()
        .filter(|train| train.pictures.len() == classes.len() && classes.len() > 20)
    {
        dataset.warnings.push(format!("{} has a different label for every example; if those are identifiers, name the real labels with the labels option", train.pictures.origin()));
    }
    dataset.warnings.extend(look_alike_warning(&classes));
    Ok(dataset)
}

/// A class's name in one spelling: accents composed, as macOS does not, and single plain spaces.
pub(crate) fn class_name(written: &str) -> String {
    written.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}

/// Points out names such as `cat` and `Cat.`, which are seldom meant as two classes.
fn look_alike_warning(classes: &[String]) -> Option<String> {
    let mut by_letters = HashMap::new();
    // Single letters and signed numbers do differ by case and by punctuation.
    classes.iter().filter(|name| name.chars().filter(|letter| letter.is_alphabetic()).count() > 1).find_map(|name| {
        let letters = name.nfkc().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase);
        let earlier = by_letters.insert(letters.collect::<String>(), name)?;
        Some(format!("\"{earlier}\" and \"{name}\" are separate classes; if they mean the same, spell them alike"))
    })
}
