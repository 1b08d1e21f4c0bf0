//! Ties each use of an entry in a replay to the request or command that it served.
//!
//! From a control's uses the ledger learns which of them ended in a refusal. It can then spare those
//! in a hollow run, to see whether a test notices the others. Uses are numbered in the order of time,
//! across processes.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use crate::context::variable;
use crate::{Entry, journal, switch};

/// The process as a whole, or one request that it serves.
struct Scope {
    /// 0 for the process.
    number: u64,
    /// The entry that dispatches the request, by its JSON names.
    owner: String,
    /// The entries used in it so far, each with whether it is to be hollowed there.
    used: Vec<(String, bool)>,
}

struct Scopes {
    process: Scope,
    /// The requests with no outcome yet, the newest last.
    open: Vec<Scope>,
    begun: u64,
}

static SCOPES: Mutex<Scopes> = Mutex::new(Scopes {
    process: Scope::new(0, String::new()),
    open: Vec::new(),
    begun: 0,
});

/// The numbers of the uses that the switch leaves alone.
static SPARED: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let list = variable("COVERAGE_LEDGER_SPARE").unwrap_or_default();
    let numbers = list.split(',').filter_map(|number| number.parse().ok());
    numbers.collect()
});

pub(crate) struct Request {
    /// 0 outside a replay.
    pub(crate) number: u64,
    pub(crate) is_hollow: bool,
}

/// Notes that `entry` starts to serve a request.
pub(crate) fn begin_request(entry: Entry<'_>) -> Request {
    let Some(mut scopes) = scopes() else {
        let (number, is_hollow) = (0, switch::is_selected(entry));
        return Request { number, is_hollow };
    };
    scopes.begun += 1;
    let mut scope = Scope::new(scopes.begun, journal::names(entry));
    let (number, is_hollow) = (scope.number, scope.note(entry));
    if !is_hollow {
        scopes.open.push(scope);
    }
    Request { number, is_hollow }
}

/// Notes the outcome of the newest request that `entry` serves, if it serves any.
pub(crate) fn end_newest_request(entry: Entry<'_>, succeeded: bool) {
    if switch::is_replay() {
        let owner = journal::names(entry);
        end_request(|open| open.owner == owner, &format!("\"ok\":{succeeded}"));
    }
}

/// Notes the outcome of a request, with what its answer looked like.
pub(crate) fn end_numbered_request(number: u64, succeeded: bool, answer: &str) {
    let answer = crate::json::string(answer);
    let members = format!("\"ok\":{succeeded},\"answer\":{answer}");
    end_request(|open| open.number == number, &members);
}

fn end_request(is_it: impl Fn(&Scope) -> bool, members: &str) {
    let Some(mut scopes) = scopes() else { return };
    if let Some(index) = scopes.open.iter().rposition(is_it) {
        let number = scopes.open.remove(index).number;
        journal::append(&format!(
            "\"event\":\"answered\",\"request\":{number},{members}"
        ));
    }
}

/// Notes a use by the newest open request, or else by the process, and says whether to hollow it.
pub(crate) fn note_use(entry: Entry<'_>) -> bool {
    let Some(mut scopes) = scopes() else {
        return switch::is_selected(entry);
    };
    let Scopes { process, open, .. } = &mut *scopes;
    open.last_mut().unwrap_or(process).note(entry)
}

/// Notes a use by the process as a whole, and says whether to hollow it.
pub fn note_process_use(entry: Entry<'_>) -> bool {
    match scopes() {
        Some(mut scopes) => scopes.process.note(entry),
        None => switch::is_selected(entry),
    }
}

/// `None` outside a replay, where uses are not tracked.
fn scopes() -> Option<MutexGuard<'static, Scopes>> {
    switch::start();
    switch::is_replay().then(|| SCOPES.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Scope {
    const fn new(number: u64, owner: String) -> Self {
        Self {
            number,
            owner,
            used: Vec::new(),
        }
    }

    /// However often a scope asks about an entry, that is one use, with one answer.
    fn note(&mut self, entry: Entry<'_>) -> bool {
        let names = journal::names(entry);
        if let Some((_, is_hollow)) = self.used.iter().find(|(used, _)| *used == names) {
            return *is_hollow;
        }
        let (request, at) = (self.number, journal::nanos(SystemTime::now()));
        journal::append(&format!(
            "\"event\":\"used\",{names},\"request\":{request},\"at\":{at}"
        ));
        let is_hollow = switch::is_selected(entry) && !is_next_use_spared();
        self.used.push((names, is_hollow));
        is_hollow
    }
}

fn is_next_use_spared() -> bool {
    !SPARED.is_empty() && count("uses").is_some_and(|number| SPARED.contains(&number))
}

/// Takes the next number, from 1, by appending one byte to a file that a replay's processes share.
pub(crate) fn count(counter: &str) -> Option<u64> {
    let path = Path::new(variable("COVERAGE_LEDGER_DIR")?).join(counter);
    let mut file = File::options().append(true).create(true).open(path).ok()?;
    file.write_all(b".").ok()?;
    file.stream_position().ok()
}
