//! Changing buffers in place, and remembering which.

use std::sync::{Arc, PoisonError};

use super::buffer::Buffer;
use crate::InPlace;

impl InPlace {
    pub(crate) fn allowed() -> Self {
        Self { changed: Some(Arc::default()) }
    }

    pub(crate) fn is_allowed(&self) -> bool {
        self.changed.is_some()
    }

    /// The buffer itself if it may be changed, or else a copy.
    pub(crate) fn writable(&self, buffer: Buffer) -> Buffer {
        match &self.changed {
            Some(changed) => {
                changed.lock().unwrap_or_else(PoisonError::into_inner).push(buffer.clone())
            }
            None if buffer.is_shared() => return buffer.copy(),
            None => (),
        }
        buffer
    }

    /// The buffers that were changed since the last call.
    pub(crate) fn take_changed(&self) -> Vec<Buffer> {
        let changed = self.changed.as_ref().and_then(|changed| changed.lock().ok());
        changed.map(|mut changed| std::mem::take(&mut *changed)).unwrap_or_default()
    }
}
