//! Mends the items of a list. A host checks a list as a whole, so one odd item would hide all others.
//!
//! The rules are those of the official TypeScript SDK, which most hosts use. It refuses an optional
//! member of the wrong type, null included, and compiles every `outputSchema` with Ajv.

use std::collections::HashSet;
use std::ptr;

use jiff::Timestamp;
use mcpx_script::is_portable_pattern;
use mcpx_upstream::List;
use mcpx_wire::value::{items, members, one_or_more, text};
use mcpx_wire::{Object, meta};
use percent_encoding::percent_decode_str;
use serde_json::Value;

const OUTPUT_SCHEMA: &str = "outputSchema";
const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// The item without the members that a host would refuse.
pub(super) fn item(list: List, item: Object) -> Object {
    let mut item = without_unfit(item)
        .map("annotations", without_unfit)
        .map("execution", without_unfit)
        .map_each("icons", without_unfit)
        .map_each("arguments", without_unfit);
    if list != List::Tools {
        return item;
    }
    match item.get::<Value>(OUTPUT_SCHEMA) {
        Some(Value::Null) => {
            item.take(OUTPUT_SCHEMA);
            item
        }
        Some(schema) if compiles(&schema) => item,
        _ => without_promise(item),
    }
}

/// Moves a tool's `outputSchema` to its `_meta`, where no host holds a result to it.
pub(super) fn without_promise(mut tool: Object) -> Object {
    match tool.take(OUTPUT_SCHEMA) {
        Some(schema) => meta::with(tool, "mcpx/outputSchema", &schema),
        None => tool,
    }
}

fn without_unfit(mut object: Object) -> Object {
    let unfit = object.keys().filter(|key| !fits(&object, key));
    for key in unfit.cloned().collect::<Vec<_>>() {
        object.take(&key);
    }
    object
}

/// Whether a member has the type that MCP gives it. No two of its objects disagree about a key.
fn fits(holder: &Object, key: &str) -> bool {
    let starts_with = |first| {
        holder
            .raw(key)
            .is_some_and(|json| json.get().starts_with(first))
    };
    let value = || holder.get::<Value>(key).unwrap_or_default();
    let all = |fits: fn(&Value) -> bool| starts_with('[') && items(&value()).all(fits);
    match key {
        "description" | "mimeType" | "title" => starts_with('"'),
        "_meta" | "annotations" | "execution" => starts_with('{'),
        "destructiveHint" | "idempotentHint" | "openWorldHint" | "readOnlyHint" | "required" => {
            value().is_boolean()
        }
        "arguments" => all(|argument| argument["name"].is_string()),
        "audience" => all(|role| role == "user" || role == "assistant"),
        "icons" => all(|icon| icon["src"].is_string()),
        "lastModified" => is_date_time(text(&value())),
        "priority" => value()
            .as_f64()
            .is_some_and(|priority| (0.0..=1.0).contains(&priority)),
        "size" => value().is_number(),
        "sizes" => all(Value::is_string),
        "taskSupport" => matches!(text(&value()), "forbidden" | "optional" | "required"),
        "theme" => matches!(text(&value()), "dark" | "light"),
        _ => true,
    }
}

/// Whether a text is a time in the one form of ISO 8601 that RFC 3339 recommends.
fn is_date_time(time: &str) -> bool {
    let has_offset = time.ends_with('Z') || time.bytes().nth_back(2) == Some(b':');
    time.parse::<Timestamp>().is_ok() && time.find('T') == Some(10) && has_offset
}

/// Whether Ajv is sure to compile a schema.
fn compiles(root: &Value) -> bool {
    let (mut waiting, mut seen) = (vec![root], HashSet::new());
    while let Some(schema) = waiting.pop() {
        if schema.is_boolean() || !seen.insert(ptr::from_ref(schema)) {
            continue;
        }
        // An inner `$id` changes what references mean, and may clash with that of another tool.
        let is_resource = !ptr::eq(schema, root) && schema.get("$id").is_some();
        if !schema.is_object() || is_resource {
            return false;
        }
        for (keyword, value) in members(schema) {
            match subschemas(root, schema, keyword, value) {
                Some(parts) => waiting.extend(parts),
                None => return false,
            }
        }
    }
    true
}

/// The schemas that a keyword of `schema` holds or refers to, or `None` if Ajv may refuse it.
fn subschemas<'a>(
    root: &'a Value,
    schema: &Value,
    keyword: &str,
    value: &'a Value,
) -> Option<Vec<&'a Value>> {
    let is_pattern = |pattern: &String| is_portable_pattern(pattern);
    let is_sound = match keyword {
        "$ref" => return Some(vec![target(root, value)?]),
        "additionalItems"
        | "additionalProperties"
        | "contains"
        | "else"
        | "if"
        | "not"
        | "propertyNames"
        | "then" => return Some(vec![value]),
        "items" => return Some(one_or_more(value).iter().collect()),
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
            return Some(value.as_array()?.iter().collect());
        }
        "patternProperties" if !value.as_object()?.keys().all(is_pattern) => false,
        "$defs" | "definitions" | "patternProperties" | "properties" => {
            return Some(value.as_object()?.values().collect());
        }
        "dependencies" => {
            let parts = value.as_object()?.values();
            return Some(parts.filter(|part| !part.is_array()).collect());
        }
        "type" => one_or_more(value)
            .iter()
            .all(|name| TYPES.contains(&text(name))),
        "nullable" => *value == true && !schema["type"].is_null(),
        "pattern" => is_portable_pattern(value.as_str()?),
        "enum" => !value.as_array()?.is_empty(),
        "required" => value.is_array(),
        "$id" | "$schema" | "format" => value.is_string(),
        "uniqueItems" => value.is_boolean(),
        "exclusiveMaximum" | "exclusiveMinimum" | "maximum" | "minimum" | "multipleOf"
        | "maxItems" | "maxLength" | "maxProperties" | "minItems" | "minLength"
        | "minProperties" => value.is_number(),
        "$anchor"
        | "$async"
        | "$dynamicAnchor"
        | "id"
        | "formatExclusiveMaximum"
        | "formatExclusiveMinimum"
        | "formatMaximum"
        | "formatMinimum" => false,
        _ => true,
    };
    is_sound.then(Vec::new)
}

/// What a reference within the schema leads to, unless that is only another reference, which may
/// lead back.
fn target<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    let pointer = percent_decode_str(reference.as_str()?.strip_prefix('#')?);
    let target = root.pointer(&pointer.decode_utf8().ok()?)?;
    target.get("$ref").is_none().then_some(target)
}

#[cfg(test)]
mod fuzz {
    use mcpx_wire::to_json;

    use super::*;

    #[test]
    fn a_mended_item_needs_no_more_mending() {
        let sample = r##"{"name":"a","title":null,"icons":[{"src":"a","sizes":["1x1"]}],"arguments":[{"name":"b","required":1}],
            "annotations":{"priority":0.5,"lastModified":"2026-01-02T03:04:05Z"},"outputSchema":{"type":"object","properties":
            {"a":{"$ref":"#/$defs/A"},"b":{"pattern":"^(?<n>[a-z]+)\\p{L}$"}},"$defs":{"A":{"items":{"$ref":"#"},"enum":[1]}}}}"##;
        mcpx_fuzz::json(&[sample], |given: &Value| {
            let once = item(
                List::Tools,
                Object::open(&to_json(given)).unwrap_or_default(),
            );
            let twice = item(List::Tools, once.clone());
            assert_eq!(to_json(&once).get(), to_json(&twice).get());
        });
    }
}
