//! One JSON Schema as a TypeScript type. What TypeScript cannot say is `unknown`.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use mcpx_wire::{Json, Object};
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;

use super::text::{comment, literal, member};
use crate::identifier;

const UNKNOWN: &str = "unknown";
const MAX_DEPTH: usize = 24;
/// The compiler multiplies out an intersection of unions, and gives up at 100,000 members.
const MAX_INTERSECTED_UNIONS: usize = 2;
const MAX_BRIEF_CHOICES: usize = 6;
const NOTED: [&str; 9] = [
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

/// The named types of one file.
#[derive(Default)]
pub(super) struct Aliases {
    pub(super) declarations: String,
    /// How many have had each name.
    taken: HashMap<String, usize>,
}

impl Aliases {
    /// The suffix keeps it apart from every keyword and global.
    fn name_for(&mut self, reference: &str) -> String {
        let last = reference.rsplit(['/', '#']).next().unwrap_or_default();
        let stem = identifier(if last.is_empty() { "Root" } else { last });
        let count = self.taken.entry(stem.clone()).or_default();
        *count += 1;
        format!("{stem}_{count}")
    }
}

pub(super) struct Schema<'a> {
    root: &'a Object,
    aliases: &'a mut Aliases,
    /// The objects that references have led through, by their pointers.
    opened: HashMap<String, Object>,
    /// The pointer of each anchor, once one is looked for.
    anchors: Option<HashMap<String, String>>,
    named: HashMap<String, String>,
    undeclared: Vec<String>,
    /// The references whose types are being written.
    open: HashSet<String>,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    indent: &'a str,
    depth: usize,
    /// Outside every object and array of an alias, where it may not lead back to itself.
    is_bare: bool,
}

impl Place<'_> {
    fn inside(self) -> Self {
        Self {
            is_bare: false,
            ..self
        }
    }
}

impl<'a> Schema<'a> {
    pub(super) fn new(root: &'a Object, aliases: &'a mut Aliases) -> Self {
        Self {
            root,
            aliases,
            opened: HashMap::new(),
            anchors: None,
            named: HashMap::new(),
            undeclared: Vec::new(),
            open: HashSet::new(),
        }
    }

    pub(super) fn type_text(mut self, indent: &str) -> String {
        let place = Place {
            indent,
            depth: 0,
            is_bare: false,
        };
        let text = self.of_object(self.root, place).join(" | ");
        while let Some(reference) = self.undeclared.pop() {
            self.declare(&reference, 0);
        }
        text
    }

    /// The members of a union.
    fn of(&mut self, schema: &RawValue, place: Place<'_>) -> Vec<String> {
        let place = Place {
            depth: place.depth + 1,
            ..place
        };
        match Object::open(schema).filter(|_| place.depth <= MAX_DEPTH) {
            Some(schema) => self.of_object(&schema, place),
            None if schema.get() == "false" => vec!["never".to_owned()],
            None => vec![UNKNOWN.to_owned()],
        }
    }

    fn of_object(&mut self, schema: &Object, place: Place<'_>) -> Vec<String> {
        if let Some(choices) = choices(schema) {
            return choices;
        }
        let mut parts = Vec::new();
        if let Some(reference) = schema.text("$ref") {
            parts.push(vec![self.refer(reference, place)]);
        }
        for part in schema.get::<Vec<Json>>("allOf").unwrap_or_default() {
            parts.push(self.of(&part, place));
        }
        for key in ["anyOf", "oneOf"] {
            let options: Vec<Json> = schema.get(key).unwrap_or_default();
            parts.push(options.iter().flat_map(|it| self.of(it, place)).collect());
        }
        let says_nothing =
            |part: &Vec<String>| part.is_empty() || part.iter().any(|it| it == UNKNOWN);
        parts.retain(|part| !says_nothing(part));
        // A bare `"type": "object"` would let any key into what the other parts describe.
        let kinds = kinds(schema);
        if parts.is_empty() || kinds != ["object"] || schema.raw("properties").is_some() {
            let own = kinds.iter().map(|kind| self.of_kind(kind, schema, place));
            parts.insert(0, own.collect());
            parts.retain(|part| !says_nothing(part));
        }
        let mut union = intersection(parts);
        if schema.get("nullable") == Some(true) {
            union.push("null".to_owned());
        }
        let mut seen = HashSet::new();
        union.retain(|it| seen.insert(it.clone()));
        union
    }

    fn of_kind(&mut self, kind: &str, schema: &Object, place: Place<'_>) -> String {
        match kind {
            "object" => self.object(schema, place.inside()),
            "array" => self.array(schema, place.inside()),
            _ => scalar(kind).to_owned(),
        }
    }

    fn object(&mut self, schema: &Object, place: Place<'_>) -> String {
        let mut properties: Object = schema.get("properties").unwrap_or_default();
        let required: Vec<String> = schema.get("required").unwrap_or_default();
        for name in &required {
            if properties.raw(name).is_none() {
                properties.set(name, &true);
            }
        }
        let required: HashSet<String> = required.into_iter().collect();
        let has_patterns = schema.raw("patternProperties").is_some();
        let others = schema.raw("additionalProperties").filter(|_| !has_patterns);
        if properties.is_empty() {
            let values = others.map(|others| self.of(others, place).join(" | "));
            return format!(
                "{{ [key: string]: {} }}",
                values.as_deref().unwrap_or(UNKNOWN)
            );
        }
        let indent = &format!("{}  ", place.indent);
        let mut text = "{\n".to_owned();
        for name in properties.keys() {
            let property = properties.raw(name).expect("it is a key");
            let kind = self.of(property, Place { indent, ..place }).join(" | ");
            let mark = if required.contains(name) { "" } else { "?" };
            text += &comment(&about(&Object::open(property).unwrap_or_default()), indent);
            let _ = writeln!(text, "{indent}{}{mark}: {kind};", member(name));
        }
        if has_patterns || others.is_some_and(|others| others.get() != "false") {
            // An index signature must admit every named property too.
            let _ = writeln!(text, "{indent}[key: string]: {UNKNOWN};");
        }
        text + place.indent + "}"
    }

    fn array(&mut self, schema: &Object, place: Place<'_>) -> String {
        let (leading, rest) = match schema.get::<Vec<Json>>("items") {
            Some(leading) => (leading, schema.raw("additionalItems")),
            None => (
                schema.get("prefixItems").unwrap_or_default(),
                schema.raw("items"),
            ),
        };
        let rest = rest.map_or(UNKNOWN.to_owned(), |rest| grouped(self.of(rest, place)));
        if leading.is_empty() {
            return format!("{rest}[]");
        }
        let needed = schema.get("minItems").unwrap_or(0);
        let is_closed = rest == "never" || schema.get("maxItems") == Some(leading.len());
        let items = leading.iter().enumerate().map(|(index, item)| {
            grouped(self.of(item, place)) + if index < needed { "" } else { "?" }
        });
        let rest = (!is_closed).then(|| format!("...{rest}[]"));
        format!("[{}]", Vec::from_iter(items.chain(rest)).join(", "))
    }

    /// Each target is written once, so recursion ends and nothing grows by repetition.
    fn refer(&mut self, reference: String, place: Place<'_>) -> String {
        if place.is_bare && self.open.contains(&reference) {
            return UNKNOWN.to_owned();
        }
        if !self.named.contains_key(&reference) {
            if self.target(&reference).is_none() {
                return UNKNOWN.to_owned();
            }
            self.named
                .insert(reference.clone(), self.aliases.name_for(&reference));
            self.undeclared.push(reference.clone());
        }
        // Following it at once is what finds a cycle of bare references.
        if place.is_bare
            && let Some(waiting) = self.undeclared.iter().rposition(|it| *it == reference)
        {
            self.undeclared.remove(waiting);
            self.declare(&reference, place.depth);
        }
        self.named[&reference].clone()
    }

    fn declare(&mut self, reference: &str, depth: usize) {
        let target = self
            .target(reference)
            .expect("it was found when it was named");
        self.open.insert(reference.to_owned());
        let kind = self.of(
            &target,
            Place {
                indent: "",
                depth,
                is_bare: true,
            },
        );
        self.open.remove(reference);
        let about = comment(&about(&Object::open(&target).unwrap_or_default()), "");
        let (name, kind) = (&self.named[reference], kind.join(" | "));
        let _ = writeln!(self.aliases.declarations, "{about}type {name} = {kind};");
    }

    /// Only a JSON pointer into this schema, or an anchor in it, is followed.
    fn target(&mut self, reference: &str) -> Option<Json> {
        let pointer = reference.strip_prefix('#')?;
        let Some((parent, last)) = pointer.rsplit_once('/') else {
            if pointer.is_empty() {
                return Some(mcpx_wire::to_json(self.root));
            }
            let anchors = self.anchors.get_or_insert_with(|| {
                let mut anchors = HashMap::new();
                find_anchors(self.root, "", &mut anchors);
                anchors
            });
            let place = format!("#{}", anchors.get(pointer)?);
            return self.target(&place);
        };
        if !self.opened.contains_key(parent) && parent.matches('/').count() < MAX_DEPTH {
            let found = self.target(&format!("#{parent}"))?;
            let opened = Object::open(&found).or_else(|| by_index(&found))?;
            self.opened.insert(parent.to_owned(), opened);
        }
        let key = percent_decode_str(last).decode_utf8_lossy();
        let key = key.replace("~1", "/").replace("~0", "~");
        self.opened.get(parent)?.raw(&key).map(ToOwned::to_owned)
    }
}

fn find_anchors(schema: &Object, pointer: &str, anchors: &mut HashMap<String, String>) {
    let id = schema.text("$id");
    let fragment = id.as_deref().and_then(|id| id.strip_prefix('#'));
    // Any other `$id` begins a document with anchors of its own.
    let is_foreign = id.is_some() && fragment.is_none() && !pointer.is_empty();
    if is_foreign || pointer.matches('/').count() >= MAX_DEPTH {
        return;
    }
    let names = ["$anchor", "$dynamicAnchor"].map(|key| schema.text(key));
    for name in names
        .into_iter()
        .flatten()
        .chain(fragment.map(str::to_owned))
    {
        anchors.entry(name).or_insert_with(|| pointer.to_owned());
    }
    for key in schema.keys() {
        let open = |json| Object::open(json).or_else(|| by_index(json));
        if let Some(inner) = schema.raw(key).and_then(open) {
            let key = key
                .replace('~', "~0")
                .replace('/', "~1")
                .replace('%', "%25");
            find_anchors(&inner, &format!("{pointer}/{key}"), anchors);
        }
    }
}

fn by_index(array: &RawValue) -> Option<Object> {
    let items: Vec<Json> = serde_json::from_str(array.get()).ok()?;
    let with = |all: Object, (index, item): (usize, &Json)| all.with(&index.to_string(), item);
    Some(items.iter().enumerate().fold(Object::new(), with))
}

/// The values of `const` or `enum`, if all have a literal.
fn choices(schema: &Object) -> Option<Vec<String>> {
    let only = schema.raw("const").map(|value| vec![value.to_owned()]);
    let values: Vec<Json> = only.or_else(|| schema.get("enum"))?;
    let is_scalar = |value: &Json| !value.get().starts_with(['{', '[']);
    (!values.is_empty() && values.iter().all(is_scalar))
        .then(|| values.iter().map(|value| literal(value.get())).collect())
}

/// What `type` says, or else what the other keywords imply.
fn kinds(schema: &Object) -> Vec<String> {
    let has = |keys: [&str; 2]| keys.iter().any(|key| schema.raw(key).is_some());
    let one = schema.text("type").map(|kind| vec![kind]);
    let mut kinds: Vec<String> = match one.or_else(|| schema.get("type")) {
        Some(kinds) => kinds,
        None if has(["properties", "additionalProperties"]) => vec!["object".to_owned()],
        None if has(["items", "prefixItems"]) => vec!["array".to_owned()],
        None => Vec::new(),
    };
    let mut seen = HashSet::new();
    kinds.retain(|kind| seen.insert(kind.clone()));
    kinds
}

fn scalar(kind: &str) -> &'static str {
    match kind {
        "string" => "string",
        "integer" | "number" => "number",
        "boolean" => "boolean",
        "null" => "null",
        _ => UNKNOWN,
    }
}

fn intersection(mut parts: Vec<Vec<String>>) -> Vec<String> {
    let mut unions = 0;
    parts.retain(|part| {
        unions += usize::from(part.len() > 1);
        part.len() == 1 || unions <= MAX_INTERSECTED_UNIONS
    });
    match parts.len() {
        0 => vec![UNKNOWN.to_owned()],
        1 => parts.remove(0),
        _ => vec![format!(
            "({})",
            Vec::from_iter(parts.into_iter().map(grouped)).join(" & ")
        )],
    }
}

fn grouped(mut union: Vec<String>) -> String {
    match union.len() {
        1 => union.remove(0),
        _ => format!("({})", union.join(" | ")),
    }
}

/// The description, and the constraints that no type can hold.
fn about(schema: &Object) -> String {
    let noted = NOTED
        .iter()
        .filter_map(|key| Some(format!("@{key} {}", schema.raw(key)?)));
    let deprecated = (schema.get("deprecated") == Some(true)).then(|| "@deprecated".to_owned());
    let parts = schema
        .text("description")
        .into_iter()
        .chain(noted)
        .chain(deprecated);
    Vec::from_iter(parts).join(" ")
}

/// A type in a few words, with nothing nested.
pub(super) fn brief(schema: &Object) -> String {
    if let Some(choices) = choices(schema).filter(|all| all.len() <= MAX_BRIEF_CHOICES) {
        return choices.join("|");
    }
    let shallow = |kind: &String| match kind.as_str() {
        "object" => "object",
        "array" => "array",
        other => scalar(other),
    };
    let options = ["anyOf", "oneOf"]
        .iter()
        .filter_map(|key| schema.get::<Vec<Object>>(key));
    let options = options.flatten().flat_map(|option| kinds(&option));
    let mut all = Vec::from_iter(
        kinds(schema)
            .into_iter()
            .chain(options)
            .map(|it| shallow(&it)),
    );
    all.dedup();
    match (
        &all[..],
        &kinds(&schema.get("items").unwrap_or_default())[..],
    ) {
        ([], _) => UNKNOWN.to_owned(),
        (["array"], [item]) => format!("{}[]", shallow(item)),
        _ => all.join("|"),
    }
}
