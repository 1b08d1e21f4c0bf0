//! The level that each op, MCP method and code-mode tool needs. An unlisted one needs `admin`.

use mcpx_api::{Access, Level, Route};
use mcpx_wire::{Method, method};

/// The level of an op, or `None` if only the owner may use it. `path` is the request's.
pub(super) fn of_op(route: &Route, path: &str) -> Option<Level> {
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

pub(super) fn of_method(method: &Method) -> Level {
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

pub(super) fn of_gateway_tool(name: &str) -> Level {
    match name {
        "mcpx_namespaces" | "mcpx_search" | "mcpx_catalog" | "mcpx_types" => Level::Read,
        "mcpx_call" => Level::Call,
        "mcpx_exec" => Level::Exec,
        _ => Level::Admin,
    }
}
