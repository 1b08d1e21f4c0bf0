//! The JSON Schema of a config file, for editors.

use serde_json::{Value, json};

use crate::document::SERVERS_KEY;
use crate::keys::{Key, Keys, Shape};
use crate::kind::Kind;
use crate::{auth, entry, setting};

/// The schema, in the draft that editors know best.
pub fn schema() -> Value {
    let mut properties = json!({
        "$schema": { "type": "string", "description": "Where this schema is" },
        SERVERS_KEY: {
            "type": "object",
            "description": "The servers, by name",
            "additionalProperties": server(),
        },
    });
    for setting in setting::ALL {
        let (group, name) = setting.group_and_name();
        let mut described = about(setting.about, value(setting.kind));
        described["default"] = setting.default_value();
        properties[group]["type"] = "object".into();
        properties[group]["additionalProperties"] = false.into();
        properties[group]["properties"][name] = described;
        properties[setting.key] =
            json!({ "$ref": format!("#/properties/{group}/properties/{name}") });
    }
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "mcpx config",
        "allowComments": true,
        "allowTrailingCommas": true,
        "type": "object",
        "properties": properties,
        "additionalProperties": false,
    })
}

/// The schema of an entry. Hosts keep keys of their own there, so most others are allowed.
fn server() -> Value {
    let mut schema = json!({ "type": "object", "properties": properties(entry::KEYS) });
    for (key, _) in entry::MISPLACED_KEYS {
        schema["properties"][key] = false.into();
    }
    schema
}

fn credential() -> Value {
    let of_type = |(kind, keys): (&str, Keys)| {
        let mut properties = properties(keys);
        properties["type"] = json!({ "const": kind });
        let needed = keys.rows.iter().filter(|key| key.is_required);
        let mut required = vec!["type"];
        required.extend(needed.map(|key| key.name));
        json!({ "properties": properties, "required": required, "additionalProperties": false })
    };
    let types: Value = auth::OF_SERVER.each().map(of_type).collect();
    json!({ "type": "object", "oneOf": types, "examples": [{ "type": "oauth" }] })
}

fn properties(keys: Keys) -> Value {
    let property = |key: &Key| (key.name, about(key.about, shape(key)));
    keys.rows.iter().map(property).collect()
}

fn shape(key: &Key) -> Value {
    let text = json!({ "type": "string" });
    let scalar = json!({ "type": ["string", "number", "boolean"] });
    match key.shape {
        Shape::Text => text,
        Shape::Suggested(words) => json!({ "type": "string", "examples": words }),
        Shape::Identifier => {
            or_variable(json!({ "type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$" }))
        }
        Shape::Choice => value(Kind::Choice(key.choices)),
        Shape::Port => or_variable(json!({ "type": "integer", "minimum": 1, "maximum": u16::MAX })),
        Shape::Flag => json!({ "type": "boolean" }),
        Shape::Like(kind) => value(kind),
        Shape::Texts => json!({ "type": "array", "items": text }),
        Shape::Words => json!({ "type": "array", "items": scalar }),
        Shape::OneOrMore => json!({ "type": ["string", "array"], "items": text }),
        Shape::Pairs => json!({ "type": "object", "additionalProperties": scalar }),
        Shape::Block(keys) => {
            json!({ "type": "object", "properties": properties(*keys), "additionalProperties": false })
        }
        Shape::Credential => credential(),
        Shape::Custom => json!({}),
    }
}

fn about(text: &str, mut schema: Value) -> Value {
    schema["description"] = text.into();
    schema
}

fn or_variable(schema: Value) -> Value {
    json!({ "anyOf": [schema, { "type": "string", "pattern": r"\$\{" }] })
}

fn value(kind: Kind) -> Value {
    let whole =
        |least: u32, most: u32| json!({ "type": "integer", "minimum": least, "maximum": most });
    let strings = json!({ "type": ["array", "string"], "items": { "type": "string" } });
    match kind {
        Kind::Duration => or_variable(json!({
            "type": ["string", "integer"],
            "pattern": r"^(0|([0-9]*\.?[0-9]+ ?(ms|s|m|h|d) ?)+)$",
            "minimum": 0,
            "maximum": 0,
        })),
        Kind::Count => or_variable(whole(1, u32::MAX)),
        Kind::Amount => or_variable(whole(0, u32::MAX)),
        Kind::Port => or_variable(json!({
            "anyOf": [whole(0, u16::MAX.into()), { "enum": ["none", null] }],
        })),
        Kind::Size => json!({ "type": ["string", "integer"], "examples": ["64MiB"] }),
        Kind::Switch => or_variable(json!({ "type": "boolean" })),
        Kind::Choice(choices) => or_variable(json!({ "enum": choices })),
        Kind::Address => json!({ "type": "string", "examples": ["127.0.0.1"] }),
        Kind::Text(_) | Kind::Endpoint => json!({ "type": "string" }),
        Kind::Code | Kind::Names | Kind::Words | Kind::Paths => strings,
        Kind::Object => json!({ "type": "object" }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ConfigFile, layer::Layer};

    /// The error, or else the warnings and the faults that point into the file.
    fn complaint(config: &Value) -> String {
        let file = ConfigFile::beside("/p/.mcpx.json".into());
        match Layer::parse(&file, &config.to_string()) {
            Ok(config) => {
                let faults = config
                    .servers
                    .into_iter()
                    .filter_map(|it| Some(it.launch.err()?.to_string()));
                let faults = faults.filter(|fault| fault.starts_with("/p/"));
                config.warnings.into_iter().chain(faults).collect()
            }
            Err(error) => error.to_string(),
        }
    }

    /// Values that the schema allows, and values that it forbids.
    fn samples(schema: &Value) -> (Vec<Value>, Vec<Value>) {
        if *schema == false {
            return (Vec::new(), vec!["text".into()]);
        }
        if schema["type"] == json!(["string", "array"]) {
            return (vec!["text".into(), json!(["text"])], vec![json!({})]);
        }
        if let Some(first) = schema["anyOf"].get(0) {
            return samples(first);
        }
        if let Some(choices) = schema["enum"].as_array() {
            return (choices.clone(), vec!["other".into()]);
        }
        if let Some(examples) = schema["examples"].as_array() {
            return (examples.clone(), vec![json!({})]);
        }
        let (least, most) = (&schema["minimum"], &schema["maximum"]);
        match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
            Some("string") if *most == 0 => (vec!["1h30m".into(), 0.into()], vec![5.into()]),
            Some("string") => (vec!["text".into()], vec![json!([])]),
            Some("integer") => (
                vec![least.clone()],
                vec![
                    json!(least.as_i64().unwrap() - 1),
                    json!(most.as_i64().unwrap() + 1),
                ],
            ),
            Some("boolean") => (vec![true.into(), false.into()], vec!["maybe".into()]),
            Some("array") => (vec![json!(["text"])], vec![json!({})]),
            _ => (vec![json!({})], vec![json!([])]),
        }
    }

    fn assert_agreement(object: &Value, place: impl Fn(&str, Value) -> Value) {
        for (key, schema) in object["properties"].as_object().unwrap() {
            let (allowed, forbidden) = samples(schema);
            for value in allowed {
                assert_eq!(complaint(&place(key, value)), "");
            }
            for config in forbidden.into_iter().map(|value| place(key, value)) {
                assert_ne!(complaint(&config), "", "{config}");
            }
        }
    }

    fn in_server(key: &str, value: Value) -> Value {
        json!({ SERVERS_KEY: { "a": { key: value } } })
    }

    fn in_block(key: &str, value: Value) -> Value {
        in_server("mcpx", json!({ key: value }))
    }

    #[test]
    fn the_parser_takes_what_the_schema_allows_and_refuses_what_it_forbids() {
        let schema = schema();
        for setting in setting::ALL {
            let (group, _) = setting.group_and_name();
            let object = &schema["properties"][group];
            assert_agreement(object, |key, value| json!({ group: { key: value } }));
        }
        assert_agreement(&server(), in_server);
        assert_agreement(&server()["properties"]["mcpx"], in_block);
    }
}
