//! The gateway as an MCP server.

mod changes;
mod code_mode;
mod completion;
mod envelope;
mod feed;
mod inbound;
mod listen;
mod methods;
mod names;
mod reply;
mod request;
mod session;
mod skills;
mod surface;
mod transport;
pub(crate) mod waiting;

use mcpx_wire::Rule;

pub(crate) use code_mode::TOOLS;
pub(crate) use completion::complete;
pub(crate) use names::Names;
pub(crate) use session::Sessions;
pub use session::id_key;
pub(crate) use transport::routes;

pub(crate) const RULES: [Rule; 7] = [
    transport::KNOWN_SESSION,
    envelope::KNOWN_REVISION,
    envelope::WHOLE_ENVELOPE,
    envelope::HEADERS_MIRROR,
    inbound::BATCH_LIMIT,
    changes::SUBSCRIPTION_LIMIT,
    skills::PAGE_LIMIT,
];
pub(crate) use skills::{Entries as SkillEntries, FILE_MATCHES_ENTRY};
