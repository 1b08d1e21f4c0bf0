//! The daemon's latest events. Each reader takes them at its own pace, so none holds up anything.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use mcpx_api::{Question, Task, spell_time};
use mcpx_wire::{Object, Rule, to_json};
use tokio::sync::watch;

use crate::Store;
use crate::log::Entry;

/// Drops the oldest event once too many are kept.
pub(crate) const BACKLOG_LIMIT: Rule = Rule("events.backlog-limit");

const MAX_BACKLOG: usize = 1024;

/// A record becomes JSON only for a reader, so that a call does not pay for that.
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

impl Backlog {
    pub(crate) fn new() -> Self {
        Self(watch::Sender::new(Recent {
            floor: Timestamp::now().as_microsecond().unsigned_abs(),
            events: VecDeque::new(),
        }))
    }

    pub(crate) fn push_record(&self, entry: Arc<Entry>) {
        self.add(Event::Logged(entry));
    }

    pub(crate) fn push(&self, kind: &'static str, data: Object) {
        self.add(Event::Other(kind, timed(data)));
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

fn timed(data: Object) -> Object {
    data.with("time", &spell_time(Timestamp::now()))
}

pub struct Reader {
    recent: watch::Receiver<Recent>,
    last: u64,
}

impl Reader {
    /// The id of the event that it gave last, or began after.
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
            let recent = self.recent.wait_for(|it| it.newest() != last).await.ok()?;
            let place = last.checked_sub(recent.floor);
            let next = place.and_then(|place| recent.events.get(place as usize));
            self.last = next.map_or(recent.floor, |_| last + 1);
            next.cloned()
        };
        let (kind, data) = match event {
            Some(Event::Logged(entry)) => {
                let record = entry.describe();
                let mut data = Object::open(&to_json(&record)).unwrap_or_default();
                data.take("id");
                (record.kind, data)
            }
            Some(Event::Other(kind, data)) => (kind.to_owned(), data),
            None => ("gap".to_owned(), timed(Object::new())),
        };
        let data = data.with("type", &kind);
        Some((kind, data))
    }
}

impl Store {
    /// Returns at once. `data` must be small, and hold no secret.
    pub fn publish(&self, kind: &'static str, data: Object) {
        self.shared.events.push(kind, data);
    }

    /// The events after the one with this id, or else from now on.
    pub fn events(&self, after: Option<u64>) -> Reader {
        let recent = self.shared.events.0.subscribe();
        let last = after.unwrap_or_else(|| recent.borrow().newest());
        Reader { recent, last }
    }

    pub(crate) fn publish_task(&self, task: &Task) {
        let data = Object::new()
            .with("id", &task.id)
            .with("status", &task.status)
            .with("server", &task.server)
            .with("method", &task.method)
            .with("token", &task.token);
        self.publish("task", data);
    }

    pub(crate) fn publish_question(&self, question: &Question) {
        let data = Object::new()
            .with("id", &question.id)
            .with("status", &question.status)
            .with("server", &question.server)
            .with("method", &question.method)
            .with("task", &question.task)
            .with("token", &question.token);
        self.publish("question", data);
    }
}
