//! The daemon's latest events. Each reader takes them at its own pace, so none holds up anything.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use mcpx_api::format_time;
use mcpx_wire::{Object, Rule, rule, to_json};
use tokio::sync::watch;

use crate::record::Entry;

/// Drops the oldest event once too many are kept.
pub(crate) const BACKLOG_LIMIT: Rule = rule!("events.backlog-limit");

const MAX_BACKLOG: usize = 1024;

/// An event. A log record becomes JSON only for a reader, so that a call does not pay for that.
#[derive(Clone)]
enum Event {
    Logged(Arc<Entry>),
    Other(&'static str, Object),
}

struct Recent {
    /// The id before that of the first event here. Ids count up from the microsecond at which the
    /// daemon started, so those of an earlier daemon are lower.
    floor: u64,
    events: VecDeque<Event>,
}

impl Recent {
    fn newest(&self) -> u64 {
        self.floor + self.events.len() as u64
    }
}

pub(crate) struct Backlog(watch::Sender<Recent>);

impl Default for Backlog {
    fn default() -> Self {
        let floor = Timestamp::now().as_microsecond().unsigned_abs();
        let events = VecDeque::new();
        Self(watch::Sender::new(Recent { floor, events }))
    }
}

impl Backlog {
    pub(crate) fn subscribe(&self, after: Option<u64>) -> EventReader {
        let recent = self.0.subscribe();
        let last = after.unwrap_or_else(|| recent.borrow().newest());
        EventReader { recent, last }
    }

    pub(crate) fn push_record(&self, entry: Arc<Entry>) {
        self.add(Event::Logged(entry));
    }

    pub(crate) fn push(&self, kind: &'static str, data: Object) {
        self.add(Event::Other(kind, with_time(data)));
    }

    fn add(&self, event: Event) {
        self.0.send_modify(|recent| {
            if BACKLOG_LIMIT.refuses(recent.events.len() >= MAX_BACKLOG) {
                recent.events.pop_front();
                recent.floor += 1;
            }
            recent.events.push_back(event);
        });
    }
}

fn with_time(data: Object) -> Object {
    data.with("time", &format_time(Timestamp::now()))
}

/// A position in the stream of events.
pub struct EventReader {
    recent: watch::Receiver<Recent>,
    last: u64,
}

impl EventReader {
    /// The id of the last event that was read, or that the reader began after.
    pub fn last(&self) -> u64 {
        self.last
    }

    /// The type and the data of the next event that is wanted. A `gap` stands for any that are no
    /// longer known.
    pub async fn next_that(
        &mut self,
        is_wanted: impl Fn(&str, &Object) -> bool,
    ) -> Option<(String, Object)> {
        loop {
            let (kind, data) = self.next().await?;
            if is_wanted(&kind, &data) {
                return Some((kind, data));
            }
        }
    }

    async fn next(&mut self) -> Option<(String, Object)> {
        let last = self.last;
        let event = {
            let has_news = |recent: &Recent| recent.newest() != last;
            let recent = self.recent.wait_for(has_news).await.ok()?;
            let index = last.checked_sub(recent.floor);
            let next = index.and_then(|index| recent.events.get(index as usize));
            self.last = next.map_or(recent.floor, |_| last + 1);
            next.cloned()
        };
        let (kind, data) = match event {
            Some(Event::Logged(entry)) => {
                let record = entry.to_record(0);
                let mut data = Object::open(&to_json(&record)).unwrap_or_default();
                data.take("id");
                (record.kind, data)
            }
            Some(Event::Other(kind, data)) => (kind.to_owned(), data),
            None => ("gap".to_owned(), with_time(Object::new())),
        };
        let data = data.with("type", &kind);
        Some((kind, data))
    }
}
