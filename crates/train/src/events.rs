//! How training tells its caller what is happening.

use std::path::Path;

use purr_metrics::{Cost, Epoch, LayerSummary};
use purr_pictures::Watcher;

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
    /// The user named no model, and this is the one for their pictures, with the reason.
    Chose(&'a str),
    /// How deep or transparent pictures are made ordinary ones.
    Surveyed(&'a str),
    /// The run has its folder. From here on it can be stopped, and resumed.
    Opened {
        folder: &'a Path,
    },
    /// The data is read and the model is built.
    Started {
        layers: &'a [LayerSummary],
        examples: usize,
        /// `None` for a head that is solved.
        learning_rate: Option<f64>,
        device: &'a str,
    },
    /// The first layer trains on so many `coordinates` in the span of the examples, not on `pixels`.
    Span {
        coordinates: usize,
        pixels: usize,
    },
    /// A ridge head has its features and its penalty.
    Solved {
        features: &'a str,
        penalty: f64,
    },
    /// The head has learned, and the backbone is about to.
    FineTuning,
    /// The loop has made `done` of its `total` steps.
    Step {
        done: usize,
        total: usize,
    },
    Cost(Cost),
    Epoch(Epoch),
    /// The loop has ended.
    Fitted,
}

/// Hears of events, and may stop the run. `()` ignores everything.
pub trait Observer: Sync {
    fn on(&self, _event: Event) {}

    /// Asked after every step, and often in the other stages. On `true`, the run saves what it has
    /// and returns [`crate::Error::Interrupted`].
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

    /// Runs `work` with a watcher that stands for this observer.
    pub(crate) fn watch<T>(&self, work: impl FnOnce(Watcher) -> T) -> T {
        work(Watcher { progress: &self.progress(), should_stop: &|| self.should_stop() })
    }
}
