//! The ops that list what servers offer, and use it.

use std::time::Instant;

use axum::response::IntoResponse;
use mcpx_api::*;
use mcpx_upstream::List;
use mcpx_wire::Object;
use serde_json::json;

use super::{Answer, Verbatim, jobs};
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::relay::Action;

pub(super) async fn namespaces(gateway: Gateway, filter: ServerFilter) -> Answer<Namespaces> {
    let server = filter.server.as_deref();
    let namespaces = gateway.catalog().namespaces(server).await?;
    Ok(Namespaces { namespaces })
}

pub(super) async fn refresh(gateway: Gateway, filter: ServerFilter) -> Answer<Namespaces> {
    for upstream in gateway.select(filter.server.as_deref())? {
        upstream.forget();
    }
    namespaces(gateway, filter).await
}

pub(super) async fn tools(gateway: Gateway, filter: ToolFilter) -> Answer<Tools> {
    let (server, tool) = (filter.server.as_deref(), filter.tool.as_deref());
    if let (true, Some(server), Some(tool)) = (filter.for_call, server, tool) {
        let relay = gateway.relay();
        relay.check_call(server, tool, &mut Object::new()).await?;
    }
    gateway.catalog().tools(server, tool).await
}

pub(super) async fn search(gateway: Gateway, query: SearchQuery) -> Answer<Tools> {
    gateway.catalog().search(&query.q, query.limit).await
}

pub(super) async fn types(gateway: Gateway, query: TypesQuery) -> Answer<Types> {
    let (server, tool) = (query.server.as_deref(), query.tool.as_deref());
    gateway.catalog().types(server, tool).await
}

pub(super) async fn client(gateway: Gateway, filter: ServerFilter) -> Answer<Verbatim> {
    let source = gateway.catalog().client(filter.server.as_deref()).await?;
    Ok(Verbatim(source.into_response()))
}

pub(super) async fn catalog(gateway: Gateway, query: CatalogQuery) -> Answer<Catalog> {
    gateway.catalog().summary(query.budget).await
}

/// The rows of one list, and the servers that failed to give it.
type Rows = (Vec<Object>, Vec<mcpx_api::Failure>);

async fn rows(gateway: &Gateway, list: List, filter: ServerFilter) -> Answer<Rows> {
    let server = filter.server.as_deref();
    let listing = gateway.catalog().listing(list, server).await?;
    Ok((listing.rows(), listing.failures()))
}

pub(super) async fn prompts(gateway: Gateway, filter: ServerFilter) -> Answer<Prompts> {
    let (prompts, failures) = rows(&gateway, List::Prompts, filter).await?;
    Ok(Prompts { prompts, failures })
}

pub(super) async fn resources(gateway: Gateway, filter: ServerFilter) -> Answer<Resources> {
    let (resources, failures) = rows(&gateway, List::Resources, filter).await?;
    Ok(Resources {
        resources,
        failures,
    })
}

pub(super) async fn resource_templates(gateway: Gateway, query: ServerFilter) -> Answer<Templates> {
    let (resource_templates, failures) = rows(&gateway, List::Templates, query).await?;
    Ok(Templates {
        resource_templates,
        failures,
    })
}

pub(super) async fn call(gateway: Gateway, request: CallRequest) -> Answer<Relayed> {
    let params = Object::new().with_raw("arguments", request.args.unwrap_or_default());
    let job = jobs::start(gateway, Action::Call, request.server, request.tool, params);
    timed(jobs::result_of(&job, request.stop_at_question)).await
}

pub(super) async fn prompt(gateway: Gateway, request: PromptRequest) -> Answer<Relayed> {
    let params = Object::new().with("arguments", &request.args);
    let (server, name) = (request.server, request.name);
    let job = jobs::start(gateway, Action::Prompt, server, name, params);
    timed(jobs::result_of(&job, request.stop_at_question)).await
}

pub(super) async fn resource(gateway: Gateway, request: ResourceRequest) -> Answer<Relayed> {
    if request.server.is_none() && artifact_id(&request.uri).is_some() {
        return timed(gateway.artifacts().read(&request.uri)).await;
    }
    let (server, uri) = match &request.server {
        Some(server) => (&**server, request.uri.clone()),
        None => split_resource_uri(&request.uri).ok_or_else(|| {
            Failure::invalid("name a server, or give the URI as mcpx://NAMESPACE/URI")
        })?,
    };
    let job = jobs::start(gateway, Action::Read, server.into(), uri, Object::new());
    timed(jobs::result_of(&job, request.stop_at_question)).await
}

async fn timed(work: impl Future<Output = Answer<Object>>) -> Answer<Relayed> {
    let began = Instant::now();
    Ok(Relayed {
        result: work.await?,
        duration_ms: mcpx_api::milliseconds(began.elapsed()),
    })
}

pub(super) async fn complete(gateway: Gateway, request: CompleteRequest) -> Answer<Completions> {
    let upstream = gateway.upstream(&request.server)?;
    let reference = match (&request.prompt, &request.template) {
        (Some(name), None) => {
            let catalog = gateway.catalog();
            catalog.require(upstream, List::Prompts, name).await?;
            json!({ "type": "ref/prompt", "name": name })
        }
        (None, Some(uri)) => json!({ "type": "ref/resource", "uri": uri }),
        _ => return Err(Failure::invalid("give either `prompt` or `template`")),
    };
    let argument = json!({ "name": request.argument, "value": request.value });
    let mut params = Object::new().with("ref", &reference);
    params.set("argument", &argument);
    if let Some(settled) = &request.args {
        params.set("context", &json!({ "arguments": settled }));
    }
    let result = gateway.relay().complete(upstream, params).await?;
    let cause = "its `completion` has no list of strings";
    let malformed = || Failure::of(upstream)(mcpx_upstream::Error::Malformed(cause.to_owned()));
    result.get("completion").ok_or_else(malformed)
}

pub(super) async fn diagnose(gateway: Gateway, request: DiagnoseRequest) -> Answer<Diagnosis> {
    let ns = request.ns.as_deref();
    gateway.diagnoser().diagnose(&request.source, ns).await
}
