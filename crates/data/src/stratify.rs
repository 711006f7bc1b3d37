//! Setting validation examples aside.

use std::collections::{BTreeMap, HashMap};

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;

/// Splits examples into `(train, validation)` indices, each in ascending order.
///
/// About `fraction` of each class goes to validation. Examples with one fingerprint stay together,
/// even under different labels, and every class keeps a training example.
pub fn stratified_split(
    labels: &[u32],
    fingerprints: &[u128],
    fraction: f64,
    seed: u64,
) -> (Vec<usize>, Vec<usize>) {
    assert_eq!(labels.len(), fingerprints.len(), "one fingerprint per label");
    let mut groups = groups_of_copies(fingerprints);
    groups.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));

    let mut vacancies = tally(labels.iter().copied());
    for count in vacancies.values_mut() {
        *count = ((*count as f64 * fraction).round() as usize).min(*count - 1);
    }

    let mut held_out = vec![false; labels.len()];
    for group in &groups {
        let needs = tally(group.iter().map(|&index| labels[index]));
        if needs.iter().all(|(class, count)| vacancies[class] >= *count) {
            for &index in group {
                held_out[index] = true;
                vacancies.entry(labels[index]).and_modify(|count| *count -= 1);
            }
        }
    }
    // A class whose groups are all too large for its share still gives one, if it has two.
    let mut left = tally(labels.iter().copied());
    vacancies.retain(|_, count| *count > 0);
    for index in (0..labels.len()).filter(|&index| held_out[index]) {
        vacancies.remove(&labels[index]);
        left.entry(labels[index]).and_modify(|count| *count -= 1);
    }
    for group in groups.iter().filter(|group| group.len() > 1) {
        let needs = tally(group.iter().map(|&index| labels[index]));
        if needs.keys().any(|class| vacancies.contains_key(class))
            && needs.iter().all(|(class, count)| left[class] > *count)
        {
            for &index in group {
                held_out[index] = true;
                vacancies.remove(&labels[index]);
                left.entry(labels[index]).and_modify(|count| *count -= 1);
            }
        }
    }
    (0..labels.len()).partition(|&index| !held_out[index])
}

fn tally(labels: impl Iterator<Item = u32>) -> BTreeMap<u32, usize> {
    let mut counts = BTreeMap::new();
    labels.for_each(|label| *counts.entry(label).or_default() += 1);
    counts
}

/// The indices of each distinct fingerprint, in order of first appearance.
pub fn groups_of_copies(fingerprints: &[u128]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut places = HashMap::with_capacity(fingerprints.len());
    for (index, fingerprint) in fingerprints.iter().enumerate() {
        let place = *places.entry(fingerprint).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[place].push(index);
    }
    groups
}
