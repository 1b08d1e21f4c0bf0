//! Cuts a byte stream into messages, in bounded memory.

use std::mem;

use crate::error::RpcError;
use crate::message::Message;
use crate::{Rule, rule};

pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Refuses a message that is too large.
pub const SIZE_LIMIT: Rule = rule!("message.size-limit");

/// The size of an outline, which is ample for `jsonrpc`, `id` and `method`.
const MAX_OUTLINE_BYTES: usize = 4096;

pub fn too_large() -> RpcError {
    let mebibytes = MAX_MESSAGE_BYTES >> 20;
    let cause = format!("the message is larger than the limit of {mebibytes} MiB");
    RpcError::new(RpcError::INVALID_REQUEST, cause)
}

#[derive(Debug)]
pub enum Frame {
    Whole(Vec<u8>),
    /// The top level of too large a message, by which the call that it belongs to can be failed.
    TooLarge(Option<Message>),
}

/// Gathers the pieces of one message.
#[derive(Default)]
pub struct Collector {
    bytes: Vec<u8>,
    outline: Option<Outline>,
}

impl Collector {
    pub fn push(&mut self, piece: &[u8]) {
        if let Some(outline) = &mut self.outline {
            return outline.push(piece);
        }
        self.bytes.extend_from_slice(piece);
        if SIZE_LIMIT.refuses(self.bytes.len() > MAX_MESSAGE_BYTES) {
            let bytes = mem::take(&mut self.bytes);
            self.outline.insert(Outline::default()).push(&bytes);
        }
    }

    pub fn is_too_large(&self) -> bool {
        self.outline.is_some()
    }

    pub fn finish(self) -> Frame {
        match self.outline {
            Some(outline) => Frame::TooLarge(outline.finish()),
            None => Frame::Whole(self.bytes),
        }
    }
}

/// Splits a stream at line feeds, and skips blank lines.
#[derive(Default)]
pub struct Lines(Collector);

impl Lines {
    /// The lines that `read` completes. An empty `read` is the end of the stream.
    pub fn push(&mut self, read: &[u8]) -> Vec<Frame> {
        let mut frames = Vec::new();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', read).chain(read.is_empty().then_some(0)) {
            self.0.push(&read[start..end]);
            start = read.len().min(end + 1);
            match mem::take(&mut self.0).finish() {
                Frame::Whole(line) if line.trim_ascii().is_empty() => {}
                frame => frames.push(frame),
            }
        }
        self.0.push(&read[start..]);
        frames
    }
}

/// The top level of a message that is broken or torn below it, so that its one call can be failed.
pub fn outline_of(bytes: &[u8]) -> Option<Message> {
    let mut outline = Outline::default();
    outline.push(bytes);
    outline.finish()
}

/// The top level of a streamed JSON object, with every nested object and array emptied.
#[derive(Default)]
struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    fn push(&mut self, mut rest: &[u8]) {
        while !rest.is_empty() {
            if self.in_string && !self.escaped {
                let plain = memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len());
                self.keep(&rest[..plain]);
                rest = &rest[plain..];
            }
            if let [byte, after @ ..] = rest {
                self.step(*byte);
                rest = after;
            }
        }
    }

    fn finish(mut self) -> Option<Message> {
        if self.depth > 1 {
            self.kept.extend_from_slice(b"}}");
        }
        Message::parse(&self.kept).ok()
    }

    fn step(&mut self, byte: u8) {
        if !self.in_string && matches!(byte, b'}' | b']') {
            self.depth = self.depth.saturating_sub(1);
        }
        self.keep(&[byte]);
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            b'{' | b'[' if !self.in_string => self.depth += 1,
            _ => {}
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.depth <= 1 && self.kept.len() + bytes.len() <= MAX_OUTLINE_BYTES {
            self.kept.extend_from_slice(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_that_is_broken_or_torn_inside_still_shows_its_id() {
        for result in [r#"{"a":NaN}}"#, r#"{"a":["to"#, "{"] {
            let text = format!(r#"{{"jsonrpc":"2.0","id":7,"result":{result}"#);
            let outline = outline_of(text.as_bytes());
            assert!(matches!(outline, Some(Message::Response { id, .. }) if id.get() == "7"));
        }
        assert!(outline_of(b"listening {on: [3000").is_none());
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn lines_do_not_depend_on_how_reads_fall(text in "[aé \n]{0,40}", size in 1..9_usize) {
            let mut lines = Lines::default();
            let reads = text.as_bytes().chunks(size).chain([&[][..]]);
            let found = reads.flat_map(|read| lines.push(read)).map(|frame| match frame {
                Frame::Whole(line) => String::from_utf8(line).unwrap(),
                Frame::TooLarge(_) => unreachable!(),
            });
            let expected = text.split('\n').filter(|line| !line.trim().is_empty());
            prop_assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
        }

        #[test]
        fn an_outline_keeps_the_top_level_only(text in r#"[a"\\{}\[\]]{0,12}"#, size in 1..9_usize) {
            let (nested, id) = (json!({"id": 0, "x": [text, {"y": text}]}), json!(text));
            let mut outline = Outline::default();
            for read in format!(r#"{{"result":{nested},"id":{id}}}"#).as_bytes().chunks(size) {
                outline.push(read);
            }
            let kept = String::from_utf8(outline.kept).unwrap();
            prop_assert_eq!(kept, format!(r#"{{"result":{{}},"id":{id}}}"#));
        }
    }
}
