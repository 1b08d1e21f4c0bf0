//! Content blocks that came after a peer's revision.

use crate::content::text_block;
use crate::json::{Object, to_json};
use crate::revision::Revision;

/// A block of a tool's result or of a prompt.
pub(super) fn block_for(revision: Revision, mut block: Object) -> Object {
    match block.get::<&str>("type") {
        Some("audio") if revision < Revision::V2025_03_26 => {
            let mut resource = Object::new().with("uri", "mcpx:audio");
            resource.set("mimeType", &block.take("mimeType"));
            resource.set("blob", &block.take("data"));
            block.with("type", "resource").with("resource", &resource)
        }
        Some("resource_link") if revision < Revision::V2025_06_18 => as_text(&block),
        _ => block,
    }
}

/// A block of a sampling request or result, which cannot be a resource.
pub(super) fn sampled_block_for(revision: Revision, block: Object) -> Object {
    match block.get::<&str>("type") {
        Some("audio") if revision < Revision::V2025_03_26 => as_text(&block),
        Some("tool_use" | "tool_result") if revision < Revision::V2025_11_25 => as_text(&block),
        _ => block,
    }
}

fn as_text(block: &Object) -> Object {
    text_block(to_json(block).get())
}
