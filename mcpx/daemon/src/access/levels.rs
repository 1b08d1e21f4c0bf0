//! The level that each op, MCP method and code-mode tool needs. What is not here needs `admin`.

use mcpx_api::Route;
use mcpx_wire::{Method, method};

use mcpx_api::Level;

/// `None` if it is for the owner alone. `path` is the request's.
pub(super) fn of_op(route: &Route, path: &str) -> Option<Level> {
    Some(match route.name {
        "health" | "openapi" | "namespaces" | "tools" | "search" | "types" | "client"
        | "globals" | "catalog" | "history" | "prompts" | "prompt" | "resources" | "resource"
        | "resource_templates" | "complete" | "diagnose" | "recipes" | "recipe" => Level::Read,
        // These reach only what is the token's own, and even a prompt may ask a question.
        "questions" | "question" | "settle_question" | "poll_ask" | "answer_ask"
        | "abandon_ask" | "tasks" | "task" | "task_result" | "cancel_task" | "artifacts"
        | "artifact" | "log" | "stats" | "events" | "release_session" => Level::Read,
        // A command must know it, to hold itself to it.
        "setting" if path == "/v1/settings/autonomy.max" => Level::Read,
        "call" | "begin_ask" | "start_task" | "add_artifact" | "delete_artifact" | "log_record" => {
            Level::Call
        }
        "exec" | "run_recipe" | "intent" => Level::Exec,
        // A query sees every caller's records.
        "log_sql" => return None,
        _ => Level::Admin,
    })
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
