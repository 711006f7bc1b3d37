//! What each address of the studio answers.
//!
//! The studio reads and writes files, so all of them begin with a secret token. A picture goes by
//! its index: no request can name a file to read.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::model::Answer;
use crate::page;
use crate::refusal::{Refusal, UPLOAD_LIMIT};
use crate::turns::{Turns, blocking};

/// How long a request for news waits for some. It holds one of a browser's few connections.
const PATIENCE: Duration = Duration::from_secs(1);

/// A folder being labelled, as the server uses it. Any call may block. An error is for the user.
pub trait Studio: Send + Sync + 'static {
    /// How things stand, once that is no longer the `known` version or the `patience` is spent.
    fn view(&self, known: u64, patience: Duration) -> Value;
    /// Those of the pictures from the index `first` on.
    fn names(&self, first: usize) -> Vec<String>;
    fn thumbnail_jpeg(&self, picture: usize) -> Result<Vec<u8>, String>;
    fn original(&self, picture: usize) -> Result<Vec<u8>, String>;
    fn edit(&self, edit: Value) -> Result<(), String>;
    fn undo(&self) -> Result<(), String>;
    /// Gives the new picture's index.
    fn add(&self, name: &str, file_bytes: &[u8]) -> Result<usize, String>;
    /// With its views.
    fn classify(&self, file_bytes: &[u8]) -> Result<Answer, String>;
    /// Gives the path of what it made.
    fn deliver(&self, product: Value) -> Result<String, String>;
}

type Shared = State<(Arc<dyn Studio>, Turns)>;
type Reply = Result<Json<Value>, Refusal>;

pub fn router(token: &str, studio: impl Studio) -> Router {
    let requests = Router::new()
        .route("/view/{known}", get(view))
        .route("/names/{first}", get(names))
        .route("/thumbnail/{picture}", get(thumbnail))
        .route("/original/{picture}", get(original))
        .route("/edit", post(edit))
        .route("/undo", post(undo))
        .route("/add/{name}", post(add))
        .route("/inspect", post(inspect))
        .route("/deliver", post(deliver));
    page::router(&format!("/{token}/"), page::STUDIO)
        .nest(&format!("/{token}"), requests)
        .fallback(async || Refusal::NoToken)
        .layer(DefaultBodyLimit::max(UPLOAD_LIMIT as usize))
        .with_state((Arc::new(studio) as Arc<dyn Studio>, Turns::new()))
}

async fn view(State((studio, _)): Shared, Path(known): Path<u64>) -> Reply {
    answer(move || Ok(studio.view(known, PATIENCE))).await
}

async fn names(State((studio, _)): Shared, Path(first): Path<usize>) -> Reply {
    answer(move || Ok(studio.names(first).into())).await
}

async fn thumbnail(
    State((studio, turns)): Shared,
    Path(picture): Path<usize>,
) -> Result<impl IntoResponse, Refusal> {
    let jpeg = turns.take(move || studio.thumbnail_jpeg(picture).map_err(Refusal::Declined));
    // The next studio on this port has another token, and so other addresses.
    Ok(([(CONTENT_TYPE, "image/jpeg"), (CACHE_CONTROL, "private, max-age=3600")], jpeg.await?))
}

/// As plain bytes, which a browser shows as a picture and never runs as a page.
async fn original(
    State((studio, _)): Shared,
    Path(picture): Path<usize>,
) -> Result<Vec<u8>, Refusal> {
    blocking(move || studio.original(picture).map_err(Refusal::Declined)).await
}

async fn edit(State((studio, _)): Shared, Json(edit): Json<Value>) -> Reply {
    answer(move || studio.edit(edit).map(|()| studio.view(0, Duration::ZERO))).await
}

async fn undo(State((studio, _)): Shared) -> Reply {
    answer(move || studio.undo().map(|()| studio.view(0, Duration::ZERO))).await
}

async fn add(State((studio, turns)): Shared, Path(name): Path<String>, request: Request) -> Reply {
    let picture = turns.with_picture(request, move |bytes| studio.add(&name, bytes)).await?;
    Ok(Json(json!({ "picture": picture })))
}

async fn inspect(State((studio, turns)): Shared, request: Request) -> Reply {
    Ok(Json(turns.with_picture(request, move |bytes| studio.classify(bytes)).await?.for_page()))
}

async fn deliver(State((studio, _)): Shared, Json(product): Json<Value>) -> Reply {
    answer(move || Ok(json!({ "path": studio.deliver(product)? }))).await
}

async fn answer(work: impl FnOnce() -> Result<Value, String> + Send + 'static) -> Reply {
    blocking(move || work().map(Json).map_err(Refusal::Declined)).await
}
