//! Running work without the GIL, while the calling thread shows its progress and listens for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use purr_train::{Event, Observer};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::exception;

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// `listener` has the methods `progress(what, done, total)` and `warn(text)`. If it raises, or a signal's
/// handler does, the work is asked to stop, and that exception is raised when it has.
pub fn run<T: Send>(
    listener: &Bound<PyAny>,
    work: impl FnOnce(&dyn Observer) -> purr_train::Result<T> + Send,
) -> PyResult<T> {
    // Threads for this call alone: after a fork, the global pool's would be gone.
    let pool = rayon::ThreadPoolBuilder::new().stack_size(8 << 20).build();
    let pool = pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    let (py, listener, relay) = (listener.py(), listener.as_unbound(), &Relay::default());
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move |_| drop(sender.send(work(relay))));
            let mut heard = Ok(());
            loop {
                let outcome = receiver.recv_timeout(LOOK_EVERY);
                heard = heard.and_then(|()| Python::attach(|py| relay.tell(listener.bind(py))));
                relay.should_stop.store(heard.is_err(), Relaxed);
                match outcome {
                    Ok(outcome) => return heard.and(outcome.map_err(exception)),
                    Err(RecvTimeoutError::Timeout) => (),
                    // The scope passes on the panic.
                    Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err(())),
                }
            }
        })
    })
}

#[derive(Default)]
struct Relay {
    news: Mutex<News>,
    should_stop: AtomicBool,
}

/// What has happened since the listener was last told.
#[derive(Default)]
struct News {
    progress: Option<(String, u64, u64)>,
    warnings: Vec<String>,
}

impl Relay {
    fn news(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, listener: &Bound<PyAny>) -> PyResult<()> {
        listener.py().check_signals()?;
        let News { progress, warnings } = std::mem::take(&mut *self.news());
        for warning in warnings {
            listener.call_method1("warn", (warning,))?;
        }
        progress.map_or(Ok(()), |progress| listener.call_method1("progress", progress).map(drop))
    }
}

impl Observer for Relay {
    fn on(&self, event: Event) {
        let (what, done, total) = match event {
            Event::Working { what, done, total } => (what, done, total),
            Event::Step { done, total } => ("Training", done as u64, total as u64),
            Event::Warning(text) => return self.news().warnings.push(text.into()),
            _ => return,
        };
        self.news().progress = Some((what.into(), done, total));
    }

    fn should_stop(&self) -> bool {
        self.should_stop.load(Relaxed)
    }
}
