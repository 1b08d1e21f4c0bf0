//! Adds many servers to a config file in one edit.

use jsonc_parser::cst::{CstInputValue, CstObject};
use mcpx_wire::named_enum;
use serde_json::Value;

use crate::config_file::ConfigFile;
use crate::document::SERVERS_KEY;
use crate::edit::{edit, input};
use crate::error::Error;
use crate::hosts::Fields;
use crate::hosts::files::parse_json;

/// The fields that are written first, in the order that a person would use.
const LEADING_FIELDS: [&str; 7] = ["type", "command", "args", "cwd", "env", "url", "headers"];

named_enum! {
    Merged {
        Added = "added",
        Replaced = "replaced",
        Unchanged = "unchanged",
        /// A different server has the name, and stays.
        Conflict = "conflict",
    }
}

/// Says what became of each server. A file that gains nothing is not written.
pub(crate) fn merge_servers(
    file: &ConfigFile,
    servers: &[(&str, &Fields)],
    replace: bool,
) -> Result<Vec<Merged>, Error> {
    let mut outcomes = Vec::new();
    edit(file, |root| {
        let existing = root.object_value_or_set(SERVERS_KEY);
        let merge = |(name, fields): &(&str, &Fields)| merge_one(&existing, name, fields, replace);
        outcomes = servers.iter().map(merge).collect();
        Ok(outcomes.contains(&Merged::Added) || outcomes.contains(&Merged::Replaced))
    })?;
    Ok(outcomes)
}

fn merge_one(servers: &CstObject, name: &str, fields: &Fields, replace: bool) -> Merged {
    let Some(existing) = servers.get(name) else {
        servers.append(name, in_order(fields));
        return Merged::Added;
    };
    let text = existing.value().map(|value| value.to_string());
    let written = parse_json(&text.unwrap_or_default()).unwrap_or_default();
    let is_same = |written| significant(written).eq(significant(fields));
    if written.as_object().is_some_and(is_same) {
        Merged::Unchanged
    } else if replace {
        existing.set_value(in_order(fields));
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
        Value::Bool(true) => *key != "enabled",
        Value::Bool(false) => *key != "disabled",
        _ => *key != "type" || (*value != "stdio" && *value != "http"),
    })
}

fn in_order(fields: &Fields) -> CstInputValue {
    let convert = |(key, value): (&String, &Value)| (key.clone(), input(value));
    let mut fields: Vec<_> = fields.iter().map(convert).collect();
    let place = |key: &str| LEADING_FIELDS.iter().position(|it| *it == key);
    fields.sort_by_key(|(key, _)| place(key).unwrap_or(usize::MAX));
    CstInputValue::Object(fields)
}
