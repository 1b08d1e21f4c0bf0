//! The MCP server, inside the daemon, that stands for an adapter or an API.

mod adapter;
mod api;

use std::sync::Arc;

use mcpx_config::Adapter;
use mcpx_wire::{Frame, Message, Object, Revision, RpcError, Rule, method, to_json};
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

pub use self::api::yaml::parse as parse_yaml;
pub use self::api::{Catalog, HttpApi};
use crate::Error;
use crate::connection::{Connection, Outgoing};
use crate::link::Link;

pub(crate) const RULES: [Rule; 12] = [
    adapter::ARGUMENTS,
    adapter::NO_GAPS,
    adapter::NO_OPTIONS,
    adapter::OUTPUT_LIMIT,
    adapter::TIME_LIMIT,
    api::ARGUMENTS,
    api::PATH_SEGMENT,
    api::SCHEMAS,
    api::SELECTION,
    api::SIZE_LIMIT,
    api::SPEC_ORIGIN,
    api::yaml::ALIAS_LIMIT,
];

pub(crate) enum Bridge {
    Adapter(Box<Adapter>),
    Api(Box<HttpApi>),
}

impl Bridge {
    pub(crate) fn open(
        self,
        connection: Arc<Connection>,
        mut outgoing: mpsc::UnboundedReceiver<Outgoing>,
        shutdown: watch::Receiver<bool>,
    ) -> Link {
        let (link, mut stop) = Link::new(None, shutdown);
        let bridge = Arc::new(self);
        tokio::spawn(async move {
            let mut requests = JoinSet::new();
            loop {
                tokio::select! {
                    () = stop.wanted() => break,
                    Some(_) = requests.join_next() => {}
                    next = outgoing.recv() => match next {
                        Some(next) => _ = requests.spawn(bridge.clone().serve(next, connection.clone())),
                        None => break,
                    },
                }
            }
            connection.close();
            requests.shutdown().await;
            connection.end(Error::Gone("it was stopped".to_owned()));
            drop(stop);
        });
        link
    }

    /// The work is dropped as soon as nobody waits for it, so no notification needs heeding.
    async fn serve(self: Arc<Self>, outgoing: Outgoing, connection: Arc<Connection>) {
        let (Message::Request { id, method, params }, Some((number, settled))) =
            (outgoing.message, outgoing.request)
        else {
            return;
        };
        let answer = tokio::select! {
            biased;
            _ = settled => return,
            answer = self.answer(&method, &params, &connection) => answer,
        };
        match answer {
            Ok(result) => {
                let outcome = Ok(to_json(&result));
                let line = Message::Response { id, outcome }.to_line();
                connection.receive([Frame::Whole(line.into())], None).await;
            }
            Err(error) => connection.fail(number, error),
        }
    }

    async fn answer(
        &self,
        name: &str,
        params: &Object,
        connection: &Connection,
    ) -> Result<Object, Error> {
        if name == method::INITIALIZE.name {
            // So that a bad spec is a failure to start, which `status` shows.
            if let Self::Api(api) = self {
                api.catalog()
                    .await?
                    .warnings
                    .iter()
                    .for_each(|it| connection.warn(it));
            }
            let server = json!({ "name": "mcpx", "version": mcpx_api::VERSION });
            Ok(Object::new()
                .with("protocolVersion", Revision::PREFERRED.as_str())
                .with("capabilities", &json!({ "tools": {} }))
                .with("serverInfo", &server))
        } else if name == method::TOOLS_LIST.name {
            match self {
                Self::Adapter(adapter) => Ok(Object::new().with("tools", &adapter::tools(adapter))),
                Self::Api(api) => api.list().await,
            }
        } else if name == method::TOOLS_CALL.name {
            let tool = params.text("name").unwrap_or_default();
            let arguments = params.get("arguments").unwrap_or_default();
            match self {
                Self::Adapter(adapter) => adapter::call(adapter, &tool, &arguments).await,
                Self::Api(api) => api.call(&tool, &arguments).await,
            }
        } else {
            Err(Error::Rejected(RpcError::method_not_found(name)))
        }
    }
}

fn unknown_tool(name: &str) -> Error {
    let cause = format!("unknown tool `{name}`");
    Error::Rejected(RpcError::new(RpcError::INVALID_PARAMS, cause))
}

fn text_result(text: &str) -> Object {
    let block = Object::new().with("type", "text").with("text", text);
    Object::new().with("content", &[block])
}

/// A result, and no protocol error, so that a model gets to read it and try again.
fn failure(cause: &str) -> Object {
    text_result(cause).with("isError", &true)
}

fn missing_argument(name: &str) -> String {
    format!("the required argument `{name}` is missing")
}

/// The first argument that is not among `known`, as a complaint.
fn unknown_argument(arguments: &Object, known: &[&str]) -> Option<String> {
    let unknown = arguments.keys().find(|it| !known.contains(&it.as_str()))?;
    Some(match known {
        [] => format!("unknown argument `{unknown}`: it takes none"),
        _ => format!(
            "unknown argument `{unknown}`: it takes {}",
            known.join(", ")
        ),
    })
}

/// The schema of a tool's arguments, which are these and no others.
fn input_schema(properties: &Object, required: &[&str]) -> Object {
    let schema = Object::new().with("type", "object");
    let mut schema = schema.with("properties", properties);
    if !required.is_empty() {
        schema.set("required", required);
    }
    schema.with("additionalProperties", &false)
}
