//! The gateway as an MCP server.

mod code_mode;
mod methods;
mod session;
mod skills;
mod surface;
mod transport;
mod waiting;

pub(crate) use code_mode::TOOLS;
pub(crate) use session::Sessions;
pub(crate) use transport::{RULES, routes};
