//! The modules that the child has generated, and the map from them to the user's source.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use serde::Deserialize;

use crate::protocol::{MODULE_PREFIX, Place, Position, module_name};

const MAX_PLACES: usize = 10;
pub(super) const MAX_ERROR_BYTES: usize = 64 << 10;

/// The generated code, by the names of its files.
pub(super) type Generated = BTreeMap<String, String>;

/// The code that the child has generated from one source.
#[derive(Deserialize)]
pub(super) struct Module {
    index: usize,
    label: String,
    /// The source map, in the order of the generated code.
    positions: Vec<Position>,
    code: Option<String>,
}

pub(super) struct SourceMaps<'a> {
    /// The directory that paths are shown relative to.
    pub(super) directory: &'a Path,
    pub(super) modules: Mutex<BTreeMap<usize, Module>>,
}

impl SourceMaps<'_> {
    pub(super) fn insert(&self, module: Module) {
        self.modules.lock().unwrap().insert(module.index, module);
    }

    /// The frames of a stack that are in generated modules, as places in their sources.
    pub(super) fn places(&self, stack: &str) -> Vec<Place> {
        let modules = self.modules.lock().unwrap();
        let frames = stack.lines().filter_map(frame).take(MAX_PLACES);
        let places = frames.filter_map(|(index, line, column)| {
            let module = modules.get(&index)?;
            let [.., line, column] = nearest(&module.positions, line, column)?;
            Some(self.relative(Place {
                file: module.label.clone(),
                line: line.saturating_add(1),
                column: column.saturating_add(1),
            }))
        });
        let mut places: Vec<_> = places.collect();
        places.dedup();
        places
    }

    /// Output, with each stack that the script has printed in terms of its sources.
    pub(super) fn with_places(&self, text: String) -> String {
        if !text.contains(MODULE_PREFIX) {
            return text;
        }
        let mut mapped = String::new();
        for line in text.split_inclusive('\n') {
            let is_frame =
                line.starts_with("    at ") && mapped.len() < text.len() + MAX_ERROR_BYTES;
            match is_frame.then(|| self.places(line).pop()) {
                Some(Some(place)) => mapped += &format!("    at {place}\n"),
                Some(None) if line.contains("(mcpx:") => {}
                _ => mapped += line,
            }
        }
        mapped
    }

    /// A message with the label of each module, which an engine knows only by its generated name.
    pub(super) fn with_labels(&self, mut message: String) -> String {
        for (index, module) in self.modules.lock().unwrap().iter() {
            message = message.replacen(&module_name(*index), &module.label, 1);
            message.truncate(message.floor_char_boundary(MAX_ERROR_BYTES));
        }
        message
    }

    pub(super) fn relative(&self, mut place: Place) -> Place {
        if let Ok(relative) = Path::new(&place.file).strip_prefix(self.directory) {
            place.file = relative.to_string_lossy().into_owned();
        }
        place
    }

    pub(super) fn generated(&self) -> Generated {
        let code = |module: &Module| module.code.clone().unwrap_or_default();
        let file = |module: &Module| (module_name(module.index), code(module));
        self.modules.lock().unwrap().values().map(file).collect()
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
    let past = positions.partition_point(|at| (at[0], at[1]) <= (line, column));
    let mut around = positions.iter().skip(past.saturating_sub(1)).take(2);
    around.find(|position| position[0] == line).copied()
}
