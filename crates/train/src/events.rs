//! How training tells its caller what is happening.

use std::path::Path;

use purr_report::{Cost, Epoch, LayerSummary};

#[non_exhaustive]
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// Long work other than training. A total of 0 is unknown.
    Working {
        what: &'a str,
        done: u64,
        total: u64,
    },
    Warning(&'a str),
    /// The data is read and the model is built.
    Started {
        folder: &'a Path,
        layers: &'a [LayerSummary],
        examples: usize,
        learning_rate: f64,
        device: &'a str,
    },
    /// The loop has made `done` of its `total` steps.
    Step {
        done: usize,
        total: usize,
    },
    Cost(Cost),
    Epoch(Epoch),
    /// The loop has ended, and no longer asks whether to stop.
    Fitted,
}

/// Hears of events, and may stop the run. `()` ignores everything.
pub trait Observer: Sync {
    fn on(&self, _event: Event) {}

    /// Asked after every step. On `true`, the loop saves its checkpoint and returns [`crate::Error::Interrupted`].
    fn should_stop(&self) -> bool {
        false
    }
}

impl Observer for () {}

impl dyn Observer + '_ {
    /// In the form that [`purr_data`] takes.
    pub fn progress(&self) -> impl Fn(&str, u64, u64) + Sync {
        |what, done, total| self.on(Event::Working { what, done, total })
    }
}
