//! Reading the result of a tool call.

use std::collections::HashSet;

use serde_json::value::RawValue;

use crate::fingerprint::Fingerprint;
use crate::json::Object;

pub fn is_error(result: &Object) -> bool {
    result.get("isError") == Some(true)
}

pub fn blocks(result: &Object) -> Vec<Object> {
    result.get("content").unwrap_or_default()
}

pub fn text_block(text: &str) -> Object {
    Object::new().with("type", "text").with("text", text)
}

/// The text of a text block, and `None` for any other block.
pub fn text(block: &Object) -> Option<String> {
    let is_text = block.get::<&str>("type") == Some("text");
    is_text.then(|| block.text("text"))?
}

/// The text blocks, one to a line.
pub fn text_of(result: &Object) -> String {
    let texts: Vec<String> = blocks(result).iter().filter_map(text).collect();
    texts.join("\n")
}

/// The blocks that say more than the structured content. Servers repeat that as text: whole, or as
/// the one member that wraps their result, or an item of that member in each block.
pub fn unrepeated_blocks(structured: &RawValue, mut blocks: Vec<Object>) -> Vec<Object> {
    blocks.retain(|block| text(block).is_none_or(|text| text != structured.get()));
    if blocks.is_empty() {
        return blocks;
    }
    let wrapper = Object::open(structured).filter(|object| object.keys().count() == 1);
    let member = wrapper.iter().find_map(|one| one.raw(one.keys().next()?));
    let wholes = member.into_iter().chain([structured]);
    let items = wholes
        .clone()
        .filter_map(|json| serde_json::from_str::<Vec<Fingerprint>>(json.get()).ok());
    let wholes = wholes.filter_map(|json| Fingerprint::of_json(json.get()));
    let repeated = HashSet::<Fingerprint>::from_iter(wholes.chain(items.flatten()));
    let is_repeated = |text: String| {
        repeated.contains(&Fingerprint::of_string(&text))
            || Fingerprint::of_json(&text).is_some_and(|parsed| repeated.contains(&parsed))
    };
    blocks.retain(|block| !text(block).is_some_and(is_repeated));
    blocks
}
