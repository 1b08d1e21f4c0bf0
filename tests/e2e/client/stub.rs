//! An HTTP server on loopback, for responses that no MCP server would give.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use mcpx_harness::Value;

pub struct Stub {
    pub url: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Stub {
    /// `respond` gets a request's head and body, and gives what follows `HTTP/1.1 `.
    pub fn new(respond: impl Fn(&str, &Value) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let heads = Arc::<Mutex<Vec<String>>>::default();
        let seen = heads.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (head, body) = read(&stream);
                seen.lock().unwrap().push(head.clone());
                let response =
                    respond(&head, &body).replacen("\r\n", "\r\nconnection: close\r\n", 1);
                let _ = write!(stream, "HTTP/1.1 {response}");
            }
        });
        Self { url, heads }
    }

    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> (String, Value) {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let length = (head.iter()).find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = serde_json::from_reader(reader.take(length.unwrap_or(0)));
    (head.join("\n"), body.unwrap_or_default())
}

pub fn events(text: &str) -> String {
    format!("200 OK\r\ncontent-type: text/event-stream\r\n\r\n{text}")
}
