//! The types of `metrics.json`, and the statistics behind every verdict.
//!
//! The terminal, the JSON and the pages all show the figures that are computed here.

mod findings;
mod metrics;
mod score;
mod verdict;
mod winner;

pub use findings::{Doubts, Findings, LabelledPath, Suspect};
pub use metrics::{
    Cost, CurvePoint, Divergence, Epoch, FineTuning, HeadSummary, LayerSummary, METRICS_VERSION,
    Metrics, RecallThreshold, Seconds, WeightsCredit,
};
pub use score::{ClassScore, Interval, Score, UnknownClass};
pub use verdict::{Generalization, Outlook, Standing};
pub use winner::Winner;
