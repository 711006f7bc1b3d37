//! Fitting the head, with what is chosen for it.

use purr_models::{BackboneConfig, FeatureSet};
use purr_pictures::Watcher;

use super::choose::{Candidate, best, nested_choices, walk_penalties};
use super::design::{Design, Sample};
use super::solve::{Ridge, Solution};
use crate::calibrate::{inverse_temperature, softmax};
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
    /// The pictures to learn from.
    pub groups: &'a Groups,
    pub is_balanced: bool,
    pub watcher: Watcher<'a>,
}

pub struct RidgeHead {
    pub features: FeatureSet,
    pub penalty: f64,
    /// A row for each class, on the chosen features as the backbone gives them. Softmax makes
    /// calibrated probabilities of the result.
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
            let design = Design::new(self.sample(), &[]);
            head.held_out = calibrated(&design, &nested_choices(&candidates, self.groups)).0;
        }
        Ok(head)
    }

    /// With the best penalty, unless one is given.
    pub fn fit(&self, features: &FeatureSet, penalty: Option<f64>) -> Result<RidgeHead> {
        let ridge = self.ridge(features)?;
        let solutions = walk_penalties(&ridge, penalty, self.watcher)?;
        let candidate = [Candidate { features: features.clone(), solutions }];
        let (_, solution) = best(&candidate, &|_| true);
        let (held_out, factor) = calibrated(&ridge.design, &vec![solution; solution.losses.len()]);

        // The layer takes in the standardizing, and the temperature.
        let (Design { columns, priors, .. }, standard) = (&ridge.design, ridge.weights(solution));
        let (mut weight, mut bias) = (Vec::new(), Vec::new());
        for (of_class, prior) in standard.col_iter().zip(priors) {
            let row: Vec<_> = of_class
                .iter()
                .zip(columns)
                .map(|(weight, (_, _, gain))| (factor * weight * gain) as f32)
                .collect();
            let at_mean: f64 = row
                .iter()
                .zip(columns)
                .map(|(&weight, (_, mean, _))| f64::from(weight) * mean)
                .sum();
            bias.push((factor * prior - at_mean) as f32);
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
            let solutions = walk_penalties(&self.ridge(&features)?, penalty, self.watcher)?;
            Ok(Candidate { features, solutions })
        };
        given
            .map_or_else(|| all.collect(), |given| vec![given.clone()])
            .into_iter()
            .map(candidate)
            .collect()
    }

    fn sample(&self) -> Sample<'_> {
        let Self { features, labels, classes, is_balanced, .. } = *self;
        Sample { features, labels, classes, groups: self.groups.all(), is_balanced }
    }

    fn ridge(&self, features: &FeatureSet) -> Result<Ridge<'_>> {
        self.watcher.check()?;
        Ridge::new(Design::new(self.sample(), &self.config.columns_of(features)))
    }
}

/// The held-out answers in the order of the examples, given whose answer each row is to have, and
/// the factor that calibrates the last of those.
fn calibrated(design: &Design, answerers: &[&Solution]) -> (Evaluation, f64) {
    let (mut evaluation, mut factor, classes) = (Evaluation::default(), 1.0, design.sample.classes);
    for run in answerers.chunk_by(|a, b| std::ptr::eq(*a, *b)) {
        factor = inverse_temperature(&run[0].held_out, &design.labels, &design.weights);
        for row in evaluation.len()..evaluation.len() + run.len() {
            let scores = &run[0].held_out[row * classes..][..classes];
            evaluation.add(&softmax(scores, factor), design.labels[row]);
        }
    }
    (evaluation.in_order_of(&design.examples), factor)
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
        RidgeProblem { features, config, labels, classes: 2, groups, is_balanced: true, watcher }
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
        let found: usize = features(&[1; 100], 512, 0..32, 0.35).rows().map(answer).sum();
        assert!(found >= 25, "{found} of 100");
    }
}
