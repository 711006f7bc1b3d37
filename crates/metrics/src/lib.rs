//! The types of `metrics.json`, and the statistics behind every verdict.
//!
//! The terminal, the JSON and the pages all show the figures that are computed here.

mod metrics;
mod verdict;

pub use metrics::{
    Cost, CurvePoint, Epoch, FineTuning, LayerSummary, METRICS_VERSION, Metrics, Score, Seconds,
    SolvedHead, WeightsCredit,
};
pub use verdict::{Generalization, Interval, Standing, best_run};
