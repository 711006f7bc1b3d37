//! Downloads through busy servers, cut connections, redirects and proxies, all on this machine.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use purr_data::{Result, Watcher};

use crate::server::*;
use crate::support::*;

fn get(name: &str) -> Result<String> {
    Ok(fs::read_to_string(on_hub(name).fetch(None, Watcher::NONE)?).unwrap())
}

/// Runs `body` with a hub that answers as `respond` does, and with the `settings`.
fn with_hub(
    respond: fn(&Request) -> Vec<u8>,
    settings: impl FnOnce() -> Vec<(&'static str, String)>,
    body: impl FnOnce(&Path),
) {
    let launch = |program: &Path, scratch: &Scratch| {
        let mut command = sealed(program, scratch, &[("HF_ENDPOINT", &listen(respond))]);
        command.envs(settings());
        command
    };
    isolated(launch, body);
}

fn cut_short(mut response: Vec<u8>, by: usize) -> Vec<u8> {
    response.truncate(response.len() - by);
    response
}

#[test]
fn a_busy_server_is_asked_again_when_it_says() {
    let respond = |request: &Request| {
        let busy = |wait: &str| reply(&format!("429 Busy\r\nRetry-After: {wait}"), b"");
        match (request.name(), request.earlier) {
            ("seconds", 0) => busy("1"),
            ("date", 0) => {
                busy(&httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(2)))
            }
            ("down", 0) => reply("503 Down", b""),
            ("silent", 0) => Vec::new(),
            ("absent", 0) => reply("404 Not Found", b""),
            ("tomorrow", 0) => busy("86400"),
            ("always", _) => busy("0"),
            _ => reply("200 OK", b"abc"),
        }
    };
    with_hub(respond, Vec::new, |_| {
        for (name, least_seconds) in
            [("seconds", 1.0), ("date", 0.9), ("down", 0.5), ("silent", 0.5)]
        {
            let start = Instant::now();
            assert_eq!(get(name).unwrap(), "abc");
            assert!(start.elapsed().as_secs_f64() >= least_seconds, "{name}");
        }
        assert_refused(get("absent"), &["404"]);
        assert_refused(get("tomorrow"), &["429", "wait 86400 seconds"]);
        assert_refused(get("always"), &["429", "after 6 tries"]);
    });
}

#[test]
fn a_long_wait_that_could_not_be_stopped_is_not_begun() {
    with_hub(
        |_| reply("429 Busy\r\nRetry-After: 200", b""),
        Vec::new,
        |_| {
            assert_refused(on_hub("file").resolve(), &["429", "wait 200 seconds"]);
            assert_refused(on_hub("file").read_part(0..3, ""), &["429", "wait 200 seconds"]);
        },
    );
}

#[test]
fn a_wait_can_be_stopped() {
    with_hub(
        |_| reply("429 Busy\r\nRetry-After: 200", b""),
        Vec::new,
        |_| {
            let start = Instant::now();
            let should_stop = &|| start.elapsed() > Duration::from_millis(200);
            let outcome = on_hub("file").fetch(None, Watcher { should_stop, ..Watcher::NONE });
            assert!(matches!(outcome, Err(purr_data::Error::File(purr_pictures::Error::Stopped))));
            assert!(start.elapsed() < Duration::from_secs(20));
        },
    );
}

#[test]
fn a_cut_download_goes_on_from_where_it_was() {
    let respond = |request: &Request| {
        let part = |range: &str, body| {
            reply(&format!("206 Part\r\nContent-Range: bytes {range}/11"), body)
        };
        match (request.name(), request.earlier, request.header("range")) {
            ("part", 0, Some("bytes=5-7")) => cut_short(part("5-7", b"abc"), 2),
            ("part", 1, Some("bytes=6-7")) => part("6-6", b"b"),
            ("part", 2, Some("bytes=7-7")) => part("7-7", b"c"),
            (_, 0, None) => cut_short(reply("200 OK\r\nETag: \"one\"", b"12345abc678"), 3),
            ("heeded", 1, Some("bytes=8-10")) => part("8-10", b"678"),
            ("ignored", 1, _) => reply("200 OK", b"12345abc678"),
            ("earlier", 1, _) => part("5-10", b"abc678"),
            ("later", 1, _) => part("9-10", b"78"),
            ("changed", 1, _) => reply("206 Part\r\nETag: \"two\"", b"xyz"),
            _ => reply("400 Unexpected", b""),
        }
    };
    with_hub(respond, Vec::new, |folder| {
        for name in ["heeded", "ignored", "earlier"] {
            assert_eq!(get(name).unwrap(), "12345abc678", "{name}");
        }
        assert_refused(get("later"), &["another part"]);
        assert_refused(get("changed"), &["changed on the server"]);

        let target = folder.join("part");
        on_hub("part").fetch_part(&target, b"<", 5..8, SHA256_OF_ABC, Watcher::NONE).unwrap();
        assert_eq!(fs::read(target).unwrap(), b"<abc");
    });
}

#[test]
fn the_token_goes_to_the_hub_and_to_no_other_host() {
    let respond = |request: &Request| {
        let other_host = request.header("host").unwrap().replace("127.0.0.1", "localhost");
        match request.name() {
            "nearby" => reply("307 Moved\r\nLocation: /echo", b""),
            "away" => reply(&format!("302 Found\r\nLocation: http://{other_host}/echo"), b""),
            "gated" => reply("403 Forbidden", b""),
            _ => reply("200 OK", request.header("authorization").unwrap_or("none").as_bytes()),
        }
    };
    with_hub(
        respond,
        || vec![("HF_TOKEN", "made-up\n".into())],
        |_| {
            assert_eq!(get("direct").unwrap(), "Bearer made-up");
            assert_eq!(get("nearby").unwrap(), "Bearer made-up");
            assert_eq!(get("away").unwrap(), "none");
            assert_refused(get("gated"), &["403", "HF_TOKEN"]);
        },
    );
}

fn directly(_: &Request) -> Vec<u8> {
    reply("200 OK", b"directly")
}

/// A SOCKS5 proxy (RFC 1928) that answers every request itself.
fn socks_proxy() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("socks5://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            for answer in [&[5, 0][..], &[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]] {
                assert!(stream.read(&mut [0; 64]).unwrap() > 0);
                stream.write_all(answer).unwrap();
            }
            Request::read(&stream);
            stream.write_all(&reply("200 OK", b"by SOCKS")).unwrap();
        }
    });
    address
}

#[test]
fn a_socks_proxy_is_used() {
    let settings = || vec![("ALL_PROXY", socks_proxy())];
    with_hub(directly, settings, |_| assert_eq!(get("file").unwrap(), "by SOCKS"));
}

#[test]
fn the_proxy_for_https_outranks_the_one_for_all() {
    let settings = || {
        let proxy = listen(|request| match request.header("proxy-authorization") {
            // "me:p@ss" in Base64.
            Some("Basic bWU6cEBzcw==") => reply("418 Reached", b""),
            _ => reply("407 Who", b""),
        });
        vec![
            ("HF_ENDPOINT", listen(directly).replace("http:", "https:")),
            ("ALL_PROXY", socks_proxy()),
            ("HTTPS_PROXY", proxy.replace("//", "//me:p%40ss@")),
        ]
    };
    with_hub(directly, settings, |_| assert_refused(get("file"), &["proxy", "418"]));
}

#[test]
fn no_proxy_exempts_a_host() {
    let settings =
        || vec![("ALL_PROXY", socks_proxy()), ("NO_PROXY", "localhost, 127.0.0.1".into())];
    with_hub(directly, settings, |_| assert_eq!(get("file").unwrap(), "directly"));
}

#[test]
fn a_proxy_that_makes_no_sense_is_not_passed_by() {
    let settings = || vec![("http_proxy", "not an address".into())];
    with_hub(directly, settings, |_| assert_refused(get("file"), &["HTTP_PROXY is not a proxy"]));
}

#[cfg(unix)]
#[test]
fn a_tilde_is_the_home_folder() {
    isolated(
        |program, scratch| {
            let home = scratch.path().to_str().unwrap();
            sealed(program, scratch, &[("HOME", home), ("HF_HOME", "~/hf")])
        },
        |home| assert!(on_hub("file").path().unwrap().starts_with(home.join("hf/hub"))),
    );
}
