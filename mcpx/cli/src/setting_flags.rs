//! The flags that spell settings. Each parses anywhere, and shows in the help of the commands
//! that act on it.

use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command};
use mcpx_config::setting::{self, *};
use mcpx_config::{Settings, Source};
use serde_json::Value;

use crate::error::{Error, Result};

fn acted_on_by(command: &str) -> &'static [&'static Setting] {
    match command {
        "ls" | "refresh" | "types" => &[POOL_CALL_TIMEOUT, POOL_START_TIMEOUT],
        "call" | "prompts" | "resources" | "start" => {
            &[POOL_CALL_TIMEOUT, POOL_START_TIMEOUT, ELICIT_TTL, TASKS_TTL]
        }
        "poll" | "answers" => &[ASK_WAIT],
        "begin" => &[
            ASK_WAIT,
            POOL_CALL_TIMEOUT,
            POOL_START_TIMEOUT,
            ELICIT_TTL,
            TASKS_TTL,
        ],
        "search" => &[SEARCH_LIMIT, POOL_CALL_TIMEOUT, POOL_START_TIMEOUT],
        "catalog" => &[CATALOG_BUDGET, POOL_CALL_TIMEOUT, POOL_START_TIMEOUT],
        "serve" => &[
            MCP_PASSTHROUGH,
            CATALOG_BUDGET,
            SEARCH_LIMIT,
            POOL_CALL_TIMEOUT,
            POOL_START_TIMEOUT,
            ELICIT_TTL,
            TASKS_AFTER,
            TASKS_TTL,
        ],
        "restart" => &[POOL_START_TIMEOUT],
        "log" => &[LOG_QUERY_LIMIT],
        "sql" => &[LOG_QUERY_LIMIT, LOG_QUERY_TIMEOUT],
        "stats" | "calls" | "errors" | "sessions" | "slowest" => &[STATS_TOP],
        "history" => &[LOG_QUERY_LIMIT, POOL_CALL_TIMEOUT, POOL_START_TIMEOUT],
        "daemon" => setting::ALL,
        _ => &[],
    }
}

/// A short spelling that two settings share, as `--limit`, means the command's first.
pub(crate) fn list_in_help(command: Command) -> Command {
    let settings = acted_on_by(command.get_name());
    let listed = settings.iter().map(|setting| {
        let is_main = settings.len() < setting::ALL.len() && settings[0].key == setting.key;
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
    command.args(listed).mut_subcommands(list_in_help)
}

/// Only the flags that `args` mentions are added: a global flag is copied to every command.
pub(crate) fn accept_anywhere(command: Command, args: &[OsString]) -> Command {
    let is_mentioned = |name: &str| {
        let mut flags = args
            .iter()
            .filter_map(|arg| arg.to_str()?.strip_prefix("--"));
        flags.any(|flag| flag.split('=').next() == Some(name))
    };
    let hidden = setting::ALL.iter().filter_map(|setting| {
        let alias = unshared_alias(setting);
        (is_mentioned(&setting.flag()) || alias.is_some_and(is_mentioned))
            .then(|| flag(setting).aliases(alias).global(true).hide(true))
    });
    command.args(hidden)
}

fn unshared_alias(setting: &Setting) -> Option<&'static str> {
    let sharers = setting::ALL
        .iter()
        .filter(|other| other.alias == setting.alias);
    setting.alias.filter(|_| sharers.count() == 1)
}

fn flag(setting: &Setting) -> Arg {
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
    while let Some((_, inner)) = matches.subcommand() {
        matches = inner;
    }
    for setting in setting::ALL {
        if let Ok(Some(value)) = matches.try_get_one::<Value>(setting.key) {
            settings
                .set(setting, value, Source::Flag)
                .map_err(Error::usage)?;
        }
    }
    Ok(settings)
}
