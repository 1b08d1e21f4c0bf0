//! A call's argument, as far as the source shows its value.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::types::member;

/// Longer code is left out of a corrected call.
const MAX_QUOTED_BYTES: usize = 300;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Argument {
    pub(super) shape: Shape,
    /// Its start and end in the source. `None` for a correction.
    pub(super) span: Option<(u32, u32)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) enum Shape {
    #[default]
    Undefined,
    Scalar(Value),
    /// A string whose text is computed.
    Text,
    Array(Vec<Argument>),
    Object(Members),
    Unknown,
    /// Code that stands where the script's writer has to choose a value.
    Blank(String),
}

/// An object's members. A spread, or one whose key is computed, has no name.
pub(super) type Members = Vec<(Option<String>, Argument)>;

impl Argument {
    pub(super) fn of(shape: Shape) -> Self {
        Self { shape, span: None }
    }

    pub(super) fn is_given(&self) -> bool {
        !matches!(self.shape, Shape::Undefined)
    }

    /// Its type in JSON Schema, if that is known.
    pub(super) fn kind(&self) -> Option<&'static str> {
        Some(match &self.shape {
            Shape::Scalar(Value::Null) => "null",
            Shape::Scalar(Value::Bool(_)) => "boolean",
            Shape::Scalar(Value::Number(_)) => "number",
            Shape::Scalar(_) | Shape::Text => "string",
            Shape::Array(_) => "array",
            Shape::Object(_) => "object",
            Shape::Undefined | Shape::Unknown | Shape::Blank(_) => return None,
        })
    }

    pub(super) fn scalar(&self) -> Option<&Value> {
        match &self.shape {
            Shape::Scalar(value) => Some(value),
            _ => None,
        }
    }

    pub(super) fn written(&self, source: &str) -> String {
        let range = self.span.map(|(start, end)| start as usize..end as usize);
        let quoted = range.and_then(|range| source.get(range));
        match (&self.shape, quoted) {
            (Shape::Array(items), _) => {
                let items: Vec<_> = items.iter().map(|item| item.written(source)).collect();
                format!("[{}]", items.join(", "))
            }
            (Shape::Object(members), _) if members.is_empty() => "{}".to_owned(),
            (Shape::Object(members), _) => {
                let members = members.iter().map(|(name, value)| match name {
                    Some(name) => format!("{}: {}", member(name), value.written(source)),
                    None => value.written(source),
                });
                format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
            }
            (_, Some(code)) if code.len() > MAX_QUOTED_BYTES => "…".to_owned(),
            (_, Some(code)) => code.to_owned(),
            (Shape::Scalar(value), None) => value.to_string(),
            (Shape::Blank(code), None) => code.clone(),
            (_, None) => "undefined".to_owned(),
        }
    }
}
