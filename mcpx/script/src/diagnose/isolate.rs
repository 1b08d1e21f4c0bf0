//! Keeps the parser from harming its caller.
//!
//! Deep nesting overflows its stack, and it backtracks at `(`, and for exponential time at `<`.
//! A source too small for either is parsed at once, and any other in a child process.

use std::io::{self, Read, Write};
use std::process::{Command, ExitCode, Stdio};
use std::{env, thread};

use rustix::process::{Resource, Rlimit, setrlimit};

use super::{Outline, walk};
use crate::recipe;

const CHILD_ARGUMENT: &str = "__outline";
const MAX_TAME_BYTES: usize = 2 << 10;
const MAX_TAME_PARENTHESES: usize = 16;
const MAX_TAME_ANGLES: usize = 4;
/// Ample for one level of nesting for each byte of a tame source. Only what is used is mapped.
const STACK_BYTES: usize = 64 << 20;
const MAX_OUTLINE_BYTES: u64 = 16 << 20;
const CHILD_LIMITS: [(Resource, u64); 3] = [
    (Resource::Core, 0),
    (Resource::Cpu, 5),
    (Resource::Data, 512 << 20),
];

/// Blocks while it parses. A recipe's holes count as values that are not known.
pub fn outline(source: &str) -> Outline {
    let source = recipe::without_holes(source);
    let is_tame = source.len() <= MAX_TAME_BYTES
        && source.matches('(').count() <= MAX_TAME_PARENTHESES
        && source.matches('<').count() <= MAX_TAME_ANGLES;
    let parse = if is_tame { on_thread } else { in_child };
    parse(&source).unwrap_or_else(|cause| Outline {
        syntax_errors: vec![(0, format!("the script cannot be parsed: {cause}"))],
        calls: Vec::new(),
    })
}

fn too_much() -> io::Error {
    io::Error::other("it nests too deeply, or is too complex")
}

fn on_thread(source: &str) -> io::Result<Outline> {
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(STACK_BYTES);
        let parser = parser.spawn_scoped(scope, || walk::outline(source))?;
        parser.join().map_err(|_| too_much())
    })
}

fn in_child(source: &str) -> io::Result<Outline> {
    let mut child = Command::new(crate::own_program()?)
        .arg(CHILD_ARGUMENT)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let (input, output) = (child.stdin.take(), child.stdout.take());
    let mut json = Vec::new();
    // The child reads all before it writes, and ends once either pipe is closed.
    let sent = input.expect("it is piped").write_all(source.as_bytes());
    let output = output.expect("it is piped");
    let read = output.take(MAX_OUTLINE_BYTES).read_to_end(&mut json);
    child.wait()?;
    sent.and(read)?;
    serde_json::from_slice(&json).map_err(|_| too_much())
}

/// Does the child's work, if this process is such a child.
pub fn serve_if_asked() -> Option<ExitCode> {
    env::args_os().nth(1).filter(|it| it == CHILD_ARGUMENT)?;
    for (resource, limit) in CHILD_LIMITS {
        let (current, maximum) = (Some(limit), Some(limit));
        // This fails only where the limit is lower already.
        let _ = setrlimit(resource, Rlimit { current, maximum });
    }
    let served = io::read_to_string(io::stdin())
        .and_then(|source| on_thread(&source))
        .and_then(|outline| io::stdout().write_all(&serde_json::to_vec(&outline)?));
    Some(served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}
