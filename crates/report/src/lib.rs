//! Plots and pages from a finished run.
//!
//! Every function returns text or bytes, and the caller decides where they go. A page is one
//! HTML file with no script and no link to the web.

mod analysis;
mod axis;
mod chart;
mod check;
mod confusion;
mod error;
mod grid;
mod heat;
mod lettering;
mod pages;
mod picture;
mod plots;
mod predictions;
mod remarks;
mod sweep;
mod template;
mod text;
mod weights;

pub use analysis::{Analysis, MISTAKES_LISTED, MISTAKES_PICTURED, MISTAKES_SHOWN, Mistake};
pub use check::{CHECK_PAGE_MARK, check_page};
pub use error::Error;
pub use grid::{GRID_MARK, labelled_grid};
pub use heat::{heat_layer, heat_picture};
pub use pages::{EVAL_PAGE_MARK, eval_page, run_page};
pub use picture::Picture;
pub use plots::cost_plot;
pub use predictions::{
    HeldOutAnswer, PredictionRow, held_out_csv, predictions_csv, submission_csv,
};
pub use purr_metrics::{
    Cost, Divergence, Epoch, Findings, Interval, LayerSummary, METRICS_VERSION, Metrics, Score,
    Seconds,
};
pub use remarks::{Remark, against_guessing, remarks};
pub use sweep::{sweep_page, sweep_verdict};
pub use text::{count, printable};
pub use weights::Weights;
