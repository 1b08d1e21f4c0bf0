//! Lenient access to JSON that others wrote. A value of another type counts as empty.

use serde_json::Value;

pub fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// The items of an array, or else the value itself.
pub fn one_or_more(value: &Value) -> &[Value] {
    let one = std::slice::from_ref(value);
    value.as_array().map_or(one, Vec::as_slice)
}

pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
