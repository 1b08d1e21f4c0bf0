//! The log, the figures that are drawn from it, the history of tools, and events.

use mcpx_wire::Json;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Failure;

/// The kinds of record in the log.
pub const LOG_KINDS: &[&str] = &[
    "call", "prompt", "resource", "exec", "outside", "warning", "server",
];
/// Request header: the trace that is the parent of what this request logs, percent-encoded.
pub const TRACE_HEADER: &str = "x-mcpx-trace";
/// The variable from which a command takes that header.
pub const TRACE_VARIABLE: &str = "MCPX_TRACE_ID";

/// Tells a member that is `null` from one that is absent.
fn even_null<'de, D: Deserializer<'de>>(member: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(member).map(Some)
}

shapes! {
    #[serde(deny_unknown_fields)]
    pub struct LogQuery {
        /// Only the records of this namespace or server.
        pub server: Option<String>,
        /// Only those of this tool, prompt or resource, with or without `NS.` before it.
        pub tool: Option<String>,
        /// Only the records of this session.
        pub session: Option<String>,
        /// Kinds with commas between them, or `all`. Without it, every kind but `server`.
        pub kind: Option<String>,
        /// Only failures and warnings.
        #[serde(default)]
        pub failed: bool,
        /// A duration before now, such as `1h`, a date, or a time in RFC 3339.
        pub since: Option<String>,
        /// Only those whose server, name or message holds this, in any ASCII case.
        pub text: Option<String>,
        /// Only the record with this trace id, its parents and its children.
        pub chain: Option<String>,
        /// The first records after this id, in place of the latest.
        pub after: Option<i64>,
        /// In place of the setting `logstore.queryLimit`. With 0, only the cursor is given.
        pub limit: Option<u32>,
    }

    pub struct Record {
        pub id: i64,
        /// When it ended, in RFC 3339.
        pub time: String,
        /// Such as `call`, `prompt`, `resource`, `outside`, `server` or `warning`.
        pub kind: String,
        pub server: Option<String>,
        /// The tool, the prompt or the resource's URI. For a server, `start` or `end`.
        pub name: Option<String>,
        pub ok: bool,
        pub duration_ms: Option<f64>,
        /// The cause of a failure, or the text of a warning.
        pub message: Option<String>,
        pub session: Option<String>,
        #[serde(default)]
        pub trace: String,
        /// The trace of what this was a part of.
        pub parent: Option<String>,
        /// The id of the token that did it, unless the owner did.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub token: Option<String>,
    }

    pub struct Log {
        pub records: Vec<Record>,
        /// Send it as `after` to get what follows.
        #[serde(default)]
        pub cursor: i64,
        /// Whether the limit left out records that match.
        #[serde(default)]
        pub truncated: bool,
    }

    #[derive(Copy)]
    pub enum RecordKind {
        #[default]
        Outside,
        /// A script that a command has run.
        Exec,
    }

    /// Something that happened outside mcpx, such as a host's use of its own tool.
    #[serde(deny_unknown_fields)]
    pub struct OutsideRecord {
        /// Without it, `outside`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub kind: Option<RecordKind>,
        #[serde(alias = "tool")]
        pub name: String,
        /// Where it happened, such as the host's name.
        pub server: Option<String>,
        /// How long it took, in milliseconds.
        pub duration_ms: Option<f64>,
        /// Without it, true unless there is a `message`.
        pub ok: Option<bool>,
        /// The cause of its failure.
        pub message: Option<String>,
        /// Without it, the caller's.
        pub session: Option<String>,
        /// Without it, a new one.
        pub trace: Option<String>,
        /// Without it, the caller's.
        pub parent: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct SqlQuery {
        /// One `SELECT` on the table `log`.
        pub query: String,
    }

    pub struct SqlRows {
        pub columns: Vec<String>,
        pub rows: Vec<Vec<Value>>,
        /// Whether a limit left rows out.
        pub truncated: bool,
    }

    #[derive(Copy, PartialEq, Eq)]
    pub enum View {
        /// A row for each tool, prompt or resource.
        #[default]
        Calls,
        /// A row for each of those and each cause of failure.
        Errors,
        /// A row for each namespace.
        Servers,
        /// A row for each session.
        Sessions,
        /// A row for each call.
        Slowest,
    }

    #[serde(deny_unknown_fields)]
    pub struct StatsQuery {
        /// What each row stands for. Without it, `calls`.
        #[serde(default)]
        pub view: View,
        /// A duration before now, such as `1h`, a date, or a time in RFC 3339.
        pub since: Option<String>,
        /// In place of the setting `stats.top`.
        pub top: Option<u32>,
    }

    /// What a view does not tell its rows apart by is null.
    pub struct StatsRow {
        pub server: Option<String>,
        pub name: Option<String>,
        pub session: Option<String>,
        pub message: Option<String>,
        pub calls: u64,
        pub errors: u64,
        pub total_ms: f64,
        pub p50_ms: Option<f64>,
        pub p95_ms: Option<f64>,
        pub p99_ms: Option<f64>,
        pub max_ms: Option<f64>,
        /// When the latest of these calls ended.
        pub last_at: Option<String>,
        /// The trace of that call.
        pub trace: Option<String>,
    }

    pub struct Stats {
        pub rows: Vec<StatsRow>,
        /// Of all calls in the period, whatever the view and its number of rows.
        pub totals: StatsRow,
    }

    #[serde(deny_unknown_fields)]
    pub struct HistoryQuery {
        /// A namespace or a server's name.
        pub server: Option<String>,
        /// Only the changes to this tool.
        pub tool: Option<String>,
        /// A duration before now, such as `1h`, a date, or a time in RFC 3339.
        pub since: Option<String>,
        /// In place of the setting `logstore.queryLimit`.
        pub limit: Option<u32>,
    }

    pub struct ToolChange {
        /// When mcpx saw it, in RFC 3339.
        pub time: String,
        pub server: String,
        pub tool: String,
        /// `added`, `changed` or `removed`.
        pub change: String,
        /// Empty unless it is `changed`.
        pub differences: Vec<Difference>,
    }

    pub struct Difference {
        /// Within the tool's definition, such as `inputSchema.properties.city.type`.
        pub path: String,
        /// Absent if the member is new.
        #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<Value>")]
        pub before: Option<Json>,
        /// Absent if the member is gone.
        #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<Value>")]
        pub after: Option<Json>,
    }

    pub struct History {
        /// The latest, oldest first.
        pub changes: Vec<ToolChange>,
        /// Whether the limit left out earlier ones.
        #[serde(default)]
        pub truncated: bool,
        /// The servers that could not say what they offer now.
        pub failures: Vec<Failure>,
    }

    /// The data of one server-sent event. Its other members depend on its type.
    #[schemars(extend("x-media-types" = ["text/event-stream"]))]
    pub struct DaemonEvent {
        /// Also the event's name: a kind of record, or `config`, `list`, `tool`, `question`, `task`
        /// or `gap`.
        pub r#type: String,
        pub time: String,
    }
}
