//! The one function that decides what a token may do.

use mcpx_api::{Access, ErrorCode, Level, Route};
use mcpx_config::{Definition, Scope, Settings, definitions};
use mcpx_wire::{Method, Rule, method, rule};
use serde_json::Value;

use super::bearer::Bearer;
use crate::failure::{Failure, Result};

/// Refuses a token whatever needs a higher level than it has.
const LEVEL: Rule = rule!("auth.level");
/// Refuses every token a route that is the owner's alone.
const OWNER_ONLY: Rule = rule!("auth.owner-only");
/// Refuses a token a server of which it may use no tool.
const SERVERS: Rule = rule!("auth.token-servers");
/// Refuses a token the prompts and resources of a server that it has only in part.
const WHOLE_SERVER: Rule = rule!("auth.token-whole-server");
/// Refuses a token a tool that its globs leave out.
const TOOLS: Rule = rule!("auth.token-tools");
/// Refuses a token below `admin` a setting that does more than shape its output or lower a limit.
const SETTINGS: Rule = rule!("auth.token-settings");
/// Hides from a token the artifacts of other callers.
const OWN_ARTIFACTS: Rule = rule!("auth.own-artifacts");
/// Hides from a token the events of other callers.
const OWN_EVENTS: Rule = rule!("auth.own-events");
/// Hides from a token the questions of other callers.
const OWN_QUESTIONS: Rule = rule!("auth.own-questions");
/// Hides from a token the log records of other callers.
const OWN_RECORDS: Rule = rule!("auth.own-records");
/// Refuses a token the `requestState` of another caller's parked call.
const OWN_ROUNDS: Rule = rule!("auth.own-rounds");
/// Hides from a token the MCP sessions of other callers.
const OWN_SESSIONS: Rule = rule!("auth.own-sessions");
/// Hides from a token the tasks of other callers.
const OWN_TASKS: Rule = rule!("auth.own-tasks");

/// The settings that any token may bring. They shape only its own work, or have a ceiling.
const FREE_SETTINGS: &[&Definition] = definitions![
    ASK_WAIT,
    CATALOG_BUDGET,
    DIAGNOSE_PREFLIGHT,
    EXEC_INLINE_LIMIT,
    HOOKS_AUTONOMY,
    LOG_QUERY_LIMIT,
    MCP_PASSTHROUGH,
    PROMPT_AUTONOMY,
    SCRIPT_PERMISSIONS,
    SCRIPT_PREFIX,
    SCRIPT_RUNTIME,
    SCRIPT_SUFFIX,
    SCRIPT_TYPECHECK,
    SEARCH_LIMIT,
    STATS_TOP,
    TASKS_AFTER
];

#[derive(Clone, Copy)]
pub(crate) enum Permission<'a> {
    /// To use an op, at this decoded path.
    Op(&'a Route, &'a str),
    Method(&'a Method),
    GatewayTool(&'a str),
    /// To call any tool of a server.
    Call,
    /// To see the config, which names files and every server.
    Config,
    /// To know of the server with this namespace.
    Server(&'a str),
    /// To use a server's prompts, resources, skills and instructions, which may name any tool.
    WholeServer(&'a str),
    /// To use the tool with this namespace and name.
    Tool(&'a str, &'a str),
    /// To read of a tool as a script spells it, where `get_note` may stand for `get-note`.
    ScriptTool(&'a str, &'a str),
    /// To bring this checked value in place of the daemon's.
    Setting(&'a Definition, &'a Value, &'a Settings),
    /// To reach what the token with this id made, or else the owner.
    MadeBy(Owned, Option<&'a str>),
}

/// The kinds of thing that belong to the caller that made them.
#[derive(Clone, Copy)]
pub(crate) enum Owned {
    Artifact,
    Event,
    Question,
    Record,
    Round,
    Session,
    Task,
}

impl Owned {
    pub(crate) fn rule(self) -> Rule {
        match self {
            Self::Artifact => OWN_ARTIFACTS,
            Self::Event => OWN_EVENTS,
            Self::Question => OWN_QUESTIONS,
            Self::Record => OWN_RECORDS,
            Self::Round => OWN_ROUNDS,
            Self::Session => OWN_SESSIONS,
            Self::Task => OWN_TASKS,
        }
    }
}

/// Grants or refuses a permission, whether or not its subject exists. The owner, `None`, has all.
pub(crate) fn decide(bearer: Option<&Bearer>, permission: Permission<'_>) -> Result<()> {
    let Some(bearer) = bearer else {
        return Ok(());
    };
    let token = &bearer.token;
    let forbid = |cause: String| {
        let message = format!("the token `{}` {cause}", token.name);
        Err(Failure::new(ErrorCode::Forbidden, message))
    };
    // A session or a script may have been authenticated long ago.
    let at_level = |needed: Level, what: &str| {
        bearer.check()?;
        if !LEVEL.refuses(token.level < needed) {
            return Ok(());
        }
        let (own, needed) = (token.level.name(), needed.name());
        forbid(format!("has the level {own}, and {what} needs {needed}"))
    };
    let limited = |rest: String| {
        let globs = token.tools.as_deref().unwrap_or_default().join(", ");
        forbid(format!("is limited to {globs}, {rest}"))
    };
    match permission {
        Permission::Op(route, path) => match level_of_op(route, path) {
            None if OWNER_ONLY.is_enforced() => {
                forbid(format!("is not the owner's, which {} needs", route.id))
            }
            level => at_level(level.unwrap_or(Level::Admin), route.id),
        },
        Permission::Method(method) => at_level(level_of_method(method), method.name),
        Permission::GatewayTool(name) => at_level(level_of_gateway_tool(name), name),
        Permission::Call => at_level(Level::Call, "calling a tool"),
        Permission::Config => at_level(Level::Admin, "the config"),
        Permission::Server(namespace) if SERVERS.refuses(!bearer.has_part_of(namespace)) => {
            limited(format!("which leaves out `{namespace}`"))
        }
        Permission::WholeServer(server) if WHOLE_SERVER.refuses(!bearer.has_all_of(server)) => {
            limited(format!("and prompts and resources need `{server}.*`"))
        }
        Permission::Tool(namespace, tool) if TOOLS.refuses(!bearer.has_tool(namespace, tool)) => {
            limited(format!("which leaves out `{namespace}.{tool}`"))
        }
        Permission::ScriptTool(ns, name) if TOOLS.refuses(!bearer.has_script_name(ns, name)) => {
            limited(format!("which leaves out `{ns}.{name}`"))
        }
        Permission::Setting(setting, value, held)
            if SETTINGS
                .refuses(token.level < Level::Admin && !is_harmless(setting, value, held)) =>
        {
            let key = setting.key;
            forbid(match setting.scope {
                Scope::Call => format!(
                    "may lower a limit of a call, but that value of `{key}` needs the level admin"
                ),
                _ => {
                    format!("cannot bring its own `{key}`, which is a setting of the whole daemon")
                }
            })
        }
        Permission::MadeBy(owned, maker) if owned.rule().refuses(maker != Some(bearer.id())) => {
            forbid("did not make that".to_owned())
        }
        Permission::Server(_)
        | Permission::WholeServer(_)
        | Permission::Tool(..)
        | Permission::ScriptTool(..)
        | Permission::Setting(..)
        | Permission::MadeBy(..) => Ok(()),
    }
}

fn is_harmless(setting: &Definition, value: &Value, held: &Settings) -> bool {
    let is_lower = || setting.kind.is_tighter(value, &held.show(setting).0);
    FREE_SETTINGS.iter().any(|free| free.key == setting.key)
        || held.has(setting, value)
        || (setting.scope == Scope::Call && is_lower())
}

/// The level of an op, or `None` if only the owner may use it. `path` is the request's.
fn level_of_op(route: &Route, path: &str) -> Option<Level> {
    match route.access {
        Access::Read => Some(Level::Read),
        // A command must know this ceiling, to hold itself to it.
        _ if route.method == "GET" && path == "/v1/settings/autonomy.max" => Some(Level::Read),
        Access::Call => Some(Level::Call),
        Access::Exec => Some(Level::Exec),
        Access::Admin => Some(Level::Admin),
        Access::Owner => None,
    }
}

/// The level of an MCP method. An unlisted one needs `admin`, as does an unlisted tool.
fn level_of_method(method: &Method) -> Level {
    match *method {
        method::INITIALIZE
        | method::DISCOVER
        | method::PING
        | method::SET_LEVEL
        | method::TOOLS_LIST
        | method::PROMPTS_LIST
        | method::PROMPTS_GET
        | method::RESOURCES_LIST
        | method::TEMPLATES_LIST
        | method::RESOURCES_READ
        | method::COMPLETE
        | method::SUBSCRIBE
        | method::UNSUBSCRIBE
        | method::LISTEN
        | method::TASKS_GET
        | method::TASKS_CANCEL
        | method::TASKS_RESULT
        | method::TASKS_LIST
        | method::TASKS_UPDATE
        | method::SKILLS_LIST
        | method::SKILLS_GET
        | method::DIRECTORY_READ => Level::Read,
        // The tool says what more it needs.
        method::TOOLS_CALL => Level::Read,
        _ => Level::Admin,
    }
}

fn level_of_gateway_tool(name: &str) -> Level {
    match name {
        "mcpx_namespaces" | "mcpx_search" | "mcpx_catalog" | "mcpx_types" => Level::Read,
        "mcpx_artifact" => Level::Read,
        "mcpx_call" | "mcpx_call_readonly" => Level::Call,
        "mcpx_exec" | "mcpx_run" => Level::Exec,
        _ => Level::Admin,
    }
}
