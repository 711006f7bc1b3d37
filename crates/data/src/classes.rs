//! Giving the splits of a data set one list of classes.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;

use crate::dataset::{Classes, Unknown};
use crate::names::Part;
use crate::{Dataset, Pictures, Result, Split};

/// One split's labels, under that split's own names.
#[derive(Default)]
pub(crate) struct Labels {
    pub names: Vec<String>,
    /// Indices into `names`, example after example.
    pub indices: Vec<u32>,
    /// How many of them each example has, unless that is always one.
    pub tag_counts: Option<Vec<usize>>,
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
        Self::among(names, examples)
    }

    /// The same, with the `names` and their order given. Every example has one of them.
    pub fn among<'a>(names: Vec<String>, examples: impl Iterator<Item = &'a str>) -> Self {
        let places: HashMap<&String, u32> = names.iter().zip(0..).collect();
        let mut labels: HashMap<&str, u32> = HashMap::new();
        let label =
            |spelling| *labels.entry(spelling).or_insert_with(|| places[&class_name(spelling)]);
        Self { indices: examples.map(label).collect(), names, tag_counts: None }
    }
}

/// A split, before its classes are matched with the others'.
pub(crate) struct Found {
    pub part: Part,
    pub pictures: Pictures,
    pub labels: Option<Labels>,
}

/// Joins the splits. The first labelled one, which is train if there is one, names the classes.
pub(crate) fn unite(
    mut splits: Vec<Found>,
    unknown: Unknown,
    warnings: Vec<String>,
) -> Result<Dataset> {
    splits.sort_by_key(|split| split.part);
    let first = splits.iter().find_map(|split| Some(split.labels.as_ref()?.names.clone()));
    let mut classes = Classes::new(first.unwrap_or_default(), unknown);
    let mut dataset = Dataset { warnings, ..Dataset::default() };

    for Found { part, pictures, labels } in splits {
        let has_labelled_train = dataset.train.as_ref().is_some_and(Split::is_labelled);
        if labels.is_none() && has_labelled_train {
            dataset.warnings.push(format!(
                "{}: the {part} pictures have no labels, so they are left out; `purr predict` can classify them",
                pictures.origin()
            ));
            continue;
        }
        let mut split = Split { pictures, labels: None, tags: None };
        if let Some(Labels { names, indices, tag_counts }) = labels {
            let mut rest = indices.iter().copied();
            split.tags = tag_counts.map(|counts| {
                counts.iter().map(|&count| rest.by_ref().take(count).collect()).collect()
            });
            split.labels = split.tags.is_none().then_some(indices);
            classes.relabel(&mut split, &names)?;
        }
        let place = match part {
            Part::Train => &mut dataset.train,
            Part::Validation => &mut dataset.validation,
            Part::Test => &mut dataset.test,
        };
        *place = Some(split);
    }
    let classes = classes.into_names();
    if let Some(train) = dataset.train.as_ref().filter(|train| {
        train.tags.is_none() && train.pictures.len() == classes.len() && classes.len() > 20
    }) {
        dataset.warnings.push(format!("{} has a different label for every example; if those are identifiers, name the real labels with the labels option", train.pictures.origin()));
    }
    dataset.warnings.extend(look_alike_warning(&classes));
    Ok(Dataset { classes, ..dataset })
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
