//! The MCP server, inside the daemon, that stands for an adapter or an API.

use std::sync::Arc;

use mcpx_client::{Connection, Error, Link, Outgoing, TransportEnds};
use mcpx_config::Adapter;
use mcpx_wire::{Frame, Message, Object, Revision, RpcError, method, to_json};
use serde_json::json;
use tokio::task::JoinSet;

use crate::adapter;
use crate::openapi::HttpApi;

/// An in-process server, which answers `initialize`, `tools/list` and `tools/call`.
pub enum Bridge {
    Adapter(Box<Adapter>),
    Api(Box<HttpApi>),
}

impl Bridge {
    pub fn open(self, ends: TransportEnds) -> Link {
        let (connection, mut outgoing) = (ends.connection, ends.outgoing);
        let (link, mut stop) = Link::new(ends.shutdown);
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
            connection.end(Error::stopped());
            drop(stop);
        });
        link
    }

    /// Answers one request. The work is dropped once nobody waits for it, so notifications are
    /// ignored.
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
                for warning in &api.catalog().await?.warnings {
                    connection.warn(warning);
                }
            }
            let server = json!({ "name": "mcpx", "version": mcpx_api::VERSION });
            Ok(Object::new()
                .with("protocolVersion", Revision::PREFERRED.name())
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
