//! Listening, and a task for each connection.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::Duration;

use axum::serve::{Listener, ListenerExt};
use axum::{Router, middleware};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;

use crate::guard::guard;
use crate::model::Classifier;
use crate::refusal::Refusal;
use crate::routes;
use crate::studio::{self, Studio};

/// How long a connection may stay idle, or take over its headers.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// The most that a connection buffers, which is also the limit on its headers.
const CONNECTION_BUFFER: usize = 64 << 10;

/// Why the server could not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on port {port}; choose another, or 0 for any free one")]
    Bind { port: u16, source: io::Error },
    #[error("cannot start the server")]
    Start(#[from] io::Error),
}

/// A port on 127.0.0.1. Clients that connect before [`Server::run`] wait their turn.
#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    /// The secret in the studio's address.
    token: String,
}

impl Server {
    /// Listens on `port`, or on any free port if it is 0.
    pub fn bind(port: u16) -> Result<Server, Error> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .map_err(|source| Error::Bind { port, source })?;
        let address = listener.local_addr()?;
        Ok(Server { listener, address, token: format!("{:032x}", rand::random::<u128>()) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn studio_url(&self) -> String {
        format!("http://{}/{}/", self.address, self.token)
    }

    /// Serves the try-it page, headed by `title`, until the process ends.
    pub fn run(self, title: &str, classifier: impl Classifier) -> Result<(), Error> {
        self.serve(routes::router(title, classifier))
    }

    /// Serves the studio at [`Self::studio_url`], until the process ends.
    pub fn run_studio(self, studio: impl Studio) -> Result<(), Error> {
        let router = studio::router(&self.token, studio);
        self.serve(router)
    }

    fn serve(self, router: Router) -> Result<(), Error> {
        let router = router
            .method_not_allowed_fallback(async || Refusal::WrongMethod)
            .layer(middleware::from_fn_with_state(rand::random(), guard));
        self.listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(accept(self.listener, router))
    }
}

/// `axum::serve` has no setting for the timeout or the buffer, hence this loop.
async fn accept(listener: TcpListener, router: Router) -> Result<(), Error> {
    let mut listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| {
        // Without this, a short answer can wait 40 ms for an acknowledgement.
        let _ = stream.set_nodelay(true);
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(CONNECTION_BUFFER);
    loop {
        let (stream, _) = listener.accept().await;
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}
