//! The flags that spell settings. Each parses anywhere, and shows in the help of the commands
//! that act on it.

use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command};
use mcpx_config::{Definition, Scope, Settings, Source, definitions, setting};
use serde_json::Value;

use crate::error::{Error, Result};

/// The commands that never start a daemon, and would drop a setting of one.
const WITHOUT_DAEMON: &[&str] = &[
    "auth login",
    "auth logout",
    "auth status",
    "auth token create",
    "auth token list",
    "auth token revoke",
    "completion",
    "config",
    "config schema",
    "help",
    "init",
    "man",
    "openapi",
    "plugin install",
    "registry add",
    "registry search",
    "registry show",
    "servers add",
    "servers import",
    "servers remove",
    "stats opencode",
];

/// Those of a command that runs a script. The last is for one that finds it by name.
const RUNNING: &[&Definition] = definitions![
    EXEC_TIMEOUT,
    EXEC_MAX_MEMORY,
    EXEC_MAX_OUTPUT,
    SCRIPT_PERMISSIONS,
    SCRIPT_RUNTIME,
    SCRIPT_PREFIX,
    SCRIPT_SUFFIX,
    SCRIPT_TYPECHECK,
    HOOKS_AUTONOMY,
    DIAGNOSE_PREFLIGHT,
    ARTIFACTS_TTL,
    POOL_CALL_TIMEOUT,
    POOL_START_TIMEOUT,
    ELICIT_TTL,
    TASKS_TTL,
    PATHS_SCRIPTS
];

/// `command` is all of its words, as in `task start`.
fn acted_on_by(command: &str) -> &'static [&'static Definition] {
    match command {
        "recipes list" | "recipes show" | "recipes save" | "recipes match" => {
            definitions![PATHS_SCRIPTS]
        }
        "recipes run" => definitions![
            EXEC_TIMEOUT,
            PATHS_SCRIPTS,
            SCRIPT_PERMISSIONS,
            HOOKS_AUTONOMY,
        ],
        "prompt" => definitions![
            EXEC_TIMEOUT,
            PROMPT_AUTONOMY,
            PROMPT_MODEL,
            PROMPT_TIMEOUT,
            PATHS_SCRIPTS,
            SCRIPT_PERMISSIONS,
            HOOKS_AUTONOMY,
        ],
        "diagnose" => definitions![PATHS_SCRIPTS, POOL_CALL_TIMEOUT, POOL_START_TIMEOUT],
        "ls" | "refresh" | "doctor" | "types" => {
            definitions![POOL_CALL_TIMEOUT, POOL_START_TIMEOUT]
        }
        "call" | "prompts" | "resources" | "task start" => {
            definitions![POOL_CALL_TIMEOUT, POOL_START_TIMEOUT, ELICIT_TTL, TASKS_TTL]
        }
        "adapter call" | "api call" => definitions![POOL_CALL_TIMEOUT, POOL_START_TIMEOUT],
        "ask poll" | "ask answers" => definitions![ASK_WAIT],
        "ask begin" => definitions![
            ASK_WAIT,
            POOL_CALL_TIMEOUT,
            POOL_START_TIMEOUT,
            ELICIT_TTL,
            TASKS_TTL,
        ],
        "exec" => &RUNNING[..RUNNING.len() - 1],
        "run" => RUNNING,
        "scripts" => definitions![PATHS_SCRIPTS],
        "search" => definitions![SEARCH_LIMIT, POOL_CALL_TIMEOUT, POOL_START_TIMEOUT],
        "catalog" => definitions![CATALOG_BUDGET, POOL_CALL_TIMEOUT, POOL_START_TIMEOUT],
        "serve" => definitions![
            MCP_PASSTHROUGH,
            EXEC_TIMEOUT,
            EXEC_INLINE_LIMIT,
            SCRIPT_PERMISSIONS,
            CATALOG_BUDGET,
            SEARCH_LIMIT,
            POOL_CALL_TIMEOUT,
            POOL_START_TIMEOUT,
            ELICIT_TTL,
            TASKS_AFTER,
            TASKS_TTL,
        ],
        "artifact put" => definitions![ARTIFACTS_TTL],
        "registry search" | "registry show" | "registry add" => definitions![REGISTRY_URL],
        "restart" => definitions![POOL_START_TIMEOUT],
        "log" => definitions![LOG_QUERY_LIMIT],
        "log sql" => definitions![LOG_QUERY_LIMIT, LOG_QUERY_TIMEOUT],
        "stats" | "stats calls" | "stats errors" | "stats servers" | "stats sessions"
        | "stats slowest" | "stats opencode" => definitions![STATS_TOP],
        "history" => definitions![LOG_QUERY_LIMIT, POOL_CALL_TIMEOUT, POOL_START_TIMEOUT],
        "status" | "stop" => definitions![DAEMON_ENDPOINT, DAEMON_TIMEOUT],
        "daemon" => setting::ALL,
        _ => &[],
    }
}

pub(crate) fn list_in_help(command: Command) -> Command {
    let path = command.get_name().to_owned();
    list_at(&path, command)
}

/// A short spelling that two settings share, as `--limit`, means the command's first.
fn list_at(path: &str, command: Command) -> Command {
    let (settings, is_daemon) = (acted_on_by(path), path == "daemon");
    let own = settings
        .iter()
        .filter(|it| !is_daemon || it.scope.reaches_daemon());
    let listed = own.map(|setting| {
        let is_main = !is_daemon && settings[0].key == setting.key;
        let default = Some(setting.default).filter(|text| !text.is_empty());
        let help = format!("{} [default: {}]", setting.about, default.unwrap_or("none"));
        let alias = if is_main {
            setting.alias
        } else {
            unshared_alias(setting)
        };
        flag(setting)
            .visible_aliases(alias)
            .help(help)
            .help_heading("Settings")
    });
    let inner = |inner: Command| list_at(&format!("{path} {}", inner.get_name()), inner);
    command.args(listed).mut_subcommands(inner)
}

/// Only the flags that `args` mentions are added: a global flag is copied to every command.
pub(crate) fn accept_anywhere(command: Command, args: &[OsString]) -> Command {
    let flags = args
        .iter()
        .filter_map(|arg| arg.to_str()?.strip_prefix("--")?.split('=').next());
    let flags = Vec::from_iter(flags);
    if flags.is_empty() {
        return command;
    }
    let is_mentioned = |name: &str| flags.contains(&name);
    let hidden = setting::ALL.iter().filter_map(|setting| {
        let alias = unshared_alias(setting);
        (is_mentioned(&setting.flag()) || alias.is_some_and(is_mentioned))
            .then(|| flag(setting).aliases(alias).global(true).hide(true))
    });
    command.args(hidden)
}

fn unshared_alias(setting: &Definition) -> Option<&'static str> {
    let sharers = setting::ALL
        .iter()
        .filter(|other| other.alias == setting.alias);
    setting.alias.filter(|_| sharers.count() == 1)
}

fn flag(setting: &Definition) -> Arg {
    let kind = setting.kind;
    Arg::new(setting.key)
        .long(setting.flag())
        .value_name(kind.placeholder())
        .value_parser(move |text: &str| kind.parse(text))
}

pub(crate) fn is_setting(arg: &Arg) -> bool {
    setting::ALL
        .iter()
        .any(|setting| arg.get_id() == setting.key)
}

/// The settings that this command's variables and flags give.
pub(crate) fn given(mut matches: &ArgMatches) -> Result<Settings> {
    let mut settings = Settings::from_environment()?;
    let mut words = Vec::new();
    while let Some((word, inner)) = matches.subcommand() {
        words.push(word);
        matches = inner;
        for setting in setting::ALL {
            if let Ok(Some(value)) = matches.try_get_one::<Value>(setting.key) {
                (settings.set(setting, value, Source::Flag)).map_err(Error::usage)?;
            }
        }
    }
    let command = words.join(" ");
    let is_dropped =
        |it: &&&Definition| it.scope == Scope::Daemon && settings.show(it).1 == Source::Flag;
    match setting::ALL.iter().find(is_dropped) {
        Some(setting) if WITHOUT_DAEMON.contains(&&*command) => Err(Error::usage(format!(
            "`{command}` starts no daemon, so --{} would do nothing; \
             `mcpx settings set {} VALUE --persist project` keeps a value",
            setting.flag(),
            setting.key
        ))),
        _ => Ok(settings),
    }
}
