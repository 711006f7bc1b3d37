//! Between reading and holding out: which pictures are copies of one another.

use std::collections::{BTreeMap, HashSet};

use purr_data::groups_of_copies;
use purr_pictures::{Pixels, Shape, Watcher};

use super::labelled::Labelled;
use super::read::Part;
use super::splits::Splits;
use super::warnings::{Warnings, some_of};
use crate::copies::{CopyFinder, Looks, Thumbnails};
use crate::features::Features;
use crate::{InputShape, Inputs, Result, class_counts};

/// A group with more of a class than this cannot be held out, since too little would be left.
const MOST_OF_A_CLASS: f64 = 0.8;
/// Each of these gets a warning of its own.
const CONFLICTS_NAMED: usize = 10;
const TASK: &str = "Looking for copies";

/// What was read from some pictures.
pub trait Recognisable {
    fn looks(&self, labelled: &Labelled) -> Result<Looks<'_>>;
}

impl Recognisable for Features {
    fn looks(&self, _: &Labelled) -> Result<Looks<'_>> {
        Ok(Looks { thumbnails: self.thumbnails.clone(), features: Some(self) })
    }
}

impl<I: Inputs> Recognisable for I {
    fn looks(&self, labelled: &Labelled) -> Result<Looks<'_>> {
        let thumbnails = match self.shape() {
            InputShape::Picture(shape) if fills_a_thumbnail(shape) => {
                Thumbnails::of(labelled.labels.len(), shape, |some| {
                    Ok(Pixels { shape, values: self.read(some)? })
                })?
            }
            _ => Thumbnails::from_pictures(&labelled.pictures)?,
        };
        Ok(Looks { thumbnails, features: None })
    }
}

fn fills_a_thumbnail(shape: Shape) -> bool {
    shape.height.min(shape.width) >= Thumbnails::SIDE
}

/// Whether the pictures are large enough to tell near-copies from pictures that are merely alike.
pub fn can_tell_near_copies(labelled: &Labelled) -> bool {
    labelled.pictures.common_shape().is_none_or(fills_a_thumbnail)
}

/// Groups the training pictures, and marks the other splits' copies of them.
pub fn find_copies<I: Recognisable>(
    parts: &mut Splits<Part<I>>,
    classes: &[String],
    near_too: bool,
    warnings: &mut Warnings,
    watcher: Watcher,
) -> Result<()> {
    (watcher.progress)(TASK, 0, 0);
    let Splits { train: Part { labelled: train, inputs }, validation, test } = parts;
    let mut near = None;
    if near_too && can_tell_near_copies(train) {
        let finder = CopyFinder::new(&inputs.looks(train)?, &train.fingerprints)?;
        let firsts = finder.firsts(watcher)?;
        train.group_keys = firsts.into_iter().map(|first| train.fingerprints[first]).collect();
        let (labels, fingerprints) = (&train.strata(), &train.fingerprints);
        let parted =
            part_vast_groups(&mut train.group_keys, fingerprints, labels, classes, warnings);
        near = Some((finder, parted));
    }
    warn_of_conflicts(train, warnings);

    let known: HashSet<_> = train.fingerprints.iter().collect();
    for (name, part) in [("validation", validation), ("test", test)] {
        let Some(Part { labelled, inputs }) = part else { continue };
        labelled.is_copy = labelled.fingerprints.iter().map(|own| known.contains(own)).collect();
        if let Some((finder, parted)) = &near {
            let originals = finder.originals(&inputs.looks(labelled)?, watcher)?;
            for (is_copy, original) in labelled.is_copy.iter_mut().zip(originals) {
                *is_copy |= original.is_some_and(|original| !parted.contains(&original));
            }
        }
        warn_of_copies(labelled, name, warnings);
    }
    (watcher.progress)(TASK, 1, 1);
    Ok(())
}

/// Leaves only the identical together in a group that is nearly all of a class, as drawings from
/// one template are. Returns the pictures of such groups.
pub fn part_vast_groups(
    keys: &mut [u128],
    fingerprints: &[u128],
    labels: &[u32],
    classes: &[String],
    warnings: &mut Warnings,
) -> HashSet<usize> {
    let (totals, mut parted, mut names) =
        (class_counts(labels, classes.len()), HashSet::new(), Vec::new());
    for group in groups_of_copies(keys) {
        if group.iter().all(|&index| fingerprints[index] == keys[index]) {
            continue;
        }
        let mut counts = BTreeMap::<usize, usize>::new();
        group.iter().for_each(|&index| *counts.entry(labels[index] as usize).or_default() += 1);
        counts.retain(|&class, count| *count as f64 > MOST_OF_A_CLASS * totals[class] as f64);
        if !counts.is_empty() {
            names.extend(counts.into_keys().map(|class| format!("\"{}\"", classes[class])));
            group.iter().for_each(|&index| keys[index] = fingerprints[index]);
            parted.extend(group);
        }
    }
    if !names.is_empty() {
        warnings.add(format!(
            "nearly all the pictures of {} are near-copies of one another, so the scores say only how it does on more such copies; add pictures of other scenes",
            some_of(&names)
        ));
    }
    parted
}

/// The groups that have more than one label.
pub fn conflicts(keys: &[u128], labels: &[u32]) -> Vec<Vec<usize>> {
    let mut groups = groups_of_copies(keys);
    groups.retain(|group| group.iter().any(|&index| labels[index] != labels[group[0]]));
    groups
}

/// Of the very same picture only, since near-copies can rightly differ, as a lamp on and off do.
fn warn_of_conflicts(train: &Labelled, warnings: &mut Warnings) {
    for group in conflicts(&train.fingerprints, &train.labels).iter().take(CONFLICTS_NAMED) {
        let names: Vec<_> = group.iter().map(|&index| train.pictures.name(index)).collect();
        warnings.add(format!(
            "one picture has more than one label: {}; keep the right one",
            some_of(&names)
        ));
    }
}

fn warn_of_copies(held_out: &Labelled, name: &str, warnings: &mut Warnings) {
    let count = held_out.labels.len();
    let copies = (0..count).filter(|&index| held_out.is_copy[index]);
    let names: Vec<_> = copies.map(|index| held_out.pictures.name(index)).collect();
    if !names.is_empty() {
        warnings.add(format!(
            "the training data has duplicates or near-copies of {} of the {count} {name} pictures, which flatters the {name} score: {}",
            names.len(),
            some_of(&names),
        ));
    }
}
