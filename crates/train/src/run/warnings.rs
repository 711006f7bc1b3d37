//! What was left out of the data, or looks wrong in it.

use purr_pictures::Pictures;

use crate::{Event, Observer};

/// Tells the observer at once, and remembers for the run's record.
pub struct Warnings<'a> {
    observer: &'a dyn Observer,
    pub all: Vec<String>,
    /// The names of the pictures that were left out.
    pub unreadable: Vec<String>,
}

impl<'a> Warnings<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, all: Vec::new(), unreadable: Vec::new() }
    }

    pub fn add(&mut self, warning: impl ToString) {
        let warning = warning.to_string();
        self.observer.on(Event::Warning(&warning));
        self.all.push(warning);
    }

    pub fn unreadable(&mut self, name: String, cause: &purr_pictures::Error) {
        self.unreadable.push(name);
        self.add(cause);
    }

    /// After each unreadable picture has had its own.
    pub fn left_out(&mut self, count: usize, pictures: &Pictures) {
        if count > 0 {
            let (all, origin) = (pictures.len(), pictures.origin());
            self.add(format!("left out {count} of the {all} pictures in {origin}, as unreadable"));
        }
    }
}

/// The first few of some names, as a phrase.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 12;
    let shown = names.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
