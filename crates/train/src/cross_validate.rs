//! Held-out answers for every picture, from any way of learning a head.

use purr_metrics::CurvePoint;

use crate::groups::Groups;
use crate::{Evaluation, Result};

const FOLDS: usize = 5;

/// Learns from some groups, and answers the pictures at some indices.
pub type Learner<'a> = &'a dyn Fn(&Groups, &[usize]) -> Result<Evaluation>;

/// In the order of the pictures. `None` if they are all copies of one.
pub fn cross_validate(groups: &Groups, learn: Learner) -> Result<Option<Evaluation>> {
    let folds = groups.folds(FOLDS);
    (!folds.is_empty()).then(|| answers(&folds, learn)).transpose()
}

/// How a head does on held-out pictures, had it an eighth, a quarter and a half of them, and then
/// with all of them, which is `whole`. Every point is of the same pictures, so that they compare well.
pub fn learning_curve(
    groups: &Groups,
    whole: &Evaluation,
    learn: Learner,
) -> Result<Vec<CurvePoint>> {
    let point = |pictures, evaluation: &Evaluation| CurvePoint {
        pictures,
        cost: evaluation.cost(),
        accuracy: evaluation.accuracy(),
    };
    let (halves, mut curve) = (groups.folds(2), Vec::<CurvePoint>::new());
    let sizes = [8, 4, 2].map(|divisor| whole.len() / divisor);
    for size in sizes.into_iter().filter(|&size| size >= 2 * whole.classes() && halves.len() == 2) {
        let folds: Vec<_> =
            halves.iter().map(|(kept, held_out)| (kept.first(size), held_out.clone())).collect();
        let pictures = folds.iter().map(|(kept, _)| kept.pictures().len()).sum::<usize>() / 2;
        // Large groups can make two sizes the same.
        if curve.last().is_none_or(|last| last.pictures < pictures) {
            curve.push(point(pictures, &answers(&folds, learn)?));
        }
    }
    curve.push(point(whole.len(), whole));
    Ok(curve)
}

fn answers(folds: &[(Groups, Groups)], learn: Learner) -> Result<Evaluation> {
    let (mut all, mut pictures) = (Evaluation::default(), Vec::new());
    for (kept, held_out) in folds {
        all.extend(learn(kept, &held_out.pictures())?);
        pictures.extend(held_out.pictures());
    }
    Ok(all.in_order_of(&pictures))
}
