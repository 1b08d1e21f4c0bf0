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
pub(crate) use skills::Entries as SkillEntries;
pub(crate) use transport::routes;

const RULES: [Rule; 8] = [
    transport::KNOWN_SESSION,
    envelope::KNOWN_REVISION,
    envelope::WHOLE_ENVELOPE,
    envelope::HEADERS_MIRROR,
    inbound::BATCH_LIMIT,
    changes::SUBSCRIPTION_LIMIT,
    skills::FILE_MATCHES_ENTRY,
    skills::PAGE_LIMIT,
];

pub(crate) fn rules() -> impl Iterator<Item = Rule> {
    (RULES.into_iter().chain(waiting::RULES)).chain([mcpx_wire::translate::RESERVED_CODES])
}
