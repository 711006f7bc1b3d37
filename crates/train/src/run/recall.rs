//! Making a model find as much of one class as was asked.
//!
//! The threshold goes into the head's bias. So the likeliest class is still the answer, in every
//! interface and in an export, and no caller can forget to apply it.

use purr_metrics::RecallThreshold;

use super::trainer::Trained;
use super::warnings::some_of;
use crate::{DataProblem, Error, Evaluation, Recall, Result};

/// Lifts the last picture that must be found clear of rounding.
const CLEARANCE: f32 = 1e-3;

pub fn class_of(Recall { class, .. }: &Recall, data: &str, classes: &[String]) -> Result<usize> {
    let unknown = || DataProblem::NoSuchClass { class: class.clone(), known: some_of(classes) };
    classes.iter().position(|name| name == class).ok_or_else(|| Error::unusable(data, unknown()))
}

pub fn reach_recall(trained: &mut Trained, data: &str, classes: &[String]) -> Result<()> {
    let Some(recall) = trained.recipe.recall.clone() else {
        return Ok(());
    };
    let class = class_of(&recall, data, classes)?;
    let held_out = trained.evaluations.validation.clone().unwrap_or_default();
    let own = held_out.outcomes().filter(|outcome| outcome.truth == class);
    let leads: Vec<_> = own.map(|outcome| outcome.lead_of(class)).collect();
    let pictures = leads.len();
    let shift = shift_for(leads, recall.share)
        .ok_or_else(|| Error::unusable(data, DataProblem::NoneHeldOut(recall.class.clone())))?;

    let favour = |logits: &mut [f32]| logits[class] += shift;
    trained.fitted.model.head.favour(class, shift);
    trained.change_logits(favour);
    let [(found_before, false_alarms_before), (found, false_alarms)] =
        [&held_out, &held_out.with_logits(favour)].map(|answers| hits_and_alarms(answers, class));
    trained.method.recall = Some(RecallThreshold {
        class: recall.class,
        wanted: recall.share,
        threshold: 1.0 / (1.0 + f64::from(shift).exp()),
        pictures,
        found,
        found_before,
        others: held_out.len() - pictures,
        false_alarms,
        false_alarms_before,
    });
    Ok(())
}

/// The least to add to a class's logit, given its `leads` in its own held-out pictures.
///
/// A new picture is as likely to fall between any two of those as between any others, or below them
/// all. So a threshold at the k-th lowest of n misses k in n + 1.
fn shift_for(mut leads: Vec<f32>, share: f64) -> Option<f32> {
    leads.sort_by(f32::total_cmp);
    let rank = ((leads.len() + 1) as f64 * (1.0 - share) + 1e-9) as usize;
    let lead = leads.get(rank.min(leads.len()).saturating_sub(1))?;
    Some((CLEARANCE - lead).max(0.0))
}

fn hits_and_alarms(answers: &Evaluation, class: usize) -> (usize, usize) {
    let answered = || answers.outcomes().filter(|outcome| outcome.guess == class);
    let hits = answered().filter(|outcome| outcome.is_right()).count();
    (hits, answered().count() - hits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threshold_allows_for_pictures_yet_to_come_and_never_lowers_the_recall() {
        let leads: Vec<_> = (-20..79).map(|lead| lead as f32).collect();
        let shift = |share| shift_for(leads.clone(), share).map(f32::round);
        assert_eq!([1.0, 0.99, 0.9, 0.5].map(shift), [20.0, 20.0, 11.0, 0.0].map(Some));
        assert_eq!(shift_for(Vec::new(), 0.9), None);
    }
}
