//! Making a model find as much of one class as was asked.
//!
//! Where a picture has one class, the threshold goes into the head's bias. So the likeliest class is still the answer, in every
//! interface and in an export, and no caller can forget to apply it.

use purr_metrics::RecallThreshold;

use super::trainer::Trained;
use super::warnings::some_of;
use crate::calibrate::sigmoid;
use crate::evaluation::logit;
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
    let none_held_out = || Error::unusable(data, DataProblem::NoneHeldOut(recall.class.clone()));
    let held_out = trained.evaluations.validation.clone().ok_or_else(none_held_out)?;
    let own = held_out.outcomes().filter(|outcome| outcome.has(class));
    let leads: Vec<_> = own.map(|outcome| outcome.lead_of(class)).collect();
    let (pictures, mut thresholds) = (leads.len(), held_out.thresholds.clone());
    let shift = shift_for(leads, recall.share).ok_or_else(none_held_out)?;

    let threshold = sigmoid((logit(thresholds[class]) - shift).into());
    if held_out.is_multi_label() {
        thresholds[class] = threshold as f32;
        trained.set_thresholds(&thresholds);
    } else {
        trained.fitted.model.head.favour(class, shift);
        trained.change_logits(|logits| logits[class] += shift);
    }
    let after = trained.evaluations.validation.as_ref().unwrap_or(&held_out);
    let [(found_before, false_alarms_before), (found, false_alarms)] =
        [&held_out, after].map(|answers| hits_and_alarms(answers, class));
    trained.method.recall = Some(RecallThreshold {
        class: recall.class,
        wanted: recall.share,
        threshold,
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
    let answered =
        || answers.outcomes().filter(|outcome| outcome.guess().contains(&(class as u32)));
    let hits = answered().filter(|outcome| outcome.has(class)).count();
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
