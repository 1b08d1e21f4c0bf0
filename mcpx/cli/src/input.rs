//! Reads stdin: a command's whole input, or the answers of the user at a terminal.

use std::io::{self, IsTerminal, Read};

use mcpx_config::scripts;

use crate::error::{Error, Result};
use crate::output;

/// The word itself, or all of stdin if the word is `-`.
pub(crate) fn or_stdin(word: &str, max_bytes: usize) -> Result<String> {
    match word {
        "-" => scripts::read(io::stdin(), max_bytes).map_err(Error::cannot("read stdin")),
        _ => Ok(word.to_owned()),
    }
}

/// All the bytes of a source, or `None` if it has more than `limit`.
pub(crate) fn read_up_to(source: impl Read, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let length = source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((length <= limit).then_some(bytes))
}

/// Whether a user can see a prompt and answer it.
pub(crate) fn is_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Shows a prompt and reads the answer, which is `None` at the end of the input.
pub(crate) fn read_line(prompt: &str) -> Result<Option<String>> {
    output::write_stderr(prompt);
    let line = io::stdin().lines().next().transpose();
    line.map_err(Error::cannot("read the answer"))
}

/// Asks a question whose default answer is no.
pub(crate) fn confirm(question: &str) -> Result<bool> {
    let answer = read_line(&format!("{question} [y/N] "))?.unwrap_or_default();
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}
