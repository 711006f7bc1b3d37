//! The HTTP client, set up as the system and the environment ask.

use std::io;
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::environment::setting;

/// A client for `url` that trusts the system's certificates and follows its proxy settings.
pub(super) fn client_for(url: &str) -> io::Result<Agent> {
    let [brief, patient] = [10, 60].map(|seconds| Some(Duration::from_secs(seconds)));
    Ok(Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .proxy(proxy_for(url)?)
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        // A refusal's headers say when to come back.
        .http_status_as_error(false)
        .user_agent(concat!("purr/", env!("CARGO_PKG_VERSION")))
        // A server that inflated a `.gz` file on the way would change its checksum.
        .accept_encoding("identity")
        .timeout_resolve(brief)
        .timeout_connect(brief)
        .timeout_per_read(patient)
        .build()
        .new_agent())
}

/// ureq by itself prefers `ALL_PROXY` to the scheme's own variable, unlike curl and Python, and
/// connects directly if it cannot parse them.
fn proxy_for(url: &str) -> io::Result<Option<Proxy>> {
    let mut names = ["HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"];
    if url.starts_with("http://") {
        names.reverse();
    }
    let in_either_case = |name: &str| setting(name).or_else(|| setting(&name.to_lowercase()));
    let Some((name, value)) = names.iter().find_map(|name| Some((name, in_either_case(name)?)))
    else {
        return Ok(None);
    };
    // The value may hold a password, so it is not shown.
    let unusable = |_| {
        io::Error::other(format!("{name} is not a proxy's address; write it as http://host:port"))
    };
    let parsed = Proxy::new(&value).map_err(unusable)?;
    let mut proxy = Proxy::builder(parsed.protocol()).host(parsed.host()).port(parsed.port());
    if let Some(username) = parsed.username() {
        proxy = proxy.username(username).password(parsed.password().unwrap_or_default());
    }
    for exception in in_either_case("NO_PROXY").unwrap_or_default().split(',') {
        proxy = proxy.no_proxy(exception.trim());
    }
    proxy.build().map(Some).map_err(unusable)
}
