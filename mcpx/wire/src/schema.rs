//! Checks a JSON Schema against its dialect. No reference is followed.

use std::collections::{BTreeMap, HashSet};

use serde_json::value::RawValue;

use crate::json::Object;

/// The deepest level that is checked. Each is parsed afresh, so the work grows with the depth.
const MAX_DEPTH: usize = 32;
const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("the JSON Schema dialect `{0}` is not supported")]
    UnsupportedDialect(String),
    #[error("a `{0}` is not valid in its JSON Schema dialect")]
    InvalidKeyword(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Dialect {
    Draft4,
    Draft6,
    Draft7,
    Draft2019,
    Draft2020,
}

impl Dialect {
    /// The one that `schema` declares, or else 2020-12. The error names one that is not supported.
    fn of(schema: &Object) -> Result<Self, SchemaError> {
        let Some(uri) = schema.text("$schema") else {
            return Ok(Self::Draft2020);
        };
        let place = uri.split_once("://json-schema.org/");
        match place.map(|(_, path)| path.trim_end_matches('#')) {
            Some("draft-04/schema") => Ok(Self::Draft4),
            Some("draft-06/schema") => Ok(Self::Draft6),
            Some("draft-07/schema") => Ok(Self::Draft7),
            Some("draft/2019-09/schema") => Ok(Self::Draft2019),
            Some("draft/2020-12/schema" | "schema") => Ok(Self::Draft2020),
            _ => Err(SchemaError::UnsupportedDialect(uri)),
        }
    }
}

/// Checks a schema, and fails at its first fault or if its dialect is not supported.
pub fn check(schema: &Object) -> Result<(), SchemaError> {
    Dialect::of(schema)?.check(schema, 0)
}

/// Checks only that the schema's dialect is supported.
pub fn check_dialect(schema: &Object) -> Result<(), SchemaError> {
    Dialect::of(schema).map(drop)
}

/// What a keyword's value must be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Schema,
    Schemas,
    NamedSchemas,
    Types,
    Names,
    Count,
    Number,
    Positive,
    Text,
    Flag,
    List,
    Anything,
}

impl Dialect {
    fn shape(self, keyword: &str, value: &RawValue) -> Shape {
        let has_tuple_items = self < Dialect::Draft2020;
        match keyword {
            "items" if has_tuple_items && value.get().starts_with('[') => Shape::Schemas,
            "additionalItems" if has_tuple_items => Shape::Schema,
            "items" | "additionalProperties" | "not" => Shape::Schema,
            "contains" | "propertyNames" if self >= Self::Draft6 => Shape::Schema,
            "if" | "then" | "else" if self >= Self::Draft7 => Shape::Schema,
            "unevaluatedItems" | "unevaluatedProperties" | "contentSchema"
                if self >= Self::Draft2019 =>
            {
                Shape::Schema
            }
            "allOf" | "anyOf" | "oneOf" => Shape::Schemas,
            "prefixItems" if self >= Self::Draft2020 => Shape::Schemas,
            "properties" | "patternProperties" | "definitions" => Shape::NamedSchemas,
            "$defs" | "dependentSchemas" if self >= Self::Draft2019 => Shape::NamedSchemas,
            "type" => Shape::Types,
            "required" => Shape::Names,
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" => Shape::Count,
            "minContains" | "maxContains" if self >= Self::Draft2019 => Shape::Count,
            "exclusiveMinimum" | "exclusiveMaximum" if self == Dialect::Draft4 => Shape::Flag,
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => Shape::Number,
            "multipleOf" => Shape::Positive,
            "$schema" | "$ref" | "title" | "description" | "format" | "pattern" => Shape::Text,
            "$id" if self >= Self::Draft6 => Shape::Text,
            "$comment" | "contentEncoding" | "contentMediaType" if self >= Self::Draft7 => {
                Shape::Text
            }
            "$anchor" if self >= Self::Draft2019 => Shape::Text,
            "uniqueItems" => Shape::Flag,
            "readOnly" | "writeOnly" if self >= Self::Draft7 => Shape::Flag,
            "deprecated" if self >= Self::Draft2019 => Shape::Flag,
            "enum" => Shape::List,
            "examples" if self >= Self::Draft6 => Shape::List,
            _ => Shape::Anything,
        }
    }

    fn check(self, schema: &Object, depth: usize) -> Result<(), SchemaError> {
        for keyword in schema.keys() {
            let value = schema.raw(keyword).expect("it is among the keys");
            let invalid = || SchemaError::InvalidKeyword(keyword.clone());
            let shape = self.shape(keyword, value);
            for part in shape.schemas_in(value).ok_or_else(invalid)? {
                if depth < MAX_DEPTH && !matches!(part.get(), "true" | "false") {
                    self.check(&Object::open(part).ok_or_else(invalid)?, depth + 1)?;
                }
            }
        }
        Ok(())
    }
}

impl Shape {
    /// The subschemas of a value, or `None` if the value does not have this shape.
    fn schemas_in(self, value: &RawValue) -> Option<Vec<&RawValue>> {
        let text = value.get();
        let number = || text.parse::<f64>().ok();
        let is_valid = match self {
            Self::Schema => return Some(vec![value]),
            Self::Schemas => {
                let parts: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                return (!parts.is_empty()).then_some(parts);
            }
            Self::NamedSchemas => {
                let named: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
                return Some(named.into_values().collect());
            }
            Self::Names => {
                let names: Vec<String> = serde_json::from_str(text).ok()?;
                names.iter().collect::<HashSet<_>>().len() == names.len()
            }
            Self::Types => {
                let one = serde_json::from_str(text).map(|one| vec![one]);
                let names: Vec<String> = one.or_else(|_| serde_json::from_str(text)).ok()?;
                let is_named = |known: &&&str| names.iter().any(|name| name == **known);
                !names.is_empty() && TYPES.iter().filter(is_named).count() == names.len()
            }
            Self::Count => number().is_some_and(|number| number >= 0.0 && number.fract() == 0.0),
            Self::Number => number().is_some(),
            Self::Positive => number()? > 0.0,
            Self::Text => text.starts_with('"'),
            Self::Flag => matches!(text, "true" | "false"),
            Self::List => text.starts_with('['),
            Self::Anything => true,
        };
        is_valid.then(Vec::new)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn is_valid(schema: &Value) -> bool {
        check(&Object::open(&crate::to_json(schema)).unwrap()).is_ok()
    }

    #[test]
    fn a_keyword_is_judged_by_its_dialect() {
        let old = json!({"$schema": "http://json-schema.org/draft-04/schema#", "exclusiveMinimum": true, "if": 1});
        assert!(is_valid(&old));
        for schema in [
            json!({"exclusiveMinimum": true}),
            json!({"if": 1}),
            json!({"anyOf": []}),
            json!({"required": ["a", "a"]}),
            json!({"properties": {"a": {"minLength": -1}}}),
        ] {
            assert!(!is_valid(&schema), "{schema}");
        }
    }

    #[test]
    fn a_value_that_only_looks_like_a_schema_is_not_judged() {
        let schema =
            json!({"default": {"type": 1}, "properties": {"type": {"const": {"required": 1}}}});
        assert!(is_valid(&schema));
    }
}
