//! A model's answer for one picture.

use serde::{Serialize, Serializer};

/// Serializes as the JSON that every interface gives.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prediction {
    pub path: String,
    /// The likeliest class.
    pub label: String,
    pub probability: f32,
    /// Every class with its probability, in the model's order.
    #[serde(serialize_with = "as_map")]
    pub probabilities: Vec<(String, f32)>,
}

impl Prediction {
    pub fn new(path: String, classes: &[String], probabilities: &[f32]) -> Self {
        let best = likeliest(probabilities);
        Self {
            path,
            label: classes[best].clone(),
            probability: probabilities[best],
            probabilities: classes.iter().cloned().zip(probabilities.iter().copied()).collect(),
        }
    }

    /// Keeps only the `count` likeliest classes, likeliest first.
    pub fn top(mut self, count: usize) -> Self {
        self.probabilities.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.probabilities.truncate(count);
        self
    }
}

/// The index of the largest probability. A tie goes to the earlier class, so exactly 0.5 is not a cat.
pub fn likeliest(probabilities: &[f32]) -> usize {
    (1..probabilities.len()).fold(0, |best, class| {
        if probabilities[class] > probabilities[best] { class } else { best }
    })
}

fn as_map<S: Serializer>(pairs: &[(String, f32)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(class, probability)| (class, probability)))
}
