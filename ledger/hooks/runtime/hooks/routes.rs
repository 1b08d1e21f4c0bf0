//! One request to a route.

use super::{entry, subject};
use crate::context::variable;
use crate::plan::PLAN;
use crate::{journal, switch, uses};

/// False where the subject declares its ops itself.
pub fn are_guarded() -> bool {
    subject().is_some() && PLAN.has_routes
}

/// What a test saw of an answer, apart from its content.
pub struct Answer<'a> {
    pub status: u16,
    /// An empty body of the same shape.
    pub body: &'a str,
    pub content_type: &'a str,
    /// Where a redirect leads, without which no client could follow it.
    pub location: &'a str,
}

pub enum Call {
    /// The handler must not run.
    Hollow(Answer<'static>),
    Live(Live),
}

pub struct Live {
    op: String,
    request: u64,
}

/// Starts a request to `op`, such as `GET /notes`.
pub fn call(op: String) -> Call {
    let entry = entry("op", &op);
    let request = uses::begin_request(entry);
    // A spared request has its answer in the list too.
    let seen = switch::is_selected(entry).then(next_answer);
    match seen.filter(|_| request.is_hollow && switch::fire(entry)) {
        Some(answer) => Call::Hollow(answer),
        None => Call::Live(Live {
            op,
            request: request.number,
        }),
    }
}

/// The answer that a control saw at this turn. After the last, that one is repeated.
fn next_answer() -> Answer<'static> {
    let turn = uses::count("answers").unwrap_or(1);
    let lines = variable("COVERAGE_LEDGER_ANSWERS")
        .unwrap_or_default()
        .lines();
    let line = lines.take(turn as usize).last().unwrap_or_default();
    let mut words = line.split('\t');
    Answer {
        status: words.next().and_then(|it| it.parse().ok()).unwrap_or(200),
        body: words.next().unwrap_or_default(),
        content_type: words.next().unwrap_or_default(),
        location: words.next().unwrap_or_default(),
    }
}

impl Live {
    /// Only a replay needs the shape of the body.
    pub fn wants_shape(&self) -> bool {
        switch::is_replay()
    }

    /// A redirect is a success.
    pub fn answered(self, answer: &Answer<'_>) {
        let Answer {
            status,
            body,
            content_type,
            location,
        } = answer;
        let succeeded = *status < 400;
        let event = if succeeded { "exercised" } else { "refused" };
        journal::record(event, entry("op", &self.op));
        let line = format!("{status}\t{body}\t{content_type}\t{location}");
        uses::end_numbered_request(self.request, succeeded, &line);
    }
}
