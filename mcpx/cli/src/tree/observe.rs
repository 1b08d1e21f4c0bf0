//! The commands that show what has happened.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand, ValueEnum};

#[derive(Args)]
pub(crate) struct Log {
    #[command(subcommand)]
    pub(crate) action: Option<LogAction>,
    #[command(flatten)]
    pub(crate) filters: LogFilters,
}

#[derive(Args, Default, PartialEq)]
pub(crate) struct LogFilters {
    /// Only the records of this server
    #[arg(long, value_name = "NS")]
    pub(crate) server: Option<String>,
    /// Only the records of this tool, prompt or resource
    #[arg(long, value_name = "[NS.]NAME")]
    pub(crate) tool: Option<String>,
    /// Only these kinds of record [default: all but server, which logs starts and ends, and stderr]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = kinds())]
    pub(crate) kind: Vec<String>,
    /// Only failures and warnings
    #[arg(long)]
    pub(crate) failed: bool,
    /// Only the records since this date, time or duration ago, such as 2h
    #[arg(long, value_name = "WHEN")]
    pub(crate) since: Option<String>,
    /// Only the records before this date, time or duration ago
    #[arg(long, value_name = "WHEN", conflicts_with = "follow")]
    pub(crate) until: Option<String>,
    /// Only the records whose server, name or message contains this text
    #[arg(long, visible_alias = "grep")]
    pub(crate) text: Option<String>,
    /// Only the record with this trace id, its parents and its children
    #[arg(long, value_name = "TRACE")]
    pub(crate) chain: Option<String>,
    /// Keep printing new records; with --json, one object on each line
    #[arg(long, short)]
    pub(crate) follow: bool,
}

fn kinds() -> PossibleValuesParser {
    PossibleValuesParser::new(mcpx_api::LOG_KINDS.iter().copied().chain(["all"]))
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum LogAction {
    /// Query the log with SQLite, read-only
    Sql {
        /// One SELECT on the table `log`, whose columns are id, time_ms, daemon, kind, server,
        /// name, ok, duration_ms, message, session, trace, parent, token, project, host and arguments
        query: String,
    },
    /// Add a record of your own, such as how long another program's tool took
    Record {
        /// One JSON object, - to read one from stdin, or KEY=VALUE pairs: name, and any of server,
        /// durationMs, ok, message, session, trace and parent
        #[arg(required = true)]
        fields: Vec<String>,
    },
}

#[derive(Args)]
pub(crate) struct Stats {
    #[command(subcommand)]
    pub(crate) view: Option<StatsView>,
    /// Only the calls since this date, time or duration ago, such as 2h
    #[arg(long, global = true, value_name = "WHEN")]
    pub(crate) since: Option<String>,
    /// For `stats opencode`: read this database instead of opencode's usual one
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) db: Option<PathBuf>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum StatsView {
    /// Show the calls of each tool, the most used first; the default
    Calls,
    /// Show each tool's failures by their cause, the most common first
    Errors,
    /// Show the calls to each server
    Servers,
    /// Show the calls of each session
    Sessions,
    /// Show the calls that took longest
    Slowest,
    /// Sum up the tokens, cost and tool calls in opencode's own database
    Opencode {
        /// What to group by
        #[arg(value_enum, default_value_t)]
        dimension: Dimension,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Dimension {
    #[default]
    Sessions,
    Models,
    Providers,
    Agents,
    Projects,
    Days,
    Tools,
}

#[derive(Args)]
pub(crate) struct History {
    /// Only this namespace or tool
    #[arg(value_name = "NS[.TOOL]")]
    pub(crate) target: Option<String>,
    /// Only the changes since this date, time or duration ago, such as 2h
    #[arg(long, value_name = "WHEN")]
    pub(crate) since: Option<String>,
}
