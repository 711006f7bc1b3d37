//! Choosing the features and the penalty, and fitting the head with them.

use purr_metrics::CurvePoint;
use purr_models::{BackboneConfig, FeatureSet};
use purr_pictures::Watcher;

use super::Groups;
use super::calibrate::{inverse_temperature, softmax};
use super::design::{Design, Sample};
use super::solve::{Ridge, Solution};
use crate::features::Features;
use crate::{Evaluation, Result};

const PENALTIES: [f64; 13] =
    [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0];
const USUAL_PENALTY: f64 = 0.1;

/// The training pictures' features, and the backbone that found them.
pub struct RidgeProblem<'a> {
    pub features: &'a Features,
    pub config: &'a BackboneConfig,
    pub labels: &'a [u32],
    pub classes: usize,
    pub groups: Groups,
    pub is_balanced: bool,
    pub watcher: Watcher<'a>,
}

pub struct RidgeHead {
    pub penalty: f64,
    /// A row for each class, on the chosen features as the backbone gives them. Softmax makes
    /// calibrated probabilities of the result.
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
    /// Of every training picture, by a head that did not see it.
    pub held_out: Evaluation,
}

impl RidgeProblem<'_> {
    /// The pooled output alone, unless inner blocks do better by more than one standard error.
    pub fn choose_features(&self, penalty: Option<f64>) -> Result<FeatureSet> {
        // Enough pictures to tell, and few enough that the time is bounded.
        let groups = self.groups.first((4 * self.classes).clamp(1000, 4000));
        let solve =
            |features: &FeatureSet| self.best_solution(&self.ridge(groups, features)?, penalty);
        let pooled = solve(&FeatureSet::default())?;

        let blocks = self.config.features.blocks();
        let deepest = (0..blocks.len()).rev().map(|first| &blocks[first..]);
        let mut best = (FeatureSet::default(), pooled.loss());
        for blocks in deepest.chain(blocks.get(..2).filter(|_| blocks.len() > 2)) {
            let features = FeatureSet::with_blocks(blocks.iter().copied());
            let solution = solve(&features)?;
            if solution.loss() < best.1 && clearly_beats(&solution, &pooled) {
                best = (features, solution.loss());
            }
        }
        Ok(best.0)
    }

    /// On all the pictures, with the best penalty unless one is given.
    pub fn fit(&self, features: &FeatureSet, penalty: Option<f64>) -> Result<RidgeHead> {
        let ridge = self.ridge(self.groups.all(), features)?;
        let solution = self.best_solution(&ridge, penalty)?;
        let (held_out, factor) = calibrated(&ridge.design, &solution);

        // The layer takes in the standardizing, and the temperature.
        let (Design { columns, priors, .. }, standard) = (&ridge.design, ridge.weights(&solution));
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
        Ok(RidgeHead { penalty: solution.penalty, weight, bias, held_out })
    }

    /// How the `head` does on held-out pictures, had it an eighth, a quarter, a half and all of them.
    pub fn learning_curve(
        &self,
        features: &FeatureSet,
        head: &RidgeHead,
    ) -> Result<Vec<CurvePoint>> {
        let point = |evaluation: &Evaluation| CurvePoint {
            pictures: evaluation.answers.len(),
            cost: evaluation.cost(),
            accuracy: evaluation.accuracy(),
        };
        let sizes = [8, 4, 2].map(|divisor| self.labels.len() / divisor);
        let mut curve = Vec::new();
        for size in sizes.into_iter().filter(|&size| size >= 2 * self.classes) {
            let ridge = self.ridge(self.groups.first(size), features)?;
            curve.push(point(&calibrated(&ridge.design, &ridge.solve(head.penalty)?).0));
        }
        curve.push(point(&head.held_out));
        Ok(curve)
    }

    fn ridge<'a>(&'a self, groups: &'a [Vec<usize>], features: &FeatureSet) -> Result<Ridge<'a>> {
        self.watcher.check()?;
        let Self { labels, classes, is_balanced, .. } = *self;
        let sample = Sample { features: self.features, labels, classes, groups, is_balanced };
        Ridge::new(Design::new(sample, &self.config.columns_of(features)))
    }

    /// Walks from the usual penalty, either way, for as long as the held-out loss falls.
    fn best_solution(&self, ridge: &Ridge, given: Option<f64>) -> Result<Solution> {
        let mut best = ridge.solve(given.unwrap_or(USUAL_PENALTY))?;
        let (mut lower, higher): (Vec<_>, Vec<_>) = PENALTIES
            .into_iter()
            .filter(|&penalty| penalty != USUAL_PENALTY)
            .partition(|&penalty| penalty < USUAL_PENALTY);
        lower.reverse();
        for way in [higher, lower] {
            if given.is_some() || best.penalty != USUAL_PENALTY {
                break;
            }
            for penalty in way {
                self.watcher.check()?;
                let solution = ridge.solve(penalty)?;
                if solution.loss() >= best.loss() {
                    break;
                }
                best = solution;
            }
        }
        Ok(best)
    }
}

/// Whether the pictures' mean gain is over its standard error.
fn clearly_beats(one: &Solution, other: &Solution) -> bool {
    let (count, gain) = (one.losses.len() as f64, other.loss() - one.loss());
    let deviations =
        other.losses.iter().zip(&one.losses).map(|(other, one)| (other - one - gain).powi(2));
    gain > deviations.sum::<f64>().sqrt() / count
}

/// The held-out answers, in the order of the examples, and the factor that calibrates them.
fn calibrated(design: &Design, solution: &Solution) -> (Evaluation, f64) {
    let factor = inverse_temperature(&solution.held_out, &design.labels, &design.weights);
    let mut rows: Vec<_> =
        design.examples.iter().zip(solution.held_out.chunks(design.sample.classes)).collect();
    rows.sort_by_key(|&(example, _)| example);
    let mut evaluation = Evaluation::default();
    for (&example, scores) in rows {
        evaluation.add(&softmax(scores, factor), design.sample.labels[example]);
    }
    (evaluation, factor)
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
        Features {
            values: (0..labels.len() * width).map(value).collect::<Vec<_>>().into(),
            width,
            fingerprints: Vec::new(),
        }
    }

    fn problem<'a>(
        features: &'a Features,
        config: &'a BackboneConfig,
        labels: &'a [u32],
    ) -> RidgeProblem<'a> {
        let groups =
            Groups::new((0..labels.len()).map(|index| vec![index]).collect(), labels, 2, 0);
        RidgeProblem {
            features,
            config,
            labels,
            classes: 2,
            groups,
            is_balanced: true,
            watcher: Watcher::NONE,
        }
    }

    #[test]
    fn takes_inner_blocks_only_where_they_tell_the_classes_apart() {
        let mut config = BackboneKind::ResNet18.config();
        config.features = config.candidate_features();
        let (labels, width): (Vec<_>, _) =
            ((0..120).map(|index| index % 2).collect(), config.feature_count());
        for (columns, expected) in [(0..512, "pooled"), (width - 512..width, "pooled+3")] {
            let features = features(&labels, width, columns, 0.5);
            assert_eq!(
                problem(&features, &config, &labels).choose_features(None).unwrap().to_string(),
                expected
            );
        }
    }

    #[test]
    fn a_rare_class_still_counts() {
        let (config, labels): (_, Vec<_>) = (
            BackboneKind::ResNet18.config(),
            (0..1500).map(|index| u32::from(index % 50 == 0)).collect(),
        );
        let train = features(&labels, 512, 0..32, 0.35);
        let head = problem(&train, &config, &labels).fit(&FeatureSet::default(), None).unwrap();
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
