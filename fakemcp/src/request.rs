//! An HTTP/1.1 request, which `http` reads and `oauth` inspects. Each connection carries one.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read};
use std::net::TcpStream;

use serde::Deserialize;
use serde::de::IgnoredAny;

/// HTTP headers, by lower-case name.
pub(crate) type Headers = BTreeMap<String, String>;

const MAX_HEAD_BYTES: u64 = 1 << 20;

pub(crate) struct Request {
    pub verb: String,
    pub path: String,
    pub headers: Headers,
    pub body: Vec<u8>,
    /// The MCP method of the message in the body, or of the first in a batch.
    pub method: Option<String>,
    pub needs_response: bool,
}

#[derive(Deserialize)]
struct MessageSummary {
    id: Option<IgnoredAny>,
    method: Option<String>,
}

impl Request {
    pub(crate) fn read(socket: &TcpStream) -> io::Result<Self> {
        let mut input = BufReader::new(socket).take(MAX_HEAD_BYTES);
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if input.read_until(b'\n', &mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let mut slots = [httparse::EMPTY_HEADER; 128];
        let mut parsed = httparse::Request::new(&mut slots);
        parsed.parse(&head).map_err(io::Error::other)?;
        let mut headers = Headers::new();
        for header in parsed.headers.iter() {
            let value = String::from_utf8_lossy(header.value);
            headers
                .entry(header.name.to_lowercase())
                .and_modify(|earlier| *earlier = format!("{earlier}, {value}"))
                .or_insert_with(|| value.to_string());
        }
        let length = headers
            .get("content-length")
            .map_or(Ok(0), |text| text.parse());
        input.set_limit(length.map_err(io::Error::other)?);
        let mut body = Vec::new();
        input.read_to_end(&mut body)?;
        let messages: Vec<MessageSummary> = serde_json::from_slice(&body)
            .or_else(|_| serde_json::from_slice(&body).map(|message| vec![message]))
            .unwrap_or_default();
        Ok(Self {
            verb: parsed.method.unwrap_or_default().to_owned(),
            path: parsed.path.unwrap_or_default().to_owned(),
            headers,
            body,
            needs_response: messages
                .iter()
                .any(|message| message.id.is_some() && message.method.is_some()),
            method: messages.into_iter().next().and_then(|first| first.method),
        })
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub(crate) fn has_media_type(&self, header: &str, media_type: &str) -> bool {
        self.header(header)
            .is_some_and(|value| value.contains(media_type))
    }
}
