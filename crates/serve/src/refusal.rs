//! The ways in which a request fails, each with its status and message.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// The largest request body accepted, in bytes.
pub const UPLOAD_LIMIT: u64 = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("this server answers only its own page and programs on this machine")]
    Foreign,
    #[error("there is nothing here; open / or POST a picture to /predict")]
    NotFound,
    #[error("this is not the studio's address; open the one that it printed when it last started")]
    NoToken,
    #[error(
        "this address takes another method; use the one in the Allow header, such as POST for a picture"
    )]
    WrongMethod,
    #[error("the file is empty, or none was sent")]
    NoPicture,
    #[error("the upload is broken: {0}")]
    Broken(String),
    #[error("the upload is over the limit of {} MiB", UPLOAD_LIMIT >> 20)]
    TooLarge,
    #[error("the upload took too long")]
    TooSlow,
    /// The classifier's or the studio's own message.
    #[error("{0}")]
    Declined(String),
    #[error("cannot hold the upload in a temporary file: {0}")]
    Storage(#[from] std::io::Error),
    #[error("the model failed on this picture")]
    Crashed,
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::Foreign | Self::NoToken => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::NoPicture | Self::Broken(_) | Self::Declined(_) => StatusCode::BAD_REQUEST,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Storage(_) | Self::Crashed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(json!({ "error": self.to_string() }))).into_response()
    }
}
