//! Notes what one parse does: the commands that it enters, and each argument that it takes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};

use crate::error::Result as ClapResult;
use crate::parser::{AnyValue, ArgMatcher, Identifier, ParseResult, Parser, ValueSource};
use crate::{Arg, Command, Id};

/// One time that an argument was given, as clap's `react` takes it.
#[derive(Clone)]
pub(super) struct Occurrence {
    pub(super) id: Id,
    pub(super) ident: Option<Identifier>,
    pub(super) source: ValueSource,
    pub(super) values: Vec<OsString>,
    pub(super) trailing_index: Option<usize>,
}

/// One command of a command line.
#[derive(Clone)]
pub(super) struct Level {
    address: *const Command,
    pub(super) name: String,
    pub(super) occurrences: Vec<Occurrence>,
}

#[derive(Default)]
struct Log {
    /// The root first.
    levels: Vec<Level>,
    values: HashMap<(*const Command, Id, OsString), AnyValue>,
    is_rebuilding: bool,
}

thread_local! {
    static LOG: RefCell<Option<Log>> = const { RefCell::new(None) };
}

fn with_log<T>(work: impl FnOnce(&mut Log) -> T) -> Option<T> {
    LOG.with_borrow_mut(|log| log.as_mut().map(work))
}

/// Keeps a log until it is dropped. A value parser may start a parse of its own.
pub(super) struct Logging {
    outer: Option<Log>,
}

impl Logging {
    pub(super) fn start() -> Self {
        let outer = LOG.replace(Some(Log::default()));
        Self { outer }
    }

    /// What the parse did. From here on, values come from the log.
    pub(super) fn levels(&self) -> Vec<Level> {
        let levels = with_log(|log| {
            log.is_rebuilding = true;
            std::mem::take(&mut log.levels)
        });
        levels.unwrap_or_default()
    }
}

impl Drop for Logging {
    fn drop(&mut self) {
        LOG.set(self.outer.take());
    }
}

pub(crate) fn enter(command: &Command) {
    with_log(|log| {
        log.levels.push(Level {
            address: command,
            name: command.get_name().to_owned(),
            occurrences: Vec::new(),
        });
    });
}

/// A value parser may read stdin or open a file, so a rebuild takes the value that it gave before.
pub(crate) fn parse_once(
    command: &Command,
    arg: &Arg,
    raw: &OsStr,
    parse: impl FnOnce() -> ClapResult<AnyValue>,
) -> ClapResult<AnyValue> {
    let key = || {
        (
            command as *const Command,
            arg.get_id().clone(),
            raw.to_owned(),
        )
    };
    let known = with_log(|log| {
        log.values
            .get(&key())
            .filter(|_| log.is_rebuilding)
            .cloned()
    });
    if let Some(value) = known.flatten() {
        return Ok(value);
    }
    let value = parse()?;
    with_log(|log| log.values.insert(key(), value.clone()));
    Ok(value)
}

impl Parser<'_> {
    pub(crate) fn react(
        &self,
        ident: Option<Identifier>,
        source: ValueSource,
        arg: &Arg,
        values: Vec<OsString>,
        trailing_index: Option<usize>,
        matcher: &mut ArgMatcher,
    ) -> ClapResult<ParseResult> {
        // The argument before this one may still wait for its turn.
        self.resolve_pending(matcher)?;
        let address: *const Command = &*self.cmd;
        with_log(|log| {
            let level = log.levels.iter_mut().find(|it| it.address == address);
            if let Some(level) = level.filter(|_| source != ValueSource::DefaultValue) {
                level.occurrences.push(Occurrence {
                    id: arg.get_id().clone(),
                    ident,
                    source,
                    values: values.clone(),
                    trailing_index,
                });
            }
        });
        self.react_unhooked(ident, source, arg, values, trailing_index, matcher)
    }
}
