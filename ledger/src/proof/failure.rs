//! Finds where a test failed, in what it wrote to standard error.

use std::io::{BufRead, BufReader, Read};

use crate::format::Failure;

const MAX_LINE_BYTES: u64 = 4096;
const MAX_MESSAGE_LINES: usize = 12;
const MAX_MESSAGE_CHARS: usize = 1000;

/// Reads to the end, in bounded memory. `test` is the test's name, which its thread has too.
///
/// The failure is the last panic of that thread, else the last of any, else the last error or line.
pub(super) fn read_failure(output: impl Read, test: &str) -> Failure {
    let mut output = BufReader::new(output);
    let (mut failure, mut best) = (Failure::default(), Source::Line);
    let mut lines_wanted = 0;
    let mut bytes = Vec::new();
    loop {
        bytes.clear();
        let mut limited = output.by_ref().take(MAX_LINE_BYTES);
        if !limited.read_until(b'\n', &mut bytes).is_ok_and(|n| n > 0) {
            break;
        }
        if !bytes.ends_with(b"\n") {
            let _ = output.skip_until(b'\n');
        }
        let line = String::from_utf8_lossy(&strip_ansi_escapes::strip(&bytes)).into_owned();
        let line = line.trim_end();
        let (source, found) = classify(line, test);
        if line.starts_with("note: run with `RUST_BACKTRACE") || line == "stack backtrace:" {
            lines_wanted = 0;
        } else if source == Source::Line && lines_wanted > 0 {
            lines_wanted -= 1;
            failure.message.extend([line, "\n"]);
        } else if source >= best && !line.is_empty() {
            (best, failure) = (source, found);
            lines_wanted = if source > Source::Error {
                MAX_MESSAGE_LINES
            } else {
                0
            };
        } else {
            lines_wanted = 0;
        }
    }
    failure.message = format!("{:.MAX_MESSAGE_CHARS$}", failure.message.trim());
    failure
}

/// What starts a failure, from the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Line,
    /// What the test harness prints for a test that returns `Err`.
    Error,
    OtherThread,
    TestThread,
}

fn classify(line: &str, test: &str) -> (Source, Failure) {
    let text = |source: Source| {
        let message = line.to_owned();
        (
            source,
            Failure {
                message,
                ..Failure::default()
            },
        )
    };
    match parse_panic(line) {
        Some((thread, failure)) if thread == test => (Source::TestThread, failure),
        Some((_, failure)) => (Source::OtherThread, failure),
        None if line.starts_with("Error: ") => text(Source::Error),
        None => text(Source::Line),
    }
}

/// Reads `thread 'NAME' (ID) panicked at FILE:LINE:COLUMN:`, in which the id is optional.
fn parse_panic(line: &str) -> Option<(&str, Failure)> {
    let (thread, place) = line
        .strip_prefix("thread '")?
        .rsplit_once(" panicked at ")?;
    let (file_and_line, _column) = place.strip_suffix(':')?.rsplit_once(':')?;
    let (file, line) = file_and_line.rsplit_once(':')?;
    let failure = Failure {
        file: Some(file.to_owned()),
        line: Some(line.parse().ok()?),
        ..Failure::default()
    };
    Some((thread.rsplit_once('\'')?.0, failure))
}

#[cfg(test)]
mod tests {
    use super::{MAX_MESSAGE_CHARS, read_failure};

    const PANIC: &str = "\nthread 'a::b' (71) panicked at tests/a b.rs:7:5:\n\x1b[31mnot equal\x1b[0m\n  \
                         left: 1\nnote: run with `RUST_BACKTRACE=1` environment variable\nthe log\n";

    fn read(output: &str) -> (Option<String>, String) {
        let failure = read_failure(output.as_bytes(), "a::b");
        (failure.place(), failure.message)
    }

    #[test]
    fn the_panic_of_the_test_outranks_what_surrounds_it() {
        let other = "thread '<unnamed>' panicked at src/x.rs:1:1:\nboom\n";
        let long = "x".repeat(100_000);
        for output in [
            PANIC.to_owned(),
            format!("{other}{long}\n{PANIC}{other}Error: no\n"),
        ] {
            let expected = (Some("tests/a b.rs:7".into()), "not equal\n  left: 1".into());
            assert_eq!(read(&output), expected);
        }
        assert_eq!(read(other), (Some("src/x.rs:1".into()), "boom".into()));
    }

    #[test]
    fn a_test_that_does_not_panic_has_only_a_message() {
        assert_eq!(read("a\nError: gone\nb\n"), (None, "Error: gone".into()));
        assert_eq!(read("a\r\nb\r\n\r\n"), (None, "b".into()));
    }

    #[test]
    fn any_output_gives_a_short_message() {
        mcpx_fuzz::bytes(
            &[PANIC, &PANIC.replace("left", &"é".repeat(3000))],
            |output| {
                let message = read_failure(output, "a::b").message;
                assert!(message.chars().count() <= MAX_MESSAGE_CHARS);
            },
        );
    }
}
