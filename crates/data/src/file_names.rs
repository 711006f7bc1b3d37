//! Labels in file names: `cat.1.jpg`, `dog_27.png`, `sea lion (3).jpg`.

use std::collections::HashMap;
use std::path::Path;

use crate::Pictures;
use crate::classes::{Found, Labels};
use crate::error::some_of;
use crate::names::{Part, Role, Words};
use purr_pictures::paths::file_name;

/// What cameras, scanners and video tools put before a number.
const COUNTER_WORDS: [&str; 16] = [
    "capture",
    "cimg",
    "dji",
    "download",
    "dsc",
    "dscf",
    "dscn",
    "frame",
    "gopr",
    "p",
    "photo",
    "pic",
    "picture",
    "pxl",
    "scan",
    "screenshot",
];

/// Labels the splits that have no class folders, if the first one's file names leave no doubt.
pub(crate) fn label(splits: &mut [Found], warnings: &mut Vec<String>) {
    let has_no_classes = |split: &Found| {
        split
            .labels
            .as_ref()
            .is_none_or(|labels| matches!(&labels.names[..], [only] if says_nothing(only)))
    };
    let Some(first) = splits.first().filter(|_| splits.iter().all(has_no_classes)) else { return };
    let names = names_of(&first.pictures);
    let mut counts: HashMap<&str, usize> = HashMap::new();
    names
        .iter()
        .filter_map(|name| prefix(name))
        .for_each(|class| *counts.entry(class).or_default() += 1);
    counts.retain(|class, count| *count > 1 && !says_nothing(class));
    let is_labelled = |name: &String| prefix(name).is_some_and(|class| counts.contains_key(class));
    let strays: Vec<&String> = names.iter().filter(|name| !is_labelled(name)).collect();
    if counts.len() < 2 || strays.len() * 2 > names.len() {
        return;
    }
    let origin = first.pictures.origin();
    if !strays.is_empty() {
        return warnings.push(format!(
            "{origin}: most file names begin with a class, but not {}; rename or remove those to have the names taken for labels",
            some_of(&strays)
        ));
    }
    for split in splits.iter_mut() {
        let names = names_of(&split.pictures);
        let classes = names.iter().filter_map(|name| prefix(name));
        split.labels = names.iter().all(is_labelled).then(|| Labels::from_names(classes));
    }
    let classes = splits[0].labels.as_ref().map_or(String::new(), |labels| some_of(&labels.names));
    warnings.push(format!(
        "{origin}: the labels are taken from the file names ({classes}); if those are not classes, put each class in a subfolder"
    ));
}

fn names_of(pictures: &Pictures) -> Vec<String> {
    (0..pictures.len()).map(|index| file_name(Path::new(&pictures.name(index)))).collect()
}

/// The words before a file's number. Digits among them are a date or a hash, not a class.
fn prefix(name: &str) -> Option<&str> {
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let (words, number) = stem.split_at(stem.find(|letter: char| letter.is_ascii_digit())?);
    let is_number = !number.contains(char::is_alphabetic);
    let words = words.trim_end_matches(['.', '_', '-', ' ', '(']);
    (is_number
        && words.contains(char::is_alphabetic)
        && !words.contains(char::REPLACEMENT_CHARACTER))
    .then_some(words)
}

fn says_nothing(name: &str) -> bool {
    let words = Words::of(name);
    let is_generic =
        name.len() > 1 && matches!(words.role(), Some(Role::Pixels | Role::Identifiers));
    is_generic
        || Part::of_numbered(name).is_some()
        || COUNTER_WORDS.iter().any(|word| words.has(word))
}
