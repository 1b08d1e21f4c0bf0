//! How a run ended, and where in the user's source.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::Path;

use mcpx_wire::{Json, Object};
use serde::{Deserialize, Serialize};

use super::Run;
use super::entries::is_hollow;
use crate::protocol::{MODULE_PREFIX, Position, module_name};

pub(super) const FAILED: u8 = 1;
pub(super) const USAGE: u8 = 2;
pub const TIMED_OUT: u8 = 124;

const MAX_PLACES: usize = 10;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default)]
pub struct Ending {
    /// Nothing for `undefined`.
    pub result: Option<Json>,
    /// Nothing if the script chose its exit code itself.
    pub error: Option<ScriptError>,
    pub exit_code: u8,
    /// The generated files by name, if the plan keeps them.
    pub generated: Option<BTreeMap<String, String>>,
}

impl Ending {
    /// Why it did not succeed, for the log.
    pub fn failure(&self) -> Option<String> {
        let exited = || format!("it exited with {}", self.exit_code);
        let error = self.error.as_ref().map(ToString::to_string);
        error.or_else(|| (self.exit_code != 0).then(exited))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScriptError {
    /// The class of what was thrown. Empty if mcpx ended the run.
    pub name: String,
    pub message: String,
    /// The innermost first.
    pub places: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// A path, `script` for a snippet, or the name of a phase.
    pub file: String,
    /// From 1, as is `column`.
    pub line: u32,
    pub column: u32,
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Display for ScriptError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.name.is_empty() {
            write!(out, "{}: ", self.name)?;
        }
        out.write_str(&self.message)?;
        (self.places.iter()).try_for_each(|place| write!(out, "\n    at {place}"))
    }
}

/// What the child has made of one source.
#[derive(Deserialize)]
pub(super) struct Module {
    pub(super) index: usize,
    label: String,
    /// In the order of the generated code.
    positions: Vec<Position>,
    code: Option<String>,
}

/// Why mcpx ended a run.
pub(super) struct Stop {
    exit_code: u8,
    message: String,
}

impl Stop {
    pub(super) fn new(exit_code: u8, message: impl ToString) -> Self {
        Self {
            exit_code,
            message: message.to_string(),
        }
    }

    /// For `map_err`.
    pub(super) fn cannot<Cause: Display>(action: &str) -> impl Fn(Cause) -> Self {
        move |cause| Self::new(FAILED, format!("cannot {action}: {cause}"))
    }
}

impl From<Stop> for Ending {
    fn from(stop: Stop) -> Self {
        Self {
            error: Some(ScriptError {
                name: String::new(),
                message: stop.message,
                places: Vec::new(),
            }),
            exit_code: stop.exit_code,
            ..Self::default()
        }
    }
}

impl<H> Run<'_, H> {
    pub(super) fn ending(&self, end: &Object) -> Ending {
        let error = end.get::<Object>("error").map(|error| {
            let text = |key| {
                let mut text = error.text(key).unwrap_or_default();
                text.truncate(text.floor_char_boundary(MAX_MESSAGE_BYTES));
                text
            };
            let places = match error.get("place") {
                Some(place) => vec![place],
                None => self.places(&text("stack")),
            };
            ScriptError {
                name: text("name"),
                message: self.with_labels(text("message")),
                places: places.into_iter().map(|it| self.shortened(it)).collect(),
            }
        });
        let chosen = end.get::<u8>("exitCode");
        let chosen = chosen.filter(|code| *code != 0 && !is_hollow("exit"));
        Ending {
            result: end.raw("result").map(ToOwned::to_owned),
            exit_code: chosen.unwrap_or(if error.is_some() { FAILED } else { 0 }),
            error,
            generated: None,
        }
    }

    /// The frames of a stack that are in generated modules, as places in their sources.
    fn places(&self, stack: &str) -> Vec<Place> {
        let modules = self.modules.lock().unwrap();
        let frames = stack.lines().filter_map(frame).take(MAX_PLACES);
        let mut places = Vec::from_iter(frames.filter_map(|(index, line, column)| {
            let module = modules.get(&index)?;
            let [.., line, column] = nearest(&module.positions, line, column)?;
            Some(Place {
                file: module.label.clone(),
                line: line.saturating_add(1),
                column: column.saturating_add(1),
            })
        }));
        places.dedup();
        places
    }

    /// Output, with each stack that the script has printed in terms of its sources.
    pub(super) fn with_places(&self, text: String) -> String {
        if !text.contains(MODULE_PREFIX) {
            return text;
        }
        let (mut mapped, most) = (String::new(), text.len() + MAX_MESSAGE_BYTES);
        for line in text.split_inclusive('\n') {
            let is_frame = line.starts_with("    at ") && mapped.len() < most;
            match is_frame.then(|| self.places(line).pop()) {
                Some(Some(place)) => mapped += &format!("    at {}\n", self.shortened(place)),
                Some(None) if line.contains("(mcpx:") => {}
                _ => mapped += line,
            }
        }
        mapped
    }

    /// An engine knows a module only by its generated name.
    fn with_labels(&self, mut message: String) -> String {
        for (index, module) in self.modules.lock().unwrap().iter() {
            message = message.replacen(&module_name(*index), &module.label, 1);
            message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        }
        message
    }

    fn shortened(&self, mut place: Place) -> Place {
        if let Ok(relative) = Path::new(&place.file).strip_prefix(&self.plan.directory) {
            place.file = relative.to_string_lossy().into_owned();
        }
        place
    }

    pub(super) fn generated(&self) -> BTreeMap<String, String> {
        let modules = self.modules.lock().unwrap();
        let code = |module: &Module| module.code.clone().unwrap_or_default();
        modules
            .iter()
            .map(|(index, it)| (module_name(*index), code(it)))
            .collect()
    }

    pub(super) fn write_modules(&self, directory: &Path) -> Result<(), Stop> {
        for (name, code) in self.generated() {
            std::fs::write(directory.join(name), code)
                .map_err(Stop::cannot("write the generated files"))?;
        }
        Ok(())
    }
}

/// The module, line and column of `at f (mcpx-module-0.mjs:3:9)`. The last two count from 0.
fn frame(text: &str) -> Option<(usize, u32, u32)> {
    let (_, rest) = text.rsplit_once(MODULE_PREFIX)?;
    let (index, rest) = rest.split_once(".mjs:")?;
    let mut numbers = rest.trim_end_matches(')').split(':');
    let mut next = || numbers.next()?.parse::<u32>().ok()?.checked_sub(1);
    Some((index.parse().ok()?, next()?, next().unwrap_or(0)))
}

/// The last position on that line that is not past the column, or else its first.
fn nearest(positions: &[Position], line: u32, column: u32) -> Option<Position> {
    let past = positions.partition_point(|it| (it[0], it[1]) <= (line, column));
    let mut around = positions.iter().skip(past.saturating_sub(1)).take(2);
    around.find(|position| position[0] == line).copied()
}
