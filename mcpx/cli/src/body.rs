//! The body of a daemon's response, which fails where it is cut short.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use mcpx_wire::Rule;

use crate::stream::Stream;

/// Fails an answer of the daemon that ends before its body does.
pub(crate) const WHOLE_BODY: Rule = Rule("client.whole-body");

pub(crate) struct Body {
    source: BufReader<Stream>,
    framing: Framing,
    /// The bytes that are left of the whole, or of the chunk.
    left: u64,
}

#[derive(PartialEq, Eq)]
enum Framing {
    Length,
    Chunks,
    /// Nothing says where it ends, so the end of the connection does.
    Open,
}

impl Body {
    pub(crate) fn new(source: BufReader<Stream>, length: Option<u64>, is_chunked: bool) -> Self {
        let (framing, left) = match length {
            _ if is_chunked => (Framing::Chunks, 0),
            Some(length) => (Framing::Length, length),
            None => (Framing::Open, u64::MAX),
        };
        Self {
            source,
            framing,
            left,
        }
    }

    pub(crate) fn stream(&self) -> &Stream {
        self.source.get_ref()
    }

    fn begin_chunk(&mut self) -> io::Result<()> {
        let mut line = String::new();
        // A line break ends the chunk before.
        while line.trim().is_empty() {
            if self.source.read_line(&mut line)? == 0 || !line.ends_with('\n') {
                return self.end_early();
            }
        }
        self.left = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        if self.left == 0 {
            self.framing = Framing::Length;
        }
        Ok(())
    }

    fn end_early(&mut self) -> io::Result<()> {
        if WHOLE_BODY.refuses(self.framing != Framing::Open) {
            return Err(io::Error::new(
                ErrorKind::UnexpectedEof,
                "its answer is cut short",
            ));
        }
        (self.framing, self.left) = (Framing::Length, 0);
        Ok(())
    }
}

impl BufRead for Body {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.left == 0 && self.framing == Framing::Chunks {
            self.begin_chunk()?;
        }
        if self.left > 0 && self.source.fill_buf()?.is_empty() {
            self.end_early()?;
        }
        let held = self.source.buffer();
        Ok(&held[..self.left.min(held.len() as u64) as usize])
    }

    fn consume(&mut self, count: usize) {
        self.source.consume(count);
        self.left -= count as u64;
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
