//! Makes a spec's schemas into JSON Schemas that stand alone, each within a budget of bytes.
//!
//! In a large API nearly every schema leads to every other. So a reference stays a reference, to a
//! tool's own `$defs`, where the nearest are whole and the rest are outlines.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use mcpx_wire::value::{items, members, one_or_more, text};
use mcpx_wire::{Json, Object, to_json};
use serde_json::{Map, Value, json};

use super::catalog::Names;
use super::document::Document;

/// The levels that a schema keeps, in the order in which they are tried.
const DEPTHS: [usize; 3] = [usize::MAX, 2, 1];
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "object", "null",
];
const TEXTS: [&str; 3] = ["description", "format", "pattern"];
const NUMBERS: [&str; 9] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

type Keywords = Map<String, Value>;
type References<'a> = Vec<(String, &'a Value)>;

struct Converted<'a> {
    json: Json,
    references: References<'a>,
}

/// The schemas of requests, or of responses.
pub(super) struct Schemas<'a> {
    document: &'a Document,
    is_input: bool,
    /// The bytes that one tool's schema may take.
    budget: usize,
    converted: HashMap<(*const Value, usize), Rc<Converted<'a>>>,
    names: HashMap<&'a str, String>,
    taken: Names,
}

pub(super) fn is_binary(schema: &Value) -> bool {
    let is_raw = schema["contentMediaType"].is_string() && schema["contentEncoding"].is_null();
    schema["type"] == "file" || schema["format"] == "binary" || is_raw
}

/// The parts of a schema's `allOf`, `anyOf` and `oneOf`.
pub(super) fn united(schema: &Value) -> impl Iterator<Item = &Value> {
    let keys = ["allOf", "anyOf", "oneOf"].into_iter();
    keys.flat_map(|key| items(&schema[key]))
}

/// How a caller gives the contents of a file.
pub(super) fn file() -> Value {
    let text = json!({ "type": "string" });
    let parts = ["filename", "contentType", "text", "base64"].map(|key| (key, text.clone()));
    json!({ "anyOf": [text, { "type": "object", "properties": Value::from_iter(parts) }] })
}

impl<'a> Schemas<'a> {
    pub(super) fn new(document: &'a Document, is_input: bool, budget: usize) -> Self {
        Self {
            document,
            is_input,
            budget,
            converted: HashMap::new(),
            names: HashMap::new(),
            taken: Names::default(),
        }
    }

    pub(super) fn builder(&mut self) -> ToolSchema<'_, 'a> {
        ToolSchema {
            room: self.budget,
            schemas: self,
            waiting: VecDeque::new(),
            seen: HashSet::new(),
        }
    }

    fn converted(&mut self, schema: &'a Value, depth: usize) -> Rc<Converted<'a>> {
        let key = (std::ptr::from_ref(schema), depth);
        if let Some(known) = self.converted.get(&key) {
            return known.clone();
        }
        let mut references = Vec::new();
        let json = to_json(&self.convert(schema, depth, &mut references));
        let converted = Rc::new(Converted { json, references });
        self.converted.insert(key, converted.clone());
        converted
    }

    fn name_for(&mut self, reference: &'a str) -> String {
        let name = self.names.entry(reference).or_insert_with(|| {
            let last = reference.rsplit('/').next().unwrap_or_default();
            let stem = last.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            self.taken.unique(&stem)
        });
        name.clone()
    }

    /// Keeps only the keywords that are sure to be valid, and that still hold beside an outline.
    fn convert(&mut self, schema: &'a Value, depth: usize, found: &mut References<'a>) -> Value {
        let mut made = Map::new();
        if depth > 0 {
            made = self.parts(schema, depth - 1, found);
            add_bounds(schema, &mut made);
        }
        if self.is_input && is_binary(schema) {
            let mut file = file();
            if let Some(description) = made.remove("description") {
                file["description"] = description;
            }
            return file;
        }
        let mut types: Vec<_> = one_or_more(&schema["type"]).iter().map(text).collect();
        types.retain(|kind| TYPES.contains(kind));
        let is_nullable = schema["nullable"] == true || schema["x-nullable"] == true;
        if is_nullable {
            if let Some(Value::Array(choices)) = made.get_mut("enum") {
                choices.retain(|choice| !choice.is_null());
                choices.push(Value::Null);
            }
            let is_compound = |key: &String| matches!(&**key, "$ref" | "allOf" | "anyOf");
            if made.keys().any(is_compound) {
                return json!({ "anyOf": [made, { "type": "null" }] });
            }
        }
        if is_nullable && !types.is_empty() && !types.contains(&"null") {
            types.push("null");
        }
        match types[..] {
            [] => None,
            [one] => made.insert("type".to_owned(), one.into()),
            _ => made.insert("type".to_owned(), types.into()),
        };
        made.into()
    }

    fn parts(&mut self, schema: &'a Value, depth: usize, found: &mut References<'a>) -> Keywords {
        let (document, mut made) = (self.document, Map::new());
        if let Some(reference) = schema["$ref"].as_str()
            && let Ok(target) = document.resolve(schema)
        {
            let name = self.name_for(reference);
            made.insert("$ref".to_owned(), format!("#/$defs/{name}").into());
            found.push((name, target));
        }
        for key in ["items", "additionalProperties"] {
            let part = match &schema[key] {
                part @ Value::Object(_) => self.convert(part, depth, found),
                Value::Bool(_) if schema["patternProperties"].is_null() => schema[key].clone(),
                _ => continue,
            };
            made.insert(key.to_owned(), part);
        }
        for key in ["allOf", "oneOf", "anyOf", "prefixItems"] {
            let parts = items(&schema[key]);
            let parts: Vec<_> = parts.map(|part| self.convert(part, depth, found)).collect();
            if !parts.is_empty() {
                // Two outlines both match, which `oneOf` would refuse.
                made.insert(key.replace("oneOf", "anyOf"), parts.into());
            }
        }
        let is_input = self.is_input;
        let other_way = if is_input { "readOnly" } else { "writeOnly" };
        let is_sent = |name: &&str| {
            let property = &schema["properties"][*name];
            let target = document.resolve(property).unwrap_or(property);
            property[other_way] != true && target[other_way] != true
        };
        let required = items(&schema["required"]).filter_map(Value::as_str);
        let required: Vec<_> = required.filter(is_sent).collect();
        if !required.is_empty() {
            made.insert("required".to_owned(), required.into());
        }
        if let Value::Object(properties) = &schema["properties"] {
            let convert = |(name, property)| (name, self.convert(property, depth, found));
            let properties = properties.iter().map(convert).collect();
            made.insert("properties".to_owned(), properties);
        }
        made
    }
}

fn add_bounds(schema: &Value, made: &mut Keywords) {
    for (key, value) in members(schema) {
        let is_kept = match &**key {
            "const" | "default" => true,
            "enum" => items(value).next().is_some(),
            "deprecated" | "readOnly" | "uniqueItems" => *value == true,
            key if TEXTS.contains(&key) => !text(value).is_empty(),
            key => NUMBERS.contains(&key) && value.is_number(),
        };
        if is_kept {
            made.insert(key.clone(), value.clone());
        }
    }
    let exclusives = ["exclusiveMinimum", "exclusiveMaximum"];
    for (bound, exclusive) in ["minimum", "maximum"].into_iter().zip(exclusives) {
        if schema[exclusive] == true
            && let Some(number) = made.remove(bound)
        {
            made.insert(exclusive.to_owned(), number);
        }
    }
}

/// The input or the output of one tool.
pub(super) struct ToolSchema<'s, 'a> {
    schemas: &'s mut Schemas<'a>,
    room: usize,
    waiting: VecDeque<(String, &'a Value)>,
    seen: HashSet<String>,
}

impl<'a> ToolSchema<'_, 'a> {
    /// The schema itself, even if it is given by a reference.
    pub(super) fn inline(&mut self, schema: &'a Value) -> Object {
        let target = self.schemas.document.resolve(schema).unwrap_or(schema);
        Object::open(&self.fit(target)).unwrap_or_default()
    }

    fn fit(&mut self, schema: &'a Value) -> Json {
        let tries = DEPTHS.into_iter();
        let mut tries = tries.map(|depth| self.schemas.converted(schema, depth));
        let fitting = tries.find(|tried| tried.json.get().len() <= self.room);
        let chosen = fitting.unwrap_or_else(|| self.schemas.converted(schema, 0));
        self.room = self.room.saturating_sub(chosen.json.get().len());
        for (name, target) in &chosen.references {
            if self.seen.insert(name.clone()) {
                self.room = self.room.saturating_sub(name.len());
                self.waiting.push_back((name.clone(), *target));
            }
        }
        chosen.json.clone()
    }

    /// Gives `root` all that it refers to.
    pub(super) fn finish(mut self, root: Object) -> Object {
        let mut definitions = Object::new();
        while let Some((name, target)) = self.waiting.pop_front() {
            definitions.set(&name, &self.fit(target));
        }
        match definitions.is_empty() {
            true => root,
            false => root.with("$defs", &definitions),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..mcpx_fuzz::seeded() })]

        #[test]
        fn any_web_of_references_stays_small_and_leaves_none_dangling(
            links in prop::collection::vec(prop::collection::vec(0..45_usize, 0..6), 40),
            budget in 0..3000_usize,
        ) {
            let link = |to: &usize| json!({ "$ref": format!("#/all/{to}") });
            let all = links.iter().map(|links| match &links[..] {
                [only] => link(only),
                _ => json!({ "oneOf": links.iter().map(link).collect::<Vec<_>>() }),
            });
            let root = json!({ "openapi": "3.1.0", "paths": {}, "all": Vec::from_iter(all) });
            let document = Document::new(root, "file:///a".parse().unwrap(), Vec::new()).unwrap();
            let mut schemas = Schemas::new(&document, true, budget);
            let mut builder = schemas.builder();
            let top = builder.inline(&document.root["all"][0]);
            let made = to_json(&builder.finish(top));
            prop_assert!(made.get().len() <= 2 * budget + 16);
            let parsed: Value = serde_json::from_str(made.get()).unwrap();
            for rest in made.get().split(r##""$ref":"#"##).skip(1) {
                prop_assert!(parsed.pointer(rest.split('"').next().unwrap()).is_some());
            }
        }
    }
}
