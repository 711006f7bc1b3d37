//! What each address answers.

use std::sync::Arc;
use std::thread::available_parallelism;

use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router, middleware};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::guard::guard;
use crate::refusal::Refusal;
use crate::upload::Upload;
use crate::{Answer, Classifier, Views};

/// A decoded photo can take hundreds of megabytes, so few are classified at once.
const MOST_AT_ONCE: usize = 4;

#[derive(Clone)]
struct Model {
    classifier: Arc<dyn Classifier>,
    turns: Arc<Semaphore>,
}

pub fn router(title: &str, classifier: impl Classifier) -> Router {
    let description = Json(json!({
        "title": title,
        "classes": classifier.classes(),
        "grey": classifier.is_grey(),
    }));
    let cores = available_parallelism().map_or(1, usize::from);
    let model = Model {
        classifier: Arc::new(classifier),
        turns: Arc::new(Semaphore::new(cores.min(MOST_AT_ONCE))),
    };
    Router::new()
        .route("/", embedded("html", include_str!("../page/index.html")))
        .route("/style.css", embedded("css", include_str!("../page/style.css")))
        .route("/main.js", embedded("javascript", include_str!("../page/main.js")))
        .route("/card.js", embedded("javascript", include_str!("../page/card.js")))
        .route("/pad.js", embedded("javascript", include_str!("../page/pad.js")))
        .route("/model", get(description))
        .route("/predict", post(predict))
        .route("/inspect", post(inspect))
        .fallback(async || Refusal::NotFound)
        .layer(middleware::from_fn(guard))
        .with_state(model)
}

fn embedded(kind: &str, text: &'static str) -> MethodRouter<Model> {
    get(([(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))], text))
}

async fn predict(State(model): State<Model>, request: Request) -> Result<Json<Value>, Refusal> {
    Ok(Json(model.classify(request, false).await?.prediction))
}

/// The prediction together with what the model saw and where it looked, for the page.
async fn inspect(State(model): State<Model>, request: Request) -> Result<Json<Value>, Refusal> {
    let Answer { prediction, views } = model.classify(request, true).await?;
    let Views { seen_png, heat_png } = views.ok_or(Refusal::Crashed)?;
    let [seen, heat] = [seen_png, heat_png]
        .map(|png| format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)));
    Ok(Json(json!({ "prediction": prediction, "seen": seen, "heat": heat })))
}

impl Model {
    async fn classify(self, request: Request, with_views: bool) -> Result<Answer, Refusal> {
        let upload = Upload::receive(request).await?;
        let turn = self.turns.acquire_owned().await;
        let work = spawn_blocking(move || {
            // The turn lasts as long as the work, even if the client hangs up.
            let _turn = turn;
            let picture = Handle::current().block_on(upload.into_picture())?;
            self.classifier.classify(&picture, with_views).map_err(Refusal::Unreadable)
        });
        work.await.map_err(|_| Refusal::Crashed)?
    }
}
