//! The try-it page and its HTTP server.
//!
//! The server knows a model only as a [`Classifier`]. It listens on 127.0.0.1, and everything
//! that it sends is compiled in or computed: no request can name a file.

mod guard;
mod refusal;
mod routes;
mod server;
mod upload;

pub use refusal::UPLOAD_LIMIT;
pub use server::{Error, Server};

/// A model, as the server uses it.
pub trait Classifier: Send + Sync + 'static {
    fn classes(&self) -> &[String];

    /// Whether the model takes grey pictures, so that the page should offer a drawing pad.
    fn is_grey(&self) -> bool;

    /// Classifies the contents of a picture file, or says why it cannot.
    ///
    /// This may block and take much memory: the server runs only a few calls at once.
    fn classify(&self, file_bytes: &[u8]) -> Result<Answer, String>;
}

/// What a model makes of one picture.
#[derive(Clone, Debug)]
pub struct Answer {
    /// `{"path", "label", "probability", "probabilities": {class: p}}`, as `predict --json` prints.
    pub prediction: serde_json::Value,
    /// The picture after preprocessing.
    pub seen_png: Vec<u8>,
}
