//! Parses server-sent events in bounded memory, however the reads fall.

use std::mem;
use std::time::Duration;

use mcpx_wire::{Collector, Frame};

/// The limit on any line but data. A longer one is ignored.
const MAX_FIELD_BYTES: usize = 4096;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Event {
    pub(super) name: String,
    pub(super) data: Frame,
}

/// What outlasts one stream, in order to resume it.
#[derive(Clone, Default)]
pub(super) struct Position {
    pub(super) last_id: Option<Vec<u8>>,
    pub(super) retry: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Parser {
    pub(super) position: Position,
    /// The line so far, unless it is data.
    line: Vec<u8>,
    within: Within,
    follows_return: bool,
    name: String,
    id: Option<Vec<u8>>,
    data: Option<Collector>,
}

#[derive(Default, PartialEq)]
enum Within {
    #[default]
    Name,
    Value,
    /// Where one space is skipped.
    StartOfData,
    Data,
}

impl Parser {
    /// The events that `read` completes, but for those with no data.
    pub(super) fn push(&mut self, mut read: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        while !read.is_empty() {
            if mem::take(&mut self.follows_return) && read[0] == b'\n' {
                read = &read[1..];
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', read) else {
                self.extend_line(read);
                break;
            };
            self.extend_line(&read[..end]);
            events.extend(self.end_line());
            self.follows_return = read[end] == b'\r';
            read = &read[end + 1..];
        }
        events
    }

    fn extend_line(&mut self, mut piece: &[u8]) {
        if self.within == Within::Name
            && let Some(colon) = memchr::memchr(b':', piece)
        {
            self.keep(&piece[..=colon]);
            piece = &piece[colon + 1..];
            self.within = Within::Value;
            if self.field().0 == b"data" {
                self.begin_data();
                self.within = Within::StartOfData;
            }
        }
        if self.within == Within::StartOfData && !piece.is_empty() {
            piece = piece.strip_prefix(b" ").unwrap_or(piece);
            self.within = Within::Data;
        }
        match (&self.within, &mut self.data) {
            (Within::Data, Some(data)) => data.push(piece),
            _ => self.keep(piece),
        }
    }

    fn keep(&mut self, piece: &[u8]) {
        let room = (MAX_FIELD_BYTES + 1).saturating_sub(self.line.len());
        self.line.extend(piece.iter().take(room));
    }

    fn begin_data(&mut self) {
        match &mut self.data {
            Some(data) => data.push(b"\n"),
            None => self.data = Some(Collector::default()),
        }
    }

    fn field(&self) -> (&[u8], &[u8]) {
        let line = self.line.strip_prefix(BYTE_ORDER_MARK);
        let mut parts = line.unwrap_or(&self.line).splitn(2, |byte| *byte == b':');
        let (name, value) = (parts.next(), parts.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        (name.unwrap_or_default(), value)
    }

    fn end_line(&mut self) -> Option<Event> {
        if self.line.is_empty() {
            return self.dispatch();
        }
        let text = |value| String::from_utf8_lossy(value).into_owned();
        match self.field() {
            _ if self.line.len() > MAX_FIELD_BYTES => {}
            (b"data", _) if self.within == Within::Name => self.begin_data(),
            (b"event", name) => self.name = text(name),
            (b"id", id) if !id.contains(&0) => self.id = Some(id.to_vec()),
            (b"retry", digits) => {
                let retry = text(digits).parse().ok().map(Duration::from_millis);
                self.position.retry = retry.or(self.position.retry);
            }
            _ => {}
        }
        self.line.clear();
        self.within = Within::Name;
        None
    }

    /// An id counts only once its event is whole, so that a torn event is sent again.
    fn dispatch(&mut self) -> Option<Event> {
        if let Some(id) = self.id.take() {
            self.position.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let name = mem::take(&mut self.name);
        match self.data.take()?.finish() {
            Frame::Whole(data) if data.trim_ascii().is_empty() => None,
            data => Some(Event { name, data }),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    type Parsed = (String, Vec<u8>);

    fn parse(stream: &[u8], size: usize) -> (Vec<Parsed>, Option<Vec<u8>>) {
        let mut parser = Parser::default();
        let events = stream.chunks(size).flat_map(|read| parser.push(read));
        let events = events.map(|event| match event.data {
            Frame::Whole(data) => (event.name, data),
            Frame::TooLarge(_) => unreachable!(),
        });
        (events.collect(), parser.position.last_id)
    }

    #[test]
    fn the_id_of_a_torn_event_is_not_resumed_from() {
        let (events, id) = parse(b"id: 1\ndata\n\nid: 2\ndata: torn\n", 99);
        assert_eq!((events.len(), id), (0, Some(b"1".to_vec())));
    }

    proptest! {
        #![proptest_config(mcpx_fuzz::seeded())]

        #[test]
        fn events_survive_any_line_ending_and_any_reads(
            events in vec(("[a-z]{0,3}", "[aé: \n]{0,9}x"), 0..4),
            ending in "\n|\r|\r\n",
            mark in "\u{feff}?",
            size in 1..9_usize,
        ) {
            let mut stream = mark;
            for (name, data) in &events {
                let data = data.replace('\n', "\ndata: ");
                stream += &format!("data: {data}\n: comment\nevent:{name}\n\ndata:\n\n");
            }
            let expected = events.into_iter().map(|(name, data)| (name, data.into_bytes()));
            let (found, _) = parse(stream.replace('\n', &ending).as_bytes(), size);
            prop_assert_eq!(found, Vec::from_iter(expected));
        }

        #[test]
        fn any_stream_reads_the_same_in_pieces(
            stream in "(data|id|retry|event|:| |1|\r|\n){0,30}",
            size in 1..5_usize,
        ) {
            prop_assert_eq!(parse(stream.as_bytes(), size), parse(stream.as_bytes(), 999));
        }
    }
}
