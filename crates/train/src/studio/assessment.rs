//! The head that training would make of the labels, with its held-out score and its doubts.

use std::sync::Arc;

use purr_data::groups_of_copies;
use purr_metrics::Score;
use purr_models::Classifier;
use purr_pictures::{Pictures, Watcher};

use super::scene::{Scene, Taught};
use crate::Result;
use crate::familiar::KnownPictures;
use crate::groups::Groups;
use crate::ridge::RidgeHead;
use crate::run::grouping::find_copies;
use crate::run::labelled::Labelled;
use crate::run::read::Part;
use crate::run::splits::Splits;
use crate::run::suspects::suspects;
use crate::run::warnings::Warnings;

pub struct Assessment {
    /// Of each labelled picture, by a head that has seen neither it nor its copies.
    pub score: Score,
    /// The likeliest to be wrong first.
    pub suspects: Vec<Suspect>,
    pub classifier: Arc<Classifier>,
}

pub struct Suspect {
    pub picture: usize,
    pub label: String,
    pub suggested: String,
    pub probability: f32,
}

/// `pictures` are those that are `taught`.
pub fn assess(
    scene: &Scene,
    taught: &Taught,
    pictures: Pictures,
    watcher: Watcher,
) -> Result<(Assessment, RidgeHead)> {
    let (lens, classes) = (&scene.lens, scene.names_of(&taught.classes));
    let keys = group_keys(taught, pictures, &classes, watcher)?;
    let groups = Groups::new(&keys, &taught.labels, classes.len(), lens.recipe.seed);
    let head = scene
        .problem(taught, &groups, watcher)
        .solve(lens.recipe.features.as_ref(), lens.recipe.penalty)?;

    watcher.check()?;
    let known = KnownPictures {
        features: &taught.features,
        blank: &lens.blank,
        labels: &taught.labels,
        classes: classes.len(),
    };
    let familiarity = known.learn(&groups, &lens.processor.device)?.map(|found| found.familiarity);
    let classifier =
        lens.classifier(&classes, head.features.clone(), (&head.weight, &head.bias))?;

    let suspects = suspects(&head.held_out).into_iter().map(|(index, outcome)| Suspect {
        picture: taught.pictures[index],
        label: classes[taught.labels[index] as usize].clone(),
        suggested: classes[outcome.guess()[0] as usize].clone(),
        probability: outcome.verdict().1,
    });
    let sizes = groups_of_copies(&keys);
    let assessment = Assessment {
        score: head.held_out.score(&classes).in_groups(sizes.iter().map(Vec::len)),
        suspects: suspects.collect(),
        classifier: classifier.with_familiarity(familiarity).into(),
    };
    Ok((assessment, head))
}

/// Equal for near-copies, such as the frames of a camera that is held still.
fn group_keys(
    taught: &Taught,
    pictures: Pictures,
    classes: &[String],
    watcher: Watcher,
) -> Result<Vec<u128>> {
    let labelled = Labelled {
        pictures,
        labels: taught.labels.clone(),
        labelling: taught.labelling.clone(),
        fingerprints: taught.fingerprints.clone(),
        group_keys: taught.fingerprints.clone(),
        is_copy: vec![false; taught.labels.len()],
    };
    let train = Part { labelled, inputs: taught.features.clone() };
    let mut parts = Splits { train, validation: None, test: None };
    find_copies(&mut parts, classes, true, &mut Warnings::new(&()), watcher)?;
    Ok(parts.train.labelled.group_keys)
}
