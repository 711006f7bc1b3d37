//! The pages' files, which are part of the program.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

/// Each file's name with its text.
pub type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../page/", $folder, "/", $name)))),*]
    };
}

const SHARED: Files =
    files!("shared": "base.css", "card.css", "card.js", "dom.js", "intake.js", "server.js");
pub const TRY_IT: Files = files!("serve": "index.html", "style.css", "main.js", "pad.js");
pub const STUDIO: Files = files!("studio":
    "index.html", "style.css", "main.js", "adding.js", "camera.js", "classes.js", "gallery.js",
    "grid.js", "saving.js", "status.js", "store.js", "trying.js", "views.js"
);

/// A page's `own` files and the shared ones, side by side under `root`, which ends in a slash.
pub fn router<S: Clone + Send + Sync + 'static>(root: &str, own: Files) -> Router<S> {
    SHARED.iter().chain(own).fold(Router::new(), |router, &(name, text)| {
        let (address, kind) = match name.rsplit_once('.') {
            Some((_, "html")) => ("", "html"),
            Some((_, "css")) => (name, "css"),
            _ => (name, "javascript"),
        };
        let header = [(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))];
        router.route(&format!("{root}{address}"), get((header, text)))
    })
}
