//! The try-it page, the studio's page, and their HTTP server.
//!
//! The server knows a model only as a [`Classifier`], and a folder only as a [`Studio`]. It listens
//! on 127.0.0.1, and opens no file of the user's itself.

mod guard;
mod model;
mod page;
mod refusal;
mod routes;
mod server;
mod studio;
mod turns;
mod upload;

pub use model::{Answer, Classifier, Views};
pub use refusal::UPLOAD_LIMIT;
pub use server::{Error, Server};
pub use studio::Studio;
