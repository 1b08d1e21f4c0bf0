//! The shape of a JSON value, written as a TypeScript type. It holds keys and no values, which
//! may be secrets.

use mcpx_wire::{Object, to_json};
use serde::Deserialize;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use crate::names::identifier;

const MAX_DEPTH: usize = 4;
/// The most keys that are shown, of all objects together.
const MAX_KEYS: usize = 40;
const MAX_KEYS_OF_ONE: usize = 16;
const MAX_KEY_BYTES: usize = 40;

/// A short type such as `{items: {id: number}[]}`. An array's first item stands for all.
pub fn shape_of(json: &RawValue) -> String {
    let mut keys_left = MAX_KEYS;
    mcpx_wire::blocking::if_large(json.get().len(), || shape(json, MAX_DEPTH, &mut keys_left))
}

fn shape(json: &RawValue, depth: usize, keys_left: &mut usize) -> String {
    let text = json.get();
    match text.as_bytes()[0] {
        b'{' if depth == 0 => "{…}".to_owned(),
        b'[' if depth == 0 => "[…]".to_owned(),
        b'{' => members(&Object::open(json).unwrap_or_default(), depth, keys_left),
        b'[' => match <&RawValue>::deserialize(&mut Deserializer::from_str(&text[1..])) {
            Ok(first) => shape(first, depth - 1, keys_left) + "[]",
            Err(_) => "[]".to_owned(),
        },
        b'"' => "string".to_owned(),
        b't' | b'f' => "boolean".to_owned(),
        b'n' => "null".to_owned(),
        _ => "number".to_owned(),
    }
}

fn members(object: &Object, depth: usize, keys_left: &mut usize) -> String {
    let count = object.keys().count();
    // An object's own keys come before those of what it holds.
    let shown = count.min(MAX_KEYS_OF_ONE).min(*keys_left);
    *keys_left -= shown;
    let member = |key: &String| {
        let value = shape(object.raw(key).expect("it is a key"), depth - 1, keys_left);
        let key = &key[..key.floor_char_boundary(MAX_KEY_BYTES)];
        match identifier(key) == key {
            true => format!("{key}: {value}"),
            false => format!("{}: {value}", to_json(key)),
        }
    };
    let mut members: Vec<_> = object.keys().take(shown).map(member).collect();
    members.extend((shown < count).then(|| "…".to_owned()));
    format!("{{{}}}", members.join(", "))
}
