//! The table of settings. A key's variable and flag follow from it.

use std::marker::PhantomData;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::OnceLock;

use coverage_ledger_probe as probe;
use mcpx_api::Autonomy;
use mcpx_wire::named_enum;
use serde_json::{Map, Value};

use crate::choices::{AuthMode, PoolScope, Sharing};
use crate::endpoint::Endpoint;
use crate::kind::ValueError;
pub use crate::kind::{Kind, format};
use crate::setting_type::{self, Typed};
use crate::timeout::Timeout;

named_enum! {
    Scope {
        /// One value for all of a daemon's callers.
        Daemon = "daemon",
        /// A request may bring its own value.
        Call = "call",
        /// The command acts on it, and no daemon does.
        Client = "client",
        /// A host's plugin acts on it.
        Plugin = "plugin",
    }
}

named_enum! {
    /// Who runs a script.
    #[derive(Default)]
    Side {
        /// A command.
        #[default]
        Local = "local",
        /// The daemon.
        Remote = "remote",
    }
}

/// Why a setting cannot take a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingError {
    #[error("unknown setting `{0}`; `mcpx settings list` shows them all")]
    Unknown(String),
    #[error("{key}: {source}")]
    Value {
        key: &'static str,
        source: ValueError,
    },
    #[error(
        "`{0}` cannot change in a running daemon; persist it, then run `mcpx restart --daemon`"
    )]
    NeedsRestart(&'static str),
    #[error("`{key}` is a {} setting, on which no daemon acts; persist it, or set {variable}", scope.name())]
    NotForDaemon {
        key: &'static str,
        scope: Scope,
        variable: String,
    },
    #[error(
        "a request can only tighten `{0}`; to loosen it, run `mcpx settings set {0} VALUE --persist user`, \
             and `mcpx restart --daemon` if it has a runtime value"
    )]
    RaisesCeiling(&'static str),
}

/// A row of the table, for code that handles settings of any type.
#[derive(Debug)]
pub struct Definition {
    pub key: &'static str,
    pub kind: Kind,
    /// The default value, as a user would type it.
    pub default: &'static str,
    pub scope: Scope,
    /// Whether a running daemon takes up a change.
    pub hot: bool,
    /// A shorter spelling of its flag.
    pub alias: Option<&'static str>,
    pub about: &'static str,
    pub(crate) convert: fn(&Value) -> Typed,
    /// The place of the default, which is parsed on first use since a command reads only a few.
    pub(crate) typed_default: fn() -> &'static OnceLock<Typed>,
}

/// A setting whose value is a `T`, which `Settings::get` gives.
#[derive(derive_more::Deref)]
pub struct Setting<T> {
    #[deref]
    pub definition: Definition,
    pub(crate) value: PhantomData<fn() -> T>,
}

/// The definitions of the named settings, as a slice.
#[macro_export]
macro_rules! definitions {
    ($($constant:ident),* $(,)?) => { const { &[$(&$crate::setting::$constant.definition),*] } };
}

macro_rules! settings {
    ($($constant:ident: $type:ty = $key:literal, $kind:expr, $default:literal, $scope:ident,
       hot: $hot:literal, $alias:expr, $about:literal;)*) => {
        $(pub const $constant: &Setting<$type> = &Setting {
            definition: Definition {
                key: $key, kind: $kind, default: $default, scope: Scope::$scope,
                hot: $hot, alias: $alias, about: $about, convert: setting_type::convert::<$type>,
                typed_default: || {
                    static DEFAULT: OnceLock<Typed> = OnceLock::new();
                    &DEFAULT
                },
            },
            value: PhantomData,
        };)*
        pub const ALL: &[&Definition] = definitions![$($constant),*];
    };
}

const AUTONOMY: Kind = Kind::Choice(&["off", "advise", "propose", "ask", "run"]);

settings! {
    ARTIFACTS_QUOTA: u64 = "artifacts.quota", Kind::Size, "1GiB", Daemon, hot: true, None,
        "The most that all artifacts together may hold";
    ARTIFACTS_TTL: Timeout = "artifacts.ttl", Kind::Duration, "24h", Call, hot: true, None,
        "How long an artifact is kept; 0 is for ever";
    ASK_WAIT: Timeout = "ask.wait", Kind::Duration, "5s", Call, hot: true, None,
        "How long a step of `ask` waits for a question or the call's end; 0 is for ever";
    AUTH_MODE: AuthMode = "auth.mode", Kind::Choice(AuthMode::NAMES), "token", Daemon, hot: false, None,
        "Whether TCP callers need a bearer token (token), or not (off; on loopback only)";
    AUTONOMY_MAX: Autonomy = "autonomy.max", AUTONOMY, "run", Daemon, hot: true, None,
        "The most that mcpx does with code that a caller did not send: off, advise, propose, ask or run";
    CATALOG_BUDGET: u32 = "catalog.budget", Kind::Count, "2000", Call, hot: true, Some("budget"),
        "The most tokens that the catalog takes";
    DAEMON_ADDRESS: IpAddr = "daemon.address", Kind::Address, "127.0.0.1", Daemon, hot: false, None,
        "The IP address for TCP";
    DAEMON_ENDPOINT: Option<Endpoint> = "daemon.endpoint", Kind::Endpoint, "", Client, hot: true, None,
        "The socket or http URL of the daemon to use, in place of this config's own";
    DAEMON_IDLE_EXIT: Timeout = "daemon.idleExit", Kind::Duration, "4h", Daemon, hot: true, None,
        "How long a daemon with no TCP port runs without a request; 0 is for ever";
    DAEMON_LEASE_TTL: Timeout = "daemon.leaseTTL", Kind::Duration, "30m", Daemon, hot: true, None,
        "How long a session that uses no server keeps its instances; 0 is for ever";
    DAEMON_MAX_CALLS: u32 = "daemon.maxCalls", Kind::Count, "10000", Daemon, hot: true, None,
        "The most calls, prompts and reads in flight, of all callers; one more is refused";
    DAEMON_PORT: Option<u16> = "daemon.port", Kind::Port, "none", Daemon, hot: false, Some("port"),
        "The TCP port to listen on besides the socket; 0 picks a free one";
    DAEMON_TIMEOUT: Timeout = "daemon.timeout", Kind::Duration, "10s", Client, hot: true, None,
        "How long a command waits for a daemon that gives no sign of life; 0 is for ever";
    DIAGNOSE_PREFLIGHT: bool = "diagnose.preflight", Kind::Switch, "true", Call, hot: true, None,
        "Whether to refuse a script with a call that is certain to fail";
    ELICIT_TTL: Timeout = "elicit.ttl", Kind::Duration, "1h", Call, hot: true, None,
        "How long a server's question waits for its answer, and is stored; 0 is for ever";
    EXEC_INLINE_LIMIT: u64 = "exec.inlineLimit", Kind::Size, "64KiB", Call, hot: true, None,
        "The size above which the code-mode tools and /v1/exec give a result or output as a link to an artifact; 0 is no limit";
    EXEC_MAX_AGE: Timeout = "exec.maxAge", Kind::Duration, "24h", Daemon, hot: true, None,
        "How long the daemon lets any script live, whatever its timeout and its questions; 0 is for ever";
    EXEC_MAX_MEMORY: u64 = "exec.maxMemory", Kind::Size, "512MiB", Call, hot: true, None,
        "The most memory that a script may hold; 0 is no limit";
    EXEC_MAX_OUTPUT: u64 = "exec.maxOutput", Kind::Size, "16MiB", Call, hot: true, None,
        "The most that a script may print, emit, log and return; 0 is no limit";
    EXEC_MAX_RUNNING: u32 = "exec.maxRunning", Kind::Count, "32", Daemon, hot: true, None,
        "The most scripts that the daemon runs at once; others wait their turn";
    EXEC_TIMEOUT: Timeout = "exec.timeout", Kind::Duration, "120s", Call, hot: true, Some("timeout"),
        "How long a script may run; 0 is for ever";
    HOOKS_AUTONOMY: Autonomy = "hooks.autonomy", AUTONOMY, "run", Call, hot: true, None,
        "What is done with phases that come from config: off, advise, propose, ask or run; those given as flags always run";
    LOG_ARGUMENTS: bool = "logstore.arguments", Kind::Switch, "false", Daemon, hot: true, None,
        "Whether the log keeps the arguments of calls and prompts, with their credentials masked";
    LOG_MAX_AGE: Timeout = "logstore.maxAge", Kind::Duration, "30d", Daemon, hot: true, None,
        "How long the log keeps a record; 0 is for ever";
    LOG_MAX_SIZE: u64 = "logstore.maxSize", Kind::Size, "64MiB", Daemon, hot: true, None,
        "How large the log grows before its oldest records go; 0 is no limit";
    LOG_QUERY_LIMIT: u32 = "logstore.queryLimit", Kind::Count, "100", Call, hot: true, Some("limit"),
        "The most records that one query of the log gives";
    LOG_QUERY_TIMEOUT: Timeout = "logstore.queryTimeout", Kind::Duration, "5s", Call, hot: true, None,
        "How long a query of `log sql` may run; 0 is for ever";
    MCP_HEARTBEAT: Timeout = "mcp.heartbeat", Kind::Duration, "15s", Call, hot: true, None,
        "How long a host's request may be silent before mcpx reports progress on it; 0 is for ever";
    MCP_PASSTHROUGH: Vec<String> = "mcp.passthrough", Kind::Names, "", Call, hot: true, Some("passthrough"),
        "Servers to offer over MCP under their own names, in place of code mode";
    PATHS_ADAPTERS: Vec<PathBuf> = "paths.adapters", Kind::Paths, "", Daemon, hot: true, None,
        "The files that declare programs as tools";
    PATHS_APIS: Vec<PathBuf> = "paths.apis", Kind::Paths, "", Daemon, hot: true, None,
        "The files that declare HTTP APIs, by their OpenAPI documents, as tools";
    PATHS_SCRIPTS: Vec<PathBuf> = "paths.scripts", Kind::Paths, "", Call, hot: true, None,
        "The directories of scripts and recipes; with none, the project's .mcpx/scripts and then the user's";
    PLUGIN_ANNOTATE: bool = "plugin.annotate", Kind::Switch, "true", Plugin, hot: true, None,
        "Whether the opencode plugin's results name the daemon that answered";
    PLUGIN_BACKEND: String = "plugin.backend", Kind::Choice(&["auto", "socket", "cli"]), "auto", Plugin, hot: true, None,
        "How the plugin reaches a daemon: its socket, the executable (cli), or either (auto)";
    PLUGIN_BIN: String = "plugin.bin", Kind::Text("PROGRAM"), "mcpx", Plugin, hot: true, None,
        "The mcpx executable that the plugin runs";
    PLUGIN_BIN_ARGS: Vec<String> = "plugin.binArgs", Kind::Words, "", Plugin, hot: true, None,
        "Arguments that come first when the plugin runs plugin.bin";
    PLUGIN_DAEMON_TOOLS: bool = "plugin.daemonTools", Kind::Switch, "true", Plugin, hot: true, None,
        "Whether the plugin offers mcpx_daemon_status, mcpx_daemon_select and mcpx_daemon_forget";
    PLUGIN_DISCOVERY_RETRY: Timeout = "plugin.discoveryRetry", Kind::Duration, "30s", Plugin, hot: true, None,
        "How long the plugin's hooks wait before they look again for a daemon that they did not find; 0 is no wait";
    PLUGIN_ENV: String = "plugin.env", Kind::Choice(&["minimal", "full"]), "full", Plugin, hot: true, None,
        "What the plugin tells a shell: the session and the daemon (minimal), or also the host and the trace (full)";
    PLUGIN_HEADLESS: bool = "plugin.headless", Kind::Switch, "false", Plugin, hot: true, None,
        "Whether the plugin takes it that nobody can be asked, as it does under `opencode run`";
    PLUGIN_INSTRUCTIONS: bool = "plugin.instructions", Kind::Switch, "true", Plugin, hot: true, None,
        "Whether the plugin tells the model of mcpx in the system prompt";
    PLUGIN_REMEMBER: String = "plugin.remember", Kind::Choice(&["session", "until-gone", "indefinite", "permanent"]), "session", Plugin, hot: true, None,
        "How long the choice of a daemon holds: session, until-gone, indefinite or permanent";
    PLUGIN_TOOL_TIMING: bool = "plugin.toolTiming", Kind::Switch, "true", Plugin, hot: true, None,
        "Whether the plugin logs how long each of opencode's tools takes";
    PLUGIN_TOOLS: bool = "plugin.tools", Kind::Switch, "true", Plugin, hot: true, None,
        "Whether the plugin offers mcpx_discover, mcpx_exec and mcpx_observe";
    POOL_CALL_TIMEOUT: Timeout = "pool.callTimeout", Kind::Duration, "2m", Call, hot: true, Some("timeout"),
        "How long a server may take over one request; 0 is for ever";
    POOL_IDLE_TIMEOUT: Timeout = "pool.idleTimeout", Kind::Duration, "30m", Daemon, hot: true, None,
        "How long an unused server keeps running; 0 is for ever";
    POOL_MAX: u32 = "pool.max", Kind::Count, "16", Daemon, hot: true, None,
        "The most instances of one server";
    POOL_MIN: u32 = "pool.min", Kind::Amount, "0", Daemon, hot: true, None,
        "How many instances of each server are started unasked, and kept";
    POOL_SCOPE: PoolScope = "pool.scope", Kind::Choice(PoolScope::NAMES), "global", Daemon, hot: true, None,
        "What callers have in common to use one instance: global, repo, worktree, cwd, session, parent-session, pid or call";
    POOL_SHARING: Sharing = "pool.sharing", Kind::Choice(Sharing::NAMES), "shared", Daemon, hot: true, None,
        "Whether an instance takes many calls at once (shared), or one at a time (exclusive)";
    POOL_START_TIMEOUT: Timeout = "pool.startTimeout", Kind::Duration, "30s", Call, hot: true, None,
        "How long a server may take to start, or to list what it offers; 0 is for ever";
    PROMPT_AUTONOMY: Autonomy = "prompt.autonomy", AUTONOMY, "propose", Call, hot: true, Some("autonomy"),
        "How far `prompt` goes: off, advise (name candidates), propose (print the script), ask or run";
    PROMPT_KEY_VARIABLE: String = "prompt.keyVariable", Kind::Text("NAME"), "OPENAI_API_KEY", Daemon, hot: true, None,
        "The caller's variable that holds the key for prompt.modelUrl; unless it is set, only OpenAI is sent a key";
    PROMPT_MODEL: String = "prompt.model", Kind::Text("NAME"), "", Call, hot: true, None,
        "The model that drafts scripts";
    PROMPT_MODEL_URL: String = "prompt.modelUrl", Kind::Text("URL"), "", Daemon, hot: true, None,
        "The base URL of an OpenAI-compatible API that drafts a script where no recipe fits";
    PROMPT_TIMEOUT: Timeout = "prompt.timeout", Kind::Duration, "2m", Call, hot: true, None,
        "How long the model may take over one answer; 0 is for ever";
    RATE_CALLS: u32 = "rate.calls", Kind::Amount, "120000", Daemon, hot: true, None,
        "The most tool calls that the owner, or one token, makes in a minute; 0 is no limit";
    RATE_COMPLETIONS: u32 = "rate.completions", Kind::Amount, "6000", Daemon, hot: true, None,
        "The most completions that the owner, or one token, asks for in a minute; 0 is no limit";
    REGISTRY_URL: String = "registry.url", Kind::Text("URL"), "https://registry.modelcontextprotocol.io", Call, hot: true, None,
        "The MCP registry that `registry` asks";
    SCRIPT_MAX_PERMISSIONS: String = "script.maxPermissions", Kind::Text("PROFILE"), "strict", Daemon, hot: true, None,
        "The most that a script may do when the daemon runs it";
    SCRIPT_PERMISSIONS: String = "script.permissions", Kind::Text("PROFILE"), "strict", Call, hot: true, Some("permissions"),
        "What a script may do: none, strict, read, net, readnet, all, or one of script.profiles";
    SCRIPT_PREFIX: String = "script.prefix", Kind::Code, "", Call, hot: true, Some("prefix"),
        "TypeScript to run before each script";
    SCRIPT_PROFILES: Map<String, Value> = "script.profiles", Kind::Object, "{}", Daemon, hot: true, None,
        "Your own permission profiles, by name";
    SCRIPT_RUNTIME: String = "script.runtime", Kind::Text("NAME"), "builtin", Call, hot: true, Some("runtime"),
        "What runs scripts: builtin, deno, node, bun, or one of script.runtimes";
    SCRIPT_RUNTIMES: Map<String, Value> = "script.runtimes", Kind::Object, "{}", Daemon, hot: true, None,
        "Other paths or arguments for runtimes, by name";
    SCRIPT_SUFFIX: String = "script.suffix", Kind::Code, "", Call, hot: true, Some("suffix"),
        "TypeScript to run after each script, even one that throws";
    SCRIPT_TYPECHECK: bool = "script.typecheck", Kind::Switch, "false", Call, hot: true, None,
        "Whether to check a script's types before it runs, with tsc or deno";
    SEARCH_LIMIT: u32 = "search.limit", Kind::Count, "20", Call, hot: true, Some("limit"),
        "The most tools that a search gives";
    STATS_TOP: u32 = "stats.top", Kind::Count, "20", Call, hot: true, Some("top"),
        "The most rows that a view of `stats` gives";
    TASKS_AFTER: Timeout = "tasks.after", Kind::Duration, "750ms", Call, hot: true, None,
        "How long a call runs before a 2026-07-28 client that takes tasks gets one; 0 is for ever";
    TASKS_MAX_SIZE: u64 = "tasks.maxSize", Kind::Size, "256MiB", Daemon, hot: true, None,
        "How much finished tasks, and apart from them settled questions, may hold before the oldest go; 0 is no limit";
    TASKS_TTL: Timeout = "tasks.ttl", Kind::Duration, "24h", Call, hot: true, None,
        "How long after its start a task is stopped and deleted; 0 is for ever";
}

/// The settings that both a command and the daemon act on when they run a script.
pub const ON_BOTH_SIDES: &[&Definition] = definitions![
    DIAGNOSE_PREFLIGHT,
    EXEC_MAX_MEMORY,
    EXEC_MAX_OUTPUT,
    EXEC_TIMEOUT,
    HOOKS_AUTONOMY,
    SCRIPT_PERMISSIONS,
    SCRIPT_PREFIX,
    SCRIPT_PROFILES,
    SCRIPT_RUNTIME,
    SCRIPT_RUNTIMES,
    SCRIPT_SUFFIX,
    SCRIPT_TYPECHECK
];

impl Definition {
    pub fn find(key: &str) -> Result<&'static Self, SettingError> {
        let found = ALL.iter().find(|setting| setting.key == key).copied();
        found.ok_or_else(|| SettingError::Unknown(key.to_owned()))
    }

    pub(crate) fn group_and_name(&self) -> (&'static str, &'static str) {
        self.key.split_once('.').expect("every key is in a group")
    }

    /// The setting's flag: `pool-call-timeout` for `pool.callTimeout`.
    pub fn flag(&self) -> String {
        self.spelled("", '-').to_ascii_lowercase()
    }

    /// The setting's variable: `MCPX_POOL_CALL_TIMEOUT` for `pool.callTimeout`.
    pub fn variable(&self) -> String {
        self.spelled("MCPX_", '_').to_ascii_uppercase()
    }

    /// The setting whose variable this is.
    pub(crate) fn of_variable(name: &str) -> Option<&'static Self> {
        let initial = name.strip_prefix("MCPX_")?.chars().next()?;
        // The first test spares spelling out each setting's variable.
        let is_it = |setting: &&Self| {
            setting.key.starts_with(initial.to_ascii_lowercase()) && setting.variable() == name
        };
        ALL.iter().copied().find(is_it)
    }

    /// The words of the key, behind a prefix and with a separator between them.
    fn spelled(&self, prefix: &str, separator: char) -> String {
        let mut text = String::with_capacity(prefix.len() + 2 * self.key.len()) + prefix;
        let mut in_word = false;
        for character in self.key.chars() {
            if character == '.' || (in_word && character.is_ascii_uppercase()) {
                text.push(separator);
            }
            in_word = character.is_ascii_lowercase();
            if character != '.' {
                text.push(character);
            }
        }
        text
    }

    pub fn default_value(&self) -> Value {
        self.kind.parse(self.default).expect("the default is valid")
    }

    /// The checked value, from JSON or from a string that spells it.
    pub fn accept(&self, value: &Value) -> Result<Value, SettingError> {
        self.kind.accept(value).map_err(|cause| self.invalid(cause))
    }

    pub(crate) fn invalid(&self, source: ValueError) -> SettingError {
        let key = self.key;
        SettingError::Value { key, source }
    }

    pub(crate) fn is_among(&self, settings: &[&Self]) -> bool {
        settings.iter().any(|other| other.key == self.key)
    }

    /// Whether a running daemon can be given a value for it.
    pub fn check_runtime(&self) -> Result<(), SettingError> {
        match (self.scope.reaches_daemon(), self.hot) {
            (true, true) => Ok(()),
            (true, false) => Err(SettingError::NeedsRestart(self.key)),
            (false, _) => Err(SettingError::NotForDaemon {
                key: self.key,
                scope: self.scope,
                variable: self.variable(),
            }),
        }
    }

    /// Why a caller cannot have another value than `current`, which is the daemon's.
    pub fn describe_mismatch(&self, current: &Value) -> String {
        let (key, current) = (self.key, format(current));
        let remedy = match self.hot {
            true => "`mcpx settings set` or `mcpx restart --daemon`",
            false => "`mcpx restart --daemon`",
        };
        format!(
            "`{key}` is {current} in the running daemon, and cannot differ for one caller; {remedy} changes it"
        )
    }

    pub(crate) fn entry(&self) -> probe::Entry<'static> {
        probe::entry("setting", self.key)
    }

    pub fn declaration(&self) -> probe::Declaration {
        let sides = Side::NAMES.iter().filter(|_| self.is_among(ON_BOTH_SIDES));
        let declared = probe::Declaration::new("setting", self.key)
            .help(self.about)
            .facets(sides.copied());
        match self.scope {
            Scope::Plugin => declared.profile("full"),
            _ => declared,
        }
    }
}

impl Scope {
    pub fn reaches_daemon(self) -> bool {
        matches!(self, Self::Daemon | Self::Call)
    }
}
