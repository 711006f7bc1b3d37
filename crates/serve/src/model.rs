//! A model, and its answers.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

/// A model, as the server uses it.
pub trait Classifier: Send + Sync + 'static {
    fn classes(&self) -> &[String];

    /// Whether the model takes grey pictures, so that the page should offer a drawing pad.
    fn is_grey(&self) -> bool;

    /// Classifies the contents of a picture file, or says why it cannot.
    ///
    /// This may block and take much memory: the server runs only a few calls at once.
    fn classify(&self, file_bytes: &[u8], with_views: bool) -> Result<Answer, String>;
}

/// What a model makes of one picture.
#[derive(Clone, Debug)]
pub struct Answer {
    /// As `predict --json` prints it.
    pub prediction: Value,
    pub views: Option<Views>,
}

/// What the page shows beside a prediction.
#[derive(Clone, Debug)]
pub struct Views {
    /// The picture after preprocessing.
    pub seen_png: Vec<u8>,
    /// To lay over that. It shades all but where the model looked.
    pub heat_png: Vec<u8>,
}

impl Answer {
    /// The prediction together with what the model saw and where it looked.
    pub(crate) fn for_page(self) -> Value {
        let address = |png| format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png));
        let (seen, heat) =
            self.views.map(|views| (address(views.seen_png), address(views.heat_png))).unzip();
        json!({ "prediction": self.prediction, "seen": seen, "heat": heat })
    }
}
