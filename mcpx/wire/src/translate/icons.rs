//! Keeps icons with an unsafe address from the hosts that would fetch them.

use serde_json::value::RawValue;

use crate::{Json, Object, to_json};

/// The members of a result that hold what can have icons, directly or one level down.
const HOLDERS: [&str; 6] = [
    "tools",
    "prompts",
    "resources",
    "resourceTemplates",
    "messages",
    "content",
];

pub(super) fn only_safe(mut result: Object) -> Object {
    for member in HOLDERS {
        if let Some(safe) = result.raw(member).and_then(safe_within) {
            result.set(member, &safe);
        }
    }
    result
}

/// `None` if it has no icons, as most payloads are seen to without being opened.
fn safe_within(holder: &RawValue) -> Option<Json> {
    let text = holder.get();
    // A key may be spelt with escapes.
    let signs = ["icons", r"\u006", r"\u007"];
    let is_there = |sign: &&str| memchr::memmem::find(text.as_bytes(), sign.as_bytes()).is_some();
    signs.into_iter().find(is_there)?;
    let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
    let safe = items.into_iter().map(|item| match Object::open(item) {
        Some(item) => to_json(&safe_on(item).map("content", safe_on)),
        None => item.to_owned(),
    });
    Some(to_json(&Vec::from_iter(safe)))
}

fn safe_on(item: Object) -> Object {
    let Some(mut icons) = item.get::<Vec<Json>>("icons") else {
        return item;
    };
    icons.retain(|icon| {
        let source = Object::open(icon).and_then(|icon| icon.text("src"));
        let scheme = source.as_deref().and_then(|it| it.split_once(':'));
        scheme.is_some_and(|(scheme, _)| matches!(&*scheme.to_ascii_lowercase(), "https" | "data"))
    });
    item.with("icons", &icons)
}
