//! Runs the parser where it cannot crash or stall its caller.
//!
//! Deep nesting overflows its stack, and it backtracks at `(`, and for exponential time at `<`.
//! A source too small for either is parsed at once, and any other in a child process.

use std::io::{self, Read, Write};
use std::process::{Command, ExitCode, Stdio};
use std::{env, thread};

use rustix::process::Resource;

use super::outline::Outline;
use super::walk;
use crate::holes;
use crate::protocol::{lower_limit, own_program};

const CHILD_ARGUMENT: &str = "__outline";
const MAX_SMALL_BYTES: usize = 2 << 10;
const MAX_SMALL_PARENTHESES: usize = 16;
const MAX_SMALL_ANGLES: usize = 4;
/// The parser's stack: ample for one level of nesting for each byte of a small source.
const STACK_BYTES: usize = 64 << 20;
const MAX_OUTLINE_BYTES: u64 = 16 << 20;
const MAX_CPU_SECONDS: u64 = 5;
const MAX_DATA_BYTES: u64 = 512 << 20;

/// Parses a script, and blocks meanwhile. A recipe's holes count as values that are not known.
pub fn outline(source: &str) -> Outline {
    let source = holes::without_holes(source);
    let is_small = source.len() <= MAX_SMALL_BYTES
        && source.matches('(').count() <= MAX_SMALL_PARENTHESES
        && source.matches('<').count() <= MAX_SMALL_ANGLES;
    let parse = if is_small { on_thread } else { in_child };
    parse(&source).unwrap_or_else(|cause| Outline {
        syntax_errors: vec![(0, format!("the script cannot be parsed: {cause}"))],
        calls: Vec::new(),
    })
}

fn too_complex() -> io::Error {
    io::Error::other("it nests too deeply, or is too complex")
}

fn on_thread(source: &str) -> io::Result<Outline> {
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(STACK_BYTES);
        let parser = parser.spawn_scoped(scope, || walk::outline(source))?;
        parser.join().map_err(|_| too_complex())
    })
}

fn in_child(source: &str) -> io::Result<Outline> {
    let mut child = Command::new(own_program()?)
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
    serde_json::from_slice(&json).map_err(|_| too_complex())
}

/// Does the child's work, if this process is such a child.
pub fn serve_if_asked() -> Option<ExitCode> {
    let argument = env::args_os().nth(1);
    argument.filter(|word| word == CHILD_ARGUMENT)?;
    lower_limit(Resource::Core, 0);
    lower_limit(Resource::Cpu, MAX_CPU_SECONDS);
    lower_limit(Resource::Data, MAX_DATA_BYTES);
    let served = io::read_to_string(io::stdin())
        .and_then(|source| on_thread(&source))
        .and_then(|outline| io::stdout().write_all(&serde_json::to_vec(&outline)?));
    Some(served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}
