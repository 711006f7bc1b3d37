//! Labels that look wrong.

use crate::Evaluation;
use crate::evaluation::Outcome;

/// A label is suspect if a head that has not seen the picture finds another this many times likelier.
const LEAST_ODDS: f32 = 4.0;

/// Each with its index among the `held_out` answers, the likeliest to be wrong first.
pub fn suspects(held_out: &Evaluation) -> Vec<(usize, Outcome<'_>)> {
    let is_suspect =
        |(_, one): &(usize, Outcome)| one.odds_against_truth() >= LEAST_ODDS && !one.is_right();
    let mut all: Vec<_> = held_out.outcomes().enumerate().filter(is_suspect).collect();
    all.sort_by(|(_, a), (_, b)| a.belief_in_truth().total_cmp(&b.belief_in_truth()));
    all
}
