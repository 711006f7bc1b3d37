//! A web server on this machine, and the settings that keep a test to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use purr_data::HubFile;

use crate::support::Scratch;

pub const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

pub struct Request {
    pub path: String,
    lines: Vec<String>,
    /// How many requests for this path came before.
    pub earlier: usize,
}

impl Request {
    pub fn read(stream: impl Read) -> Self {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        Self { path: lines[0].split(' ').nth(1).unwrap().to_owned(), lines, earlier: 0 }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap()
    }

    pub fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.lines.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }
}

/// Answers each request with what `respond` makes of it, and hangs up. Returns the address.
pub fn listen(respond: impl Fn(&Request) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut answered = Vec::new();
        for mut stream in listener.incoming().flatten() {
            let mut request = Request::read(&stream);
            request.earlier = answered.iter().filter(|path| **path == request.path).count();
            stream.write_all(&respond(&request)).unwrap();
            answered.push(request.path);
        }
    });
    address
}

pub fn reply(status: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

/// The tests' program, with its own store and hub cache, and no public addresses.
pub fn sealed(program: &Path, scratch: &Scratch, settings: &[(&str, &str)]) -> Command {
    let mut command = Command::new(program);
    for name in ["PURR_DATA_MIRROR", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"] {
        command.env_remove(name);
    }
    for name in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command.env("PURR_DATASETS", scratch.path().join("store")).env("HF_HOME", scratch.path());
    command.env("PURR_OFFLINE", "1").envs(settings.iter().copied());
    command
}

pub fn on_hub(name: &str) -> HubFile<'_> {
    HubFile { repository: "org/net", revision: "c0ffee", name }
}
