//! Reads the arguments of the gateway's own tools, and mends the slips that models often make.

use coverage_ledger_probe as probe;
use mcpx_upstream::List;
use mcpx_wire::value::members;
use mcpx_wire::{Json, Object};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::Failure;
use crate::gateway::Gateway;

pub(super) fn arguments<T: DeserializeOwned>(params: &Object) -> Result<T, Failure> {
    probe::input::<T>();
    let given = params.raw("arguments").map(|json| json.get());
    let given = given.filter(|text| *text != "null");
    serde_json::from_str(given.unwrap_or("{}"))
        .map_err(|error| Failure::invalid(format!("bad arguments: {error}")))
}

/// The parameters of `tools/call`, with the arguments in the form of the tool's `properties`.
pub(super) async fn mended(gateway: &Gateway, properties: &Value, params: Object) -> Object {
    let Some(mut given) = params.get::<Object>("arguments") else {
        return params;
    };
    for (key, schema) in members(properties) {
        if let Some(text) = given.text(key).filter(|_| schema["type"] != "string")
            && mcpx_wire::check_depth(text.as_bytes()).is_ok()
            && let Ok(json) = serde_json::from_str::<Json>(&text)
        {
            given.set(key, &json);
        }
    }
    if properties.get("namespace").is_some()
        && let Some((namespace, tool)) = split_name(gateway, &given).await
    {
        given.set("namespace", &namespace);
        if properties.get("tool").is_some() {
            given.set("tool", &tool);
        }
    }
    params.with("arguments", &given)
}

/// The two parts of an `NS.TOOL` that was given as the namespace or as the tool. A server or a tool
/// that really has such a name is left alone.
async fn split_name(gateway: &Gateway, given: &Object) -> Option<(String, String)> {
    let namespace = given.text("namespace").filter(|name| !name.is_empty());
    let whole = match (namespace, given.text("tool")) {
        (None, tool) => tool?,
        (Some(namespace), None) if gateway.upstream(&namespace).is_err() => namespace,
        (Some(_), None) => return None,
        (Some(namespace), Some(tool)) => {
            let own = tool.strip_prefix(&namespace)?.strip_prefix('.')?;
            let (catalog, upstream) = (gateway.catalog(), gateway.upstream(&namespace).ok()?);
            let is_real = catalog.require(upstream, List::Tools, &tool).await.is_ok();
            return (!is_real).then(|| (namespace, own.to_owned()));
        }
    };
    let (namespace, tool) = whole.split_once('.')?;
    Some((namespace.to_owned(), tool.to_owned()))
}
