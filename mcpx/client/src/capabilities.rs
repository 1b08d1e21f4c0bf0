//! What the gateway declares to a server on a caller's behalf: only what it can relay.

use mcpx_wire::{Object, Revision, meta, method};
use serde_json::json;

use crate::caller::Caller;

/// The gateway drives tasks itself. The others add only fields and methods that it passes on.
const RELAYED_EXTENSIONS: [&str; 3] = [
    meta::TASKS_EXTENSION,
    meta::SKILLS_EXTENSION,
    "io.modelcontextprotocol/ui",
];

/// The questions that this caller takes. Equal declarations give equal text, in few combinations,
/// so the result can be part of an instance's key.
pub fn questions(caller: &Caller) -> Object {
    let has_features = caller.revision >= Revision::V2025_11_25;
    let mut narrowed = Object::new();
    for (name, method, features) in [
        ("elicitation", &method::ELICIT, &["form", "url"][..]),
        ("sampling", &method::SAMPLE, &["context", "tools"]),
        ("roots", &method::ROOTS_LIST, &[]),
    ] {
        let declared = caller.capabilities.get::<Object>(name);
        if let Some(declared) = declared.filter(|_| method.is_in(caller.revision)) {
            let kept = features
                .iter()
                .filter(|feature| has_features && declared.raw(feature).is_some())
                .fold(Object::new(), |kept, name| kept.with(name, &Object::new()));
            narrowed.set(name, &kept);
        }
    }
    // The gateway answers with the caller's worktree. A 2026-07-28 caller would get the question itself.
    if !caller.has_roots() && !caller.revision.is_modern() && caller.root().is_some() {
        narrowed.set("roots", &Object::new());
    }
    narrowed
}

/// The capabilities for the handshake of an instance that only callers like this one use.
pub fn followed(caller: &Caller) -> Object {
    let roots: Object = caller.capabilities.get("roots").unwrap_or_default();
    match roots.get("listChanged") {
        Some(true) => questions(caller).with("roots", &json!({ "listChanged": true })),
        _ => questions(caller),
    }
}

/// The capabilities for the handshake of an instance that all callers share. A question can wait in
/// the queue, but only a caller has a model.
pub fn shared(caller: &Caller) -> Object {
    let always = Object::new()
        .with("elicitation", &json!({ "form": {}, "url": {} }))
        .with("roots", &json!({ "listChanged": true }));
    match questions(caller).raw("sampling") {
        Some(sampling) => always.with("sampling", sampling),
        None => always,
    }
}

/// The capabilities for one 2026-07-28 request, which the gateway may also make for itself.
pub(crate) fn per_request(caller: Option<&Caller>) -> Object {
    let Some(caller) = caller else {
        return Object::new().with("extensions", &json!({ meta::TASKS_EXTENSION: {} }));
    };
    let mut extensions = Object::new();
    for name in RELAYED_EXTENSIONS {
        if let Some(settings) = meta::extension(&caller.capabilities, name) {
            extensions.set(name, &settings);
        }
    }
    if extensions.is_empty() {
        return questions(caller);
    }
    questions(caller).with("extensions", &extensions)
}

/// The capabilities less the roots, for a server whose config keeps it to its arguments.
pub fn limited(mut declared: Object, has_roots: bool) -> Object {
    if !has_roots {
        declared.take("roots");
    }
    declared
}
