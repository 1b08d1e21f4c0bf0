//! The ops that list what servers offer, and use it.

use mcpx_api::*;
use mcpx_upstream::List;
use mcpx_wire::Object;

use super::Answer;
use crate::context::Context;
use crate::failure::Failure;
use crate::relay::Action;

pub(super) async fn namespaces(context: Context, filter: ServerFilter) -> Answer<Namespaces> {
    let namespaces = context.namespaces(filter.server.as_deref()).await?;
    Ok(Namespaces { namespaces })
}

pub(super) async fn refresh(context: Context, filter: ServerFilter) -> Answer<Namespaces> {
    for upstream in context.select(filter.server.as_deref())? {
        upstream.forget();
    }
    namespaces(context, filter).await
}

pub(super) async fn tools(context: Context, filter: ToolFilter) -> Answer<Tools> {
    context
        .tools(filter.server.as_deref(), filter.tool.as_deref())
        .await
}

pub(super) async fn search(context: Context, query: SearchQuery) -> Answer<Tools> {
    context.search(&query.q, query.limit).await
}

pub(super) async fn prompts(context: Context, filter: ServerFilter) -> Answer<Prompts> {
    let listing = context
        .listing(List::Prompts, filter.server.as_deref())
        .await?;
    Ok(Prompts {
        prompts: listing.rows(),
        failures: listing.failures(),
    })
}

pub(super) async fn resources(context: Context, filter: ServerFilter) -> Answer<Resources> {
    let listing = context
        .listing(List::Resources, filter.server.as_deref())
        .await?;
    Ok(Resources {
        resources: listing.rows(),
        failures: listing.failures(),
    })
}

pub(super) async fn resource_templates(
    context: Context,
    filter: ServerFilter,
) -> Answer<Templates> {
    let listing = context
        .listing(List::Templates, filter.server.as_deref())
        .await?;
    Ok(Templates {
        resource_templates: listing.rows(),
        failures: listing.failures(),
    })
}

pub(super) async fn call(context: Context, request: CallRequest) -> Answer<Relayed> {
    let params = Object::new().with("arguments", &request.args);
    context
        .relay(Action::Call, &request.server, &request.tool, params)
        .await
}

pub(super) async fn prompt(context: Context, request: PromptRequest) -> Answer<Relayed> {
    let params = Object::new().with("arguments", &request.args);
    context
        .relay(Action::Prompt, &request.server, &request.name, params)
        .await
}

pub(super) async fn resource(context: Context, request: ResourceRequest) -> Answer<Relayed> {
    let (server, uri) = match &request.server {
        Some(server) => (&**server, &*request.uri),
        None => split_resource_uri(&request.uri).ok_or_else(|| {
            Failure::invalid("name a server, or give the URI as mcpx://NAMESPACE/URI")
        })?,
    };
    context
        .relay(Action::Read, server, uri, Object::new())
        .await
}
