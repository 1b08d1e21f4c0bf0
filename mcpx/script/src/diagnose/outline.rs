//! The tool calls and syntax errors that a script's source shows.

use serde::{Deserialize, Serialize};

use super::argument::Argument;
use crate::names::identifier;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// Each message, with its offset in the source.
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
    /// The tool's name, unless it is computed.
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

/// The source text of a call. `source` is the script that `argument` is from.
pub fn written(namespace: &str, tool: &str, argument: &Argument, source: &str) -> String {
    let access = |name: &str| match identifier(name) == name {
        true => format!(".{name}"),
        false => format!("[{}]", serde_json::Value::from(name)),
    };
    let argument = argument.is_given().then(|| argument.written(source));
    let (namespace, tool) = (access(namespace), access(tool));
    format!("tools{namespace}{tool}({})", argument.unwrap_or_default())
}
