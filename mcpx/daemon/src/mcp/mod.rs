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

use mcpx_wire::{Object, RpcError, Rule};

pub(crate) use code_mode::TOOLS;
pub(crate) use session::Sessions;
pub(crate) use transport::{PATH, receive, routes};

type Answer<T = Object> = Result<T, RpcError>;

const RULES: [Rule; 8] = [
    transport::KNOWN_SESSION,
    envelope::KNOWN_REVISION,
    envelope::WHOLE_ENVELOPE,
    envelope::HEADERS_MIRROR,
    inbound::BATCH_LIMIT,
    changes::SUBSCRIPTION_LIMIT,
    crate::skill_integrity::FILE_MATCHES_ENTRY,
    skills::PAGE_LIMIT,
];

pub(crate) fn rules() -> impl Iterator<Item = Rule> {
    let own = RULES.into_iter().chain(jobs::RULES);
    own.chain([mcpx_wire::translate::RESERVED_CODES])
}
