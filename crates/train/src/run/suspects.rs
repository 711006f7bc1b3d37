//! Labels that look wrong.

use crate::Evaluation;
use crate::evaluation::Outcome;

/// A label is suspect if a head that has not seen the picture finds another this many times likelier.
const LEAST_ODDS: f32 = 4.0;

/// Each with its index among the `held_out` answers, the likeliest to be wrong first.
pub fn suspects(held_out: &Evaluation) -> Vec<(usize, Outcome<'_>)> {
    let odds = |outcome: &Outcome| outcome.confidence() / outcome.probabilities[outcome.truth];
    let mut all: Vec<_> =
        held_out.outcomes().enumerate().filter(|one| odds(&one.1) >= LEAST_ODDS).collect();
    all.sort_by(|(_, a), (_, b)| odds(b).total_cmp(&odds(a)));
    all
}
