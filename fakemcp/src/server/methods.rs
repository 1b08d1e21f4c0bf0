//! The default handling of each MCP method, for requests that the script's `on` has not answered.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::catalog::{Catalog, Entry, Kind};
use super::exchange::Exchange;
use super::{Session, envelope, notifications, skills, tasks};
use crate::placeholders::{self, Values};
use crate::revision::Revision;
use crate::rpc::{
    INVALID_PARAMS, INVALID_REQUEST, Incoming, METHOD_NOT_FOUND, Outcome, RESOURCE_NOT_FOUND,
    RpcError,
};
use crate::script::Level;

const MAX_COMPLETIONS: usize = 100;

pub(super) enum Dispatch<'a> {
    Result(String),
    /// The item's steps answer, with these values from its URI template.
    Steps(&'a Entry, Values),
    /// The request stays open until it is cancelled.
    Listening,
    /// The reply is the outcome of this task, once it has one.
    TaskResult(String),
}

pub(super) fn may_wait(method: &str) -> bool {
    matches!(
        method,
        "tools/call" | "prompts/get" | "resources/read" | "tasks/result"
    )
}

pub(super) fn dispatch<'a>(exchange: &Exchange<'a>) -> Result<Dispatch<'a>, RpcError> {
    let session = exchange.session;
    let request = &exchange.message;
    let catalog = &session.server.catalog;
    let method = request.method.as_str();
    check_available(exchange, method)?;
    let result = match method {
        "tools/call" => return by_name(catalog, Kind::Tool, request),
        "prompts/get" => return by_name(catalog, Kind::Prompt, request),
        "resources/read" => return by_uri(exchange),
        "subscriptions/listen" => {
            return notifications::listen(exchange).map(|()| Dispatch::Listening);
        }
        "tasks/result" => return tasks::requested_id(exchange).map(Dispatch::TaskResult),
        "initialize" => initialize(session, request),
        "server/discover" => Ok(discover(session)),
        "ping" => Ok("{}".to_owned()),
        "tools/list" => list(exchange, Kind::Tool),
        "prompts/list" => list(exchange, Kind::Prompt),
        "resources/list" => list(exchange, Kind::Resource),
        "resources/templates/list" => list(exchange, Kind::Template),
        "resources/subscribe" => subscribe(exchange, true),
        "resources/unsubscribe" => subscribe(exchange, false),
        "completion/complete" => complete(catalog, request),
        "logging/setLevel" => set_level(session, request),
        "tasks/get" => tasks::get(exchange),
        "tasks/list" => Ok(tasks::list(exchange)),
        "tasks/update" => tasks::update(exchange),
        "tasks/cancel" => tasks::cancel(exchange),
        "skills/list" => list(exchange, Kind::Skill),
        "skills/get" => skills::get(catalog, exchange.uri()?),
        "resources/directory/read" => skills::read_directory(catalog, exchange.uri()?),
        _ => Err(not_found(method)),
    };
    result.map(Dispatch::Result)
}

pub(super) fn handle_notification(session: &Session<'_>, notification: &Incoming) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        request_id: Box<RawValue>,
    }
    if notification.method == "notifications/cancelled"
        && let Ok(Params { request_id }) = notification.params()
    {
        session.state().cancel(request_id.get());
    }
}

/// Rejects a method that the handshake, the revision or the declared capabilities do not allow.
fn check_available(exchange: &Exchange<'_>, method: &str) -> Result<(), RpcError> {
    let revision = exchange.revision();
    let is_modern = revision.is_modern();
    let exists = match method {
        "server/discover" | "subscriptions/listen" | "tasks/update" => is_modern,
        "initialize"
        | "ping"
        | "logging/setLevel"
        | "resources/subscribe"
        | "resources/unsubscribe"
        | "tasks/result"
        | "tasks/list" => !is_modern,
        _ => true,
    };
    if !exists {
        return Err(not_found(method));
    }
    let path: &[&str] = match method.split_once('/') {
        Some(("resources", "directory/read")) => {
            &["extensions", skills::EXTENSION, "directoryRead"]
        }
        Some(("resources", "subscribe" | "unsubscribe")) => &["resources", "subscribe"],
        Some(("skills", _)) => &["extensions", skills::EXTENSION],
        Some(("tasks", _)) if is_modern => &["extensions", tasks::EXTENSION],
        Some((area @ ("tools" | "prompts" | "resources" | "logging" | "tasks"), _)) => &[area],
        // The first revision has completion, but no capability that declares it.
        Some(("completion", _)) if revision == Revision::Nov2024 => &[],
        Some(("completion", _)) => &["completions"],
        _ => return Ok(()),
    };
    if exchange.client.revision.is_none() {
        let message = format!("{method} came before initialize");
        return Err(RpcError::new(INVALID_REQUEST, message));
    }
    let capabilities = Value::from(exchange.session.server.capabilities(revision));
    match path.iter().fold(&capabilities, |parent, key| &parent[key]) {
        Value::Null | Value::Bool(false) => Err(not_found(method)),
        _ => Ok(()),
    }
}

fn not_found(method: &str) -> RpcError {
    let message = format!("this server has no method {method}");
    RpcError::new(METHOD_NOT_FOUND, message)
}

fn initialize(session: &Session<'_>, request: &Incoming) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        protocol_version: String,
        capabilities: Map<String, Value>,
        #[serde(rename = "clientInfo")]
        _client_info: Map<String, Value>,
    }
    let params: Params = request.params()?;
    let script = &session.server.script;
    let mut supported = script.revisions().filter(|revision| !revision.is_modern());
    let wanted = Revision::parse(&params.protocol_version);
    let revision = wanted
        .filter(|wanted| !wanted.is_modern() && script.supports(*wanted))
        .or_else(|| supported.next())
        .ok_or_else(|| envelope::unsupported(script, &params.protocol_version))?;
    let mut state = session.state();
    state.client.revision = Some(revision);
    state.client.capabilities = params.capabilities.into();
    let result = json!({"protocolVersion": revision, "serverInfo": envelope::server_info()});
    Ok(describe_server(session, revision, result))
}

fn discover(session: &Session<'_>) -> String {
    let revisions: Vec<_> = session.server.script.revisions().collect();
    let result = json!({"supportedVersions": revisions});
    describe_server(session, Revision::Jul2026, result)
}

fn describe_server(session: &Session<'_>, revision: Revision, mut result: Value) -> String {
    result["capabilities"] = session.server.capabilities(revision).into();
    if let Some(instructions) = &session.server.script.instructions {
        result["instructions"] = json!(instructions);
    }
    result.to_string()
}

fn list(exchange: &Exchange<'_>, kind: Kind) -> Outcome {
    #[derive(Deserialize)]
    struct Params {
        cursor: Option<String>,
    }
    let Params { cursor } = exchange.message.params()?;
    let catalog = &exchange.session.server.catalog;
    catalog.page(kind, cursor.as_deref(), exchange.revision())
}

fn subscribe(exchange: &Exchange<'_>, is_wanted: bool) -> Outcome {
    by_uri(exchange)?;
    let uri = exchange.uri()?;
    let subscribed_uris = &mut exchange.session.state().subscribed_uris;
    if is_wanted {
        subscribed_uris.insert(uri.to_owned());
    } else {
        subscribed_uris.remove(uri);
    }
    Ok("{}".to_owned())
}

fn by_name<'a>(
    catalog: &'a Catalog,
    kind: Kind,
    request: &Incoming,
) -> Result<Dispatch<'a>, RpcError> {
    #[derive(Deserialize)]
    struct Params {
        name: String,
    }
    let Params { name } = request.params()?;
    Ok(Dispatch::Steps(find(catalog, kind, &name)?, Values::new()))
}

fn find<'a>(catalog: &'a Catalog, kind: Kind, name: &str) -> Result<&'a Entry, RpcError> {
    catalog.find(kind, name).ok_or_else(|| {
        let list = kind.capability();
        RpcError::invalid_params(format!("`{name}` is not among this server's {list}"))
    })
}

fn by_uri<'a>(exchange: &Exchange<'a>) -> Result<Dispatch<'a>, RpcError> {
    let catalog = &exchange.session.server.catalog;
    let uri = exchange.uri()?;
    let kinds = [Kind::Resource, Kind::SkillFile];
    if let Some(resource) = kinds.into_iter().find_map(|kind| catalog.find(kind, uri)) {
        return Ok(Dispatch::Steps(resource, Values::new()));
    }
    let code = if exchange.revision().is_modern() {
        INVALID_PARAMS
    } else {
        RESOURCE_NOT_FOUND
    };
    for template in catalog.visible(Kind::Template) {
        if let Some(values) = placeholders::extract(&template.name, uri) {
            return Ok(Dispatch::Steps(template, values));
        }
    }
    let message = format!("there is no resource {uri}");
    Err(RpcError::with_data(code, message, &json!({"uri": uri})))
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
    let entry = match r#ref {
        Reference::Prompt { name } => find(catalog, Kind::Prompt, &name)?,
        Reference::Template { uri } => find(catalog, Kind::Template, &uri)?,
    };
    let known = entry.item.completions.get(&argument.name);
    let mut values = known.cloned().unwrap_or_default();
    values.retain(|value| value.starts_with(&argument.value));
    let total = values.len();
    values.truncate(MAX_COMPLETIONS);
    let completion = json!({"values": values, "total": total, "hasMore": total > values.len()});
    Ok(json!({"completion": completion}).to_string())
}

fn set_level(session: &Session<'_>, request: &Incoming) -> Outcome {
    #[derive(Deserialize)]
    struct Params {
        level: Level,
    }
    let Params { level } = request.params()?;
    session.state().client.level = Some(level);
    Ok("{}".to_owned())
}
