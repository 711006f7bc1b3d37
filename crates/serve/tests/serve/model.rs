//! A classifier whose answers show which bytes reached it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};
use std::thread;
use std::time::Duration;

use purr_serve::{Answer, Classifier, Server, Views};
use serde_json::json;

use crate::client::Client;

pub const UNREADABLE: &[u8] = b"unreadable";
pub const FATAL: &[u8] = b"fatal";
/// A file that starts so is worked on for as long as the gate is held.
pub const HELD: &[u8] = b"held";

/// How many calls are under way, and the most that ever were.
#[derive(Default)]
pub struct Load {
    current: AtomicUsize,
    pub peak: AtomicUsize,
    pub gate: RwLock<()>,
}

struct ByteCounter {
    classes: Vec<String>,
    load: Arc<Load>,
}

impl Classifier for ByteCounter {
    fn classes(&self) -> &[String] {
        &self.classes
    }

    fn is_grey(&self) -> bool {
        true
    }

    fn classify(&self, file_bytes: &[u8], with_views: bool) -> Result<Answer, String> {
        assert!(file_bytes != FATAL, "the test asked for a crash");
        if file_bytes == UNREADABLE {
            return Err("not a picture".into());
        }
        if file_bytes.starts_with(HELD) {
            drop(self.load.gate.read());
        }
        let others = self.load.current.fetch_add(1, Ordering::SeqCst);
        self.load.peak.fetch_max(others + 1, Ordering::SeqCst);
        thread::sleep(Duration::from_millis(20));
        self.load.current.fetch_sub(1, Ordering::SeqCst);
        let sum: u64 = file_bytes.iter().map(|&byte| u64::from(byte)).sum();
        Ok(Answer {
            prediction: json!({"length": file_bytes.len(), "sum": sum}),
            views: with_views
                .then(|| Views { seen_png: file_bytes.to_vec(), heat_png: b"hot".into() }),
        })
    }
}

/// Starts a server that lasts as long as the tests.
pub fn serve() -> (Client, Arc<Load>) {
    let load = Arc::<Load>::default();
    let model =
        ByteCounter { classes: vec!["<b>猫 & co".into(), "dog".into()], load: load.clone() };
    let server = Server::bind(0).unwrap();
    let client = Client(server.address());
    thread::spawn(move || server.run("pets", model).unwrap());
    (client, load)
}
