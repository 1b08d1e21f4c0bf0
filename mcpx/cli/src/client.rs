//! A blocking client of a daemon.
//!
//! It makes one request on each connection. That needs no runtime and
//! no HTTP library, whose start-up would be most of the time that a command takes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Duration;

use mcpx_api::{ErrorBody, Op, VERSION, VERSION_HEADER, WARNING_HEADER, ops};
use mcpx_config::Endpoint;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::body::Body;
use crate::error::{Error, Exit, Result};
use crate::output;
use crate::stream::{Stream, is_timeout};

/// A connection, which is good for one request.
pub(crate) struct Client {
    stream: Stream,
    headers: String,
    wait: Wait,
    warns: bool,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    headers: Vec<(String, String)>,
    pub(crate) body: Body,
}

pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

pub(crate) fn parse<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(Error::cannot("read the daemon's answer"))
}

pub(crate) fn lost(cause: io::Error) -> Error {
    Error::failure(format!("lost the connection to the daemon: {cause}"))
}

/// The error in an answer that is not 200.
pub(crate) fn refusal(status: u16, body: &[u8]) -> Error {
    let exit = match status {
        // The HTTP library refuses these, with no body.
        414 => {
            return Error::failure(
                "the request's path and query are over the limit of 65534 bytes",
            );
        }
        431 => return Error::failure("the request's headers are over the limit of about 400 KiB"),
        400 => Exit::Usage,
        504 => Exit::Timeout,
        _ => Exit::Failure,
    };
    let hint = (status == 401).then_some("; a command takes its token from MCPX_TOKEN");
    match parse::<ErrorBody>(body) {
        Ok(refusal) => Error {
            exit,
            message: refusal.error.clone() + hint.unwrap_or_default(),
            body: Some(refusal.into()),
        },
        Err(unreadable) => unreadable,
    }
}

impl Client {
    pub(crate) fn open(endpoint: Endpoint, limit: Option<Duration>) -> io::Result<Self> {
        let headers = match &endpoint {
            Endpoint::Socket(_) => "host: localhost\r\n".to_owned(),
            Endpoint::Http { host, port } => format!("host: {host}:{port}\r\n"),
        };
        Ok(Self {
            stream: Stream::open(&endpoint, limit)?,
            headers,
            warns: true,
            wait: Wait {
                endpoint,
                limit,
                is_patient: true,
            },
        })
    }

    /// The connection, and the lines of its headers.
    pub(crate) fn into_parts(self) -> (Stream, String) {
        (self.stream, self.headers)
    }

    /// For a request that waits on no server.
    pub(crate) fn promptly(mut self) -> Self {
        self.wait.is_patient = false;
        self
    }

    /// For a daemon that is about to end, whose warnings end with it.
    pub(crate) fn quietly(mut self) -> Self {
        self.warns = false;
        self
    }

    pub(crate) fn within(mut self, limit: Duration) -> Self {
        self.wait.limit = Some(limit);
        self.promptly()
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
        parse(&self.body::<O>(parameters, request)?)
    }

    /// As `ask_at`, for an op whose answer need not be JSON.
    pub(crate) fn body<O: Op>(self, parameters: &[&str], request: &O::Request) -> Result<Vec<u8>> {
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
        self.exchange(route.method, &target, &body)
    }

    fn exchange(self, method: &str, target: &str, body: &[u8]) -> Result<Vec<u8>> {
        let mut response = self.send(method, target, body)?;
        let mut body = Vec::new();
        response.body.read_to_end(&mut body).map_err(lost)?;
        match response.status {
            200 => Ok(body),
            status => Err(refusal(status, &body)),
        }
    }

    /// Returns once the head of the response has come, and prints its warnings.
    pub(crate) fn send(mut self, method: &str, target: &str, body: &[u8]) -> Result<Response> {
        let (headers, length) = (&self.headers, body.len());
        let head = format!(
            "{method} {target} HTTP/1.1\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n"
        );
        let wait = self.wait;
        self.stream.limit_waits(wait.limit);
        // In one piece, so that the daemon wakes once.
        let mut rest = &[head.as_bytes(), body].concat()[..];
        while !rest.is_empty() {
            rest = &rest[wait.on(|| self.stream.write(rest))?..];
        }
        let mut answer = BufReader::with_capacity(64 << 10, self.stream);
        wait.on(|| answer.fill_buf().map(drop))?;
        let response = Response::read(answer).map_err(lost)?;
        // A stream may be quiet for any time.
        if wait.is_patient {
            response.body.stream().limit_waits(None);
        }
        if self.warns {
            response.warn();
        }
        Ok(response)
    }
}

/// How long to bear a daemon's silence.
struct Wait {
    endpoint: Endpoint,
    limit: Option<Duration>,
    /// Whether to wait past the limit, for as long as the daemon shows that it is alive.
    is_patient: bool,
}

impl Wait {
    /// Repeats a read or a write that timed out, while the daemon is only busy.
    fn on<T>(&self, mut attempt: impl FnMut() -> io::Result<T>) -> Result<T> {
        loop {
            match attempt() {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) if is_timeout(&cause) && self.is_patient && self.is_alive() => {}
                Err(cause) if is_timeout(&cause) => return Err(self.stuck()),
                done => return done.map_err(lost),
            }
        }
    }

    fn is_alive(&self) -> bool {
        match Client::open(self.endpoint.clone(), self.limit) {
            Ok(client) => {
                let answer =
                    client
                        .promptly()
                        .quietly()
                        .send("GET", ops::GetHealth::ROUTE.path, &[]);
                !answer.is_err_and(|error| error.exit == Exit::Timeout)
            }
            // One that is stopping takes no new callers, and still answers the old.
            Err(cause) => !is_timeout(&cause),
        }
    }

    fn stuck(&self) -> Error {
        let (endpoint, limit) = (&self.endpoint, self.limit.unwrap_or_default());
        let message = format!(
            "the daemon at {endpoint} gave no sign of life for {limit:?}; \
             `mcpx stop` ends it, and `mcpx restart --daemon` replaces it"
        );
        Error::new(Exit::Timeout, message)
    }
}

impl Response {
    fn warn(&self) {
        let version = self.headers(VERSION_HEADER).next();
        // A refusal at the door tells nothing about the daemon.
        let differs = version != Some(VERSION) && !matches!(self.status, 401 | 403 | 414 | 431);
        let mismatch = differs.then(|| {
            format!(
                "the daemon is of {}, and this command of {VERSION}; `mcpx restart --daemon` replaces it",
                version.map_or("an earlier version".to_owned(), |it| format!("version {it}"))
            )
        });
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        for warning in self.headers(WARNING_HEADER).map(decode).chain(mismatch) {
            output::warn_once(warning);
        }
    }

    fn read(mut body: BufReader<Stream>) -> io::Result<Self> {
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
        let value = |name: &str| headers.iter().find(|(own, _)| own == name).map(|it| &it.1);
        let length = value("content-length").and_then(|it| it.parse().ok());
        let body = Body::new(body, length, value("transfer-encoding").is_some());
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
