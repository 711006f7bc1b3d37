//! Following long work, and stopping it.

use crate::{Error, Result};

/// Hears of long work as `(what, done, total)`. A total of 0 is unknown.
pub type Progress<'a> = &'a (dyn Fn(&str, u64, u64) + Sync);

/// Hears of long work, and may stop it.
#[derive(Clone, Copy)]
pub struct Watcher<'a> {
    pub progress: Progress<'a>,
    /// Once it has said yes, it must keep saying so.
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
}

impl Watcher<'_> {
    pub const NONE: Watcher<'static> = Watcher { progress: &|_, _, _| (), should_stop: &|| false };

    /// [`Error::Stopped`] if the work should end now.
    pub fn check(&self) -> Result<()> {
        if (self.should_stop)() { Err(Error::Stopped) } else { Ok(()) }
    }
}
