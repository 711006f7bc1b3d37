//! Shows the libraries' events: costs on standard output, progress and warnings on standard error.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use purr_report::{Epoch, LayerSummary};
use purr_train::{Event, Observer};

use crate::output::{self, percent, say};

/// What shells report for Ctrl-C.
pub const INTERRUPTED: u8 = 130;

/// Whether there is now a run to lose.
static RUNNING: AtomicBool = AtomicBool::new(false);
static STOP: AtomicBool = AtomicBool::new(false);

/// A recipe may record every step; the terminal gets every hundredth.
const PRINT_EVERY: usize = 100;

pub struct Console {
    /// Whether to print the layers, costs and epochs.
    chatty: bool,
    bar: Mutex<Option<ProgressBar>>,
    /// The folder of the run in progress.
    folder: Mutex<PathBuf>,
}

impl Console {
    pub fn new(chatty: bool) -> Self {
        Self { chatty, bar: Mutex::default(), folder: Mutex::default() }
    }

    /// Makes Ctrl-C ask the run to save and stop. A second one, or one before the run has its folder,
    /// ends it at once.
    pub fn catch_interrupts(&self) -> anyhow::Result<()> {
        Ok(ctrlc::set_handler(|| {
            if STOP.swap(true, Relaxed) || !RUNNING.load(Relaxed) {
                let _ = writeln!(io::stderr(), "\nerror: it was interrupted");
                std::process::exit(INTERRUPTED.into());
            }
        })?)
    }

    /// Adds the way on to the error of an interrupted run.
    pub fn explain(&self, error: purr_train::Error) -> anyhow::Error {
        let purr_train::Error::Interrupted { .. } = error else {
            return error.into();
        };
        let folder = self.folder.lock().unwrap_or_else(PoisonError::into_inner);
        let advice = format!(
            "to go on, run `purr train` on the same data with --resume --out {}",
            folder.display()
        );
        anyhow::Error::from(error).context(advice)
    }

    /// Prints without tearing the progress bar.
    pub fn around_bar<T>(&self, print: impl FnOnce() -> T) -> T {
        match &*self.bar.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    fn advance(&self, what: &str, done: u64, total: u64) {
        let mut slot = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        let is_done = total > 0 && done >= total;
        if let Some(old) = slot.take_if(|bar| is_done || bar.message() != what) {
            old.finish_and_clear();
        }
        if !is_done {
            let bar = slot.get_or_insert_with(|| new_bar(what, done, total));
            bar.set_position(done);
            if self.chatty && is_first_sure_estimate(bar) {
                let left = HumanDuration(bar.eta());
                let _ =
                    bar.suspend(|| writeln!(io::stderr(), "{what} will take about {left} more"));
            }
        }
    }

    fn print(&self, event: Event) -> io::Result<()> {
        match event {
            Event::Started { layers, examples, learning_rate, device } => {
                print_layers(layers)?;
                let rate =
                    learning_rate.map(|rate| format!(" at rate {rate:?}")).unwrap_or_default();
                say!("Training on {examples} examples{rate}, with {device}")
            }
            Event::Chose(what) => say!("Chose {what}. --model names another."),
            Event::Solved { features, penalty } => {
                say!("Solved a ridge head on the features {features}, with penalty {penalty:?}")
            }
            Event::FineTuning => say!("Fine-tuning the backbone"),
            Event::Span { coordinates, pixels } => say!(
                "The first layer learns {coordinates} coordinates in the span of the examples, not {pixels} pixels.\n\
                 That makes the same steps sooner; --span=false turns it off."
            ),
            Event::Cost(cost) if cost.step.is_multiple_of(PRINT_EVERY) => {
                say!("Cost at step {}: {:.6}", cost.step, cost.cost)
            }
            // With full batches every step is an epoch, and the costs say it all.
            Event::Epoch(entry) if entry.step > entry.epoch => print_epoch(entry),
            _ => Ok(()),
        }
    }
}

impl Observer for Console {
    fn on(&self, event: Event) {
        if let Event::Opened { folder } = event {
            *self.folder.lock().unwrap_or_else(PoisonError::into_inner) = folder.into();
            RUNNING.store(true, Relaxed);
        }
        // A closed pipe is no reason to lose a run, so errors in printing are dropped.
        let _ = match event {
            Event::Working { what, done, total } => return self.advance(what, done, total),
            Event::Step { done, total } => {
                return self.advance("Training", done as u64, total as u64);
            }
            Event::Fitted => return self.advance("Training", 1, 1),
            Event::Warning(text) => self.around_bar(|| {
                writeln!(io::stderr(), "warning: {}", output::printable_lines(text))
            }),
            Event::Surveyed(text) => self.around_bar(|| writeln!(io::stderr(), "note: {text}")),
            _ if self.chatty => self.around_bar(|| self.print(event)),
            _ => Ok(()),
        };
    }

    fn should_stop(&self) -> bool {
        STOP.load(Relaxed)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.advance("", 1, 1);
    }
}

/// True just once for a bar: when it has run long enough to tell that much is left.
fn is_first_sure_estimate(bar: &ProgressBar) -> bool {
    const TOLD: &str = "told";
    let is_due = bar.elapsed().as_secs() >= 2 && bar.prefix() != TOLD && bar.eta().as_secs() >= 5;
    is_due.then(|| bar.set_prefix(TOLD)).is_some()
}

/// A bar draws only on a terminal. Anywhere else, such as in a log, it is told in a line now and then.
fn narrate(bar: &ProgressBar) {
    const EVERY: Duration = Duration::from_secs(10);
    let bar = bar.downgrade();
    let tell = move || {
        thread::sleep(EVERY);
        while let Some(bar) = bar.upgrade().filter(|bar| !bar.is_finished()) {
            let state = match bar.length() {
                Some(total @ 1..) => {
                    format!("{} of {total}, {} left", bar.position(), HumanDuration(bar.eta()))
                }
                _ => format!("{} so far", HumanDuration(bar.elapsed())),
            };
            let _ = writeln!(io::stderr(), "{}: {state}", output::printable_lines(&bar.message()));
            drop(bar);
            thread::sleep(EVERY);
        }
    };
    // With no thread to spare, the work goes on in silence.
    let _ = thread::Builder::new().stack_size(1 << 18).spawn(tell);
}

fn new_bar(what: &str, done: u64, total: u64) -> ProgressBar {
    let template = if total == 0 {
        "{msg} {spinner} {elapsed}"
    } else {
        "{msg} {wide_bar} {percent}%, {eta} left"
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar =
        ProgressBar::new(total).with_style(style).with_message(what.to_owned()).with_position(done);
    if bar.is_hidden() {
        narrate(&bar);
    }
    bar
}

fn print_layers(layers: &[LayerSummary]) -> io::Result<()> {
    say!("{:<14}{:>12}{:>13}", "Layer", "Output", "Parameters")?;
    for layer in layers {
        say!("{:<14}{:>12}{:>13}", layer.name, layer.output, layer.parameters)?;
    }
    say!("{:<26}{:>13}\n", "Total", layers.iter().map(|layer| layer.parameters).sum::<usize>())
}

fn print_epoch(entry: Epoch) -> io::Result<()> {
    let validation = entry.validation_cost.zip(entry.validation_accuracy);
    let validation = validation.map(|(cost, accuracy)| {
        format!("; validation cost {cost:.4}, accuracy {}", percent(accuracy))
    });
    say!(
        "Epoch {}: cost {:.4}, accuracy {}{}",
        entry.epoch,
        entry.train_cost,
        percent(entry.train_accuracy),
        validation.unwrap_or_default()
    )
}
