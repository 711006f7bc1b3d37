//! Held-out answers for every picture, from any way of learning a head.

use purr_metrics::CurvePoint;

use crate::groups::Groups;
use crate::{Evaluation, Result};

const FOLDS: usize = 5;

/// Learns from some groups, and answers the pictures at some indices.
pub type Learner<'a> = &'a dyn Fn(&Groups, &[usize]) -> Result<Evaluation>;

/// In the order of the pictures. `None` if they are all copies of one.
pub fn cross_validate(groups: &Groups, learn: Learner) -> Result<Option<Evaluation>> {
    answers(groups.folds(FOLDS), learn)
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
    let (sizes, mut curve) =
        ([8, 4, 2].map(|divisor| whole.len() / divisor), Vec::<CurvePoint>::new());
    for size in sizes.into_iter().filter(|&size| size >= 2 * whole.classes()) {
        let folds = || groups.folds(2).map(|(kept, held_out)| (kept.first(size), held_out));
        let pictures = folds().map(|(kept, _)| kept.pictures().len()).sum::<usize>() / 2;
        // Large groups can make two sizes the same.
        if curve.last().is_none_or(|last| last.pictures < pictures) {
            curve.extend(answers(folds(), learn)?.map(|answers| point(pictures, &answers)));
        }
    }
    curve.push(point(whole.len(), whole));
    Ok(curve)
}

fn answers(
    folds: impl Iterator<Item = (Groups, Groups)>,
    learn: Learner,
) -> Result<Option<Evaluation>> {
    let (mut all, mut pictures) = (None::<Evaluation>, Vec::new());
    for (kept, held_out) in folds {
        let answers = learn(&kept, &held_out.pictures())?;
        match &mut all {
            Some(all) => all.extend(answers),
            None => all = Some(answers),
        }
        pictures.extend(held_out.pictures());
    }
    Ok(all.map(|all| all.in_order_of(&pictures)))
}
