//! Which run of a sweep did best.

use crate::Metrics;

/// Runs are given by their indices. They are compared on validation, never on test.
#[derive(Clone, Debug, PartialEq)]
pub enum Winner {
    /// No run had a validation split.
    Unvalidated,
    /// No run did better than always answering the commonest class.
    NoneLearned,
    Tie(Vec<usize>),
    /// The `close` runs are inside its interval.
    Best {
        run: usize,
        close: Vec<usize>,
    },
}

impl Winner {
    pub fn of(runs: &[Metrics]) -> Self {
        let scores: Vec<_> = runs.iter().filter_map(|run| run.validation.as_ref()).collect();
        let Some(top) = scores.iter().max_by_key(|score| score.correct) else {
            return Self::Unvalidated;
        };
        let (level, close): (Vec<_>, _) = (0..scores.len())
            .filter(|&run| scores[run].accuracy >= top.interval.low)
            .partition(|&run| scores[run].correct == top.correct);
        match level[..] {
            _ if top.accuracy <= top.baseline_accuracy => Self::NoneLearned,
            [run] => Self::Best { run, close },
            _ => Self::Tie(level),
        }
    }
}
