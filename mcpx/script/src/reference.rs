//! Resolves a JSON Schema's `$ref`, for `types`, `diagnose` and the command line. Only a JSON
//! pointer into the same schema, or an anchor in it, is followed.

use std::cell::OnceCell;
use std::collections::HashMap;

use mcpx_wire::{Json, Object, to_json};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 24;

pub struct Resolver<'a, Schema> {
    pub root: &'a Schema,
    /// The pointer of each anchor, once one is looked for.
    anchors: OnceCell<HashMap<String, String>>,
    /// The objects and arrays that pointers have led through, so that each is parsed once.
    opened: HashMap<String, Object>,
}

impl<'a, Schema: Serialize> Resolver<'a, Schema> {
    pub fn new(root: &'a Schema) -> Self {
        Self {
            root,
            anchors: OnceCell::new(),
            opened: HashMap::new(),
        }
    }

    /// The JSON pointer that a reference stands for.
    pub fn pointer(&self, reference: &str) -> Option<String> {
        let fragment = reference.strip_prefix('#')?;
        if fragment.is_empty() || fragment.starts_with('/') {
            let decode = |key| {
                percent_decode_str(key)
                    .decode_utf8_lossy()
                    .replace('/', "~1")
            };
            let keys = fragment.split('/').map(decode);
            return Some(keys.collect::<Vec<_>>().join("/"));
        }
        let anchors = self.anchors.get_or_init(|| {
            let mut anchors = HashMap::new();
            find_anchors(&to_json(self.root), "", &mut anchors);
            anchors
        });
        anchors.get(fragment).cloned()
    }

    /// The text of the schema that a reference names.
    pub(crate) fn target(&mut self, reference: &str) -> Option<Json> {
        self.at(&self.pointer(reference)?)
    }

    fn at(&mut self, pointer: &str) -> Option<Json> {
        let Some((parent, key)) = pointer.rsplit_once('/') else {
            return Some(to_json(self.root));
        };
        if !self.opened.contains_key(parent) && parent.matches('/').count() < MAX_DEPTH {
            let members = open(&self.at(parent)?)?;
            self.opened.insert(parent.to_owned(), members);
        }
        let key = key.replace("~1", "/").replace("~0", "~");
        self.opened.get(parent)?.raw(&key).map(ToOwned::to_owned)
    }
}

fn find_anchors(json: &RawValue, pointer: &str, anchors: &mut HashMap<String, String>) {
    let Some(schema) = open(json) else { return };
    let id = schema.text("$id");
    let fragment = id.as_deref().and_then(|id| id.strip_prefix('#'));
    // Any other `$id` begins a document with anchors of its own.
    let is_foreign = id.is_some() && fragment.is_none() && !pointer.is_empty();
    if is_foreign || pointer.matches('/').count() >= MAX_DEPTH {
        return;
    }
    let (anchor, dynamic) = (schema.text("$anchor"), schema.text("$dynamicAnchor"));
    let names = [anchor, dynamic, fragment.map(str::to_owned)];
    for name in names.into_iter().flatten() {
        anchors.entry(name).or_insert_with(|| pointer.to_owned());
    }
    for key in schema.keys() {
        let inner = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        find_anchors(schema.raw(key).expect("it is a key"), &inner, anchors);
    }
}

/// The members of an object, or the items of an array under their indexes.
fn open(json: &RawValue) -> Option<Object> {
    Object::open(json).or_else(|| {
        let items: Vec<Json> = serde_json::from_str(json.get()).ok()?;
        let add = |all: Object, (index, item): (usize, &Json)| all.with(&index.to_string(), item);
        Some(items.iter().enumerate().fold(Object::new(), add))
    })
}
