//! A file of JSON with comments, and faults that point at a line and column of it.

use std::cell::Cell;
use std::collections::HashSet;

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::Value as Json;

use crate::config_file::ConfigFile;
use crate::environment::Lookup;
use crate::expander::Expander;
use crate::fault::{Fault, Result};
use crate::keys::Shape;
use crate::variables;

pub(crate) const SERVERS_KEY: &str = "mcpServers";

/// JSON, comments and trailing commas, and nothing else of JSON5.
pub(crate) const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

const TOO_DEEP: &str = "nests deeper than the limit of 256 levels";
const START: (usize, usize, usize) = (0, 1, 1);

pub(crate) struct Document<'a> {
    pub(crate) file: &'a ConfigFile,
    text: &'a str,
    pub(crate) lookup: &'a Lookup,
    pub(crate) expander: Expander<'a>,
    /// The offset, line and column of the last fault, since a file may have a great many.
    last_place: Cell<(usize, usize, usize)>,
}

pub(crate) fn properties<'v, 'a>(value: &'v Value<'a>) -> &'v [ObjectProp<'a>] {
    match value {
        Value::Object(object) => &object.properties,
        _ => &[],
    }
}

impl<'a> Document<'a> {
    pub(crate) fn new(file: &'a ConfigFile, text: &'a str, lookup: &'a Lookup) -> Self {
        Self {
            file,
            text: mcpx_wire::strip_bom(text),
            lookup,
            expander: Expander::new(file, lookup),
            last_place: Cell::new(START),
        }
    }

    /// The top value, or `None` if the file holds nothing but comments.
    pub(crate) fn root(&self) -> Result<Option<Value<'a>>> {
        let parsed = jsonc_parser::parse_to_ast(self.text, &CollectOptions::default(), &SYNTAX);
        parsed.map(|parsed| parsed.value).map_err(|error| {
            let cause = match error.kind() {
                // The parser has room for 512, and an object's member takes one too.
                ParseErrorKind::NestingDepthExceeded => Fault::rejected("it", TOO_DEEP),
                other => Fault::syntax(other),
            };
            self.error(&error.range(), cause)
        })
    }

    pub(crate) fn error(&self, at: &impl Ranged, cause: impl Into<Fault>) -> Fault {
        let offset = self.text.floor_char_boundary(at.start());
        let earlier = Some(self.last_place.get()).filter(|it| it.0 <= offset);
        let (start, mut line, mut column) = earlier.unwrap_or(START);
        for character in self.text[start..offset].chars() {
            (line, column) = match character {
                '\n' => (line + 1, 1),
                _ => (line, column + 1),
            };
        }
        self.last_place.set((offset, line, column));
        Fault::At(self.file.path.clone(), line, column, Box::new(cause.into()))
    }

    pub(crate) fn members<'v, 't>(
        &self,
        value: &'v Value<'t>,
        what: &str,
    ) -> Result<&'v [ObjectProp<'t>]> {
        let Value::Object(object) = value else {
            return Err(self.error(value, Fault::expected(what, "an object")));
        };
        let mut names = HashSet::new();
        for member in &object.properties {
            let name = member.name.as_str();
            if !names.insert(name) {
                let cause =
                    Fault::rejected(format!("`{name}`"), format!("appears twice in {what}"));
                return Err(self.error(member, cause));
            }
        }
        Ok(&object.properties)
    }

    /// A string, or a number or boolean as it is written.
    pub(crate) fn scalar(&self, value: &Value<'_>, what: &str) -> Result<String> {
        match value {
            Value::StringLit(text) => Ok(text.value.to_string()),
            Value::NumberLit(number) => Ok(number.value.to_owned()),
            Value::BooleanLit(boolean) => Ok(boolean.value.to_string()),
            _ => Err(self.error(value, Fault::expected(what, "a string"))),
        }
    }

    /// The scalars of a value, each with its node. `shape` says whether it is one or an array.
    pub(crate) fn scalars<'v>(
        &self,
        value: &'v Value<'v>,
        shape: Shape,
        what: &str,
    ) -> Result<Vec<(&'v Value<'v>, String)>> {
        match (value, shape) {
            (Value::Array(array), Shape::Texts | Shape::Words | Shape::OneOrMore) => {
                let what = format!("each of {what}");
                let read = |item| Ok((item, self.scalar(item, &what)?));
                array.elements.iter().map(read).collect()
            }
            (_, Shape::Texts | Shape::Words) => {
                Err(self.error(value, Fault::expected(what, "an array")))
            }
            _ => Ok(vec![(value, self.scalar(value, what)?)]),
        }
    }

    /// The whole file as it is written.
    pub(crate) fn to_json(&self) -> Result<Json> {
        let root = self.root()?;
        root.map_or(Ok(Json::Null), |root| self.json(&root, None))
    }

    /// A value as JSON. Given the key of a setting, it expands the variables in the strings.
    pub(crate) fn json(&self, value: &Value<'_>, key: Option<&str>) -> Result<Json> {
        Ok(match (value, key) {
            (Value::StringLit(text), Some(key)) => variables::expand(&text.value)
                .map_err(|cause| self.error(value, Fault::within(key, cause)))?
                .into(),
            (Value::StringLit(text), None) => text.value.as_ref().into(),
            (Value::NumberLit(it), _) => it.value.parse().unwrap_or_else(|_| it.value.into()),
            (Value::BooleanLit(flag), _) => flag.value.into(),
            (Value::NullKeyword(_), _) => Json::Null,
            (Value::Array(array), _) => {
                let items = array.elements.iter().map(|item| self.json(item, key));
                items.collect::<Result<_, _>>()?
            }
            (Value::Object(object), _) => {
                if let Some(key) = key {
                    self.members(value, key)?;
                }
                let mut members = serde_json::Map::new();
                for ObjectProp { name, value, .. } in &object.properties {
                    members.insert(name.as_str().to_owned(), self.json(value, key)?);
                }
                members.into()
            }
        })
    }
}
