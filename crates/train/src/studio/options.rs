//! What the user asks of the studio.

use std::path::{Path, PathBuf};

use crate::{Overrides, Processor};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub folder: PathBuf,
    /// Such as another backbone.
    pub overrides: Overrides,
    pub processor: Processor,
    /// Whether to suggest nothing from the classes' names, which spares the text tower's download.
    pub ignore_names: bool,
    /// As in a [`crate::Request`].
    pub repeat_command: Option<fn(&crate::Request, &Path) -> String>,
}
