//! The ops that list what servers offer, and use it.

use std::time::Instant;

use axum::response::IntoResponse;
use mcpx_api::*;
use mcpx_upstream::List;
use mcpx_wire::Object;

use super::{Answer, Verbatim, waiting};
use crate::context::Context;
use crate::failure::Failure;
use crate::relay::Action;
use crate::waiting::Held;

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
    if let (true, Some(server), Some(tool)) = (filter.for_call, &filter.server, &filter.tool) {
        context.check_call(server, tool, &mut Object::new()).await?;
    }
    context
        .tools(filter.server.as_deref(), filter.tool.as_deref())
        .await
}

pub(super) async fn search(context: Context, query: SearchQuery) -> Answer<Tools> {
    context.search(&query.q, query.limit).await
}

pub(super) async fn types(context: Context, query: TypesQuery) -> Answer<Types> {
    context
        .types(query.server.as_deref(), query.tool.as_deref())
        .await
}

pub(super) async fn client(context: Context, filter: ServerFilter) -> Answer<Verbatim> {
    let source = context.client(filter.server.as_deref()).await?;
    Ok(Verbatim(source.into_response()))
}

pub(super) async fn catalog(context: Context, query: CatalogQuery) -> Answer<Catalog> {
    context.catalog(query.budget).await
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
    let job = waiting::start(context, Action::Call, request.server, request.tool, params);
    timed(job, request.stop_at_question).await
}

pub(super) async fn prompt(context: Context, request: PromptRequest) -> Answer<Relayed> {
    let params = Object::new().with("arguments", &request.args);
    let job = waiting::start(
        context,
        Action::Prompt,
        request.server,
        request.name,
        params,
    );
    timed(job, request.stop_at_question).await
}

pub(super) async fn resource(context: Context, request: ResourceRequest) -> Answer<Relayed> {
    let (server, uri) = match &request.server {
        Some(server) => (&**server, request.uri.clone()),
        None => split_resource_uri(&request.uri).ok_or_else(|| {
            Failure::invalid("name a server, or give the URI as mcpx://NAMESPACE/URI")
        })?,
    };
    let job = waiting::start(context, Action::Read, server.into(), uri, Object::new());
    timed(job, request.stop_at_question).await
}

async fn timed(job: Held, stop_at_question: bool) -> Answer<Relayed> {
    let began = Instant::now();
    Ok(Relayed {
        result: waiting::result_of(&job, stop_at_question).await?,
        duration_ms: began.elapsed().as_micros() as f64 / 1000.0,
    })
}
