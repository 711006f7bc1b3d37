//! Choosing the features and the penalty by the held-out loss.

use purr_models::FeatureSet;
use purr_pictures::Watcher;

use super::solve::{Ridge, Solution};
use crate::Result;
use crate::groups::Groups;

const PENALTIES: [f64; 13] =
    [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0];
const USUAL_PENALTY: f64 = 0.1;
const FOLDS: usize = 10;

/// Some features, at each penalty that was tried.
pub struct Candidate {
    pub features: FeatureSet,
    pub solutions: Vec<Solution>,
}

/// Which rows have a say in a choice.
type Voters<'a> = &'a dyn Fn(usize) -> bool;

/// Walks from the usual penalty, either way, for as long as the held-out loss falls.
pub fn walk_penalties(
    ridge: &mut Ridge,
    given: Option<f64>,
    watcher: Watcher,
) -> Result<Vec<Solution>> {
    let mut solutions = vec![ridge.solve(given.unwrap_or(USUAL_PENALTY))?];
    let (usual_loss, usual) =
        (solutions[0].loss(), PENALTIES.partition_point(|&penalty| penalty < USUAL_PENALTY));
    let (mut least, mut lower) = (usual_loss, PENALTIES[..usual].to_vec());
    lower.reverse();
    for way in [&PENALTIES[usual + 1..], &lower] {
        if given.is_some() || least < usual_loss {
            break;
        }
        for &penalty in way {
            watcher.check()?;
            let solution = ridge.solve(penalty)?;
            let loss = solution.loss();
            solutions.push(solution);
            if loss >= least {
                break;
            }
            least = loss;
        }
    }
    Ok(solutions)
}

/// The first candidate at its best penalty, unless others do better by more than one standard error.
pub fn best<'a>(candidates: &'a [Candidate], voters: Voters) -> (&'a FeatureSet, &'a Solution) {
    let losses = |solution: &Solution| -> Vec<f64> {
        let rows = solution.losses.iter().enumerate();
        rows.filter_map(|(row, &loss)| voters(row).then_some(loss)).collect()
    };
    let by_loss = |a: &(&FeatureSet, &Solution), b: &(&FeatureSet, &Solution)| {
        losses(a.1).iter().sum::<f64>().total_cmp(&losses(b.1).iter().sum())
    };
    let mut tuned = candidates.iter().filter_map(|Candidate { features, solutions }| {
        solutions.iter().map(|solution| (features, solution)).min_by(by_loss)
    });
    let first = tuned.next().expect("a candidate has been solved");
    let better = tuned.filter(|other| clearly_beats(&losses(other.1), &losses(first.1)));
    better.min_by(by_loss).unwrap_or(first)
}

/// For each row, the solution that the rows of the other folds choose. The best of several
/// candidates is partly the luckiest, and this keeps that luck out of the score.
pub fn nested_choices<'a>(candidates: &'a [Candidate], groups: &Groups) -> Vec<&'a Solution> {
    let sizes = groups.all().chunks(groups.all().len().div_ceil(FOLDS));
    let mut choices = Vec::new();
    for size in sizes.map(|fold| fold.iter().map(Vec::len).sum::<usize>()) {
        let fold = choices.len()..choices.len() + size;
        choices.resize(fold.end, best(candidates, &|row| !fold.contains(&row)).1);
    }
    choices
}

/// Whether the pictures' mean gain is over its standard error.
fn clearly_beats(losses: &[f64], others: &[f64]) -> bool {
    let gains = others.iter().zip(losses).map(|(other, own)| other - own);
    let (count, total) = (losses.len() as f64, gains.clone().sum::<f64>());
    total > gains.map(|gain| (gain - total / count).powi(2)).sum::<f64>().sqrt()
}
