//! Questions and tasks, as MCP callers see them.

use futures_util::future::BoxFuture;
use mcpx_wire::{Method, Object, Revision, RpcError};

use crate::context::Context;

/// Runs a request that a server may ask questions about, or that may become a task.
pub(super) async fn run(
    context: Context,
    _method: &'static Method,
    mut params: Object,
    work: impl FnOnce(Context, Object) -> BoxFuture<'static, Result<Object, RpcError>> + Send,
) -> Result<Object, RpcError> {
    params.take("task");
    work(context, params).await
}

/// Answers `tasks/*`.
pub(super) async fn tasks(
    _context: &Context,
    method: &'static Method,
    _params: Object,
) -> Result<Object, RpcError> {
    Err(RpcError::method_not_found(method.name))
}

/// Adds tasks to the gateway's capabilities, in the form of this revision.
pub(super) fn capabilities(_revision: Revision, capabilities: Object) -> Object {
    capabilities
}

/// A tool's definition, with the task support that the gateway gives it.
pub(super) fn tool_for(_revision: Revision, tool: Object) -> Object {
    tool
}
