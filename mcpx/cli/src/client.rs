//! A blocking client of the daemon's socket.
//!
//! It speaks HTTP/1.0, in which a body simply ends with the connection. That needs no runtime and
//! no HTTP library, whose start-up would be most of the time that a command takes.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{LazyLock, Mutex};

use mcpx_api::{ErrorBody, Op, WARNING_HEADER};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::error::{Error, Exit, Result};
use crate::output;

static WARNED: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);

/// A connection, which is good for one request.
pub(crate) struct Client {
    stream: UnixStream,
    headers: String,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    headers: Vec<(String, String)>,
    pub(crate) body: BufReader<UnixStream>,
}

pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

fn lost(cause: io::Error) -> Error {
    Error::failure(format!("lost the connection to the daemon: {cause}"))
}

impl Client {
    pub(crate) fn new(stream: UnixStream) -> Self {
        Self {
            stream,
            headers: String::new(),
        }
    }

    /// `value` must hold no line break.
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(crate) fn ask<O: Op>(self, request: &O::Request) -> Result<O::Response> {
        self.ask_at::<O>(&[], request)
    }

    /// `subject` fills the parameter at the end of the op's path.
    pub(crate) fn ask_about<O: Op>(
        self,
        subject: &str,
        request: &O::Request,
    ) -> Result<O::Response> {
        self.ask_at::<O>(&[subject], request)
    }

    /// `parameters` fill those of the op's path, in order.
    pub(crate) fn ask_at<O: Op>(
        self,
        parameters: &[&str],
        request: &O::Request,
    ) -> Result<O::Response> {
        let route = O::ROUTE;
        let mut path = route.path.to_owned();
        for ((_, name), value) in route.parameters().zip(parameters) {
            path = path.replace(&format!("{{{name}}}"), &encode(value));
        }
        let (target, body) = if route.has_body() {
            (
                path,
                serde_json::to_vec(request).expect("every key is a string"),
            )
        } else {
            let query = serde_urlencoded::to_string(request).expect("the request is flat");
            (format!("{path}?{query}"), Vec::new())
        };
        let mut response = self.send(route.method, &target, &body)?;
        let mut body = Vec::new();
        response.body.read_to_end(&mut body).map_err(lost)?;
        let unreadable = Error::cannot(
            "read the daemon's answer (if it is of another version, run `mcpx stop`)",
        );
        let exit = match response.status {
            200 => return serde_json::from_slice(&body).map_err(unreadable),
            400 => Exit::Usage,
            504 => Exit::Timeout,
            _ => Exit::Failure,
        };
        let refusal: ErrorBody = serde_json::from_slice(&body).map_err(unreadable)?;
        Err(Error {
            exit,
            message: refusal.error.clone(),
            body: Some(refusal.into()),
        })
    }

    /// Returns once the head of the response has come, and prints its warnings.
    pub(crate) fn send(mut self, method: &str, target: &str, body: &[u8]) -> Result<Response> {
        let (headers, length) = (self.headers, body.len());
        let head =
            format!("{method} {target} HTTP/1.0\r\n{headers}content-length: {length}\r\n\r\n");
        let sent = self
            .stream
            .write_all(head.as_bytes())
            .and_then(|()| self.stream.write_all(body));
        let response = sent
            .and_then(|()| Response::read(self.stream))
            .map_err(lost)?;
        for warning in response.headers(WARNING_HEADER) {
            if WARNED.lock().unwrap().insert(warning.to_owned()) {
                output::warn(percent_decode_str(warning).decode_utf8_lossy());
            }
        }
        Ok(response)
    }
}

impl Response {
    fn read(stream: UnixStream) -> io::Result<Self> {
        let mut body = BufReader::with_capacity(64 << 10, stream);
        let mut lines = body.by_ref().lines();
        let first = lines.next().transpose()?.unwrap_or_default();
        let status = first.split(' ').nth(1).and_then(|code| code.parse().ok());
        let status = status.ok_or_else(|| io::Error::other("it ended without an answer"))?;
        let mut headers = Vec::new();
        for line in lines {
            match line?.split_once(':') {
                Some((name, value)) => headers.push((name.to_lowercase(), value.trim().to_owned())),
                None => break,
            }
        }
        Ok(Self {
            status,
            headers,
            body,
        })
    }

    pub(crate) fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.headers.iter().filter(move |(other, _)| other == name);
        named.map(|(_, value)| value.as_str())
    }
}
