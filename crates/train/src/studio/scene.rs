//! What there is to learn from at one moment. It is a copy, so learning holds up no edit.

use std::sync::Arc;

use purr_pictures::Watcher;

use super::album::Split;
use super::labels::Labels;
use super::rows::{Row, Sight, gathered};
use crate::Result;
use crate::examples::Labelling;
use crate::features::Features;
use crate::groups::Groups;
use crate::lens::Lens;
use crate::ridge::RidgeProblem;

pub struct Scene {
    pub lens: Arc<Lens>,
    pub labels: Labels,
    pub sights: Vec<Sight>,
    pub splits: Vec<Split>,
    /// The text tower's row for each class, once it has them all.
    pub embeddings: Option<Vec<f32>>,
}

/// The labelled pictures that a head learns from.
pub struct Taught {
    pub pictures: Vec<usize>,
    /// Those of the scene's classes that have such a picture, of which there are two or more.
    pub classes: Vec<usize>,
    /// Indices into `classes`.
    pub labels: Vec<u32>,
    pub labelling: Labelling,
    pub fingerprints: Vec<u128>,
    pub features: Features,
}

impl Scene {
    /// The pictures that have features.
    pub fn seen(&self) -> impl Iterator<Item = usize> {
        (0..self.sights.len()).filter(|&picture| self.sights[picture].row().is_some())
    }

    pub fn rows(&self, pictures: &[usize]) -> Vec<&Row> {
        pictures.iter().filter_map(|&picture| self.sights[picture].row()).collect()
    }

    /// Each training picture that has features and a label, with that label.
    pub fn examples(&self) -> impl Iterator<Item = (usize, u32)> {
        let training = self.seen().filter(|&picture| self.splits[picture] == Split::Train);
        training.filter_map(|picture| Some((picture, self.labels.of_picture[picture]?)))
    }

    pub fn taught(&self) -> Result<Option<Taught>> {
        let (pictures, labels): (Vec<_>, Vec<_>) = self.examples().unzip();
        let mut classes: Vec<_> = (0..self.labels.classes.len()).collect();
        classes.retain(|&class| labels.contains(&(class as u32)));
        let place = |label| classes.partition_point(|&class| class < label as usize) as u32;
        let (labels, rows) = (labels.into_iter().map(place).collect(), self.rows(&pictures));
        if classes.len() < 2 {
            return Ok(None);
        }
        Ok(Some(Taught {
            fingerprints: rows.iter().map(|row| row.fingerprint).collect(),
            features: gathered(&rows)?,
            labelling: Labelling::default(),
            pictures,
            classes,
            labels,
        }))
    }

    pub fn names_of(&self, classes: &[usize]) -> Vec<String> {
        classes.iter().map(|&class| self.labels.classes[class].clone()).collect()
    }

    pub fn problem<'a>(
        &'a self,
        taught: &'a Taught,
        groups: &'a Groups,
        watcher: Watcher<'a>,
    ) -> RidgeProblem<'a> {
        RidgeProblem {
            features: &taught.features,
            config: self.lens.backbone.config(),
            labels: &taught.labels,
            classes: taught.classes.len(),
            labelling: &taught.labelling,
            groups,
            is_balanced: self.lens.recipe.balance_classes,
            watcher,
        }
    }
}
