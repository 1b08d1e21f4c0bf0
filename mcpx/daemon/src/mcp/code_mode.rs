//! The gateway's own tools: a few that reach all the others, however many those are.

use coverage_ledger_probe as probe;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mcpx_api::{ErrorCode, ExecOptions, ExecRequest, Namespaces};
use mcpx_wire::{Json, Object, content, to_json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::{arguments, mended};
use super::stored;
use crate::access::Permission;
use crate::failure::{Failure, for_model};
use crate::gateway::Gateway;
use crate::rates;
use crate::relay::Action;
use crate::scripts::{call_result, inline_limit, run_result, text_result};
use crate::search::hint;

pub(super) const INSTRUCTIONS: &str = "This gateway reaches the user's MCP servers, each under a \
    namespace. Find a tool with mcpx_search. Run it with mcpx_call_readonly if it is marked [read-only], and otherwise \
    with mcpx_call. For several calls, or to cut a large result down, write one script for mcpx_exec. \
    mcpx_types gives full signatures, and a server's own instructions.";

type Answer = Result<Object, Failure>;

pub(crate) struct Tool {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    is_read_only: bool,
    /// The schema of each argument, by name.
    properties: fn() -> Value,
    required: &'static [&'static str],
    /// Takes the parameters of `tools/call`.
    run: fn(&Gateway, Object) -> BoxFuture<'_, Answer>,
}

pub(crate) const TOOLS: &[Tool] = &[
    Tool {
        name: "mcpx_namespaces",
        description: "List the namespaces, one for each server. Given one, list its tools with their schemas.",
        is_read_only: true,
        properties: || json!({ "namespace": string() }),
        required: &[],
        run: |gateway, params| namespaces(gateway, params).boxed(),
    },
    Tool {
        name: "mcpx_search",
        description: "Find tools of all servers by a few words of what you want to do. Gives the best few, as signatures.",
        is_read_only: true,
        properties: || json!({ "query": string(), "limit": count() }),
        required: &["query"],
        run: |gateway, params| search(gateway, params).boxed(),
    },
    Tool {
        name: "mcpx_catalog",
        description: "Give an overview of all servers' tools, as full as fits in a budget of tokens.",
        is_read_only: true,
        properties: || json!({ "budget": count() }),
        required: &[],
        run: |gateway, params| catalog(gateway, params).boxed(),
    },
    Tool {
        name: "mcpx_types",
        description: "Declare the tools of a namespace, or one of them, in TypeScript, with the server's instructions.",
        is_read_only: true,
        properties: || json!({ "namespace": string(), "tool": string() }),
        required: &["namespace"],
        run: |gateway, params| types(gateway, params).boxed(),
    },
    Tool {
        name: "mcpx_call_readonly",
        description: "As mcpx_call, for a tool that is marked [read-only]. Prefer it for those, since it changes nothing.",
        is_read_only: true,
        properties: call_properties,
        required: &["tool"],
        run: |gateway, params| call_read_only(gateway, params).boxed(),
    },
    Tool {
        name: "mcpx_call",
        description: "Call a tool, named as ns.tool or with its namespace apart. A large result is cut, and kept as an artifact. \
            The user may be asked before a [destructive] one.",
        is_read_only: false,
        properties: call_properties,
        required: &["tool"],
        run: |gateway, params| call_upstream(gateway, params).boxed(),
    },
    Tool {
        name: "mcpx_exec",
        description: "Run TypeScript that calls tools; only what it gives enters your context. \
            `await tools.<namespace>.<tool>(args)` gives the tool's structured content, parsed JSON or text, and throws \
            ToolError if it fails. The last expression, or `return`, is the result. Also: emit(value), console.log, log, \
            call(\"ns.tool\", args), search(words), describe(\"ns.tool\"), artifact(name, content), \
            listResources(ns), readResource(ns, uri), readResource(artifactUri). An image block in the result is shown. \
            By default it has no files, network or packages.",
        is_read_only: false,
        properties: || json!({ "source": string() }),
        required: &["source"],
        run: |gateway, params| exec(gateway, params).boxed(),
    },
    Tool {
        name: "mcpx_run",
        description: "Run one of the user's saved scripts, with values for its parameters. Without a name, list them.",
        is_read_only: false,
        properties: || {
            let args = json!({ "type": "array", "items": string() });
            json!({ "name": string(), "values": { "type": "object" }, "args": args })
        },
        required: &[],
        run: |gateway, params| stored::run(gateway, params).boxed(),
    },
    Tool {
        name: "mcpx_artifact",
        description: "Read a part of an mcpx-artifact:// link, by bytes.",
        is_read_only: true,
        properties: || json!({ "uri": string(), "offset": { "type": "integer" }, "length": count() }),
        required: &["uri"],
        run: |gateway, params| stored::artifact(gateway, params).boxed(),
    },
];

fn call_properties() -> Value {
    let arguments = json!({ "type": "object", "description": "As the tool's signature says." });
    json!({ "namespace": string(), "tool": string(), "arguments": arguments })
}

/// Whether the gateway's tool of this name stands for one call of a server's tool.
pub(super) fn relays_a_call(name: &str) -> bool {
    matches!(name, "mcpx_call" | "mcpx_call_readonly")
}

fn string() -> Value {
    json!({ "type": "string" })
}

fn count() -> Value {
    json!({ "type": "integer", "minimum": 1 })
}

pub(super) fn definitions(gateway: &Gateway) -> Vec<Object> {
    let define = |tool: &Tool| {
        let mut schema = json!({ "type": "object", "properties": (tool.properties)() });
        if !tool.required.is_empty() {
            schema["required"] = tool.required.into();
        }
        Object::new()
            .with("name", tool.name)
            .with("description", tool.description)
            .with("inputSchema", &schema)
            .with("annotations", &json!({ "readOnlyHint": tool.is_read_only }))
    };
    let is_offered = |tool: &&Tool| gateway.may(Permission::GatewayTool(tool.name));
    TOOLS.iter().filter(is_offered).map(define).collect()
}

/// Makes the access checks that `call` would make, and leaves any other fault to `call`.
pub(super) async fn permit(gateway: &Gateway, name: &str, params: &Object) -> Result<(), Failure> {
    let Some(tool) = TOOLS.iter().find(|tool| tool.name == name) else {
        return Ok(());
    };
    gateway.permit(Permission::GatewayTool(name))?;
    let params = mended(gateway, &(tool.properties)(), params.clone()).await;
    let arguments: Object = params.get("arguments").unwrap_or_default();
    let target = arguments.text("namespace").zip(arguments.text("tool"));
    let Some((server, tool)) = target.filter(|_| relays_a_call(name)) else {
        return Ok(());
    };
    match gateway.upstream(&server) {
        Ok(upstream) => gateway.permit(Permission::Tool(&upstream.config.namespace, &tool)),
        Err(_) => gateway.permit(Permission::Server(&server)),
    }
}

pub(super) async fn call(gateway: &Gateway, name: &str, params: Object) -> Answer {
    let tool = TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let known = hint(name, TOOLS.iter().map(|tool| tool.name));
        Failure::not_found(format!("unknown tool `{name}`; {known}"))
    })?;
    let entry = probe::entry("tool", tool.name);
    if entry.is_hollow() {
        return Ok(Object::new().with("content", &json!([])));
    }
    let running = async {
        gateway.permit(Permission::GatewayTool(tool.name))?;
        // The relay counts the call that it makes.
        if !relays_a_call(tool.name) {
            let allowances = &gateway.daemon.allowances;
            allowances.spend(&gateway.caller, &rates::CALLS)?;
        }
        let params = mended(gateway, &(tool.properties)(), params).await;
        (tool.run)(gateway, params).await
    };
    let is_refusal =
        |failure: &Failure| failure.code == ErrorCode::Forbidden && gateway.bearer.is_some();
    let answer = running.await.map_err(|mut failure| {
        failure.message = for_model(failure.message);
        failure
    });
    let answer = match answer {
        // A model sees a result, and can mend its own mistake. It may never see a protocol error.
        Err(failure) if failure.is_callers_fault() && !is_refusal(&failure) => {
            Ok(text_result([failure.message]).with("isError", &true))
        }
        answer => answer,
    };
    entry.outcome(matches!(&answer, Ok(result) if !content::is_error(result)));
    answer
}

async fn namespaces(gateway: &Gateway, params: Object) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct NamespacesArguments {
        /// List this namespace's tools, instead of the namespaces.
        namespace: Option<String>,
    }
    Ok(match arguments::<NamespacesArguments>(&params)?.namespace {
        Some(namespace) => {
            let tools = to_json(&gateway.catalog().tools(Some(&namespace), None).await?);
            with_instructions(gateway, &namespace, tools.get())?
        }
        None => {
            let mut namespaces = gateway.catalog().namespaces(None).await?;
            for namespace in &mut namespaces {
                namespace.error = namespace.error.take().map(for_model);
            }
            text_result([to_json(&Namespaces { namespaces }).get()])
        }
    })
}

async fn search(gateway: &Gateway, params: Object) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct SearchArguments {
        query: String,
        /// The most hits to give, in place of five or a lower `search.limit`.
        limit: Option<u32>,
    }
    let SearchArguments { query, limit } = arguments(&params)?;
    Ok(text_result([gateway.catalog().hits(&query, limit).await?]))
}

async fn catalog(gateway: &Gateway, params: Object) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct CatalogArguments {
        /// Overrides the setting `catalog.budget`.
        budget: Option<u32>,
    }
    let CatalogArguments { budget } = arguments(&params)?;
    let catalog = gateway.catalog().summary(budget).await?;
    // In blocks of their own, since the budget is the overview's.
    let failures = catalog
        .failures
        .into_iter()
        .map(|failure| for_model(failure.error));
    Ok(text_result(std::iter::once(catalog.text).chain(failures)))
}

async fn types(gateway: &Gateway, params: Object) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct TypesArguments {
        namespace: String,
        /// Only the tool of this name.
        tool: Option<String>,
    }
    let TypesArguments { namespace, tool } = arguments(&params)?;
    let types = gateway.catalog().types(Some(&namespace), tool.as_deref());
    with_instructions(gateway, &namespace, &types.await?.text)
}

/// A text about a server's tools, and a second block with its instructions if it has any.
fn with_instructions(gateway: &Gateway, server: &str, text: &str) -> Answer {
    let quotation = gateway.catalog().quotation(gateway.upstream(server)?);
    Ok(text_result([text].into_iter().chain(quotation.as_deref())))
}

async fn call_read_only(gateway: &Gateway, params: Object) -> Answer {
    let mut gateway = gateway.clone();
    gateway.only_reads = true;
    call_upstream(&gateway, params).await
}

async fn call_upstream(gateway: &Gateway, params: Object) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct CallArguments {
        namespace: String,
        tool: String,
        /// The tool's arguments.
        arguments: Option<Json>,
    }
    let given: Object = params.get("arguments").unwrap_or_default();
    if given.raw("namespace").is_none() {
        let cause = "bad arguments: name the tool as NS.TOOL, or give its `namespace`";
        return Err(Failure::invalid(cause));
    }
    let call: CallArguments = arguments(&params)?;
    let params = params.with_raw("arguments", call.arguments.unwrap_or_default());
    let relay = gateway.relay();
    let relayed = relay.send(Action::Call, &call.namespace, &call.tool, params);
    match relayed.await {
        Ok(relayed) => Ok(call_result(gateway.artifacts(), relayed.result).await),
        Err(failure) => Err(failure.cut(inline_limit(gateway))),
    }
}

async fn exec(gateway: &Gateway, params: Object) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct ExecArguments {
        source: String,
    }
    let ExecArguments { source } = arguments(&params)?;
    let options = ExecOptions {
        inline: true,
        ..ExecOptions::default()
    };
    let whole = gateway.exec(ExecRequest { source, options }).await?;
    Ok(run_result(gateway.artifacts(), whole).await)
}
