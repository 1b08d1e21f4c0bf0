//! HTTP/1.1 as the daemon speaks it: a connection, a request, and the head and body of a response.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::time::Duration;

use httparse::Status::Complete;
use mcpx_config::Endpoint;
use mcpx_wire::{Rule, rule};

/// Fails an answer of the daemon that ends before its body does.
pub(crate) const WHOLE_BODY: Rule = rule!("client.whole-body");

/// A connected socket. It may be TCP, whose reads, writes and timeouts are the same system calls.
pub(super) type Socket = std::os::unix::net::UnixStream;

pub(super) fn connect(endpoint: &Endpoint, timeout: Option<Duration>) -> io::Result<Socket> {
    let (host, port) = match endpoint {
        Endpoint::Socket(path) => return Socket::connect(path),
        Endpoint::Http { host, port } => (host.trim_matches(['[', ']']), *port),
    };
    let mut outcome = Err(ErrorKind::NotFound.into());
    for address in (host, port).to_socket_addrs()? {
        outcome = outcome.or_else(|_| match timeout {
            Some(timeout) => TcpStream::connect_timeout(&address, timeout),
            None => TcpStream::connect(address),
        });
    }
    let stream = outcome?;
    stream.set_nodelay(true)?;
    Ok(OwnedFd::from(stream).into())
}

/// A whole request, to be written in one piece so that the daemon wakes once.
pub(super) fn request(method: &str, target: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!("{method} {target} HTTP/1.1\r\n{headers}content-length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

/// The status and the headers of a response.
pub(crate) struct Head {
    pub(crate) status: u16,
    headers: Vec<(String, String)>,
}

impl Head {
    /// Parses the lines up to and including the first empty one.
    pub(super) fn parse(bytes: &[u8]) -> io::Result<Self> {
        let lines = bytes.iter().filter(|byte| **byte == b'\n').count();
        let mut headers = vec![httparse::EMPTY_HEADER; lines];
        let mut response = httparse::Response::new(&mut headers);
        if response
            .parse(bytes)
            .map_err(io::Error::other)?
            .is_partial()
        {
            return Err(io::Error::other("it ended without an answer"));
        }
        let owned = |header: &httparse::Header| {
            let value = String::from_utf8_lossy(header.value);
            (header.name.to_ascii_lowercase(), value.into_owned())
        };
        Ok(Self {
            status: response.code.unwrap_or_default(),
            headers: response.headers.iter().map(owned).collect(),
        })
    }

    /// The values of a header, whose name must be in lower case.
    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.headers.iter().filter(move |(other, _)| other == name);
        named.map(|(_, value)| value.as_str())
    }

    pub(super) fn content_length(&self) -> Option<u64> {
        self.values("content-length").next()?.parse().ok()
    }
}

/// The body of a response. Reading it fails where it is cut short.
pub(crate) struct Body {
    source: BufReader<Socket>,
    framing: Framing,
    /// The bytes that are left of the body, or of the current chunk.
    remaining: u64,
}

#[derive(PartialEq, Eq)]
enum Framing {
    Length,
    Chunked,
    UntilClose,
}

impl Body {
    pub(super) fn new(source: BufReader<Socket>, head: &Head) -> Self {
        let (framing, remaining) = match head.content_length() {
            _ if head.values("transfer-encoding").next().is_some() => (Framing::Chunked, 0),
            Some(length) => (Framing::Length, length),
            None => (Framing::UntilClose, u64::MAX),
        };
        Self {
            source,
            framing,
            remaining,
        }
    }

    fn begin_chunk(&mut self) -> io::Result<()> {
        let mut line = Vec::new();
        // A line break ends the chunk before.
        while line.trim_ascii().is_empty() {
            if self.source.read_until(b'\n', &mut line)? == 0 {
                return self.on_eof();
            }
        }
        match httparse::parse_chunk_size(line.trim_ascii_start()) {
            Ok(Complete((_, 0))) => self.framing = Framing::Length,
            Ok(Complete((_, size))) => self.remaining = size,
            _ => self.on_eof()?,
        }
        Ok(())
    }

    fn on_eof(&mut self) -> io::Result<()> {
        if WHOLE_BODY.refuses(self.framing != Framing::UntilClose) {
            return Err(io::Error::other("its answer is cut short"));
        }
        (self.framing, self.remaining) = (Framing::Length, 0);
        Ok(())
    }
}

impl BufRead for Body {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.remaining == 0 && self.framing == Framing::Chunked {
            self.begin_chunk()?;
        }
        if self.remaining > 0 && self.source.fill_buf()?.is_empty() {
            self.on_eof()?;
        }
        let buffered = self.source.buffer();
        Ok(&buffered[..self.remaining.min(buffered.len() as u64) as usize])
    }

    fn consume(&mut self, count: usize) {
        self.source.consume(count);
        self.remaining -= count as u64;
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
