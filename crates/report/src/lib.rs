//! Plots and pages from a finished run.
//!
//! Every function returns text or bytes, and the caller decides where they go. A page is one
//! HTML file with no script and no link to anything else.

mod analysis;
mod axis;
mod chart;
mod confusion;
mod error;
mod grid;
mod lettering;
mod metrics;
mod pages;
mod picture;
mod plots;
mod predictions;
mod template;
mod text;
mod verdict;
mod weights;

pub use analysis::{Analysis, MISTAKES_SHOWN, Mistake};
pub use error::Error;
pub use grid::labelled_grid;
pub use metrics::{Cost, Epoch, LayerSummary, METRICS_VERSION, Metrics, Score, Seconds};
pub use pages::{eval_page, run_page, sweep_page};
pub use picture::Picture;
pub use plots::cost_plot;
pub use predictions::predictions_csv;
pub use text::printable;
pub use verdict::{Interval, best_run};
pub use weights::Weights;
