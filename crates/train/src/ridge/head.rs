//! Fitting the head, with what is chosen for it.

use purr_models::{BackboneConfig, FeatureSet};
use purr_pictures::Watcher;
use rayon::prelude::*;

use super::choose::{Candidate, best, nested_choices, walk_penalties};
use super::design::{Design, Sample};
use super::solve::{Ridge, Solution, places};
use crate::calibrate::{MOST_ROWS, inverse_temperature, sigmoid, sigmoid_fit, softmax};
use crate::examples::Labelling;
use crate::features::Features;
use crate::groups::Groups;
use crate::{Evaluation, Result};

/// The training pictures' features, and the backbone that found them.
#[derive(Clone, Copy)]
pub struct RidgeProblem<'a> {
    pub features: &'a Features,
    pub config: &'a BackboneConfig,
    pub labels: &'a [u32],
    pub classes: usize,
    pub labelling: &'a Labelling,
    /// The pictures to learn from.
    pub groups: &'a Groups,
    pub is_balanced: bool,
    pub watcher: Watcher<'a>,
}

pub struct RidgeHead {
    pub features: FeatureSet,
    pub penalty: f64,
    /// A row for each class, on the chosen features as the backbone gives them. The results
    /// are calibrated logits.
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
    /// Of every training picture, by a head that did not see it.
    pub held_out: Evaluation,
}

impl RidgeProblem<'_> {
    /// Chooses whichever of the `features` and the `penalty` is not given, and fits the head.
    pub fn solve(&self, features: Option<&FeatureSet>, penalty: Option<f64>) -> Result<RidgeHead> {
        // Enough pictures to tell, and few enough that the time is bounded.
        let sample = self.groups.first((4 * self.classes).clamp(1000, 4000));
        // Among more pictures than those, so few choices flatter nothing.
        let is_all = sample.all().len() == self.groups.all().len();
        if let Some(features) = features.filter(|_| !is_all) {
            return self.fit(features, penalty);
        }
        // A run's recipe gives both. If they are what would be chosen, the score allows for that.
        let (given, given_penalty) = match features.zip(penalty) {
            Some(_) => (None, None),
            None => (features, penalty),
        };
        let candidates =
            RidgeProblem { groups: &sample, ..*self }.candidates(given, given_penalty)?;
        let (chosen, solution) = best(&candidates, &|_| true);
        let mut head = self.fit(features.unwrap_or(chosen), penalty)?;
        if is_all && (&head.features, head.penalty) == (chosen, solution.penalty) {
            let design = Design::new(self.sample(), &[])?;
            head.held_out = calibrated(&design, &nested_choices(&candidates, self.groups)).0;
        }
        Ok(head)
    }

    /// With the best penalty, unless one is given.
    pub fn fit(&self, features: &FeatureSet, penalty: Option<f64>) -> Result<RidgeHead> {
        let mut ridge = self.ridge(features)?;
        let solutions = walk_penalties(&mut ridge, penalty, self.watcher)?;
        let candidate = [Candidate { features: features.clone(), solutions }];
        let (_, solution) = best(&candidate, &|_| true);
        let (held_out, calibration) =
            calibrated(&ridge.design, &vec![solution; solution.losses.len()]);

        // The layer takes in the standardizing, and the calibration.
        let (Design { columns, priors, .. }, standard) = (&ridge.design, ridge.weights(solution)?);
        let (mut weight, mut bias) = (Vec::new(), Vec::new());
        for ((of_class, prior), (factor, offset)) in
            standard.col_iter().zip(priors).zip(calibration)
        {
            let row = of_class
                .iter()
                .zip(columns)
                .map(|(weight, (_, _, gain))| (factor * weight * gain) as f32);
            let row: Vec<_> = row.collect();
            let at_mean: f64 = row
                .iter()
                .zip(columns)
                .map(|(&weight, (_, mean, _))| f64::from(weight) * mean)
                .sum();
            bias.push((factor * prior + offset - at_mean) as f32);
            weight.extend(row);
        }
        Ok(RidgeHead {
            features: features.clone(),
            penalty: solution.penalty,
            weight,
            bias,
            held_out,
        })
    }

    /// The pooled output alone, and then with inner blocks, from the deepest on.
    fn candidates(
        &self,
        given: Option<&FeatureSet>,
        penalty: Option<f64>,
    ) -> Result<Vec<Candidate>> {
        let blocks = self.config.features.blocks();
        let deepest = (0..=blocks.len()).rev().map(|first| &blocks[first..]);
        let all = deepest.chain(blocks.get(..2).filter(|_| blocks.len() > 2));
        let all = all.map(|blocks| FeatureSet::with_blocks(blocks.iter().copied()));
        let candidate = |features| {
            let solutions = walk_penalties(&mut self.ridge(&features)?, penalty, self.watcher)?;
            Ok(Candidate { features, solutions })
        };
        given
            .map_or_else(|| all.collect(), |given| vec![given.clone()])
            .into_iter()
            .map(candidate)
            .collect()
    }

    fn sample(&self) -> Sample<'_> {
        let Self { features, labels, classes, labelling, is_balanced, .. } = *self;
        Sample { features, labels, classes, labelling, groups: self.groups.all(), is_balanced }
    }

    fn ridge(&self, features: &FeatureSet) -> Result<Ridge<'_>> {
        self.watcher.check()?;
        Ridge::new(Design::new(self.sample(), &self.config.columns_of(features))?)
    }
}

/// For each class, the factor and the offset that make a logit of its score.
type Calibration = Vec<(f64, f64)>;

fn calibration(design: &Design, solution: &Solution) -> Calibration {
    let classes = design.sample.classes;
    if !design.sample.labelling.is_multi_label() {
        return vec![
            (inverse_temperature(&solution.held_out, &design.labels, &design.weights), 0.0);
            classes
        ];
    }
    let of_label = |class| {
        let rows = 0..design.labels.len().min(MOST_ROWS);
        let answer =
            |row| (solution.held_out[row * classes + class], design.target(row, class) > 0.0);
        sigmoid_fit(&rows.map(answer).collect::<Vec<_>>())
    };
    (0..classes).into_par_iter().map(of_label).collect()
}

/// The held-out answers in the order of the examples, given whose answer each row is to have, and
/// the calibration of the last of those.
fn calibrated(design: &Design, answerers: &[&Solution]) -> (Evaluation, Calibration) {
    let Sample { labelling, classes, .. } = design.sample;
    let (mut evaluation, mut fitted) = (Evaluation::new(labelling.clone(), classes), Vec::new());
    let mut rows = places(design.sample.groups).flat_map(|group| {
        let amends = design.prior_lost_without(group.clone());
        group.map(move |row| (row, amends.clone()))
    });
    for run in answerers.chunk_by(|a, b| std::ptr::eq(*a, *b)) {
        fitted = calibration(design, run[0]);
        for (row, mut scores) in rows.by_ref().take(run.len()) {
            scores
                .iter_mut()
                .zip(&run[0].held_out[row * classes..])
                .for_each(|(sum, score)| *sum += score);
            let alone = |(&score, (factor, offset)): (&f32, &(f64, f64))| {
                sigmoid(factor * f64::from(score) + offset) as f32
            };
            let probabilities = match labelling.is_multi_label() {
                true => scores.iter().zip(&fitted).map(alone).collect(),
                false => softmax(&scores, fitted[0].0),
            };
            evaluation.add(&probabilities, design.labels[row]);
        }
    }
    (evaluation.in_order_of(&design.examples), fitted)
}

#[cfg(test)]
mod tests {
    use purr_models::{BackboneKind, likeliest};
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Noise for each of `labels`, in which the class shows in these `columns`.
    fn features(
        labels: &[u32],
        width: usize,
        columns: std::ops::Range<usize>,
        strength: f32,
    ) -> Features {
        let rng = &mut ChaCha8Rng::seed_from_u64(labels.len() as u64);
        let value = |index: usize| {
            let shows = columns.contains(&(index % width))
                && index % width % 2 == labels[index / width] as usize;
            5.0 + rng.random_range(-1.0..1.0) + if shows { strength } else { 0.0 }
        };
        Features::of_values((0..labels.len() * width).map(value).collect(), width)
    }

    fn solve(features: &Features, config: &BackboneConfig, labels: &[u32]) -> RidgeHead {
        let groups = &Groups::new(&Vec::from_iter(0..labels.len() as u128), labels, 2, 0);
        let watcher = Watcher::NONE;
        RidgeProblem {
            features,
            config,
            labels,
            classes: 2,
            labelling: &Labelling::default(),
            groups,
            is_balanced: true,
            watcher,
        }
        .solve(None, None)
        .unwrap()
    }

    #[test]
    fn takes_inner_blocks_only_where_they_tell_the_classes_apart() {
        let mut config = BackboneKind::ResNet18.config();
        config.features = config.candidate_features();
        let (labels, width): (Vec<_>, _) =
            ((0..120).map(|index| index % 2).collect(), config.feature_count());
        for (columns, expected) in [(0..512, "pooled"), (width - 512..width, "pooled+3")] {
            let features = features(&labels, width, columns, 0.5);
            assert_eq!(solve(&features, &config, &labels).features.to_string(), expected);
        }
    }

    #[test]
    fn labels_that_mean_nothing_score_near_chance_however_few_the_pictures() {
        let config = BackboneKind::ResNet18.config();
        let accuracy = |count: u32| {
            let labels: Vec<_> = (0..2 * count).map(|index| index % 2).collect();
            solve(&features(&labels, 512, 0..0, 0.0), &config, &labels).held_out.accuracy()
        };
        let mean = (8..38).map(accuracy).sum::<f64>() / 30.0;
        assert!((0.43..0.57).contains(&mean), "{mean}");
    }

    #[test]
    fn a_rare_class_still_counts() {
        let (config, labels): (_, Vec<_>) = (
            BackboneKind::ResNet18.config(),
            (0..1500).map(|index| u32::from(index % 50 == 0)).collect(),
        );
        let train = features(&labels, 512, 0..32, 0.35);
        let head = solve(&train, &config, &labels);
        let answer = |row: &[f32]| {
            let logit = |class: usize| {
                head.bias[class]
                    + row
                        .iter()
                        .zip(&head.weight[class * 512..])
                        .map(|(x, weight)| x * weight)
                        .sum::<f32>()
            };
            likeliest(&[logit(0), logit(1)])
        };
        let rare = features(&[1; 100], 512, 0..32, 0.35);
        let found: usize = (0..100).map(|index| answer(&rare.row(index).unwrap())).sum();
        assert!(found >= 25, "{found} of 100");
    }
}
