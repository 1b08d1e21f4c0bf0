//! Adds mcpx's entry to the text of a host's file, or takes it out, and leaves the rest as written.
//!
//! TOML and YAML are edited by lines, which suits the layouts that hosts write. The caller parses
//! each result, and so refuses any other layout.

use jsonc_parser::cst::CstRootNode;
use mcpx_wire::value::members;
use serde_json::Value;

use crate::document::SYNTAX;
use crate::edit::input;
use crate::hosts::files::Language;

/// The name of the entry, which hosts put before the names of its tools.
pub(super) const NAME: &str = "mcpx";

/// The text with the entry under `keys`. Outside JSON, there is one key.
pub(super) fn insert(
    language: Language,
    text: &str,
    keys: &[&str],
    entry: &Value,
) -> Option<String> {
    if language == Language::Json {
        let tree = CstRootNode::parse(text, &SYNTAX).ok()?;
        let root = tree.object_value_or_create()?;
        let servers = keys
            .iter()
            .try_fold(root, |parent, key| parent.object_value_or_create(key))?;
        servers.append(NAME, input(entry));
        return Some(tree.to_string());
    }
    let key = keys.first()?;
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut text = text.to_owned();
    if !text.is_empty() && !text.ends_with('\n') {
        text += line_end;
    }
    // The values are strings, numbers and lists of strings, whose JSON is TOML and YAML too.
    if language == Language::Toml {
        let gap = if text.is_empty() { "" } else { line_end };
        let fields = members(entry).map(|(field, value)| format!("{field} = {value}{line_end}"));
        let fields: String = fields.collect();
        return Some(format!("{text}{gap}[{key}.{NAME}]{line_end}{fields}"));
    }
    let mut lines: Vec<_> = text.split_inclusive('\n').map(str::to_owned).collect();
    let header = lines.iter().position(|line| is_yaml_key(line, key));
    let header = header.unwrap_or_else(|| {
        lines.push(format!("{key}:{line_end}"));
        lines.len() - 1
    });
    lines[header] = lines[header].replacen(": {}", ":", 1);
    let first = lines[header + 1..].iter().find(|line| has_content(line));
    let depth = first
        .map(|line| indentation(line))
        .filter(|depth| *depth > 0);
    let indent = " ".repeat(depth.unwrap_or(2));
    lines[header] += &format!("{indent}{NAME}:{line_end}");
    for (field, value) in members(entry) {
        lines[header] += &format!("{indent}{indent}{field}: {value}{line_end}");
    }
    Some(lines.concat())
}

/// The text without the entry under `keys`.
pub(super) fn remove(language: Language, text: &str, keys: &[&str]) -> Option<String> {
    let lines = text.split_inclusive('\n');
    match language {
        Language::Json => {
            let tree = CstRootNode::parse(text, &SYNTAX).ok()?;
            let root = tree.object_value()?;
            let servers = keys
                .iter()
                .try_fold(root, |parent, key| parent.object_value(key))?;
            servers.get(NAME)?.remove();
            Some(tree.to_string())
        }
        Language::Toml => {
            let (table, mut is_inside) = (format!("[{}.{NAME}", keys.first()?), false);
            let is_kept = |line: &&str| {
                if line.trim_start().starts_with('[') {
                    let rest = line.trim_start().strip_prefix(&table);
                    is_inside = rest.is_some_and(|rest| rest.starts_with([']', '.']));
                }
                !is_inside || !has_content(line)
            };
            Some(lines.filter(is_kept).collect())
        }
        Language::Yaml => {
            let key = keys.first()?;
            let (mut is_in_servers, mut depth, mut is_inside) = (false, None, false);
            let is_kept = |line: &&str| {
                if !has_content(line) {
                    return true;
                }
                let own = indentation(line);
                if own == 0 {
                    (is_in_servers, is_inside) = (is_yaml_key(line, key), false);
                } else if is_in_servers && own <= *depth.get_or_insert(own) {
                    is_inside = is_yaml_key(line.trim_start(), NAME);
                }
                !is_inside
            };
            Some(lines.filter(is_kept).collect())
        }
    }
}

fn is_yaml_key(line: &str, key: &str) -> bool {
    line.strip_prefix(key)
        .is_some_and(|rest| rest.starts_with(':'))
}

/// Whether a line of TOML or YAML is neither blank nor a comment.
fn has_content(line: &str) -> bool {
    line.trim_start().starts_with(|first| first != '#')
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
