//! The gateway as an MCP server.

mod arguments;
mod changes;
mod code_mode;
mod envelope;
mod feed;
mod inbound;
mod jobs;
mod listen;
mod mend;
mod methods;
mod reply;
mod request;
mod session;
mod skills;
mod stored;
mod surface;
mod transport;

use mcpx_wire::{Object, RpcError};

pub(crate) use code_mode::TOOLS;
pub(crate) use session::Sessions;
pub(crate) use transport::{PATH, receive, routes};

type Answer<T = Object> = Result<T, RpcError>;
