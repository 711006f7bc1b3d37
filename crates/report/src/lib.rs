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
mod pages;
mod picture;
mod plots;
mod predictions;
mod template;
mod text;
mod weights;

pub use analysis::{Analysis, MISTAKES_SHOWN, Mistake};
pub use error::Error;
pub use grid::{GRID_MARK, labelled_grid};
pub use pages::{EVAL_PAGE_MARK, eval_page, run_page, sweep_page};
pub use picture::Picture;
pub use plots::cost_plot;
pub use predictions::predictions_csv;
pub use purr_metrics::{
    Cost, Epoch, Interval, LayerSummary, METRICS_VERSION, Metrics, Score, Seconds, best_run,
};
pub use text::printable;
pub use weights::Weights;
