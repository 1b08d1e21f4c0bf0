//! The outcome of a run, as its host gets it.

use std::collections::BTreeMap;

use mcpx_api::ExecFrame;
use mcpx_wire::{Json, Object};

use super::entries::is_hollow;
use super::error::{FAILED, RunError};
use super::source_maps::{MAX_ERROR_BYTES, SourceMaps};
use crate::protocol::Place;

#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// The script's value, unless that is `undefined`.
    pub result: Option<Json>,
    /// The error that ended it. There is none if the script chose its exit code itself.
    pub error: Option<String>,
    /// The line that the error points at, and the calls that were made. The log gets neither.
    pub details: Vec<String>,
    pub exit_code: u8,
    /// The generated files by name, if the plan keeps them.
    pub generated: Option<BTreeMap<String, String>>,
}

impl Ending {
    /// Reads the child's last message.
    pub(super) fn new(
        end: &Object,
        maps: &SourceMaps<'_>,
        excerpt: impl FnOnce(&[Place]) -> Option<String>,
    ) -> Self {
        let (error, places) = end.get("error").map(|error| describe(&error, maps)).unzip();
        let chosen = end.get::<u8>("exitCode");
        let chosen = chosen.filter(|code| *code != 0 && !is_hollow("exit"));
        Self {
            result: end.raw("result").map(ToOwned::to_owned),
            exit_code: chosen.unwrap_or(if error.is_some() { FAILED } else { 0 }),
            error,
            details: Vec::from_iter(places.and_then(|places| excerpt(&places))),
            generated: None,
        }
    }

    /// The cause of its failure, for the log.
    pub fn failure(&self) -> Option<String> {
        let exited = || format!("it exited with {}", self.exit_code);
        let error = self.error.clone();
        error.or_else(|| (self.exit_code != 0).then(exited))
    }
}

/// A thrown error as text: its class, its message, and its stack with the innermost frame first.
/// Also gives the places of that stack.
fn describe(error: &Object, maps: &SourceMaps<'_>) -> (String, Vec<Place>) {
    let text = |key| {
        let mut text = error.text(key).unwrap_or_default();
        text.truncate(text.floor_char_boundary(MAX_ERROR_BYTES));
        text
    };
    let (name, message) = (text("name"), maps.with_labels(text("message")));
    let separator = if name.is_empty() { "" } else { ": " };
    let places = match error.get("place") {
        Some(place) => vec![maps.relative(place)],
        None => maps.places(&text("stack")),
    };
    let frames = places.iter().map(|place| format!("\n    at {place}"));
    let frames: String = frames.collect();
    (format!("{name}{separator}{message}{frames}"), places)
}

impl From<RunError> for Ending {
    fn from(error: RunError) -> Self {
        Self {
            error: Some(error.to_string().trim_end().to_owned()),
            exit_code: error.exit_code(),
            ..Self::default()
        }
    }
}

impl From<Ending> for ExecFrame {
    fn from(ending: Ending) -> Self {
        let with_details = |error| [vec![error], ending.details].concat().join("\n");
        Self::End {
            result: ending.result,
            exit_code: ending.exit_code,
            error: ending.error.map(with_details),
            generated: ending.generated,
        }
    }
}
