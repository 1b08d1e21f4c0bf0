//! Adds many servers to a config file in one edit.

use jsonc_parser::cst::{CstInputValue, CstObject};
use serde_json::{Map, Value, json};

use crate::document::{self, SERVERS_KEY};
use crate::edit::{edit, input};
use crate::import::parse_json;
use crate::{ConfigFile, Error, Server};

/// The fields of an entry of `mcpServers`.
pub type Fields = Map<String, Value>;

/// These are written first, as a person would.
const LEADING_FIELDS: [&str; 7] = ["type", "command", "args", "cwd", "env", "url", "headers"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merged {
    Added,
    Replaced,
    Unchanged,
    /// A different server has the name, and stays.
    Conflict,
}

/// Says what became of each server. A file that gains nothing is not written.
pub fn merge_servers(
    file: &ConfigFile,
    servers: &[(&str, &Fields)],
    replace: bool,
) -> Result<Vec<Merged>, Error> {
    let (mut outcomes, mut is_idle) = (Vec::new(), false);
    let edited = edit(file, |root| {
        let held = root.object_value_or_set(SERVERS_KEY);
        let merge = |(name, fields): &(&str, &Fields)| merge_one(&held, name, fields, replace);
        outcomes = servers.iter().map(merge).collect();
        is_idle = !outcomes.contains(&Merged::Added) && !outcomes.contains(&Merged::Replaced);
        if is_idle {
            return Err(Error::Conflict("there is nothing to write".to_owned()));
        }
        Ok(())
    });
    match edited {
        Err(error) if !is_idle => Err(error),
        _ => Ok(outcomes),
    }
}

fn merge_one(servers: &CstObject, name: &str, fields: &Fields, replace: bool) -> Merged {
    let Some(held) = servers.get(name) else {
        servers.append(name, in_order(fields));
        return Merged::Added;
    };
    let text = held.value().map(|it| it.to_string()).unwrap_or_default();
    let is_same = parse_json(&text).is_ok_and(|held| {
        (held.as_object()).is_some_and(|held| significant(held).eq(significant(fields)))
    });
    if is_same {
        Merged::Unchanged
    } else if replace {
        held.set_value(in_order(fields));
        Merged::Replaced
    } else {
        Merged::Conflict
    }
}

/// Leaves out the fields that only spell a default.
fn significant(fields: &Fields) -> impl Iterator<Item = (&String, &Value)> {
    fields.iter().filter(|(key, value)| match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
        Value::Bool(flag) => !matches!(
            (key.as_str(), flag),
            ("disabled", false) | ("enabled", true)
        ),
        _ => *key != "type" || (*value != "stdio" && *value != "http"),
    })
}

fn in_order(fields: &Fields) -> CstInputValue {
    let mut fields = Vec::from_iter(fields.iter().map(|(key, it)| (key.clone(), input(it))));
    let place = |key: &str| LEADING_FIELDS.iter().position(|it| *it == key);
    fields.sort_by_key(|(key, _)| place(key).unwrap_or(usize::MAX));
    CstInputValue::Object(fields)
}

/// The server that these fields would be in `file`, or why that file could not hold them.
pub(crate) fn preview(file: &ConfigFile, name: &str, fields: &Fields) -> Result<Server, String> {
    let text = json!({ SERVERS_KEY: { name: fields } }).to_string();
    let mut config = document::parse(file, &text).map_err(|error| match error {
        Error::At { cause, .. } => cause,
        other => other.to_string(),
    })?;
    let own = || "it launches mcpx itself".to_owned();
    config.servers.pop().ok_or_else(own)
}
