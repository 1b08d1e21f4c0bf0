//! The body of an HTTP response as it arrives, and the server-sent events in one.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

/// A response's body, with its framing removed.
pub struct Body {
    connection: BufReader<File>,
    /// The bytes left in the current chunk, or in the whole body.
    left: u64,
    more_chunks: bool,
}

impl Body {
    /// A body without chunks. With no length, it runs to the end of the connection.
    pub(super) fn plain(connection: BufReader<File>, length: Option<u64>) -> Self {
        Self {
            connection,
            left: length.unwrap_or(u64::MAX),
            more_chunks: false,
        }
    }

    pub(super) fn chunked(connection: BufReader<File>) -> Self {
        Self {
            connection,
            left: 0,
            more_chunks: true,
        }
    }

    fn next_chunk_size(&mut self) -> io::Result<u64> {
        let mut line = Vec::new();
        // The line break that ends the chunk before comes first.
        while line.trim_ascii().is_empty() {
            line.clear();
            if self.connection.read_until(b'\n', &mut line)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        match httparse::parse_chunk_size(&line) {
            Ok(httparse::Status::Complete((_, size))) => Ok(size),
            _ => Err(io::Error::other("a chunk has no valid size")),
        }
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 && self.more_chunks {
            self.left = self.next_chunk_size()?;
            self.more_chunks = self.left > 0;
        }
        let length = self.connection.by_ref().take(self.left).read(buffer)?;
        self.left -= length as u64;
        Ok(length)
    }
}

/// An iterator over the data of server-sent events, which skips events that have none.
pub struct Events(io::Lines<BufReader<Body>>);

impl Events {
    pub(super) fn new(body: Body) -> Self {
        Self(BufReader::new(body).lines())
    }
}

impl Iterator for Events {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut data = Vec::new();
        loop {
            let line = match self.0.next()? {
                Ok(line) => line,
                Err(error) => return Some(Err(error)),
            };
            if let Some(value) = line.strip_prefix("data:") {
                data.push(value.strip_prefix(' ').unwrap_or(value).to_owned());
            } else if line.is_empty() {
                let event = data.join("\n");
                if !event.is_empty() {
                    return Some(Ok(event));
                }
                data.clear();
            }
        }
    }
}
