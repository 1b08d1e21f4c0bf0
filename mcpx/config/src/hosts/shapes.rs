//! Rewrites the entries that only one host writes into the shape that the others share.

use mcpx_wire::value::{items, text};
use serde_json::Value;

use super::candidate::Fields;
use super::references::Syntax;
use crate::fault::{Fault, Result};

/// The keys that hosts also write with no value, beside the one that counts, as they do URLs.
const MAY_BE_EMPTY: [&str; 3] = ["command", "cwd", "description"];
const URL_KEYS: [&str; 3] = ["httpUrl", "serverUrl", "url"];

/// The entry in the common shape. It fails for one that only its own host can run.
pub(super) fn common(entry: &Value, syntax: Syntax, notes: &mut Vec<String>) -> Result<Value> {
    let Some(mut fields) = entry.as_object().cloned() else {
        return Ok(entry.clone());
    };
    match syntax {
        Syntax::Goose => from_goose(&mut fields, notes)?,
        Syntax::Zed => from_zed(&mut fields)?,
        _ => {}
    }
    // These two are Cline's.
    lift(&mut fields, "transport");
    rename(&mut fields, "transportType", "type");
    let may_be_empty = |key: &str| MAY_BE_EMPTY.contains(&key) || URL_KEYS.contains(&key);
    fields.retain(|key, value| *value != "" || !may_be_empty(key));
    // Gemini CLI prefers `httpUrl`.
    if fields.get("httpUrl").is_some_and(Value::is_string) {
        fields.remove("url");
    }
    let has_url = URL_KEYS
        .iter()
        .any(|key| fields.get(*key).is_some_and(Value::is_string));
    if has_url && fields.contains_key("command") {
        match fields.get("type").and_then(Value::as_str) {
            Some("stdio" | "local") => fields.retain(|key, _| !URL_KEYS.contains(&key.as_str())),
            Some(_) => _ = fields.remove("command"),
            None => {}
        }
    }
    Ok(fields.into())
}

fn from_zed(fields: &mut Fields) -> Result<()> {
    // Zed once kept the program's `path`, `args` and `env` under `command`.
    lift(fields, "command");
    rename(fields, "path", "command");
    fields.remove("source");
    let is_extension = !fields.contains_key("command") && !fields.contains_key("url");
    if fields.remove("settings").is_some() && is_extension {
        return Err(Fault::rejected(
            "it",
            "is an extension, which only Zed can run",
        ));
    }
    Ok(())
}

fn from_goose(fields: &mut Fields, notes: &mut Vec<String>) -> Result<()> {
    if !fields.contains_key("cmd") && !fields.contains_key("uri") {
        return Err(Fault::rejected(
            "it",
            "is a part of Goose, and no MCP server",
        ));
    }
    for label in ["bundled", "display_name", "name"] {
        fields.remove(label);
    }
    // An empty list allows every tool.
    fields.retain(|key, value| key != "available_tools" || items(value).next().is_some());
    rename(fields, "available_tools", "tools");
    rename(fields, "cmd", "command");
    rename(fields, "envs", "env");
    rename(fields, "uri", "url");
    for name in items(&fields.remove("env_keys").unwrap_or_default()).map(text) {
        let variables = fields.entry("env").or_insert(Value::Null);
        if variables.is_null() || variables.is_object() && variables.get(name).is_none() {
            variables[name] = Value::Null;
            notes.push(format!("only Goose has the value of `{name}`; set {name}"));
        }
    }
    Ok(())
}

/// Moves the members of the object under `key`, if there is one, up beside the others.
fn lift(fields: &mut Fields, key: &str) {
    if let Some(Value::Object(inner)) = fields.get(key).cloned() {
        fields.remove(key);
        fields.extend(inner);
    }
}

/// Gives a key its usual name, unless the entry has that too.
fn rename(fields: &mut Fields, own: &str, usual: &str) {
    if let Some(value) = fields.remove(own) {
        fields.entry(usual).or_insert(value);
    }
}
