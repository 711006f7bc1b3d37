//! Blocking work on pictures, a few at a time, since a decoded photo can take hundreds of megabytes.

use std::sync::Arc;
use std::thread::available_parallelism;

use axum::extract::Request;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use crate::refusal::Refusal;
use crate::upload::Upload;

const MOST_AT_ONCE: usize = 4;

#[derive(Clone)]
pub struct Turns {
    all: Arc<Semaphore>,
    /// One fewer, so that large uploads never hold up a small one.
    large: Arc<Semaphore>,
}

impl Turns {
    pub fn new() -> Self {
        let large = available_parallelism().map_or(1, usize::from).min(MOST_AT_ONCE - 1);
        Self { all: Semaphore::new(large + 1).into(), large: Semaphore::new(large).into() }
    }

    /// The turn lasts as long as the work, even if the client hangs up.
    pub async fn take<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let turn = self.all.acquire_owned().await;
        blocking(move || {
            let _turn = turn;
            work()
        })
        .await
    }

    /// Receives the picture that a `request` sends, and then works on it.
    pub async fn with_picture<T: Send + 'static>(
        self,
        request: Request,
        work: impl FnOnce(&[u8]) -> Result<T, String> + Send + 'static,
    ) -> Result<T, Refusal> {
        let upload = Upload::receive(request).await?;
        let turn = match upload.is_large() {
            true => Some(self.large.clone().acquire_owned().await),
            false => None,
        };
        self.take(move || {
            let _turn = turn;
            work(&Handle::current().block_on(upload.into_picture())?).map_err(Refusal::Declined)
        })
        .await
    }
}

/// Off the thread that serves the connections.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    spawn_blocking(work).await.map_err(|_| Refusal::Crashed)?
}
