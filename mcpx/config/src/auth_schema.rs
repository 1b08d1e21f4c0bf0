//! The JSON Schema of a server's `auth`.

use serde_json::{Value, json};

use crate::auth::{GRANTS, OF_SERVER};
use crate::keys::Keys;
use crate::schema::{members, or_variable};

pub(crate) fn auth() -> Value {
    let of_type = |(kind, keys): (&str, Keys)| {
        let mut properties = members(keys, shape);
        properties.insert("type".to_owned(), json!({ "const": kind }));
        let needed = keys.rows.iter().filter(|key| key.is_required);
        let required = Vec::from_iter(["type"].into_iter().chain(needed.map(|key| key.name)));
        json!({ "properties": properties, "required": required, "additionalProperties": false })
    };
    let types = Vec::from_iter(OF_SERVER.each().map(of_type));
    json!({ "type": "object", "oneOf": types, "examples": [{ "type": "oauth" }] })
}

fn shape(key: &str) -> Value {
    match key {
        "assumePkce" | "dpop" => or_variable(json!({ "type": "boolean" })),
        "grant" => or_variable(json!({ "enum": GRANTS })),
        "redirectPort" => {
            or_variable(json!({ "type": "integer", "minimum": 1, "maximum": u16::MAX }))
        }
        "scopes" => json!({ "type": ["array", "string"], "items": { "type": "string" } }),
        _ => json!({ "type": "string" }),
    }
}
