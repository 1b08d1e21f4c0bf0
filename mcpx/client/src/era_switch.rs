//! Moves a server that speaks both eras to the one in which it can ask its questions.
//!
//! Python's servers offer 2026-07-28, but `ctx.elicit` fails there, after part of the tool has run.
//! So FastMCP, whose tools show what it is, gets a handshake before any call. The other way is
//! safe to learn late: a tool that asks in rounds expects to be called again.

use mcpx_wire::{Object, RpcError, content, meta};

use crate::era::{Era, EraFile};
use crate::error::Error;
use crate::instance::Instance;
use crate::list::List;

/// What FastMCP and the Python SDK say when a tool pushes a question at 2026-07-28.
const CANNOT_PUSH: [&str; 2] = [
    "server-initiated requests is unavailable on 2026-07-28",
    "has no back-channel for server-initiated requests",
];
/// What FastMCP says when a tool asks in rounds after a handshake.
const CANNOT_RETURN_ROUND: &str = "returned an InputRequiredResult";

impl Instance {
    /// The record of its era, if that may be switched and the instance is in this one.
    fn switch_from(&self, era: Era) -> Option<&EraFile> {
        let is_in_era = Era::of(self.connection.revision()) == era;
        self.era_file.as_ref().filter(|_| is_in_era)
    }

    /// Whether its tools show it to be FastMCP, and nothing speaks for the modern era. Its tasks
    /// would, since it has them only there.
    pub fn prefers_handshake(&self) -> bool {
        let is_marked = |tool: &Object| meta::of(tool).raw("fastmcp").is_some();
        let is_fastmcp = || {
            let tools = self.cache().get(List::Tools)?;
            Some(is_marked(&tools.items.first()?.definition))
        };
        self.switch_from(Era::Modern)
            .is_some_and(|file| !file.was_switched)
            && is_fastmcp() == Some(true)
            && meta::extension(&self.server_info.capabilities, meta::TASKS_EXTENSION).is_none()
    }

    /// Whether it has a handshake only because it was switched.
    pub fn has_left_modern_era(&self) -> bool {
        self.switch_from(Era::Legacy)
            .is_some_and(|file| file.was_switched)
    }

    /// Whether a call failed because the server cannot ask its question in this era.
    pub fn needs_other_era(&self, outcome: &Result<Object, Error>) -> bool {
        let cannot_push = |text: String| CANNOT_PUSH.iter().any(|words| text.contains(words));
        match outcome {
            Err(Error::Rejected(error)) if self.has_left_modern_era() => {
                error.code() == Some(RpcError::INVALID_PARAMS)
                    && error.to_string().contains(CANNOT_RETURN_ROUND)
            }
            _ if self.switch_from(Era::Modern).is_none() => false,
            Ok(result) => content::is_error(result) && cannot_push(content::text_of(result)),
            Err(error) => cannot_push(error.to_string()),
        }
    }

    /// Has the server's next instances try its other era first. Returns whether they will.
    pub fn switch_era(&self) -> bool {
        let other = match Era::of(self.connection.revision()) {
            Era::Legacy => Era::Modern,
            Era::Modern => Era::Legacy,
        };
        let Some(file) = &self.era_file else {
            return false;
        };
        if let Err(error) = file.write(other, true) {
            let message = format!("its era was not changed: {error}");
            self.connection.warn(&message);
        }
        file.read() == Some(other)
    }
}
