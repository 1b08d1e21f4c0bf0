//! The least that an HTTP client could do: it keeps its connection, and parses no body.

use std::io::{BufRead, BufReader, Read, Write};

pub struct Connection<Stream>(BufReader<Stream>);

pub struct Answer {
    head: Vec<String>,
    pub body: String,
}

impl Answer {
    pub fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.head.iter().filter_map(|line| line.split_once(": "));
        headers.find_map(|(name, value)| name.eq_ignore_ascii_case(wanted).then_some(value))
    }
}

impl<Stream: Read + Write> Connection<Stream> {
    pub fn new(stream: Stream) -> Self {
        Self(BufReader::new(stream))
    }

    /// Requires success. Each of `headers` ends its line.
    pub fn post(&mut self, path: &str, headers: &str, body: &str) -> Answer {
        let length = body.len();
        let request = format!(
            "POST {path} HTTP/1.1\r\nhost: localhost\r\n{headers}content-length: {length}\r\n\r\n{body}"
        );
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
        let lines = self.0.by_ref().lines().map(Result::unwrap);
        let mut answer = Answer {
            head: Vec::from_iter(lines.take_while(|line| !line.is_empty())),
            body: String::new(),
        };
        answer.body = match answer.header("content-length") {
            Some(length) => self.read(length.parse().unwrap()),
            None => String::from_iter(std::iter::from_fn(|| self.read_chunk())),
        };
        assert!(answer.head[0].starts_with("HTTP/1.1 20"), "{}", answer.body);
        answer
    }

    fn read_chunk(&mut self) -> Option<String> {
        let size = self.0.by_ref().lines().next()?.unwrap();
        let chunk = self.read(usize::from_str_radix(&size, 16).unwrap());
        self.read("\r\n".len());
        (!chunk.is_empty()).then_some(chunk)
    }

    fn read(&mut self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }
}
