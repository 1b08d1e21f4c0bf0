//! What each MCP method does when the script does not step in.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Session;
use super::catalog::{Catalog, Kind, Offer};
use crate::placeholders::{self, Values};
use crate::rpc::{
    Failure, INVALID_PARAMS, INVALID_REQUEST, Incoming, METHOD_NOT_FOUND, Outcome,
    RESOURCE_NOT_FOUND,
};
use crate::script::{Level, Revision};

const MOST_COMPLETIONS: usize = 100;

pub(super) enum Answer<'a> {
    Result(String),
    /// The item's steps answer, with these values from its URI template.
    Steps(&'a Offer, Values),
}

pub(super) fn uses_an_item(method: &str) -> bool {
    matches!(method, "tools/call" | "prompts/get" | "resources/read")
}

pub(super) fn answer<'a>(session: &Session<'a>, request: &Incoming) -> Result<Answer<'a>, Failure> {
    let catalog = &session.server.catalog;
    let method = request.method.as_str();
    check_available(session, method)?;
    let result = match method {
        "tools/call" => return by_name(catalog, Kind::Tool, request),
        "prompts/get" => return by_name(catalog, Kind::Prompt, request),
        "resources/read" => return by_uri(catalog, request),
        "initialize" => initialize(session, request),
        "ping" => Ok("{}".to_owned()),
        "tools/list" => list(catalog, Kind::Tool, request),
        "prompts/list" => list(catalog, Kind::Prompt, request),
        "resources/list" => list(catalog, Kind::Resource, request),
        "resources/templates/list" => list(catalog, Kind::Template, request),
        "resources/subscribe" | "resources/unsubscribe" => {
            by_uri(catalog, request).map(|_| "{}".to_owned())
        }
        "completion/complete" => complete(catalog, request),
        "logging/setLevel" => set_level(session, request),
        _ => Err(not_found(method)),
    };
    result.map(Answer::Result)
}

pub(super) fn notice(session: &Session<'_>, notification: &Incoming) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        request_id: Box<RawValue>,
    }
    if notification.method == "notifications/cancelled"
        && let Ok(Params { request_id }) = notification.params()
    {
        session.state().running.remove(request_id.get());
    }
}

/// Holds a client to the handshake and to the declared capabilities, as a strict server would.
fn check_available(session: &Session<'_>, method: &str) -> Result<(), Failure> {
    let capability = match method.split_once('/') {
        Some((area @ ("tools" | "prompts" | "resources" | "logging"), _)) => area,
        Some(("completion", _)) => "completions",
        _ => return Ok(()),
    };
    let Some(revision) = session.state().revision else {
        return Err(Failure::new(
            INVALID_REQUEST,
            format!("{method} came before initialize"),
        ));
    };
    // The first revision has completion, but no capability that declares it.
    let implied = capability == "completions" && revision == Revision::Nov2024;
    if implied
        || session
            .server
            .capabilities(revision)
            .contains_key(capability)
    {
        Ok(())
    } else {
        Err(not_found(method))
    }
}

fn not_found(method: &str) -> Failure {
    Failure::new(
        METHOD_NOT_FOUND,
        format!("this server has no method {method}"),
    )
}

fn initialize(session: &Session<'_>, request: &Incoming) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        protocol_version: String,
        #[serde(rename = "capabilities")]
        _capabilities: Map<String, Value>,
        #[serde(rename = "clientInfo")]
        _client_info: Map<String, Value>,
    }
    let params: Params = request.params()?;
    let script = &session.server.script;
    let revision = Revision::deserialize(json!(params.protocol_version))
        .map_or(script.revision, |wanted| wanted.min(script.revision));
    session.state().revision = Some(revision);
    let mut result = json!({
        "protocolVersion": revision,
        "capabilities": session.server.capabilities(revision),
        "serverInfo": {"name": "fakemcp", "version": env!("CARGO_PKG_VERSION")},
    });
    if let Some(instructions) = &script.instructions {
        result["instructions"] = json!(instructions);
    }
    Ok(result.to_string())
}

fn list(catalog: &Catalog, kind: Kind, request: &Incoming) -> Outcome {
    #[derive(Deserialize)]
    struct Params {
        cursor: Option<String>,
    }
    let Params { cursor } = request.params()?;
    catalog.page(kind, cursor.as_deref())
}

fn by_name<'a>(
    catalog: &'a Catalog,
    kind: Kind,
    request: &Incoming,
) -> Result<Answer<'a>, Failure> {
    #[derive(Deserialize)]
    struct Params {
        name: String,
    }
    let Params { name } = request.params()?;
    Ok(Answer::Steps(find(catalog, kind, &name)?, Values::new()))
}

fn find<'a>(catalog: &'a Catalog, kind: Kind, name: &str) -> Result<&'a Offer, Failure> {
    catalog.find(kind, name).ok_or_else(|| {
        let list = kind.capability();
        Failure::new(
            INVALID_PARAMS,
            format!("`{name}` is not among this server's {list}"),
        )
    })
}

fn by_uri<'a>(catalog: &'a Catalog, request: &Incoming) -> Result<Answer<'a>, Failure> {
    #[derive(Deserialize)]
    struct Params {
        uri: String,
    }
    let Params { uri } = request.params()?;
    if let Some(resource) = catalog.find(Kind::Resource, &uri) {
        return Ok(Answer::Steps(resource, Values::new()));
    }
    catalog
        .visible(Kind::Template)
        .find_map(|offer| {
            Some(Answer::Steps(
                offer,
                placeholders::extract(&offer.name, &uri)?,
            ))
        })
        .ok_or_else(|| Failure::new(RESOURCE_NOT_FOUND, format!("there is no resource {uri}")))
}

fn complete(catalog: &Catalog, request: &Incoming) -> Outcome {
    #[derive(Deserialize)]
    struct Params {
        r#ref: Reference,
        argument: Argument,
    }
    #[derive(Deserialize)]
    #[serde(tag = "type")]
    enum Reference {
        #[serde(rename = "ref/prompt")]
        Prompt { name: String },
        #[serde(rename = "ref/resource")]
        Template { uri: String },
    }
    #[derive(Deserialize)]
    struct Argument {
        name: String,
        value: String,
    }
    let Params { r#ref, argument } = request.params()?;
    let offer = match r#ref {
        Reference::Prompt { name } => find(catalog, Kind::Prompt, &name)?,
        Reference::Template { uri } => find(catalog, Kind::Template, &uri)?,
    };
    let known = offer
        .item
        .completions
        .get(&argument.name)
        .into_iter()
        .flatten();
    let mut values: Vec<_> = known
        .filter(|value| value.starts_with(&argument.value))
        .collect();
    let total = values.len();
    values.truncate(MOST_COMPLETIONS);
    let completion = json!({"values": values, "total": total, "hasMore": total > values.len()});
    Ok(json!({"completion": completion}).to_string())
}

fn set_level(session: &Session<'_>, request: &Incoming) -> Outcome {
    #[derive(Deserialize)]
    struct Params {
        level: Level,
    }
    let Params { level } = request.params()?;
    session.state().level = level;
    Ok("{}".to_owned())
}
