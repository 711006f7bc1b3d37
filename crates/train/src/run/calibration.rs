//! After training: what the held-out answers say about turning logits into decisions.

use super::trainer::Trained;
use crate::HeadKind;
use crate::calibrate::{MOST_ROWS, inverse_temperature};

/// Fits one temperature to the held-out answers, if the recipe asks. No label changes.
pub fn calibrate(trained: &mut Trained) {
    let is_due = trained.recipe.calibrate && trained.recipe.head == HeadKind::Descent;
    let Some(held_out) =
        trained.evaluations.validation.as_ref().filter(|all| is_due && !all.is_multi_label())
    else {
        return;
    };
    let sample = || held_out.outcomes().step_by(held_out.len().div_ceil(MOST_ROWS));
    let logits: Vec<_> = sample().flat_map(|outcome| outcome.logits()).collect();
    let labels: Vec<_> = sample().map(|outcome| outcome.truth[0]).collect();
    let factor = inverse_temperature(&logits, &labels, &vec![1.0; labels.len()]) as f32;

    let sharpen = |logits: &mut [f32]| logits.iter_mut().for_each(|logit| *logit *= factor);
    trained.fitted.model.head.sharpen(factor);
    trained.change_logits(sharpen);
    trained.held_out = trained.held_out.as_ref().map(|answers| answers.with_logits(sharpen));
}

/// Gives each of several labels the threshold that should make its F1 score highest.
///
/// For probabilities that mean what they say, that is half of the highest F1 score (Lipton et al.,
/// "Thresholding Classifiers to Maximize F1 Score"), which is far steadier than where that score lay.
pub fn choose_thresholds(trained: &mut Trained) {
    let Some(held_out) = trained.evaluations.validation.as_ref().filter(|all| all.is_multi_label())
    else {
        return;
    };
    let threshold = |class| highest_f1(held_out.of_class(class)).map_or(0.5, |score| score / 2.0);
    trained.set_thresholds(&(0..held_out.classes()).map(threshold).collect::<Vec<_>>());
}

fn highest_f1(mut answers: Vec<(f32, bool)>) -> Option<f32> {
    answers.sort_by(|a, b| b.0.total_cmp(&a.0));
    let places: Vec<_> =
        (1..).zip(answers).filter_map(|(place, (_, has))| has.then_some(place)).collect();
    let score =
        |(found, answered): (usize, &usize)| (2 * found) as f32 / (answered + places.len()) as f32;
    (1..).zip(&places).map(score).reduce(f32::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_f1_is_at_the_best_cut() {
        let answers = vec![
            (0.1, true),
            (0.9, true),
            (0.5, false),
            (0.4, true),
            (0.3, false),
            (0.2, false),
            (0.15, false),
        ];
        assert_eq!(highest_f1(answers), Some(2.0 / 3.0));
        assert_eq!(highest_f1(vec![(0.9, false)]), None);
    }
}
