//! Reads a tool's JSON Schema, for the types of its arguments, its help and their completion.

use std::collections::HashSet;

use indexmap::IndexSet;
use mcpx_script::reference::Resolver;
use serde_json::Value;

/// How many levels of nested members are listed. A schema may hold itself.
const MAX_LISTED_DEPTH: usize = 3;
/// The number of listed arguments from which no more nested ones are added.
const MAX_LISTED: usize = 200;

/// Some schemas, and every schema that they reach by `$ref`, `anyOf`, `oneOf` or `allOf`.
#[derive(Clone)]
pub(crate) struct Schema<'a> {
    all: Vec<&'a Value>,
    resolver: &'a Resolver<'a, Value>,
}

/// An argument of a tool, or a member of one.
pub(crate) struct Parameter<'a> {
    /// What is typed before its `=`.
    pub(crate) key: String,
    pub(crate) is_required: bool,
    pub(crate) schema: Schema<'a>,
}

impl<'a> Schema<'a> {
    pub(crate) fn root(resolver: &'a Resolver<'a, Value>) -> Self {
        Self::reached_from(vec![resolver.root], resolver)
    }

    fn reached_from(mut all: Vec<&'a Value>, resolver: &'a Resolver<'a, Value>) -> Self {
        // A reference may lead back to itself.
        let mut visited: HashSet<_> = all.iter().copied().map(std::ptr::from_ref).collect();
        let mut next = 0;
        while let Some(&schema) = all.get(next) {
            let reference = schema["$ref"].as_str();
            let target = reference.and_then(|text| resolver.root.pointer(&resolver.pointer(text)?));
            let members = ["anyOf", "oneOf", "allOf"].map(|key| schema[key].as_array());
            let found = members.into_iter().flatten().flatten();
            let found = target.into_iter().chain(found);
            all.extend(found.filter(|schema| visited.insert(std::ptr::from_ref(*schema))));
            next += 1;
        }
        Self { all, resolver }
    }

    /// Each value that a keyword has here.
    pub(crate) fn keyword(&self, name: &str) -> impl Iterator<Item = &'a Value> {
        self.all.iter().filter_map(move |schema| schema.get(name))
    }

    /// The types that are named. With none, any is allowed.
    pub(crate) fn types(&self) -> Vec<&'a str> {
        let types: IndexSet<_> = self.all.iter().copied().flat_map(types_in).collect();
        types.into_iter().collect()
    }

    pub(crate) fn allows(&self, name: &str) -> bool {
        let types = self.types();
        types.is_empty() || types.contains(&name)
    }

    /// The values of its `enum` and `const`.
    pub(crate) fn choices(&self) -> Vec<&'a Value> {
        let listed = self.keyword("enum").filter_map(Value::as_array).flatten();
        listed.chain(self.keyword("const")).collect()
    }

    /// The schema of the items, if an array is allowed.
    pub(crate) fn items(&self) -> Option<Self> {
        let is_array = |schema: &&Value| types_in(schema).contains(&"array");
        let array = self.all.iter().copied().find(is_array)?;
        Some(Self::reached_from(vec![&array["items"]], self.resolver))
    }

    /// Whether a member of this name is among its `properties`.
    pub(crate) fn lists(&self, name: &str) -> bool {
        let mut tables = self.keyword("properties");
        tables.any(|table| table.get(name).is_some())
    }

    pub(crate) fn member(&self, name: &str) -> Self {
        let tables = self.keyword("properties");
        let found = match self.lists(name) {
            true => tables.filter_map(|table| table.get(name)).collect(),
            false => self.keyword("additionalProperties").collect(),
        };
        Self::reached_from(found, self.resolver)
    }

    /// Its members by their own names, the required ones first.
    pub(crate) fn members(&self) -> Vec<Parameter<'a>> {
        let required = self.keyword("required").filter_map(Value::as_array);
        let required: IndexSet<_> = required.flatten().filter_map(Value::as_str).collect();
        let tables = self.keyword("properties").filter_map(Value::as_object);
        let listed = tables.flat_map(|table| table.keys().map(String::as_str));
        let names: IndexSet<_> = required.iter().copied().chain(listed).collect();
        let parameter = |name: &str| Parameter {
            key: name.to_owned(),
            is_required: required.contains(name),
            schema: self.member(name),
        };
        names.into_iter().map(parameter).collect()
    }

    /// Its members, each followed by its own under dotted keys.
    pub(crate) fn parameters(&self) -> Vec<Parameter<'a>> {
        let mut found = Vec::new();
        self.list_into(&mut found, "", 1);
        found
    }

    fn list_into(&self, found: &mut Vec<Parameter<'a>>, prefix: &str, depth: usize) {
        for mut member in self.members() {
            member.key.insert_str(0, prefix);
            let (prefix, inner) = (format!("{}.", member.key), member.schema.clone());
            found.push(member);
            if depth < MAX_LISTED_DEPTH && found.len() < MAX_LISTED {
                inner.list_into(found, &prefix, depth + 1);
            }
        }
    }
}

/// The types that a schema allows by its own keywords.
fn types_in(schema: &Value) -> Vec<&str> {
    let type_of_value = |value: &Value| type_of(&value.to_string());
    match (&schema["type"], &schema["enum"]) {
        (Value::String(name), _) => vec![name],
        (Value::Array(names), _) => names.iter().filter_map(Value::as_str).collect(),
        (_, Value::Array(values)) => values.iter().map(type_of_value).collect(),
        _ => schema.get("const").map(type_of_value).into_iter().collect(),
    }
}

/// The JSON Schema type of valid JSON text.
pub(crate) fn type_of(json: &str) -> &'static str {
    match json.as_bytes()[0] {
        b'"' => "string",
        b'{' => "object",
        b'[' => "array",
        b't' | b'f' => "boolean",
        b'n' => "null",
        _ if json.parse().is_ok_and(|n: f64| n.fract() == 0.0) => "integer",
        _ => "number",
    }
}
