//! The outcome of a run, as its host gets it.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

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
    pub error: Option<ScriptError>,
    pub exit_code: u8,
    /// The generated files by name, if the plan keeps them.
    pub generated: Option<BTreeMap<String, String>>,
}

impl Ending {
    /// Reads the child's last message.
    pub(super) fn new(end: &Object, maps: &SourceMaps<'_>) -> Self {
        let error = end.get::<Object>("error").map(|error| {
            let text = |key| {
                let mut text = error.text(key).unwrap_or_default();
                text.truncate(text.floor_char_boundary(MAX_ERROR_BYTES));
                text
            };
            ScriptError {
                name: text("name"),
                message: maps.with_labels(text("message")),
                places: match error.get("place") {
                    Some(place) => vec![maps.relative(place)],
                    None => maps.places(&text("stack")),
                },
            }
        });
        let chosen = end.get::<u8>("exitCode");
        let chosen = chosen.filter(|code| *code != 0 && !is_hollow("exit"));
        Self {
            result: end.raw("result").map(ToOwned::to_owned),
            exit_code: chosen.unwrap_or(if error.is_some() { FAILED } else { 0 }),
            error,
            generated: None,
        }
    }

    /// The cause of its failure, for the log.
    pub fn failure(&self) -> Option<String> {
        let exited = || format!("it exited with {}", self.exit_code);
        let error = self.error.as_ref().map(ToString::to_string);
        error.or_else(|| (self.exit_code != 0).then(exited))
    }
}

#[derive(Clone, Debug, Default)]
pub struct ScriptError {
    /// The class of what was thrown. Empty if mcpx ended the run.
    pub name: String,
    pub message: String,
    /// The stack, with the innermost frame first.
    pub places: Vec<Place>,
}

impl Display for ScriptError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.name.is_empty() {
            write!(out, "{}: ", self.name)?;
        }
        out.write_str(&self.message)?;
        let mut places = self.places.iter();
        places.try_for_each(|place| write!(out, "\n    at {place}"))
    }
}

impl From<RunError> for Ending {
    fn from(error: RunError) -> Self {
        Self {
            error: Some(ScriptError {
                message: error.to_string().trim_end().to_owned(),
                ..ScriptError::default()
            }),
            exit_code: error.exit_code(),
            ..Self::default()
        }
    }
}

impl From<Ending> for ExecFrame {
    fn from(ending: Ending) -> Self {
        Self::End {
            result: ending.result,
            exit_code: ending.exit_code,
            error: ending.error.map(|error| error.to_string()),
            generated: ending.generated,
        }
    }
}
