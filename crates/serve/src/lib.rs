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
    fn classify(&self, file_bytes: &[u8], with_views: bool) -> Result<Answer, String>;
}

/// What a model makes of one picture.
#[derive(Clone, Debug)]
pub struct Answer {
    /// As `predict --json` prints it.
    pub prediction: serde_json::Value,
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
