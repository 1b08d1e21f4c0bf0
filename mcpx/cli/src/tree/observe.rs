//! The commands that tell what has happened.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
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
    /// Only those of this server
    #[arg(long, value_name = "NS")]
    pub(crate) server: Option<String>,
    /// Only those of this tool, prompt or resource
    #[arg(long, value_name = "[NS.]NAME")]
    pub(crate) tool: Option<String>,
    /// Only these kinds. Without it, all but server, which is each server's start and end
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = Kind::parser())]
    pub(crate) kind: Vec<String>,
    /// Only failures and warnings
    #[arg(long)]
    pub(crate) failed: bool,
    /// Only those since a duration ago, such as 2h, a date or a time
    #[arg(long, value_name = "WHEN")]
    pub(crate) since: Option<String>,
    /// Only those whose server, name or message holds this
    #[arg(long, visible_alias = "grep")]
    pub(crate) text: Option<String>,
    /// Only the record with this trace id, its parents and its children
    #[arg(long, value_name = "TRACE")]
    pub(crate) chain: Option<String>,
    /// Go on to print each new record; with --json, one object a line
    #[arg(long, short)]
    pub(crate) follow: bool,
}

/// Parses a kind of record, or `all`. It may have spaces around it, as in `call, server`.
#[derive(Clone)]
struct Kind(PossibleValuesParser);

impl Kind {
    fn parser() -> Self {
        let kinds = mcpx_api::LOG_KINDS.iter().copied().chain(["all"]);
        Self(PossibleValuesParser::new(kinds))
    }
}

impl TypedValueParser for Kind {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        let text = value.to_string_lossy();
        self.0.parse_ref(command, arg, OsStr::new(text.trim()))
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}

#[derive(Subcommand)]
pub(crate) enum LogAction {
    /// Query the log with SQLite, read-only
    Sql {
        /// One SELECT on the table `log`, whose columns are id, time_ms, daemon, kind, server,
        /// name, ok, duration_ms, message, session, trace, parent and token
        query: String,
    },
    /// Add a record from outside, such as the time that a host's own tool took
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
    /// Only the calls since a duration ago, such as 2h, a date or a time
    #[arg(long, global = true, value_name = "WHEN")]
    pub(crate) since: Option<String>,
    /// For `stats opencode`: this database, in place of opencode's usual one
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) db: Option<PathBuf>,
}

#[derive(Subcommand)]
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
        /// What each row is for
        #[arg(value_enum, default_value_t)]
        dimension: Dimension,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Dimension {
    #[default]
    #[value(alias = "session")]
    Sessions,
    #[value(alias = "model")]
    Models,
    #[value(alias = "provider")]
    Providers,
    #[value(alias = "agent")]
    Agents,
    #[value(alias = "project")]
    Projects,
    #[value(alias = "day")]
    Days,
    #[value(alias = "tool")]
    Tools,
}

#[derive(Args)]
pub(crate) struct History {
    /// Only this namespace or tool
    #[arg(value_name = "NS[.TOOL]")]
    pub(crate) target: Option<String>,
    /// Only the changes since a duration ago, such as 2h, a date or a time
    #[arg(long, value_name = "WHEN")]
    pub(crate) since: Option<String>,
}
