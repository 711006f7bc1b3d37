//! What looks wrong in a data set.

use serde::{Deserialize, Serialize};

/// What `purr check --json` prints. Each list has the likeliest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Findings {
    /// Those that could be read.
    pub pictures: usize,
    /// The pictures, with copies counted once.
    pub distinct: usize,
    pub suspect_labels: Vec<Suspect>,
    /// Groups of pictures that are the same, or nearly.
    pub copies: Vec<Vec<String>>,
    /// Those of the groups that have more than one label.
    pub conflicts: Vec<Vec<LabelledPath>>,
    /// Pictures unlike all the others.
    pub outliers: Vec<String>,
    pub unreadable: Vec<String>,
    pub warnings: Vec<String>,
    /// Spent on the search, once the pictures' features were known.
    pub search_seconds: f64,
}

/// A picture that a model which had not seen it takes for another class.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suspect {
    pub path: String,
    pub label: String,
    pub suggested: String,
    /// Of the suggested class.
    pub probability: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LabelledPath {
    pub path: String,
    pub label: String,
}

/// The counts of such findings among a run's training pictures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Doubts {
    /// The pictures, before any were held out.
    pub pictures: usize,
    pub distinct: usize,
    pub conflicts: usize,
    pub unreadable: usize,
    /// These two need a backbone.
    pub suspect_labels: Option<usize>,
    pub outliers: Option<usize>,
}
