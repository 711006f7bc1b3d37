//! Plots and pages from a finished run.

mod metrics;

pub use metrics::{Cost, Epoch, LayerSummary, METRICS_VERSION, Metrics, Score, Seconds};
