//! The MCP methods that callers may send.

use mcpx_upstream::List;
use mcpx_wire::{Method, Object, Outcome, Revision, Role, RpcError, method, to_json};
use serde_json::json;

use super::session::Session;
use super::surface::Surface;
use crate::context::Context;

/// The revision that a handshake asks for, or else the one to offer in its place.
pub(super) fn negotiate(params: &Object) -> Revision {
    let asked = params
        .get("protocolVersion")
        .and_then(Revision::parse_legacy);
    asked.unwrap_or(Revision::PREFERRED)
}

/// `None` if the request gets no response.
pub(super) async fn answer(context: &Context, name: &str, params: Object) -> Option<Outcome> {
    let revision = context.caller.revision;
    match Method::find(name, Role::Server, revision) {
        None => Some(Err(RpcError::method_not_found(name))),
        Some(ping @ &method::PING) => {
            ping.perform(Role::Server, revision, || Ok(to_json(&Object::new())))
        }
        Some(method) => {
            let handling = async { Ok(to_json(&handle(context, method, params).await?)) };
            Some(method.exchange(Role::Server, revision, handling).await)
        }
    }
}

async fn handle(
    context: &Context,
    method: &Method,
    mut params: Object,
) -> Result<Object, RpcError> {
    let surface = Surface::of(context)?;
    if let Some(list) = List::ALL.into_iter().find(|list| list.method() == method) {
        if params.text("cursor").is_some() {
            let cause = "unknown cursor: every list is one page";
            return Err(RpcError::new(RpcError::INVALID_PARAMS, cause));
        }
        return Ok(Object::new().with(list.member(), &surface.list(list).await?));
    }
    // A receiver that declares no tasks is to treat the request as an ordinary one.
    params.take("task");
    match *method {
        method::INITIALIZE => Ok(introduce(context, &surface)),
        method::TOOLS_CALL => surface.call_tool(params).await,
        method::PROMPTS_GET => surface.get_prompt(params).await,
        method::RESOURCES_READ => surface.read_resource(params).await,
        _ => Err(RpcError::method_not_found(method.name)),
    }
}

fn introduce(context: &Context, surface: &Surface<'_>) -> Object {
    let mut result = Object::new()
        .with("protocolVersion", context.caller.revision.as_str())
        .with(
            "capabilities",
            &json!({ "tools": {}, "prompts": {}, "resources": {} }),
        )
        .with(
            "serverInfo",
            &json!({ "name": "mcpx", "version": mcpx_api::VERSION }),
        );
    if let Some(instructions) = surface.instructions() {
        result.set("instructions", instructions);
    }
    result
}

pub(super) fn heed(context: &Context, session: &Session, name: &str, params: &Object) {
    if let Some(method @ &method::CANCELLED) =
        Method::find(name, Role::Server, context.caller.revision)
        && let Some(id) = params.raw("requestId")
    {
        method.perform(Role::Server, context.caller.revision, || session.cancel(id));
    }
}
