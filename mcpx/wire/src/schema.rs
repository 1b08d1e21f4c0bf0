//! Checks a JSON Schema against its dialect, and mends it.
//!
//! Model providers refuse a whole list of tools for one invalid keyword, so such a keyword is left
//! out. No reference is followed.

use std::collections::HashSet;

use serde_json::value::RawValue;

use crate::{Json, Object, to_json};

/// Each level is parsed afresh, so the work grows with the depth. What is deeper passes as it is.
const MAX_DEPTH: usize = 32;
const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Draft4,
    Draft6,
    Draft7,
    Draft2019,
    Draft2020,
}

impl Dialect {
    /// The one that `schema` declares, or else 2020-12. The error names one that is not supported.
    pub fn of(schema: &Object) -> Result<Self, String> {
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
            _ => Err(format!("the JSON Schema dialect `{uri}` is not supported")),
        }
    }
}

/// The schema without what is invalid in it, and the first fault. One of an unsupported dialect
/// stays as it is.
pub fn mend(schema: Object) -> (Object, Option<String>) {
    match Dialect::of(&schema) {
        Err(unsupported) => (schema, Some(unsupported)),
        Ok(dialect) => {
            let mut mender = Mender {
                dialect,
                fault: None,
            };
            (mender.schema(schema, 0), mender.fault)
        }
    }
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

struct Mender {
    dialect: Dialect,
    fault: Option<String>,
}

impl Mender {
    fn shape(&self, keyword: &str, value: &RawValue) -> Shape {
        let since = |first, shape| match self.dialect >= first {
            true => shape,
            false => Shape::Anything,
        };
        let has_tuple_items = self.dialect < Dialect::Draft2020;
        match keyword {
            "items" if has_tuple_items && value.get().starts_with('[') => Shape::Schemas,
            "additionalItems" if has_tuple_items => Shape::Schema,
            "items" | "additionalProperties" | "not" => Shape::Schema,
            "contains" | "propertyNames" => since(Dialect::Draft6, Shape::Schema),
            "if" | "then" | "else" => since(Dialect::Draft7, Shape::Schema),
            "unevaluatedItems" | "unevaluatedProperties" | "contentSchema" => {
                since(Dialect::Draft2019, Shape::Schema)
            }
            "allOf" | "anyOf" | "oneOf" => Shape::Schemas,
            "prefixItems" => since(Dialect::Draft2020, Shape::Schemas),
            "properties" | "patternProperties" | "definitions" => Shape::NamedSchemas,
            "$defs" | "dependentSchemas" => since(Dialect::Draft2019, Shape::NamedSchemas),
            "type" => Shape::Types,
            "required" => Shape::Names,
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" => Shape::Count,
            "minContains" | "maxContains" => since(Dialect::Draft2019, Shape::Count),
            "exclusiveMinimum" | "exclusiveMaximum" if self.dialect == Dialect::Draft4 => {
                Shape::Flag
            }
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => Shape::Number,
            "multipleOf" => Shape::Positive,
            "$schema" | "$ref" | "title" | "description" | "format" | "pattern" => Shape::Text,
            "$id" => since(Dialect::Draft6, Shape::Text),
            "$comment" | "contentEncoding" | "contentMediaType" => {
                since(Dialect::Draft7, Shape::Text)
            }
            "$anchor" => since(Dialect::Draft2019, Shape::Text),
            "uniqueItems" => Shape::Flag,
            "readOnly" | "writeOnly" => since(Dialect::Draft7, Shape::Flag),
            "deprecated" => since(Dialect::Draft2019, Shape::Flag),
            "enum" => Shape::List,
            "examples" => since(Dialect::Draft6, Shape::List),
            _ => Shape::Anything,
        }
    }

    fn blame(&mut self, keyword: &str) {
        let fault = || format!("a `{keyword}` is not valid in its JSON Schema dialect");
        self.fault.get_or_insert_with(fault);
    }

    fn schema(&mut self, mut schema: Object, depth: usize) -> Object {
        // Generators of the older drafts often leave out `$schema`, and this keeps their meaning.
        if self.dialect == Dialect::Draft2020
            && let Some(tuple) = schema.get::<Vec<Json>>("items")
        {
            self.blame("items");
            schema.take("items");
            schema.set("prefixItems", &tuple);
            if let Some(rest) = schema.take("additionalItems") {
                schema.set("items", &rest);
            }
        }
        for keyword in Vec::from_iter(schema.keys().cloned()) {
            let value = schema.raw(&keyword).expect("it is among the keys");
            match self.value(&keyword, value, depth) {
                Some(mended) if mended.get() == value.get() => {}
                Some(mended) => schema.set(&keyword, &mended),
                None => {
                    self.blame(&keyword);
                    schema.take(&keyword);
                }
            }
        }
        schema
    }

    /// `None` if it is past mending.
    fn value(&mut self, keyword: &str, value: &RawValue, depth: usize) -> Option<Json> {
        let text = value.get();
        let number = text.parse::<f64>().ok();
        let is_valid = match self.shape(keyword, value) {
            Shape::Schema => return Some(self.part(keyword, value, depth)),
            Shape::Schemas => {
                let parts: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                let parts = Vec::from_iter(parts.iter().map(|it| self.part(keyword, it, depth)));
                return (!parts.is_empty()).then(|| to_json(&parts));
            }
            Shape::NamedSchemas => {
                let (named, mut mended) = (Object::open(value)?, Object::new());
                for name in named.keys() {
                    mended.set(name, &self.part(keyword, named.raw(name)?, depth));
                }
                return Some(to_json(&mended));
            }
            Shape::Names => {
                let mut names: Vec<String> = serde_json::from_str(text).ok()?;
                let (count, mut seen) = (names.len(), HashSet::new());
                names.retain(|name| seen.insert(name.clone()));
                if names.len() < count {
                    self.blame(keyword);
                }
                return Some(to_json(&names));
            }
            Shape::Types => {
                let one = serde_json::from_str(text).map(|one| vec![one]);
                let names: Vec<String> = one.or_else(|_| serde_json::from_str(text)).ok()?;
                let known = TYPES
                    .iter()
                    .filter(|it| names.iter().any(|name| name == *it));
                !names.is_empty() && known.count() == names.len()
            }
            Shape::Count => number.is_some_and(|it| it >= 0.0 && it.fract() == 0.0),
            Shape::Number => number.is_some(),
            Shape::Positive => number? > 0.0,
            Shape::Text => text.starts_with('"'),
            Shape::Flag => matches!(text, "true" | "false"),
            Shape::List => text.starts_with('['),
            Shape::Anything => true,
        };
        is_valid.then(|| value.to_owned())
    }

    /// What is no schema becomes the one that allows anything.
    fn part(&mut self, keyword: &str, part: &RawValue, depth: usize) -> Json {
        if depth >= MAX_DEPTH || matches!(part.get(), "true" | "false") {
            return part.to_owned();
        }
        let schema = Object::open(part).unwrap_or_else(|| {
            self.blame(keyword);
            Object::new()
        });
        to_json(&self.schema(schema, depth + 1))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn mended(schema: &Value) -> (Value, Option<String>) {
        let (schema, fault) = mend(Object::open(&to_json(schema)).unwrap());
        (serde_json::from_str(to_json(&schema).get()).unwrap(), fault)
    }

    #[test]
    fn a_keyword_is_judged_by_its_dialect() {
        let old = json!({"$schema": "http://json-schema.org/draft-04/schema#", "exclusiveMinimum": true, "if": 1});
        assert_eq!(mended(&old), (old, None));
        assert_eq!(mended(&json!({"exclusiveMinimum": true})).0, json!({}));
    }

    #[test]
    fn a_value_that_only_looks_like_a_schema_is_left_alone() {
        let schema =
            json!({"default": {"type": 1}, "properties": {"type": {"const": {"required": 1}}}});
        assert_eq!(mended(&schema), (schema, None));
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaves = prop::sample::select(vec![
            json!(null),
            json!(true),
            json!(-1),
            json!(2),
            json!("string"),
        ]);
        let keys = "type|items|additionalItems|prefixItems|properties|required|anyOf|minItems|a";
        leaves.prop_recursive(4, 24, 3, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((keys, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_a_faulty_schema_changes_and_a_mended_one_has_no_fault(part in any_json()) {
            let schema = json!({"not": part});
            let (once, fault) = mended(&schema);
            prop_assert_eq!(fault.is_none(), once == schema);
            prop_assert_eq!(mended(&once), (once, None));
        }
    }
}
