//! Questions and tasks: calls that outlive the request that began them.

mod ask;
mod eras;
mod forms;
mod limits;
mod mcp_tasks;
mod queue;
mod task_surfaces;
mod tasks;
mod terminal;

use mcpx_harness::{Fake, Item, Revision, Step, Value, World, json};

const TASKS: &str = "io.modelcontextprotocol/tasks";

/// Its tool `fake.greet` asks for a name.
fn greeter(revision: Revision) -> Fake {
    Fake::new().revision(revision).with(greet())
}

fn greet() -> Item {
    Item::tool("greet").steps([Step::ask_name(), Step::Text("Hello, {q1.name}".into())])
}

/// Its tool `fake.slow` waits for the gate `go`.
fn slow() -> Item {
    Item::tool("slow").steps([Step::Hold("go".into()), Step::Text("done".into())])
}

fn ask_form(properties: Value, required: &[&str]) -> Step {
    let schema = json!({"type": "object", "properties": properties, "required": required});
    Step::ask(
        "elicitation/create",
        json!({"message": "Tell me.", "requestedSchema": schema}),
    )
}

pub fn accept(name: &str) -> Value {
    json!({"action": "accept", "content": {"name": name}})
}

fn sample() -> Value {
    json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hi there"}})
}

#[track_caller]
fn text(value: &Value) -> String {
    value
        .as_str()
        .unwrap_or_else(|| panic!("not a string: {value}"))
        .to_owned()
}

/// Calls a tool that stops at a question, and gives the ids of that and of its task.
#[track_caller]
fn stop_at_question(world: &World, tool: &str) -> (String, String) {
    let stopped = world.mcpx(["call", tool, "--json"]).assert().code(75);
    let body: Value = serde_json::from_slice(&stopped.get_output().stdout).unwrap();
    (
        text(&body["task"]["questions"][0]["id"]),
        text(&body["task"]["id"]),
    )
}

#[track_caller]
fn start_task(world: &World, tool: &str) -> String {
    text(&world.mcpx(["task", "start", tool, "--json"]).json()["id"])
}

#[track_caller]
fn status(world: &World, task: &str) -> String {
    text(&world.http().get(&format!("/v1/tasks/{task}")).ok()["status"])
}

fn rows(world: &World, table: &str) -> u32 {
    let store = rusqlite::Connection::open(world.state_dir().join("mcpx.db")).unwrap();
    store
        .query_row(&format!("SELECT count(*) FROM {table}"), [], |row| {
            row.get(0)
        })
        .unwrap()
}

/// The key of the first question of a round, or of a task.
#[track_caller]
pub fn first_key(round: &Value) -> String {
    let requests = round["inputRequests"].as_object().unwrap();
    requests.keys().next().unwrap().clone()
}
