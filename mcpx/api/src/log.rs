//! Types for the log, its statistics, the history of tools, and events.

use mcpx_wire::Json;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Failure;

/// The kinds of record in the log.
pub const LOG_KINDS: &[&str] = &[
    "call", "prompt", "resource", "exec", "outside", "warning", "server", "stderr",
];
/// Request header: the trace that is the parent of what this request logs, percent-encoded.
pub const TRACE_HEADER: &str = "x-mcpx-trace";
/// The variable from which a command takes that header.
pub const TRACE_VARIABLE: &str = "MCPX_TRACE_ID";

/// Deserializes a member so that `null` differs from an absent one.
pub(crate) fn even_null<'de, D: Deserializer<'de>>(member: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(member).map(Some)
}

shapes! {
    #[serde(deny_unknown_fields)]
    pub struct LogQuery {
        /// Only the records of this namespace or server.
        pub server: Option<String>,
        /// Only the records of this tool, prompt or resource, with or without the prefix `NS.`.
        pub tool: Option<String>,
        /// Only the records of this session.
        pub session: Option<String>,
        /// A comma-separated list of kinds, or `all`. Defaults to every kind but `server` and `stderr`.
        pub kind: Option<String>,
        /// Only failures and warnings.
        #[serde(default)]
        pub failed: bool,
        /// A duration before now, such as `1h`, a date, or a time in RFC 3339.
        pub since: Option<String>,
        /// Only the records before this time, which is written as `since` is.
        pub until: Option<String>,
        /// Only the records whose server, name or message contains this text, ignoring ASCII case.
        pub text: Option<String>,
        /// Only the record with this trace id, its parents and its children.
        pub chain: Option<String>,
        /// Return the first records after this id, instead of the latest.
        pub after: Option<i64>,
        /// Overrides the setting `logstore.queryLimit`. With 0, only the cursor is returned.
        pub limit: Option<u32>,
    }

    pub struct Record {
        pub id: i64,
        /// The time at which the operation ended, in RFC 3339.
        pub time: String,
        /// Such as `call`, `prompt`, `resource`, `outside`, `server`, `stderr` or `warning`.
        pub kind: String,
        pub server: Option<String>,
        /// The tool, the prompt or the resource's URI. For a server, `start` or `end`.
        pub name: Option<String>,
        pub ok: bool,
        pub duration_ms: Option<f64>,
        /// The cause of a failure, the text of a warning, or a line of stderr.
        pub message: Option<String>,
        pub session: Option<String>,
        #[serde(default)]
        pub trace: String,
        /// The trace id of the parent record.
        pub parent: Option<String>,
        /// The id of the caller's token. Absent for the owner.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub token: Option<String>,
        /// The top of the caller's Git checkout or, outside Git, its directory.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub project: Option<String>,
        /// The name of the caller's host.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub host: Option<String>,
        /// With `logstore.arguments`, the arguments as JSON text. It is masked, and may be cut.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub arguments: Option<String>,
    }

    pub struct Log {
        pub records: Vec<Record>,
        /// The value to send as `after` to get the next records.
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
        /// The kind of record. Defaults to `outside`.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub kind: Option<RecordKind>,
        #[serde(alias = "tool")]
        pub name: String,
        /// Where it happened, such as the host's name.
        pub server: Option<String>,
        /// How long it took, in milliseconds.
        pub duration_ms: Option<f64>,
        /// Whether it succeeded. Defaults to true unless there is a `message`.
        pub ok: Option<bool>,
        /// The cause of its failure.
        pub message: Option<String>,
        /// The session. Defaults to the caller's.
        pub session: Option<String>,
        /// The trace id. Defaults to a new one.
        pub trace: Option<String>,
        /// The parent's trace id. Defaults to the caller's.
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
        /// A row for each tool, prompt or resource and each cause of failure.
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
        /// How to group the calls into rows. Defaults to `calls`.
        #[serde(default)]
        pub view: View,
        /// A duration before now, such as `1h`, a date, or a time in RFC 3339.
        pub since: Option<String>,
        /// The most rows to return. Overrides the setting `stats.top`.
        pub top: Option<u32>,
    }

    /// One group of calls. The fields that the view does not group by are null.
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
        /// The totals of all calls in the period, whatever the view and its number of rows.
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
        /// The most changes to return. Overrides the setting `logstore.queryLimit`.
        pub limit: Option<u32>,
    }

    pub struct ToolChange {
        /// The time at which mcpx saw the change, in RFC 3339.
        pub time: String,
        pub server: String,
        pub tool: String,
        /// `added`, `changed` or `removed`.
        pub change: String,
        /// The differences in the definition. Empty unless `change` is `changed`.
        pub differences: Vec<Difference>,
    }

    pub struct Difference {
        /// The path within the tool's definition, such as `inputSchema.properties.city.type`.
        pub path: String,
        /// The old value. Absent if the member was added.
        #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<Value>")]
        pub before: Option<Json>,
        /// The new value. Absent if the member was removed.
        #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
        #[schemars(with = "Option<Value>")]
        pub after: Option<Json>,
    }

    pub struct History {
        /// The latest changes, oldest first.
        pub changes: Vec<ToolChange>,
        /// Whether the limit left out earlier changes.
        #[serde(default)]
        pub truncated: bool,
        /// The servers that failed to list their current tools.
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
