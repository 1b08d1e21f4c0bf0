//! The JSON Schema of a server's `auth`.

use serde_json::{Map, Value, json};

use crate::auth::TYPES;
use crate::schema::{about, or_variable};

pub(crate) fn auth() -> Value {
    let of_type = |(kind, keys): (&str, &[&str])| {
        let mut properties = Map::from_iter(keys.iter().map(|it| ((*it).to_owned(), key(it))));
        properties.insert("type".to_owned(), json!({ "const": kind }));
        let needed = keys.iter().filter(|_| matches!(kind, "bearer" | "header"));
        let required = Vec::from_iter(["type"].iter().chain(needed));
        json!({ "properties": properties, "required": required, "additionalProperties": false })
    };
    json!({ "type": "object", "oneOf": TYPES.map(of_type), "examples": [{ "type": "oauth" }] })
}

fn key(name: &str) -> Value {
    let text = |description| about(description, json!({ "type": "string" }));
    match name {
        "token" => text("Sent as `Authorization: Bearer`"),
        "username" => text("The user's name"),
        "password" => text("The user's password"),
        "name" => text("The header's name"),
        "value" => text("The header's value"),
        "clientId" => text("A client that is registered already"),
        "clientSecret" => text("That client's secret"),
        "clientMetadataUrl" => text("Where your client metadata document is"),
        "issuer" => text("The only authorization server to deal with"),
        "keyId" => text("The `kid` of the private key"),
        "privateKey" => text("A P-256 or RSA key in PEM, with which the client signs"),
        "privateKeyFile" => text("A file that holds that key, from the directory of this file"),
        "dpop" => about(
            "Whether tokens are bound to a key; by default, if the server requires it",
            or_variable(json!({ "type": "boolean" })),
        ),
        "grant" => about(
            "Whether a user logs in, or the client acts for itself",
            or_variable(json!({ "enum": ["authorization_code", "client_credentials"] })),
        ),
        "redirectPort" => about(
            "The port in http://127.0.0.1:PORT/callback; by default any",
            or_variable(json!({ "type": "integer", "minimum": 1, "maximum": u16::MAX })),
        ),
        "scopes" => about(
            "What to ask for, in place of what the server suggests",
            json!({ "type": ["array", "string"], "items": { "type": "string" } }),
        ),
        _ => unreachable!("every key of a type is described"),
    }
}
