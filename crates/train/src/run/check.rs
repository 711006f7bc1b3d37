//! Looking through a data set for what would spoil a model, without keeping one.

use std::time::Instant;

use purr_data::groups_of_copies;
use purr_kernels::Job;
use purr_metrics::{Findings, LabelledPath, Suspect};
use purr_models::Architecture;
use purr_pictures::{Pictures, Preparation};
use purr_report::Picture;

use super::data::{RunData, Seen};
use super::grouping::{Recognisable, can_tell_near_copies, conflicts, part_vast_groups};
use super::read::Part;
use super::suspects::suspects;
use super::warnings::Warnings;
use super::{Request, picture_of};
use crate::copies::CopyFinder;
use crate::examples::name_of;
use crate::familiar::{KnownPictures, blank_features};
use crate::features::Features;
use crate::groups::Groups;
use crate::ridge::RidgeProblem;
use crate::{Error, Observer, Recipe, Result};

const TASK: &str = "Checking";

/// The result of [`check`].
pub struct Checked {
    pub findings: Findings,
    /// Every picture's name, with its split and its index there.
    places: Vec<(String, Pictures, usize)>,
    preparation: Preparation,
}

/// Looks at all the splits of the `request`'s data together, through its backbone or the default one.
pub fn check(request: &Request, observer: &dyn Observer) -> Result<Checked> {
    let _job = Job::begin(&request.processor.device);
    let recipe = request.overrides.apply(Recipe::load("photos")?)?;
    if !matches!(recipe.model, Architecture::Backbone(_)) {
        return Err(Error::Setting(
            "a check needs a backbone as the model, such as siglip2".into(),
        ));
    }
    // Near-copies are sought below, across the splits.
    let reading = Recipe { near_copies: false, ..recipe.clone() };
    let data = RunData::read(request, request.open(observer)?, &reading, observer, Instant::now())?;
    let Seen::Features(parts, frozen) = data.seen else { unreachable!("the model is a backbone") };

    let (started, classes, config) = (Instant::now(), &data.classes, frozen.backbone.config());
    let first = parts.train.labelled.clone();
    let (mut labels, mut fingerprints, mut places, mut tables) = (vec![], vec![], vec![], vec![]);
    for Part { labelled, inputs } in parts.into_all() {
        let place = |index| (labelled.pictures.name(index), labelled.pictures.clone(), index);
        places.extend((0..labelled.labels.len()).map(place));
        labels.extend(labelled.labels);
        fingerprints.extend(labelled.fingerprints);
        tables.push(inputs);
    }
    let (features, labels) = (&Features::joined(tables)?, &labels[..]);
    let (labelling, strata) = (&data.labelling, &data.labelling.strata(labels));

    let (mut keys, mut warnings) = (fingerprints.clone(), Warnings::new(observer));
    let (held_out, familiar) = observer.watch(|watcher| {
        (watcher.progress)(TASK, 0, 0);
        if recipe.near_copies && can_tell_near_copies(&first) {
            let firsts =
                CopyFinder::new(&features.looks(&first)?, &fingerprints)?.firsts(watcher)?;
            keys = firsts.into_iter().map(|first| fingerprints[first]).collect();
            part_vast_groups(&mut keys, &fingerprints, strata, classes, &mut warnings);
        }
        let (classes, blank) =
            (classes.len(), &blank_features(&frozen.backbone, &request.processor.device)?);
        let grouped = |keys| Groups::new(keys, strata, classes, recipe.seed);
        // Near-copies would flatter a score, but they are the best witnesses to a label.
        let groups = &grouped(&fingerprints);
        let problem = RidgeProblem {
            features,
            config,
            labels,
            classes,
            labelling,
            groups,
            is_balanced: true,
            watcher,
        };
        let held_out = problem.solve(recipe.features.as_ref(), recipe.penalty)?.held_out;
        let known = KnownPictures { features, blank, labels: strata, classes };
        let familiar = known.learn(&grouped(&keys), &request.processor.device)?;
        (watcher.progress)(TASK, 1, 1);
        Result::Ok((held_out, familiar))
    })?;

    let name = |index: usize| places[index].0.clone();
    let label = |index: usize| name_of(labelling.classes_of(&labels[index]), classes);
    let mut copies = groups_of_copies(&keys);
    let distinct = copies.len();
    copies.retain(|group| group.len() > 1);
    let mut conflicts = conflicts(&keys, labels);
    // The very same picture first, since that is certain.
    let is_inexact =
        |group: &Vec<usize>| group.iter().any(|&index| fingerprints[index] != keys[index]);
    [&mut copies, &mut conflicts].into_iter().for_each(|groups| groups.sort_by_key(is_inexact));

    let suspect_labels = suspects(&held_out).into_iter().map(|(index, outcome)| Suspect {
        path: name(index),
        label: label(index),
        suggested: name_of(&outcome.guess(), classes),
        probability: outcome.verdict().1,
    });
    let labelled = |&index: &usize| LabelledPath { path: name(index), label: label(index) };
    let findings = Findings {
        pictures: labels.len(),
        distinct,
        suspect_labels: suspect_labels.collect(),
        copies: copies.into_iter().map(|group| group.into_iter().map(name).collect()).collect(),
        conflicts: conflicts.iter().map(|group| group.iter().map(labelled).collect()).collect(),
        outliers: familiar.into_iter().flat_map(|familiar| familiar.outliers).map(name).collect(),
        unreadable: data.unreadable,
        warnings: [data.warnings, warnings.all].concat(),
        search_seconds: started.elapsed().as_secs_f64(),
    };
    places.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(Checked { findings, places, preparation: data.preparation })
}

impl Checked {
    /// One that the findings name, as the backbone saw it, unless it has gone since.
    pub fn picture(&self, name: &str) -> Option<Picture> {
        let place = self.places.binary_search_by(|place| place.0.as_str().cmp(name)).ok()?;
        let (_, pictures, index) = &self.places[place];
        let seen = pictures.select(&[*index]).prepare(&self.preparation, &|_, _, _| ()).ok()?;
        Some(picture_of(&seen.whole().ok()?, 0))
    }
}
