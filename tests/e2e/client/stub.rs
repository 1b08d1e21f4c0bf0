//! An HTTP server on loopback, for responses that no MCP server would give.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use mcpx_harness::{Value, json};

pub struct Stub {
    pub url: String,
    heads: Arc<Mutex<Vec<String>>>,
    counts: Arc<Mutex<HashMap<String, usize>>>,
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
        let counts = Arc::default();
        Self { url, heads, counts }
    }

    /// A server with a session and the tool `work`. `special` may respond in its place, given the
    /// MCP method or else the HTTP verb, how many of those have come, and the body.
    pub fn serving(
        special: impl Fn(&str, usize, &Value) -> Option<String> + Send + 'static,
    ) -> Self {
        let counts = Arc::<Mutex<HashMap<String, usize>>>::default();
        let counted = counts.clone();
        let stub = Self::new(move |head, body| {
            let method = body["method"].as_str().or(head.split(' ').next()).unwrap();
            let mut counts = counted.lock().unwrap();
            let count = counts.entry(method.to_owned()).or_default();
            *count += 1;
            special(method, *count, body).unwrap_or_else(|| usual(method, body))
        });
        Self { counts, ..stub }
    }

    pub fn count(&self, method: &str) -> usize {
        *self.counts.lock().unwrap().get(method).unwrap_or(&0)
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

fn usual(method: &str, body: &Value) -> String {
    let capabilities =
        json!({"tools": {}, "resources": {"subscribe": true}, "tasks": {"cancel": {}}});
    let result = match method {
        "initialize" => json!({"protocolVersion": "2025-11-25", "capabilities": capabilities}),
        "tools/list" => json!({"tools": [{"name": "work"}]}),
        "tools/call" | "tasks/result" => json!({"content": [{"type": "text", "text": "done"}]}),
        "resources/list" => json!({"resources": []}),
        "resources/subscribe" => json!({}),
        _ if method.starts_with("notifications/") => return status(202),
        _ => return status(405),
    };
    answer(body, result)
}

pub fn status(code: u16) -> String {
    format!("{code} So\r\n\r\n")
}

pub fn answer(request: &Value, result: Value) -> String {
    let answer = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    format!("200 OK\r\nmcp-session-id: s\r\n\r\n{answer}")
}

pub fn refusal(status: u16, request: &Value, error: Value) -> String {
    let refusal = json!({"jsonrpc": "2.0", "id": request["id"], "error": error});
    format!("{status} So\r\n\r\n{refusal}")
}
