//! Keeping other web sites out.
//!
//! A site can have a visitor's browser send requests to 127.0.0.1. Its `Origin` gives it away, or,
//! if it has pointed its own name at 127.0.0.1, its `Host` does.

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::refusal::Refusal;
use crate::upload::discard;

const LOCAL_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

const RESPONSE_HEADERS: [(HeaderName, &str); 4] = [
    (
        CONTENT_SECURITY_POLICY,
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; frame-ancestors 'none'",
    ),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (REFERRER_POLICY, "same-origin"),
    // The next model on this port may be another one.
    (CACHE_CONTROL, "no-store"),
];

/// It differs each time a server starts, so that an open page can tell.
const INSTANCE: HeaderName = HeaderName::from_static("purr-instance");

pub async fn guard(State(instance): State<u64>, request: Request, next: Next) -> Response {
    let mut response = if is_local(request.headers()) {
        next.run(request).await
    } else {
        discard(request.into_body());
        Refusal::Foreign.into_response()
    };
    let headers = response.headers_mut();
    headers.insert(INSTANCE, instance.into());
    for (name, value) in RESPONSE_HEADERS {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Any port is accepted in `Host`, because a tunnel changes it. `Origin` must then match.
fn is_local(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(HOST).and_then(|host| host.to_str().ok()) else {
        return false;
    };
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    let own_origin = format!("http://{host}");
    LOCAL_NAMES.iter().any(|local| name.eq_ignore_ascii_case(local))
        && headers.get_all(ORIGIN).iter().all(|origin| origin == &own_origin)
}
