//! How a data set's picture files become opaque bytes.

use serde::{Deserialize, Serialize};

use crate::{Background, Range};

/// What [`Pictures::survey`](crate::Pictures::survey) chose for a data set. The default suits
/// ordinary photos.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rendering {
    /// For pictures of more than 8 bits. Without it, each is given a range of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<Range>,
    #[serde(default, skip_serializing_if = "Background::is_usual")]
    pub background: Background,
}

impl Rendering {
    /// One line for the user, unless nothing unusual was chosen.
    pub fn description(&self) -> Option<String> {
        let range = self.range.map(|range| {
            format!("pictures of more than 8 bits are read from {range}, as black to white")
        });
        let background = match self.background {
            Background::White => None,
            Background::Black => {
                Some("transparency is laid over black, since white hides the data")
            }
            Background::Grey => {
                Some("transparency is laid over grey, since white and black hide the data")
            }
        };
        let parts: Vec<&str> = range.as_deref().into_iter().chain(background).collect();
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
