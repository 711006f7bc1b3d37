//! What each address of the try-it page answers.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::model::Classifier;
use crate::page;
use crate::refusal::Refusal;
use crate::turns::Turns;

type Model = (Arc<dyn Classifier>, Turns);

pub fn router(title: &str, classifier: impl Classifier) -> Router {
    let description = Json(json!({
        "title": title,
        "classes": classifier.classes(),
        "grey": classifier.is_grey(),
    }));
    let model: Model = (Arc::new(classifier), Turns::new());
    page::router("/", page::TRY_IT)
        .route("/model", get(description))
        .route("/predict", post(predict))
        .route("/inspect", post(inspect))
        .fallback(async || Refusal::NotFound)
        .with_state(model)
}

async fn predict(
    State((classifier, turns)): State<Model>,
    request: Request,
) -> Result<Json<Value>, Refusal> {
    let answer = turns.with_picture(request, move |picture| classifier.classify(picture, false));
    Ok(Json(answer.await?.prediction))
}

async fn inspect(
    State((classifier, turns)): State<Model>,
    request: Request,
) -> Result<Json<Value>, Refusal> {
    let answer = turns.with_picture(request, move |picture| classifier.classify(picture, true));
    Ok(Json(answer.await?.for_page()))
}
