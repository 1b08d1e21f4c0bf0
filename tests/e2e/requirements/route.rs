//! The ways in which an MCP caller reaches a server's tool.

use mcpx_harness::{Http, Mcp, Message, Revision, Value, World, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// As `NS_TOOL`, on the raw surface.
    Raw,
    /// Through `mcpx_call`, in code mode.
    Call,
    /// From a script of `mcpx_exec`, in code mode.
    Script,
}

pub const ROUTES: [Route; 3] = [Route::Raw, Route::Call, Route::Script];
/// One route for each surface. They are also those on which a server's own result is the caller's.
pub const SURFACES: [Route; 2] = [Route::Raw, Route::Call];

impl Route {
    pub fn path(self) -> &'static str {
        match self {
            Self::Raw => "/mcp?codemode=false",
            Self::Call | Self::Script => "/mcp",
        }
    }

    pub fn over(self, http: Http, revision: Revision, capabilities: Value) -> Mcp {
        Mcp::over_http(http, self.path()).ready_at(revision, capabilities)
    }

    /// A caller that declares nothing.
    pub fn caller(self, world: &World, revision: Revision) -> Mcp {
        self.over(world.http(), revision, json!({}))
    }

    /// The parameters of a call of `NS_TOOL` with no arguments.
    pub fn params(self, tool: &str) -> Value {
        self.params_with(tool, json!({}))
    }

    pub fn params_with(self, tool: &str, arguments: Value) -> Value {
        let (namespace, own) = tool.split_once('_').unwrap();
        match self {
            Self::Raw => json!({"name": tool, "arguments": arguments}),
            Self::Call => {
                let call = json!({"namespace": namespace, "tool": own, "arguments": arguments});
                json!({"name": "mcpx_call", "arguments": call})
            }
            Self::Script => {
                let source = format!("await tools.{namespace}.{own}({arguments})");
                json!({"name": "mcpx_exec", "arguments": {"source": source}})
            }
        }
    }

    #[track_caller]
    pub fn call(self, mcp: &mut Mcp, tool: &str) -> Message {
        mcp.request("tools/call", self.params(tool))
    }
}

/// Whether a call failed, by a JSON-RPC error or by a result that says so.
pub fn has_failed(reply: &Message) -> bool {
    reply.json.get("error").is_some() || reply.result()["isError"] == true
}
