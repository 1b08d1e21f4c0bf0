//! A mock HTTP server on loopback, which stands in for an API, a registry, a model or a proxy.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use coverage_ledger_probe::testing::setup;
use serde_json::Value;

/// The response with which a mock stays silent until the client disconnects.
pub const NO_RESPONSE: &str = "";

/// A response with status 200 and a JSON body.
pub fn json_response(body: impl Display) -> String {
    format!("200 OK\r\ncontent-type: application/json\r\n\r\n{body}")
}

/// A server that records each request. It serves until the test ends, even if it is dropped.
pub struct MockServer {
    pub url: String,
    requests: Arc<Mutex<Vec<MockRequest>>>,
}

impl MockServer {
    /// Starts a server. `respond` returns what follows `HTTP/1.1 `: the status, the headers and the
    /// body. These are not checked, so that a test can send what a real server would not.
    pub fn start<Response: AsRef<[u8]>>(
        respond: impl FnMut(&MockRequest) -> Response + Send + 'static,
    ) -> Self {
        Self::start_wrapped(|socket| socket, respond)
    }

    /// Starts a server whose connections pass through `wrap`, which can add TLS.
    pub fn start_wrapped<Stream: Read + Write + Send + 'static, Response: AsRef<[u8]>>(
        wrap: impl Fn(TcpStream) -> Stream + Send + 'static,
        respond: impl FnMut(&MockRequest) -> Response + Send + 'static,
    ) -> Self {
        let listener = setup(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port"));
        let url = format!("http://{}", listener.local_addr().expect("a bound port"));
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let record = Arc::clone(&requests);
        let respond = Arc::new(Mutex::new(respond));
        thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let mut stream = wrap(socket.try_clone().expect("a free descriptor"));
                let record = Arc::clone(&record);
                let respond = Arc::clone(&respond);
                thread::spawn(move || {
                    let request = MockRequest::read(&mut stream);
                    record.lock().unwrap().push(request.clone());
                    let response = respond.lock().unwrap()(&request);
                    if let Some(bytes) = frame(response.as_ref()) {
                        stream.write_all(&bytes)?;
                        socket.shutdown(Shutdown::Write)?;
                    }
                    // To close with input unread would reset the connection, and lose the response.
                    io::copy(&mut socket, &mut io::sink())
                });
            }
        });
        Self { url, requests }
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<MockRequest> {
        self.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn last_request(&self) -> MockRequest {
        self.requests().pop().expect("the mock has had a request")
    }

    /// The head of each request so far.
    pub fn heads(&self) -> Vec<String> {
        let requests = self.requests().into_iter();
        requests.map(|request| request.head).collect()
    }
}

/// Adds the protocol's version and `connection: close` to a response that has a status line.
fn frame(response: &[u8]) -> Option<Vec<u8>> {
    let (status, rest) = response.split_at(response.iter().position(|byte| *byte == b'\r')?);
    Some([b"HTTP/1.1 ", status, b"\r\nconnection: close", rest].concat())
}

/// A request to a [`MockServer`]. A connection that sends nothing counts as an empty one.
#[derive(Clone, Debug)]
pub struct MockRequest {
    /// The method and the target, such as `GET /pets?limit=1`.
    pub line: String,
    /// The request line and the headers as they were sent, one to a line.
    pub head: String,
    pub body: String,
}

impl MockRequest {
    fn read(stream: impl Read) -> Self {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let head = head.join("\n");
        let line = head.split(" HTTP/").next().unwrap_or_default().to_owned();
        let length = header(&head, "content-length").parse().unwrap_or(0);
        let mut body = Vec::new();
        // A client that disconnects early has still made a request.
        let _ = reader.take(length).read_to_end(&mut body);
        let body = String::from_utf8_lossy(&body).into_owned();
        Self { line, head, body }
    }

    /// The path and the query.
    pub fn target(&self) -> &str {
        self.line.split_once(' ').unwrap_or_default().1
    }

    /// A header's value, which is empty if the header is absent.
    pub fn header(&self, name: &str) -> &str {
        header(&self.head, name)
    }

    /// The parsed body, which is null if the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

fn header<'a>(head: &'a str, name: &str) -> &'a str {
    let mut headers = head.lines().filter_map(|line| line.split_once(": "));
    let found = headers.find(|(sent, _)| sent.eq_ignore_ascii_case(name));
    found.unwrap_or_default().1
}
