//! Tool definitions and results.

use std::cell::LazyCell;

use super::content::block_for;
use crate::fingerprint::Fingerprint;
use crate::json::{Json, Object};
use crate::revision::Revision;
use crate::{content, meta};

pub(super) fn definition_for(revision: Revision, mut tool: Object) -> Object {
    // Clients check a whole list at once, so one tool that breaks a rule would hide all the others.
    let input: Object = tool.get("inputSchema").unwrap_or_default();
    let input = input.with("type", "object");
    if revision.is_modern() {
        tool.take("execution");
        return tool.with("inputSchema", &input);
    }
    tool.set("inputSchema", &with_object_properties(input));
    let output = tool.get::<Object>("outputSchema");
    if let Some(output) = output.filter(|schema| schema.get::<&str>("type") == Some("object")) {
        return tool.with("outputSchema", &with_object_properties(output));
    }
    match tool.take("outputSchema") {
        Some(output) => meta::with(tool, "mcpx/outputSchema", &output),
        None => tool,
    }
}

/// Makes each property's schema an object, since `true` and `false` came with 2026-07-28.
fn with_object_properties(mut schema: Object) -> Object {
    if schema.get::<Vec<String>>("required").is_none() {
        schema.take("required");
    }
    let Some(mut properties) = schema.get::<Object>("properties") else {
        schema.take("properties");
        return schema;
    };
    for name in properties.keys().cloned().collect::<Vec<_>>() {
        match properties.raw(&name).map_or("", |json| json.get()) {
            "false" => properties.set(&name, &Object::new().with("not", &Object::new())),
            text if !text.starts_with('{') => properties.set(&name, &Object::new()),
            _ => {}
        }
    }
    schema.with("properties", &properties)
}

pub(super) fn result_for(revision: Revision, mut result: Object) -> Object {
    if revision.is_modern() {
        return result;
    }
    let predates_structure = revision < Revision::V2025_06_18;
    if predates_structure {
        result = result.map_each("content", |block| block_for(revision, block));
    }
    let Some(structured) = result.raw("structuredContent").map(ToOwned::to_owned) else {
        return result;
    };
    // Many servers write an absent member so, and strict clients refuse it.
    if structured.get() == "null" {
        result.take("structuredContent");
        return result;
    }
    if !structured.get().starts_with('{') {
        let wrapped = Object::new().with("result", &structured);
        result.set("structuredContent", &wrapped);
    }
    if predates_structure && !has_text_of(&result, &structured) {
        let mut blocks = content::blocks(&result);
        blocks.push(content::text_block(structured.get()));
        result.set("content", &blocks);
    }
    result
}

/// Whether a text block repeats the structured content, as MCP asks of servers.
fn has_text_of(result: &Object, structured: &Json) -> bool {
    let wanted = LazyCell::new(|| Fingerprint::of_json(structured.get()));
    let blocks = content::blocks(result);
    let mut texts = blocks.iter().filter_map(content::text);
    texts.any(|text| {
        text == structured.get()
            || Fingerprint::of_json(&text).is_some_and(|fingerprint| Some(fingerprint) == *wanted)
    })
}
