//! A real server on a free port, with a model that describes the bytes it is given.

mod client;
mod model;

use std::io::Write;
use std::sync::atomic::Ordering;
use std::thread;

use purr_serve::{Error, Server, UPLOAD_LIMIT};
use serde_json::json;

use client::{Client, Reply};
use model::serve;

#[test]
fn predict_returns_exactly_the_prediction() {
    let reply = serve().0.post("/predict", &[], b"abc");
    assert_eq!(reply.status, 200);
    assert_eq!(reply.json(), json!({"length": 3, "sum": 97 + 98 + 99}));
}

#[test]
fn inspect_adds_what_the_model_saw() {
    let answer = serve().0.post("/inspect", &[], b"abc").json();
    assert_eq!(answer["prediction"]["length"], 3);
    assert_eq!(answer["seen"], "data:image/png;base64,YWJj");
    assert_eq!(answer["heat"], "data:image/png;base64,aG90");
}

#[test]
fn a_form_gives_its_first_file() {
    let (client, _) = serve();
    let post = |body: &str| {
        client.post("/predict", &["Content-Type: multipart/form-data; boundary=X"], body.as_bytes())
    };
    let note = "--X\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nhello\r\n";
    let file =
        "--X\r\nContent-Disposition: form-data; name=\"f\"; filename=\"猫.png\"\r\n\r\nabc\r\n";
    assert_eq!(post(&format!("{note}{file}--X--\r\n")).json()["length"], 3);
    assert_eq!(post(&format!("{note}--X--\r\n")).status, 400);
    assert_eq!(post(file).status, 400);
}

#[test]
fn the_page_and_the_model_are_described_and_nothing_else_is_served() {
    let (client, _) = serve();
    let page = client.get("/");
    assert!(page.head.contains("content-type: text/html; charset=utf-8"));
    assert!(page.head.contains("content-security-policy: default-src 'self'"));
    assert_eq!(
        client.get("/model").json(),
        json!({"title": "pets", "classes": ["<b>猫 & co", "dog"], "grey": true})
    );
    for path in ["/Cargo.toml", "/../Cargo.toml", "/%2e%2e/Cargo.toml", "/page/main.js"] {
        assert_eq!(client.get(path).status, 404, "{path}");
    }
    let wrong = client.get("/predict");
    assert_eq!(wrong.status, 405);
    assert!(wrong.head.contains("allow: POST"));
    assert!(wrong.json()["error"].as_str().unwrap().contains("POST"));
}

#[test]
fn only_local_hosts_and_the_page_itself_are_answered() {
    let (client, _) = serve();
    for (headers, status) in [
        ("Host: localhost:8000", 200),
        ("Host: 127.0.0.1", 200),
        ("Host: localhost:8000\r\nOrigin: http://localhost:8000", 200),
        ("Host: other.example:8000", 403),
        ("Host: localhost.other.example", 403),
        ("Host: localhost:8000@other.example", 403),
        ("Host: localhost:8000\r\nOrigin: http://other.example", 403),
        ("Host: localhost:8000\r\nOrigin: http://localhost:9000", 403),
        ("Host: localhost:8000\r\nOrigin: null", 403),
        ("Accept: */*", 403),
    ] {
        let request = format!("POST /predict HTTP/1.1\r\n{headers}\r\nContent-Length: 1\r\n\r\nx");
        assert_eq!(Reply::read(client.send(&request)).status, status, "{headers}");
    }
}

#[test]
fn bad_uploads_get_a_message_and_leave_the_server_working() {
    let (client, _) = serve();
    assert_eq!(client.post("/predict", &[], b"").status, 400);
    let unreadable = client.post("/predict", &[], model::UNREADABLE);
    assert_eq!((unreadable.status, unreadable.json()), (400, json!({"error": "not a picture"})));
    // More crashes than there are turns at the model, to show that none is lost.
    for _ in 0..5 {
        assert_eq!(client.post("/predict", &[], model::FATAL).status, 500);
    }
    assert_eq!(Reply::read(client.send("nonsense\r\n\r\n")).status, 400);
    assert_eq!(client.post("/predict", &[], b"abc").status, 200);
}

#[test]
fn the_size_limit_holds_however_the_size_is_given() {
    let (client, _) = serve();
    let limit = UPLOAD_LIMIT as usize;
    assert_eq!(client.post("/predict", &[], &vec![1; limit]).json()["sum"], limit);
    assert_eq!(client.post("/predict", &[], &vec![1; limit + 1]).status, 413);

    let only_declared = client.start("POST /predict", &["Content-Length: 99999999999"]);
    assert_eq!(Reply::read(only_declared).status, 413);

    let mut chunked = client.start("POST /predict", &["Transfer-Encoding: chunked"]);
    let mebibyte = format!("100000\r\n{}\r\n", "x".repeat(1 << 20));
    for _ in 0..2 * (limit >> 20) {
        chunked.write_all(mebibyte.as_bytes()).unwrap();
    }
    assert_eq!(Reply::read(chunked).status, 413);
}

#[test]
fn stalled_clients_hold_up_nobody() {
    let (client, _) = serve();
    let stall = |client: Client| {
        [client.send("POST /pre"), client.start("POST /predict", &["Content-Length: 3"])]
    };
    let mut stalled: Vec<_> = (0..60).flat_map(|_| stall(client)).collect();
    assert_eq!(client.post("/predict", &[], b"abc").status, 200);

    let mut resumed = stalled.pop().unwrap();
    resumed.write_all(b"abc").unwrap();
    assert_eq!(Reply::read(resumed).json()["length"], 3);
}

#[test]
fn fifty_clients_each_get_their_own_answer_a_few_at_a_time() {
    let (client, load) = serve();
    thread::scope(|scope| {
        for index in 1..=50 {
            scope.spawn(move || {
                let answer = client.post("/predict", &[], &vec![2; index * 10_000]).json();
                assert_eq!(answer["sum"], index * 20_000);
            });
        }
    });
    assert!(load.peak.load(Ordering::SeqCst) <= 4);
}

#[test]
fn large_uploads_leave_a_turn_for_a_small_one() {
    let (client, load) = serve();
    let (large, held) = ([model::HELD, &[0; 1 << 20]].concat(), load.gate.write().unwrap());
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(client.post("/predict", &[], &large).status, 200));
        }
        thread::sleep(std::time::Duration::from_millis(500));
        assert_eq!(client.post("/predict", &[], b"abc").status, 200);
        drop(held);
    });
}

#[test]
fn a_taken_port_is_an_error() {
    let first = Server::bind(0).unwrap();
    assert!(first.address().ip().is_loopback());
    assert!(matches!(Server::bind(first.address().port()), Err(Error::Bind { .. })));
}
