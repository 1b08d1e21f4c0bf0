//! Reading the result of a tool call.

use crate::Object;

pub fn is_error(result: &Object) -> bool {
    result.get("isError") == Some(true)
}

pub fn blocks(result: &Object) -> Vec<Object> {
    result.get("content").unwrap_or_default()
}

/// `None` unless this is a text block.
pub fn text(block: &Object) -> Option<String> {
    block
        .text("text")
        .filter(|_| block.get::<&str>("type") == Some("text"))
}

/// The text blocks, one to a line.
pub fn text_of(result: &Object) -> String {
    let texts: Vec<String> = blocks(result).iter().filter_map(text).collect();
    texts.join("\n")
}
