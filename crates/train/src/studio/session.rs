//! What the studio and its two threads share.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;

use super::advice::Advice;
use super::album::Album;
use super::assessment::Assessment;
use super::error::Result;
use super::labels::Labels;
use super::options::Options;
use super::rows::Sight;
use super::table::Table;
use crate::lens::Lens;

pub struct Session {
    pub options: Options,
    state: Mutex<State>,
    changed: Condvar,
}

pub struct State {
    /// Grows with every change.
    pub version: u64,
    pub album: Album,
    table: Table,
    pub labels: Labels,
    /// What each undo goes back to, the latest last.
    pub undone_to: Vec<Labels>,

    pub lens: Option<Arc<Lens>>,
    pub sights: Vec<Sight>,
    pub reads_names: bool,
    /// The text tower's row for each name that it has read.
    pub embeddings: HashMap<String, Vec<f32>>,
    pub task: Option<Task>,

    /// Grows when there is something new to learn from.
    pub revision: u64,
    /// The revisions that the advice and the assessment are of.
    pub advised: u64,
    pub assessed: u64,
    pub advice: Advice,
    pub assessment: Option<Assessment>,
    /// Of similar pictures.
    pub groups: Vec<Vec<usize>>,

    pub notices: Vec<String>,
    pub is_closed: bool,
}

/// Long work in the background. A total of 0 is unknown.
#[derive(Clone, PartialEq, Serialize)]
pub struct Task {
    pub what: String,
    pub done: u64,
    pub total: u64,
}

impl Session {
    pub fn new(options: Options, state: State) -> Self {
        Self { options, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes all who wait.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        state.version += 1;
        self.changed.notify_all();
        change(&mut state)
    }

    /// `None` once the studio is closed.
    pub fn wait(&self, is_ready: impl Fn(&State) -> bool) -> Option<MutexGuard<'_, State>> {
        let waits = |state: &mut State| !state.is_closed && !is_ready(state);
        self.changed.wait_while(self.state(), waits).ok().filter(|state| !state.is_closed)
    }

    pub fn wait_at_most(
        &self,
        patience: Duration,
        is_ready: impl Fn(&State) -> bool,
    ) -> MutexGuard<'_, State> {
        let waited =
            self.changed.wait_timeout_while(self.state(), patience, |state| !is_ready(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

impl State {
    pub fn new(
        album: Album,
        table: Table,
        labels: Labels,
        notices: Vec<String>,
        reads_names: bool,
    ) -> Self {
        Self {
            version: 1,
            sights: vec![Sight::Waiting; album.len()],
            album,
            table,
            labels,
            undone_to: Vec::new(),
            lens: None,
            reads_names,
            embeddings: HashMap::new(),
            task: Some(Task { what: "Loading the model".into(), done: 0, total: 0 }),
            revision: 0,
            advised: 0,
            assessed: 0,
            advice: Advice::default(),
            assessment: None,
            groups: Vec::new(),
            notices,
            is_closed: false,
        }
    }

    /// Takes new `labels` once they are on disk, and gives the old ones.
    pub fn store(&mut self, labels: Labels) -> Result<Labels> {
        self.table.write(&self.album, &labels)?;
        self.revision += 1;
        Ok(std::mem::replace(&mut self.labels, labels))
    }

    /// Makes sure that the table is there, though nothing may have been edited.
    pub fn store_as_it_is(&mut self) -> Result<()> {
        self.table.write(&self.album, &self.labels)
    }

    pub fn notify(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }
}
