//! Completion of the arguments of prompts and resource templates.

use mcpx_api::{CompleteRequest, Completions};
use mcpx_upstream::{Error, List, Upstream};
use mcpx_wire::{Object, RpcError, method};
use serde_json::json;

use super::surface::{Surface, required};
use crate::access::Need;
use crate::context::Context;
use crate::failure::Failure;
use crate::rates;

impl Surface<'_> {
    pub(super) async fn complete(&self, params: Object) -> Result<Object, RpcError> {
        let argument: Object = params.get("argument").unwrap_or_default();
        if argument.text("name").is_none() {
            return Err(Failure::invalid("`argument.name` must be a string").into());
        }
        let reference: Object = params.get("ref").unwrap_or_default();
        let (upstream, key, own) = match reference.get::<&str>("type") {
            Some("ref/prompt") => {
                let name = required(&reference, "name")?;
                let (upstream, own) = self.owner(List::Prompts, &name).await?;
                self.context.require(upstream, List::Prompts, &own).await?;
                (upstream, "name", own)
            }
            Some("ref/resource") => {
                let uri = required(&reference, "uri")?;
                let found = self.resource(&uri).await;
                let (upstream, own) = found.map_err(|e| e.with_code(RpcError::INVALID_PARAMS))?;
                (upstream, "uri", own)
            }
            _ => Err(Failure::invalid(
                "`ref.type` must be ref/prompt or ref/resource",
            ))?,
        };
        let params = params.with("ref", &reference.with(key, &own));
        Ok(ask(self.context, upstream, params).await?)
    }
}

/// The op `POST /v1/complete`.
pub(crate) async fn complete(
    context: Context,
    request: CompleteRequest,
) -> Result<Completions, Failure> {
    let upstream = context.upstream(&request.server)?;
    let reference = match (&request.prompt, &request.template) {
        (Some(name), None) => {
            context.require(upstream, List::Prompts, name).await?;
            json!({ "type": "ref/prompt", "name": name })
        }
        (None, Some(uri)) => json!({ "type": "ref/resource", "uri": uri }),
        _ => return Err(Failure::invalid("give either `prompt` or `template`")),
    };
    let argument = json!({ "name": request.argument, "value": request.value });
    let mut params = (Object::new().with("ref", &reference)).with("argument", &argument);
    if let Some(settled) = &request.args {
        params.set("context", &json!({ "arguments": settled }));
    }
    let result = ask(&context, upstream, params).await?;
    let malformed = || Error::Malformed("its `completion` has no list of strings".to_owned());
    (result.get("completion")).ok_or_else(|| Failure::of(upstream)(malformed()))
}

/// A server that does not know the method has nothing to suggest.
async fn ask(context: &Context, upstream: &Upstream, params: Object) -> Result<Object, Failure> {
    context.permit(Need::WholeServer(&upstream.config.namespace))?;
    context.spend(&rates::COMPLETIONS)?;
    let result = upstream.request(&method::COMPLETE, params, &context.caller);
    match result.await {
        Err(Error::Rejected(error)) if error.code() == Some(RpcError::METHOD_NOT_FOUND) => {
            Ok(Object::new().with("completion", &json!({ "values": [] })))
        }
        result => result.map_err(Failure::of(upstream)),
    }
}
