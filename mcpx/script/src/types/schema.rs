//! One JSON Schema as a TypeScript type. What TypeScript cannot say is `unknown`.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use mcpx_wire::{Json, Object};
use serde_json::value::RawValue;

use super::text::{comment, literal, member};
use crate::names::identifier;
use crate::reference::Resolver;

const UNKNOWN: &str = "unknown";
const MAX_DEPTH: usize = 24;
/// The compiler multiplies out an intersection of unions, and gives up at 100,000 members.
const MAX_INTERSECTED_UNIONS: usize = 2;
const MAX_BRIEF_CHOICES: usize = 6;
/// The keywords that go into a doc comment.
const DOC_KEYWORDS: [&str; 9] = [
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
    /// The number of aliases with each stem.
    taken: HashMap<String, usize>,
}

impl Aliases {
    /// A new name for an alias. Its suffix keeps it apart from every keyword and global.
    fn name_for(&mut self, reference: &str) -> String {
        let last = reference.rsplit(['/', '#']).next().unwrap_or_default();
        let stem = identifier(if last.is_empty() { "Root" } else { last });
        let count = self.taken.entry(stem.clone()).or_default();
        *count += 1;
        format!("{stem}_{count}")
    }
}

/// Writes the type of one schema, and declares an alias for each target of a `$ref` in it.
struct TypeWriter<'a> {
    resolver: Resolver<'a, Object>,
    aliases: &'a mut Aliases,
    /// The alias of each reference.
    named: HashMap<String, String>,
    undeclared: Vec<String>,
    /// The references whose types are being written.
    open: HashSet<String>,
}

/// The position in the output at which a type is written.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    indent: &'a str,
    depth: usize,
    /// Whether it is outside every object and array of an alias, which may not recur there.
    is_bare: bool,
}

/// The TypeScript type of a schema. The types that it names are added to `aliases`.
pub(super) fn type_of(schema: &Object, aliases: &mut Aliases, indent: &str) -> String {
    let mut writer = TypeWriter {
        resolver: Resolver::new(schema),
        aliases,
        named: HashMap::new(),
        undeclared: Vec::new(),
        open: HashSet::new(),
    };
    let place = Place {
        indent,
        ..Place::default()
    };
    let text = writer.of_object(schema, place).join(" | ");
    while let Some(reference) = writer.undeclared.pop() {
        writer.declare(&reference, 0);
    }
    text
}

impl TypeWriter<'_> {
    /// A schema's type, as the members of a union.
    fn of(&mut self, schema: &RawValue, mut place: Place<'_>) -> Vec<String> {
        place.depth += 1;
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
            parts.push(options.iter().flat_map(|one| self.of(one, place)).collect());
        }
        let says_nothing =
            |part: &Vec<String>| part.is_empty() || part.iter().any(|kind| kind == UNKNOWN);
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
        distinct(union)
    }

    fn of_kind(&mut self, kind: &str, schema: &Object, mut place: Place<'_>) -> String {
        place.is_bare = false;
        match kind {
            "object" => self.object(schema, place),
            "array" => self.array(schema, place),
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
            let values = values.as_deref().unwrap_or(UNKNOWN);
            return format!("{{ [key: string]: {values} }}");
        }
        let indent = &format!("{}  ", place.indent);
        let mut text = "{\n".to_owned();
        for name in properties.keys() {
            let property = properties.raw(name).expect("it is a key");
            let kind = self.of(property, Place { indent, ..place }).join(" | ");
            let mark = if required.contains(name) { "" } else { "?" };
            text += &doc_comment(property, indent);
            let _ = writeln!(text, "{indent}{}{mark}: {kind};", member(name));
        }
        if has_patterns || others.is_some_and(|others| others.get() != "false") {
            // An index signature must admit every named property too.
            let _ = writeln!(text, "{indent}[key: string]: {UNKNOWN};");
        }
        text + place.indent + "}"
    }

    fn array(&mut self, schema: &Object, place: Place<'_>) -> String {
        let (leading, rest): (Vec<Json>, _) = match schema.get("items") {
            Some(leading) => (leading, "additionalItems"),
            None => (schema.get("prefixItems").unwrap_or_default(), "items"),
        };
        let rest = schema.raw(rest);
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
        format!("[{}]", items.chain(rest).collect::<Vec<_>>().join(", "))
    }

    /// The alias of a reference. Each is declared once, so recursion ends and nothing repeats.
    fn refer(&mut self, reference: String, place: Place<'_>) -> String {
        if place.is_bare && self.open.contains(&reference) {
            return UNKNOWN.to_owned();
        }
        if !self.named.contains_key(&reference) {
            if self.resolver.target(&reference).is_none() {
                return UNKNOWN.to_owned();
            }
            self.named
                .insert(reference.clone(), self.aliases.name_for(&reference));
            self.undeclared.push(reference.clone());
        }
        // Following it at once is what finds a cycle of bare references.
        let is_same = |other: &String| *other == reference;
        if place.is_bare
            && let Some(waiting) = self.undeclared.iter().rposition(is_same)
        {
            self.undeclared.remove(waiting);
            self.declare(&reference, place.depth);
        }
        self.named[&reference].clone()
    }

    fn declare(&mut self, reference: &str, depth: usize) {
        let target = self.resolver.target(reference);
        let target = target.expect("it was found when it was named");
        self.open.insert(reference.to_owned());
        let place = Place {
            indent: "",
            depth,
            is_bare: true,
        };
        let kind = self.of(&target, place);
        self.open.remove(reference);
        let about = doc_comment(&target, "");
        let (name, kind) = (&self.named[reference], kind.join(" | "));
        let _ = writeln!(self.aliases.declarations, "{about}type {name} = {kind};");
    }
}

/// The values of `const` or `enum`, if all have a literal.
fn choices(schema: &Object) -> Option<Vec<String>> {
    let only = schema.raw("const").map(|value| vec![value.to_owned()]);
    let values: Vec<Json> = only.or_else(|| schema.get("enum"))?;
    let is_scalar = |value: &Json| !value.get().starts_with(['{', '[']);
    (!values.is_empty() && values.iter().all(is_scalar))
        .then(|| values.iter().map(|value| literal(value.get())).collect())
}

/// The JSON types that `type` names, or else that the other keywords imply.
fn kinds(schema: &Object) -> Vec<String> {
    let has = |keys: [&str; 2]| keys.iter().any(|key| schema.raw(key).is_some());
    let one = schema.text("type").map(|kind| vec![kind]);
    distinct(match one.or_else(|| schema.get("type")) {
        Some(kinds) => kinds,
        None if has(["properties", "additionalProperties"]) => vec!["object".to_owned()],
        None if has(["items", "prefixItems"]) => vec!["array".to_owned()],
        None => Vec::new(),
    })
}

fn distinct(mut kinds: Vec<String>) -> Vec<String> {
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
        _ => {
            let parts: Vec<_> = parts.into_iter().map(grouped).collect();
            vec![format!("({})", parts.join(" & "))]
        }
    }
}

fn grouped(mut union: Vec<String>) -> String {
    match union.len() {
        1 => union.remove(0),
        _ => format!("({})", union.join(" | ")),
    }
}

/// A comment with the description, and the constraints that no type can hold.
fn doc_comment(schema: &RawValue, indent: &str) -> String {
    let schema = Object::open(schema).unwrap_or_default();
    let note = |key: &&str| Some(format!("@{key} {}", schema.raw(key)?));
    let noted = DOC_KEYWORDS.iter().filter_map(note);
    let deprecated = (schema.get("deprecated") == Some(true)).then(|| "@deprecated".to_owned());
    let description = schema.text("description").into_iter();
    let parts: Vec<_> = description.chain(noted).chain(deprecated).collect();
    comment(&parts.join(" "), indent)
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
    let unions = ["anyOf", "oneOf"].map(|key| schema.get::<Vec<Object>>(key).unwrap_or_default());
    let options = unions.iter().flatten().flat_map(kinds);
    let all = kinds(schema).into_iter().chain(options);
    let mut all: Vec<_> = all.map(|kind| shallow(&kind)).collect();
    all.dedup();
    let items = kinds(&schema.get("items").unwrap_or_default());
    match (&all[..], &items[..]) {
        ([], _) => UNKNOWN.to_owned(),
        (["array"], [item]) => format!("{}[]", shallow(item)),
        _ => all.join("|"),
    }
}
