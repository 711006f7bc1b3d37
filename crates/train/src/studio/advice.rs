//! Suggested labels, and the pictures most worth labelling next.

use std::ops::Range;
use std::sync::Arc;

use purr_models::{Classifier, likeliest};
use rayon::prelude::*;

use super::album::Split;
use super::rows::{Row, products, values};
use super::scene::{Scene, Taught};
use super::similar::{MOST_COMPARED, Space, spread};
use crate::calibrate::softmax;
use crate::ridge::RidgeHead;
use crate::{Result, names};

/// How many pictures are put forward at a time.
const NEXT: usize = 24;
/// With this many labels a class, the names have no say any more.
const LABELS_THAT_OUTWEIGH_A_NAME: usize = 10;
const ROWS_AT_ONCE: usize = 128;

#[derive(Default)]
pub struct Advice {
    /// Those that `suggestions` count in. The user's may have changed since.
    pub classes: Vec<String>,
    pub suggestions: Vec<Option<Suggestion>>,
    pub next: Vec<usize>,
    pub from_names: Option<Arc<Classifier>>,
}

#[derive(Clone, Copy)]
pub struct Suggestion {
    pub class: usize,
    pub probability: f32,
    /// Near 1 where a second class is nearly as likely, and near 0 where none is.
    doubt: f32,
}

impl Advice {
    pub fn new(scene: &Scene, head: Option<(&Taught, &RidgeHead)>, space: &Space) -> Result<Self> {
        let mut unlabelled: Vec<_> = scene.seen().collect();
        unlabelled.retain(|&picture| scene.labels.of_picture[picture].is_none());
        let mut suggestions = vec![None; scene.sights.len()];
        let all = probabilities(scene, head, &scene.rows(&unlabelled));
        for (&picture, probabilities) in unlabelled.iter().zip(all) {
            suggestions[picture] = Some(Suggestion::new(probabilities));
        }

        unlabelled.retain(|&picture| scene.splits[picture] == Split::Train);
        let classes = scene.labels.classes.clone();
        let from_names = scene.embeddings.as_ref().filter(|_| head.is_none());
        let from_names = from_names.map(|rows| names::classifier(&scene.lens, &classes, rows));
        Ok(Self {
            next: worth_labelling(scene, unlabelled, &suggestions, space),
            from_names: from_names.transpose()?.map(Arc::new),
            classes,
            suggestions,
        })
    }
}

impl Suggestion {
    fn new(mut probabilities: Vec<f32>) -> Self {
        let class = likeliest(&probabilities);
        let probability = probabilities.swap_remove(class);
        let second = probabilities[likeliest(&probabilities)];
        Self { class, probability, doubt: second / probability }
    }
}

/// Pictures that the model is unsure of, that are like many other such, and unlike each other.
fn worth_labelling(
    scene: &Scene,
    mut candidates: Vec<usize>,
    suggestions: &[Option<Suggestion>],
    space: &Space,
) -> Vec<usize> {
    let known: Vec<_> = scene.examples().map(|(picture, _)| picture).collect();
    // With a label or two a class, the model's doubts say little.
    let trusts_doubts = known.len() >= 2 * scene.labels.classes.len().max(2);
    let doubt = |picture: &usize| {
        suggestions[*picture].filter(|_| trusts_doubts).map_or(1.0, |one| one.doubt)
    };
    if trusts_doubts && suggestions.iter().any(Option::is_some) {
        candidates.sort_by(|a, b| doubt(b).total_cmp(&doubt(a)));
        candidates.truncate(MOST_COMPARED);
    }
    let candidates = spread(&candidates);
    let weights: Vec<_> = candidates.iter().map(doubt).collect();
    let chosen =
        space.representatives(&scene.rows(&candidates), &weights, &scene.rows(&known), NEXT);
    chosen.into_iter().map(|place| candidates[place]).collect()
}

/// Of every class for each row, from the head, the names or both. Empty with neither.
fn probabilities(
    scene: &Scene,
    head: Option<(&Taught, &RidgeHead)>,
    rows: &[&Row],
) -> Vec<Vec<f32>> {
    let (config, classes) = (scene.lens.backbone.config(), scene.labels.classes.len());
    let by_name = scene.embeddings.as_ref().map(|embeddings| {
        let pooled = config.columns_of(&Default::default());
        logits(rows, &pooled, &names::weights(embeddings), &vec![0.0; classes])
    });
    let Some((taught, head)) = head else {
        return by_name.iter().flatten().map(|logits| softmax(logits, 1.0)).collect();
    };
    let by_head = logits(rows, &config.columns_of(&head.features), &head.weight, &head.bias);
    let enough = LABELS_THAT_OUTWEIGH_A_NAME * taught.classes.len();
    let say_of_names = (1.0 - taught.labels.len() as f32 / enough as f32).max(0.0);

    let blended = |(row, mut logits): (usize, Vec<f32>)| {
        let mut all = vec![0.0; classes];
        if let Some(by_name) = &by_name {
            let both = logits.iter_mut().zip(&taught.classes);
            both.for_each(|(logit, &class)| *logit += say_of_names * by_name[row][class]);
            all = softmax(&by_name[row], 1.0);
        }
        // A class with no label yet keeps the share that its name gives it.
        taught.classes.iter().for_each(|&class| all[class] = 0.0);
        let rest = 1.0 - all.iter().sum::<f32>();
        let shares = taught.classes.iter().zip(softmax(&logits, 1.0));
        shares.for_each(|(&class, share)| all[class] = rest * share);
        all
    };
    by_head.into_iter().enumerate().map(blended).collect()
}

fn logits(rows: &[&Row], columns: &[Range<usize>], weight: &[f32], bias: &[f32]) -> Vec<Vec<f32>> {
    let of_some = |rows: &[&Row]| -> Vec<Vec<f32>> {
        let sums = products(&values(rows, columns), weight, weight.len() / bias.len());
        sums.col_iter().map(|sums| sums.iter().zip(bias).map(|(x, b)| x + b).collect()).collect()
    };
    rows.par_chunks(ROWS_AT_ONCE).flat_map_iter(of_some).collect()
}
