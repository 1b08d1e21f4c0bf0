//! An HTTP API on loopback, which keeps its requests.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use mcpx_harness::{json, setup};

#[derive(Clone, Debug)]
pub(super) struct Seen {
    /// The method and the target.
    pub(super) line: String,
    headers: Vec<String>,
    pub(super) body: String,
}

impl Seen {
    /// Empty if there is none.
    pub(super) fn header(&self, name: &str) -> &str {
        let mut values = self.headers.iter().filter_map(|it| it.split_once(": "));
        values.find(|it| it.0 == name).map_or("", |it| it.1)
    }

    fn read(client: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(client);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let mut lines = lines.take_while(|line| !line.is_empty());
        let mut seen = Self {
            line: lines.next().unwrap_or_default().replace(" HTTP/1.1", ""),
            headers: lines.collect(),
            body: String::new(),
        };
        let length = seen.header("content-length").parse().unwrap_or(0);
        reader.take(length).read_to_string(&mut seen.body)?;
        Ok(seen)
    }
}

pub(super) struct Mock {
    pub(super) url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    /// It answers each request with its `line`, in JSON.
    pub(super) fn echoing() -> Self {
        Self::answering(|_| None)
    }

    /// `special` may give what follows `HTTP/1.0 `, in place of the echo.
    pub(super) fn answering(
        mut special: impl FnMut(&Seen) -> Option<String> + Send + 'static,
    ) -> Self {
        let listener = setup(|| TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let kept = seen.clone();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let Ok(request) = Seen::read(&client) else {
                    continue;
                };
                kept.lock().unwrap().push(request.clone());
                let echo = || ok(json!({"line": request.line}));
                let response = special(&request).unwrap_or_else(echo);
                let _ = client.write_all(format!("HTTP/1.0 {response}").as_bytes());
            }
        });
        Self { url, seen }
    }

    pub(super) fn all(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    #[track_caller]
    pub(super) fn last(&self) -> Seen {
        self.all().pop().expect("the API has had a request")
    }
}

pub(super) fn ok(body: impl std::fmt::Display) -> String {
    format!("200 OK\r\ncontent-type: application/json\r\n\r\n{body}")
}
