//! Receiving a picture.
//!
//! An upload waits in a temporary file once it outgrows a small buffer, and takes no turn at the
//! model until it is whole. So memory stays bounded, and a slow client holds up nobody.

use std::io::{Read, Seek, Write};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use http_body_util::BodyExt;
use multer::Multipart;
use tempfile::SpooledTempFile;
use tokio::time::timeout;

use crate::refusal::{Refusal, UPLOAD_LIMIT};

const KEPT_IN_MEMORY: usize = 256 << 10;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);

/// A request's whole body.
pub struct Upload {
    file: SpooledTempFile,
    /// What separates the parts, if the body is a form.
    boundary: Option<String>,
}

impl Upload {
    pub async fn receive(request: Request) -> Result<Self, Refusal> {
        let content_type = request.headers().get(CONTENT_TYPE);
        let boundary =
            content_type.and_then(|value| multer::parse_boundary(value.to_str().ok()?).ok());
        let mut body = request.into_body();
        match timeout(UPLOAD_TIMEOUT, spool(&mut body)).await {
            Ok(Ok(file)) => Ok(Self { file, boundary }),
            Ok(Err(refusal)) => {
                discard(body);
                Err(refusal)
            }
            Err(_) => Err(Refusal::TooSlow),
        }
    }

    pub fn is_large(&self) -> bool {
        self.file.is_rolled()
    }

    /// Brings the picture file into memory: the body itself, or the first file of a form.
    pub async fn into_picture(mut self) -> Result<Bytes, Refusal> {
        let mut body = Vec::new();
        self.file.rewind()?;
        self.file.read_to_end(&mut body)?;
        let picture = match self.boundary {
            Some(boundary) => (first_file(body, boundary).await)
                .map_err(|error| Refusal::Broken(error.to_string()))?,
            None => body.into(),
        };
        if picture.is_empty() {
            return Err(Refusal::NoPicture);
        }
        Ok(picture)
    }
}

async fn spool(body: &mut Body) -> Result<SpooledTempFile, Refusal> {
    let mut file = SpooledTempFile::new(KEPT_IN_MEMORY);
    let mut received: u64 = 0;
    // The hint is what is left of a declared length, so that a large upload is refused unread.
    while received.saturating_add(body.size_hint().lower()) <= UPLOAD_LIMIT {
        let Some(frame) = body.frame().await else {
            return Ok(file);
        };
        let frame = frame.map_err(|error| Refusal::Broken(error.to_string()))?;
        if let Some(bytes) = frame.data_ref() {
            received += bytes.len() as u64;
            file.write_all(bytes)?;
        }
    }
    Err(Refusal::TooLarge)
}

/// Empty if the form holds no file.
async fn first_file(form: Vec<u8>, boundary: String) -> Result<Bytes, multer::Error> {
    let mut form = Multipart::new(Body::from(form).into_data_stream(), boundary);
    while let Some(field) = form.next_field().await? {
        if field.file_name().is_some() {
            return field.bytes().await;
        }
    }
    Ok(Bytes::new())
}

/// Reads a refused body to its end. A client that is cut off while sending never sees the answer.
pub fn discard(mut body: Body) {
    tokio::spawn(timeout(
        UPLOAD_TIMEOUT,
        async move { while let Some(Ok(_)) = body.frame().await {} },
    ));
}
