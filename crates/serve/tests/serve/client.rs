//! HTTP by hand, because the tests send what a well-behaved library would not.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

/// Shorter than the server's own timeouts, so that waiting for one of them fails a test.
const PATIENCE: Duration = Duration::from_secs(9);

#[derive(Clone, Copy)]
pub struct Client(pub SocketAddr);

impl Client {
    pub fn send(self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.0).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// Sends a request up to its body.
    pub fn start(self, method_and_path: &str, headers: &[&str]) -> TcpStream {
        let host = format!("Host: {}", self.0);
        let headers = [headers, &[&host]].concat().join("\r\n");
        self.send(&format!("{method_and_path} HTTP/1.1\r\n{headers}\r\n\r\n"))
    }

    pub fn get(self, path: &str) -> Reply {
        Reply::read(self.start(&format!("GET {path}"), &[]))
    }

    pub fn post(self, path: &str, headers: &[&str], body: &[u8]) -> Reply {
        let length = format!("Content-Length: {}", body.len());
        let mut stream = self.start(&format!("POST {path}"), &[headers, &[&length]].concat());
        stream.write_all(body).unwrap();
        Reply::read(stream)
    }
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    body: Vec<u8>,
}

impl Reply {
    pub fn read(stream: TcpStream) -> Self {
        let mut reader = BufReader::new(stream);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(reader.read_line(&mut head).unwrap(), 0, "the server hung up");
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Self { status, head, body }
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}
