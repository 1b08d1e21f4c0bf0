//! The JSON Schema of a config file, for editors.

use serde_json::{Map, Value, json};

use crate::auth_schema::auth;
use crate::document::SERVERS_KEY;
use crate::keys::{Key, Keys};
use crate::pooling::Sharing;
use crate::server::OPTIONS;
use crate::setting::{self, Kind};
use crate::{PoolScope, Protocol, entry};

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

/// Hosts keep keys of their own in an entry, so any other is allowed.
fn server() -> Value {
    let scalar = json!({ "type": ["string", "number", "boolean"] });
    let properties = members(entry::KEYS, |key| match key {
        "command" | "cwd" | "url" | "aliasOf" => json!({ "type": "string" }),
        "args" => json!({ "type": "array", "items": scalar }),
        "env" | "headers" => json!({ "type": "object", "additionalProperties": scalar }),
        "envFile" => json!({ "type": ["string", "array"], "items": { "type": "string" } }),
        "auth" => auth(),
        "type" => json!({ "type": "string", "examples": ["stdio", "http", "sse"] }),
        "protocol" => json!({ "enum": Protocol::NAMES }),
        "disabled" | "enabled" => json!({ "type": "boolean" }),
        "mcpx" => options(),
        _ => unreachable!("every key of an entry has a shape"),
    });
    let mut schema = json!({ "type": "object", "properties": properties });
    for (key, _) in entry::MISPLACED_KEYS {
        schema["properties"][key] = false.into();
    }
    schema
}

fn options() -> Value {
    let properties = members(OPTIONS, |key| match key {
        "namespace" => {
            or_variable(json!({ "type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$" }))
        }
        "description" => json!({ "type": "string" }),
        "sharing" => value(Kind::Choice(Sharing::NAMES)),
        "scope" => value(Kind::Choice(PoolScope::NAMES)),
        "max" => value(Kind::Count),
        "min" => value(Kind::Amount),
        "callTimeout" | "startTimeout" | "idleTimeout" => value(Kind::Duration),
        "tools" | "excludeTools" | "passEnv" | "profiles" => {
            json!({ "type": "array", "items": { "type": "string" } })
        }
        "roots" | "default" => json!({ "type": "boolean" }),
        _ => unreachable!("every key of the block has a shape"),
    });
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

/// The `properties` of an object with these keys.
pub(crate) fn members(keys: Keys, shape: impl Fn(&str) -> Value) -> Map<String, Value> {
    let member = |key: &Key| (key.name.to_owned(), about(key.about, shape(key.name)));
    keys.rows.iter().map(member).collect()
}

fn about(text: &str, mut schema: Value) -> Value {
    schema["description"] = text.into();
    schema
}

pub(crate) fn or_variable(schema: Value) -> Value {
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
    use crate::{ConfigFile, document};

    /// The error, or else the warnings and the faults that point into the file.
    fn complaint(config: &Value) -> String {
        let file = ConfigFile::beside("/p/.mcpx.json".into());
        match document::parse(&file, &config.to_string()) {
            Ok(config) => {
                let faults = config.servers.into_iter().filter_map(|it| it.launch.err());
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
        assert_agreement(&options(), in_block);
    }
}
