//! One running copy of a server, past its handshake.

use std::sync::Arc;

use mcpx_config::Limit;
use mcpx_wire::{Object, Revision, method};
use serde_json::json;

use crate::connection::Connection;
use crate::stdio::Process;
use crate::{Activity, Error, within};

pub(crate) struct Instance {
    pub(crate) connection: Arc<Connection>,
    pub(crate) process: Process,
    pub(crate) capabilities: Object,
    pub(crate) activity: Activity,
}

impl Instance {
    pub(crate) async fn greet(
        connection: Arc<Connection>,
        process: Process,
        limit: Limit,
    ) -> Result<Self, Error> {
        let hello = Object::new()
            .with("protocolVersion", connection.revision().as_str())
            .with("capabilities", &Object::new())
            .with(
                "clientInfo",
                &json!({ "name": "mcpx", "version": mcpx_api::VERSION }),
            );
        let failed = |cause: String| Error::Start(process.explain(&cause));
        let answer = match within(limit, connection.request(&method::INITIALIZE, hello, None)).await
        {
            Some(Ok(answer)) => answer,
            Some(Err(Error::Gone(cause))) => return Err(Error::Start(cause)),
            Some(Err(error)) => return Err(failed(format!("it {error}"))),
            None => {
                let cause = format!("its handshake timed out after {limit}");
                return Err(Error::SlowStart(process.explain(&cause)));
            }
        };
        let revision = answer.text("protocolVersion").unwrap_or_default();
        if Revision::parse_legacy(&revision).is_none() {
            return Err(failed(format!(
                "it speaks the unknown MCP revision `{revision}`"
            )));
        }
        connection.notify(&method::INITIALIZED, Object::new());
        Ok(Self {
            connection,
            process,
            capabilities: answer.get("capabilities").unwrap_or_default(),
            activity: Activity::default(),
        })
    }
}
