//! Completion of the arguments of prompts and resource templates.

use mcpx_api::{CompleteRequest, Completions};
use mcpx_upstream::{Error, List, Upstream};
use mcpx_wire::{Json, Object, RpcError, method};
use serde_json::json;

use super::surface::{Surface, required};
use crate::access::Need;
use crate::context::Context;
use crate::failure::Failure;
use crate::vetting::rates;

const MAX_VALUES: usize = 100;

impl Surface<'_> {
    pub(super) async fn complete(&self, params: Object) -> Result<Object, RpcError> {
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
        (None, Some(uri)) => {
            let uri = context.own_uri(upstream, uri).await?;
            json!({ "type": "ref/resource", "uri": uri })
        }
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
    check_argument(&params)?;
    context.spend(&rates::COMPLETIONS)?;
    let result = upstream.request(&method::COMPLETE, params, &context.caller);
    match result.await {
        Err(Error::Rejected(error)) if error.code() == Some(RpcError::METHOD_NOT_FOUND) => {
            Ok(Object::new().with("completion", &json!({ "values": [] })))
        }
        result => Ok((result.map_err(Failure::of(upstream))?).map("completion", cut_to_size)),
    }
}

fn check_argument(params: &Object) -> Result<(), Failure> {
    let argument: Object = params.get("argument").unwrap_or_default();
    if argument.text("name").and(argument.text("value")).is_none() {
        let cause = "`argument` must have `name` and `value`, each a string";
        return Err(Failure::invalid(cause));
    }
    // `None` if the member is there, and is no object.
    let open = |holder: &Object, key: &str| match holder.raw(key) {
        Some(json) if json.get() != "null" => Object::open(json),
        _ => Some(Object::new()),
    };
    let settled = open(params, "context").and_then(|context| open(&context, "arguments"));
    if !settled.is_some_and(|it| it.keys().all(|name| it.text(name).is_some())) {
        let cause = "the arguments that are settled already must be an object of strings";
        return Err(Failure::invalid(cause));
    }
    Ok(())
}

/// Strict clients refuse a longer list whole.
fn cut_to_size(mut completion: Object) -> Object {
    let values: Vec<Json> = completion.get("values").unwrap_or_default();
    if values.len() <= MAX_VALUES {
        return completion;
    }
    if completion.raw("total").is_none() && completion.get("hasMore") != Some(true) {
        completion.set("total", &values.len());
    }
    (completion.with("values", &values[..MAX_VALUES])).with("hasMore", &true)
}
