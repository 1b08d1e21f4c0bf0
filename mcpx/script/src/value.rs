//! What a script gets for a tool's result, or for a resource.

use std::ops::Range;

use mcpx_wire::{Json, Object, content, to_json};
use serde_json::value::RawValue;

pub fn structured_content(result: &Object) -> Option<&RawValue> {
    let structured = result.raw("structuredContent");
    structured.filter(|json| json.get() != "null")
}

/// The value of a call: `structuredContent`, or else that of its blocks.
pub(crate) fn value_of(result: &Object) -> Json {
    match structured_content(result) {
        Some(structured) => structured.to_owned(),
        None => value_of_blocks(&content::blocks(result)),
    }
}

/// The text, parsed if it is an object or an array; or else the blocks.
pub(crate) fn value_of_blocks(blocks: &[Object]) -> Json {
    let Some(text) = only_text(blocks) else {
        return to_json(blocks);
    };
    json_in(&text).map_or_else(|| to_json(&text), ToOwned::to_owned)
}

/// The text of some blocks, if there are any and all are text.
pub fn only_text(blocks: &[Object]) -> Option<String> {
    let texts: Option<Vec<String>> = blocks.iter().map(content::text).collect();
    Some(texts.filter(|all| !all.is_empty())?.join("\n"))
}

/// The object or array that a text is.
pub fn json_in(text: &str) -> Option<&RawValue> {
    let may_be_json = text.trim_start().starts_with(['{', '[']);
    let parse = || mcpx_wire::blocking::if_large(text.len(), || serde_json::from_str(text).ok());
    may_be_json.then(parse)?
}

/// The contents of a resource, as the blocks of a tool's result.
pub fn blocks_of_resource(result: &Object) -> Vec<Object> {
    let block = |part: Object| {
        let mime_type = part.text("mimeType").unwrap_or_default();
        if let Some(text) = part.text("text") {
            content::text_block(&text)
        } else if mime_type.starts_with("image/") {
            let image = Object::new().with("type", "image");
            let image = image.with("data", &part.raw("blob"));
            image.with("mimeType", &mime_type)
        } else {
            let resource = Object::new().with("type", "resource");
            resource.with("resource", &part)
        }
    };
    let parts: Vec<Object> = result.get("contents").unwrap_or_default();
    parts.into_iter().map(block).collect()
}

/// The characters that start in these bytes, so that parts which follow each other lose none.
pub fn part_of(text: &str, offset: usize, length: usize) -> Range<usize> {
    text.ceil_char_boundary(offset)..text.ceil_char_boundary(offset.saturating_add(length))
}
