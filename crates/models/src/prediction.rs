//! A model's answer for one picture.

use serde::{Serialize, Serializer};

/// A second class with this share of the first's probability makes a near tie: 40% beside 60%.
const NEAR_TIE: f32 = 2.0 / 3.0;

/// What a model makes of one picture, before any name is put to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// In the order of the model's classes.
    pub probabilities: Vec<f32>,
    /// The classes that reach their thresholds, where a picture may have several.
    pub labels: Option<Vec<u32>>,
    pub is_unfamiliar: bool,
}

impl Answer {
    pub fn labels_of(probabilities: &[f32], thresholds: &[f32]) -> Vec<u32> {
        let classes = (0..).zip(probabilities.iter().zip(thresholds));
        classes.filter_map(|(class, (share, least))| (share >= least).then_some(class)).collect()
    }
}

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
    /// All that it has, where a picture may have several classes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Vec<String>>,
    /// Whether the picture is unlike all the training pictures, so that no class may be right.
    pub unfamiliar: bool,
    /// A class that is nearly as likely as the label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub near_tie: Option<String>,
}

impl Prediction {
    pub fn new(path: String, classes: &[String], answer: &Answer) -> Self {
        let Answer { probabilities, labels, is_unfamiliar } = answer;
        let best = likeliest(probabilities);
        let mut others = probabilities.clone();
        others[best] = 0.0;
        let second = likeliest(&others);
        Self {
            path,
            label: classes[best].clone(),
            probability: probabilities[best],
            probabilities: classes.iter().cloned().zip(probabilities.iter().copied()).collect(),
            labels: labels
                .as_ref()
                .map(|all| all.iter().map(|&class| classes[class as usize].clone()).collect()),
            unfamiliar: *is_unfamiliar,
            near_tie: (labels.is_none() && others[second] > NEAR_TIE * probabilities[best])
                .then(|| classes[second].clone()),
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
