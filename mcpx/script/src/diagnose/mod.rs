//! Finds a script's tool calls on its syntax tree, and checks them against the tools' schemas.

mod argument;
mod check;
mod isolate;
mod walk;

use serde::{Deserialize, Serialize};

pub use self::argument::Argument;
pub use self::check::{Fault, check};
pub use self::isolate::{outline, serve_if_asked};
use crate::identifier;

/// Below this, one name is not taken for a slip of another.
const MIN_LIKENESS: f64 = 0.5;
const MAX_LIKENED_CHARS: usize = 128;

/// What the syntax tree says of a script.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// Each with its offset in the source.
    pub syntax_errors: Vec<(u32, String)>,
    pub calls: Vec<Call>,
}

impl Outline {
    /// Each tool that is called, once, as `ns.tool`.
    pub fn tools(&self) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        let names = self.calls.iter().filter_map(Call::name);
        names.filter(|name| seen.insert(name.clone())).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub offset: u32,
    pub namespace: String,
    /// `None` if it is computed.
    pub tool: Option<String>,
    pub argument: Argument,
    /// Whether the script catches its failure, first looks whether the tool is there, or has
    /// switched it off.
    pub is_guarded: bool,
}

impl Call {
    pub fn name(&self) -> Option<String> {
        Some(format!("{}.{}", self.namespace, self.tool.as_ref()?))
    }
}

/// A call as a script would have it. `source` is the script that `argument` is from.
pub fn written(namespace: &str, tool: &str, argument: &Argument, source: &str) -> String {
    let access = |name: &str| match identifier(name) == name {
        true => format!(".{name}"),
        false => format!("[{}]", serde_json::Value::from(name)),
    };
    let argument = argument.is_given().then(|| argument.written(source));
    let (namespace, tool) = (access(namespace), access(tool));
    format!("tools{namespace}{tool}({})", argument.unwrap_or_default())
}

/// The line and the column, each from 1.
pub fn position(source: &str, offset: u32) -> (usize, usize) {
    let before = &source[..source.floor_char_boundary(offset as usize)];
    let last = before.rsplit('\n').next().unwrap_or_default();
    (before.matches('\n').count() + 1, last.chars().count() + 1)
}

/// The name that `wanted` is most likely a slip of, if any is near.
pub fn meant<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |text: &str| {
        let letters = text.chars().filter(|it| it.is_alphanumeric());
        String::from_iter(letters.take(MAX_LIKENED_CHARS)).to_lowercase()
    };
    let wanted = fold(wanted);
    let likeness = |name| {
        let name = fold(name);
        let by_edits = strsim::normalized_damerau_levenshtein(&wanted, &name);
        by_edits.max(strsim::sorensen_dice(&wanted, &name))
    };
    let near = known.map(|name| (likeness(name), name));
    let near = near.filter(|(likeness, _)| *likeness >= MIN_LIKENESS);
    Some(near.min_by(|a, b| b.0.total_cmp(&a.0))?.1)
}

#[cfg(test)]
mod tests;
