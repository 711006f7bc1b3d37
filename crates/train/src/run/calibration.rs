//! After descent: making the probabilities mean what they say.

use super::trainer::Trained;
use crate::HeadKind;
use crate::calibrate::{MOST_ROWS, inverse_temperature};

/// Fits one temperature to the held-out answers, if the recipe asks. No label changes.
pub fn calibrate(trained: &mut Trained) {
    let is_due = trained.recipe.calibrate && trained.recipe.head == HeadKind::Descent;
    let Some(held_out) = trained.evaluations.validation.as_ref().filter(|_| is_due) else {
        return;
    };
    let sample = || held_out.outcomes().step_by(held_out.len().div_ceil(MOST_ROWS));
    let logits: Vec<_> = sample().flat_map(|outcome| outcome.logits()).collect();
    let labels: Vec<_> = sample().map(|outcome| outcome.truth as u32).collect();
    let factor = inverse_temperature(&logits, &labels, &vec![1.0; labels.len()]) as f32;

    let sharpen = |logits: &mut [f32]| logits.iter_mut().for_each(|logit| *logit *= factor);
    trained.fitted.model.head.sharpen(factor);
    trained.change_logits(sharpen);
    trained.held_out = trained.held_out.as_ref().map(|answers| answers.with_logits(sharpen));
}
