//! Declares, records and hollows the entries of one parse.

use std::process;
use std::sync::{Mutex, PoisonError};

use coverage_ledger_runtime::hooks::{self, Subject};
use coverage_ledger_runtime::{Declaration, Entry};

use super::log::{Level, Logging};
use super::rebuild::{Hollowed, Hollowing};
use super::tree::{Input, Lineage, REPEATED};
use super::{Options, NEXT};
use crate::error::{ErrorKind, Result as ClapResult};
use crate::{ArgMatches, Command};

/// The command whose credit waits for its outcome.
static PENDING: Mutex<Option<String>> = Mutex::new(None);
/// The kind and name of the input that a parse has hollowed.
static HOLLOWED: Mutex<Option<(&str, String)>> = Mutex::new(None);

impl Command {
    pub(crate) fn _do_parse(
        &mut self,
        raw_args: &mut clap_lex::RawArgs,
        cursor: clap_lex::ArgCursor,
    ) -> ClapResult<ArgMatches> {
        let options = NEXT.take();
        let Some(subject) = hooks::subject() else {
            return self._do_parse_unhooked(raw_args, cursor);
        };
        if hooks::is_registry_wanted() {
            hooks::answer(declarations(self, subject, options));
            // A parse that ignores errors only looks ahead, and the real one is yet to come.
            if !self.is_ignore_errors_set() {
                process::exit(0);
            }
        }
        // A derived tree is the same in every run. Another may be made from a test's data.
        if let Some(name) = options.derived_type {
            hooks::discover((subject.name, name), || {
                declarations(self, subject, options)
            });
        }

        let logging = Logging::start();
        let parsed = self._do_parse_unhooked(raw_args, cursor);
        let levels = logging.levels();
        match parsed {
            Ok(matches) => Ok(observe(self, subject, options, &levels, matches)),
            Err(error) => {
                if error.use_stderr() {
                    record_usage_error(
                        &Lineage::root(self, subject, options).along(&levels),
                        &levels,
                    );
                }
                Err(error)
            }
        }
    }
}

fn declarations(command: &Command, subject: Subject, options: Options) -> Vec<Declaration> {
    let mut tree = command.clone();
    tree._build_recursive(false);
    Lineage::root(&tree, subject, options).declarations()
}

fn entry_of(input: &Input) -> Entry<'_> {
    let entry = hooks::entry(input.kind, &input.name);
    input.facet.as_ref().map_or(entry, |it| entry.facet(it))
}

/// Records the entries of a command line that parsed. Exits if its command is hollowed.
fn observe(
    root: &mut Command,
    subject: Subject,
    options: Options,
    levels: &[Level],
    mut matches: ArgMatches,
) -> ArgMatches {
    let lineage = Lineage::root(root, subject, options).along(levels);
    let (inputs, command) = (lineage.inputs(levels, &matches), lineage.invoked(&matches));
    for input in inputs
        .iter()
        .filter(|it| it.facet.as_deref() == Some(REPEATED))
    {
        let declaration = || vec![Declaration::new("flag", &input.name).facets([REPEATED])];
        hooks::discover((REPEATED, &input.name), declaration);
    }
    let (hollow, live): (Vec<&Input>, Vec<&Input>) =
        (inputs.iter()).partition(|input| hooks::note_process_use(entry_of(input)));
    for input in live {
        entry_of(input).exercised();
    }
    if let Some(first) = hollow.first() {
        let entry = entry_of(first);
        let hollowing = Hollowing {
            levels,
            given: &matches,
            inputs: &hollow,
        };
        match hollowing.rebuild(root, options.is_usable) {
            None => hooks::is_unhollowable(entry),
            Some(Hollowed {
                rebuilt,
                is_made_up,
            }) => {
                if is_made_up {
                    hooks::used_stand_in(entry);
                }
                hooks::fire(entry);
                *lock(&HOLLOWED) = Some((first.kind, first.name.clone()));
                matches = rebuilt;
            }
        }
    }
    if let Some(command) = command {
        let entry = hooks::entry("cli", &command);
        // A parse that only looks ahead must not end the program in place of the real one.
        if !root.is_ignore_errors_set() && hooks::note_process_use(entry) && hooks::fire(entry) {
            process::exit(0);
        }
        // Refused until it says otherwise, since a failing command may never return here.
        entry.outcome(!options.reports_outcome);
        *lock(&PENDING) = Some(command);
    }
    matches
}

fn record_usage_error(lineage: &Lineage<'_>, levels: &[Level]) {
    for input in lineage.attempted(levels) {
        entry_of(&input).refused();
    }
    if let Some(command) = lineage.command_name() {
        hooks::entry("cli", &command).refused();
    }
}

/// Gives the parsed command its credit.
pub fn command_succeeded() {
    if let Some(command) = &*lock(&PENDING) {
        hooks::entry("cli", command).exercised();
    }
}

/// A derived type that misses its hollow input fails any test, which says nothing of that input.
pub(crate) fn note_raw_error(kind: ErrorKind) {
    if let (ErrorKind::MissingRequiredArgument, Some((kind, name))) = (kind, &*lock(&HOLLOWED)) {
        hooks::is_unhollowable(hooks::entry(kind, name));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
