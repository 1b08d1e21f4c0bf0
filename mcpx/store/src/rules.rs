//! The list of this crate's rules, for the daemon to declare to the ledger.

use crate::{artifacts, events, queue, retention, sql, stderr};

pub const RULES: [mcpx_wire::Rule; 7] = [
    artifacts::QUOTA,
    events::BACKLOG_LIMIT,
    stderr::STDERR_LIMIT,
    retention::OWN_RECORDS,
    queue::QUEUE_LIMIT,
    sql::READ_ONLY,
    sql::SIZE_LIMIT,
];
