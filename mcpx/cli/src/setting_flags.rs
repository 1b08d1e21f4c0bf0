//! The flags that give settings. Each is accepted anywhere, and listed in the help of the commands
//! that act on it.

use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command, Id};
use mcpx_config::{Definition, Scope, Settings, Source, definitions, setting};
use serde_json::Value;

use crate::error::{Error, Result};

type Group = &'static [&'static Definition];

const SERVERS: Group = definitions![POOL_CALL_TIMEOUT, POOL_START_TIMEOUT];
const QUESTIONS: Group = definitions![ELICIT_TTL, TASKS_TTL];
const SCRIPT_PATHS: Group = definitions![PATHS_SCRIPTS];
const SCRIPTS: Group = definitions![EXEC_TIMEOUT, SCRIPT_PERMISSIONS];
const SCRIPT_LIMITS: Group = definitions![EXEC_MAX_MEMORY, EXEC_MAX_OUTPUT, ARTIFACTS_TTL];
const SCRIPT_SETUP: Group = definitions![SCRIPT_RUNTIME, SCRIPT_PREFIX, SCRIPT_SUFFIX];
const SCRIPT_CHECKS: Group = definitions![SCRIPT_TYPECHECK, HOOKS_AUTONOMY, DIAGNOSE_PREFLIGHT];
const RECIPES: Group = definitions![PATHS_SCRIPTS, HOOKS_AUTONOMY];
const DRAFTS: Group = definitions![PROMPT_AUTONOMY, PROMPT_MODEL, PROMPT_TIMEOUT];
const CODE_MODE: Group = definitions![EXEC_INLINE_LIMIT, CATALOG_BUDGET, SEARCH_LIMIT, TASKS_AFTER];
const EXEC: [Group; 6] = [
    SCRIPTS,
    SCRIPT_LIMITS,
    SCRIPT_SETUP,
    SCRIPT_CHECKS,
    SERVERS,
    QUESTIONS,
];

/// The settings that a command acts on, its main one first. `path` is all the command's words.
fn acted_on_by(path: &[&str]) -> Vec<&'static Definition> {
    let groups: &[Group] = match path {
        ["recipes", "run"] => &[SCRIPTS, RECIPES],
        ["recipes", _] | ["scripts"] => &[SCRIPT_PATHS],
        ["prompt"] => &[SCRIPTS, DRAFTS, RECIPES],
        ["diagnose"] => &[SCRIPT_PATHS, SERVERS],
        ["ls" | "try" | "refresh" | "doctor" | "types"] | ["adapter" | "api", "call"] => &[SERVERS],
        ["call" | "prompts" | "resources"] | ["task", "start"] => &[SERVERS, QUESTIONS],
        ["ask", "poll" | "answers"] => &[definitions![ASK_WAIT]],
        ["ask", "begin"] => &[definitions![ASK_WAIT], SERVERS, QUESTIONS],
        ["exec"] => &EXEC,
        ["run"] => &[&EXEC[..], &[SCRIPT_PATHS]].concat(),
        ["search"] => &[definitions![SEARCH_LIMIT], SERVERS],
        ["catalog"] => &[definitions![CATALOG_BUDGET], SERVERS],
        ["serve"] => &[
            definitions![MCP_PASSTHROUGH, MCP_HEARTBEAT],
            SCRIPTS,
            CODE_MODE,
            SERVERS,
            QUESTIONS,
        ],
        ["artifact", "put"] => &[definitions![ARTIFACTS_TTL]],
        ["registry", _] => &[definitions![REGISTRY_URL]],
        ["restart"] => &[definitions![POOL_START_TIMEOUT]],
        ["log"] => &[definitions![LOG_QUERY_LIMIT]],
        ["log", "sql"] => &[definitions![LOG_QUERY_LIMIT, LOG_QUERY_TIMEOUT]],
        ["stats", ..] => &[definitions![STATS_TOP]],
        ["history"] => &[definitions![LOG_QUERY_LIMIT], SERVERS],
        ["status" | "stop"] => &[definitions![DAEMON_ENDPOINT, DAEMON_TIMEOUT]],
        ["daemon"] => &[setting::ALL],
        _ => &[],
    };
    groups.concat()
}

/// Whether a command never starts a daemon, and so would drop a setting of one.
fn never_starts_daemon(path: &[&str]) -> bool {
    matches!(
        path,
        [
            "auth" | "config" | "host" | "init" | "plugin" | "registry",
            ..
        ] | ["completion" | "help" | "man" | "openapi"]
            | [
                "servers",
                "add" | "disable" | "enable" | "import" | "remove" | "show"
            ]
            | ["stats", "opencode"]
    )
}

/// Adds the flags of the settings that a command and its subcommands act on.
///
/// An alias that two settings share, such as `--limit`, means the command's main setting.
pub(crate) fn add_own(command: Command, parents: &[&str]) -> Command {
    let name = command.get_name().to_owned();
    let path = [parents, &[&name]].concat();
    let is_daemon = path == ["daemon"];
    let mut settings = acted_on_by(&path);
    settings.retain(|setting| !is_daemon || setting.scope.reaches_daemon());
    let flags = settings.iter().enumerate().map(|(index, setting)| {
        let default = Some(setting.default).filter(|text| !text.is_empty());
        let help = format!("{} [default: {}]", setting.about, default.unwrap_or("none"));
        let is_main = index == 0 && !is_daemon;
        let alias = setting.alias.filter(|alias| is_main || is_unique(alias));
        let flag = flag(setting).visible_aliases(alias);
        flag.help(help).help_heading("Settings")
    });
    let command = command.args(flags);
    command.mut_subcommands(|inner| add_own(inner, &path))
}

/// Adds a hidden global flag for each setting that `args` mentions, and for no other.
pub(crate) fn accept_anywhere(command: Command, args: &[OsString]) -> Command {
    let mentioned: Vec<_> = args
        .iter()
        .filter_map(|arg| arg.to_str()?.strip_prefix("--")?.split('=').next())
        .collect();
    let hidden = setting::ALL.iter().filter_map(|setting| {
        let is_alias = |alias: &&str| mentioned.contains(alias) && is_unique(alias);
        let alias = setting.alias.filter(is_alias);
        // The first test spares spelling out each setting's flag.
        let is_flag = |name: &&str| name.contains('-') && *name == setting.flag();
        let is_mentioned = alias.is_some() || mentioned.iter().any(is_flag);
        is_mentioned.then(|| flag(setting).aliases(alias).global(true).hide(true))
    });
    command.args(hidden)
}

fn is_unique(alias: &str) -> bool {
    let aliases = setting::ALL.iter().filter_map(|setting| setting.alias);
    aliases.filter(|other| *other == alias).count() == 1
}

fn flag(setting: &Definition) -> Arg {
    let kind = setting.kind;
    Arg::new(setting.key)
        .long(setting.flag())
        .value_name(kind.placeholder())
        .value_parser(move |text: &str| kind.parse(text))
}

/// The setting that a flag gives.
pub(crate) fn setting_of(id: &Id) -> Option<&'static Definition> {
    setting::ALL
        .iter()
        .copied()
        .find(|setting| id == setting.key)
}

/// The settings that this command's variables and flags give.
pub(crate) fn given(mut matches: &ArgMatches) -> Result<Settings> {
    let (mut settings, mut path) = (Settings::from_environment()?, Vec::new());
    let mut daemon_flag = None;
    while let Some((name, inner)) = matches.subcommand() {
        path.push(name);
        matches = inner;
        for setting in matches.ids().filter_map(setting_of) {
            if let Ok(Some(value)) = matches.try_get_one::<Value>(setting.key) {
                settings
                    .set(setting, value, Source::Flag)
                    .map_err(Error::usage)?;
                daemon_flag = daemon_flag.or((setting.scope == Scope::Daemon).then_some(setting));
            }
        }
    }
    match daemon_flag {
        Some(setting) if never_starts_daemon(&path) => Err(Error::usage(format!(
            "`{}` starts no daemon, so --{} would do nothing; \
             `mcpx settings set {} VALUE --persist project` keeps a value",
            path.join(" "),
            setting.flag(),
            setting.key
        ))),
        _ => Ok(settings),
    }
}
