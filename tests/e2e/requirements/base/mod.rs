//! Messages, the life cycle and the utilities.

mod caching;
mod cancellation;
mod code_mode;
mod envelope;
mod errors;
mod lifecycle;
mod logging;
mod messages;
mod meta;
mod pagination;
mod progress;
mod schemas;

use mcpx_harness::{Fake, Item, Mcp, Message, Revision, Step, Value, Via, World, json, wait_until};

const CALL: &str = "tools/call";
const CANCELLED: &str = "notifications/cancelled";
const LOG: &str = "notifications/message";
const PROGRESS: &str = "notifications/progress";

/// A caller whose messages all come on one stream, and so in the order in which they were sent.
fn in_order(world: &World, revision: Revision) -> Mcp {
    world.client_with(Via::Sse, revision, json!({"roots": {}}))
}

/// Calls a tool, and gives all that has come unread before its response, and that response.
#[track_caller]
fn transcript(mcp: &mut Mcp, params: Value) -> (Vec<Message>, Message) {
    mcp.begin("last", CALL, params);
    let mut before = Vec::new();
    loop {
        match mcp.receive() {
            message if message.json["id"] == "last" => return (before, message),
            message => before.push(message),
        }
    }
}

/// The result of `initialize`, or of `server/discover`.
#[track_caller]
fn introduction(world: &World, revision: Revision) -> Value {
    let answer = match revision.is_modern() {
        true => (world.client(Via::Http, revision)).request("server/discover", "{}"),
        false => Mcp::over_http(world.http(), "/mcp").initialize(revision.as_str(), json!({})),
    };
    answer.result().clone()
}

/// A step that writes this message as it is.
fn writes(message: Value) -> Step {
    Step::Stdout(message.to_string())
}

/// A server with `work`, which answers at once, and `wait`, which waits for the gate `go`.
fn patient() -> Fake {
    Fake::tools(["work"]).with(Item::tool("wait").steps([Step::Hold("go".into())]))
}

/// Adds a tool whose `late` steps wait for [`run_late_steps`].
fn with_late_steps(fake: Fake, tool: Item, late: impl IntoIterator<Item = Step>) -> Fake {
    let tool = tool.steps([Step::Hold("late".into())]).steps(late);
    let fake = fake.with(tool.steps([Step::Show("sign".into())]));
    fake.with(Item::tool("sign").hidden())
}

/// Returns once the gateway has read all that those steps wrote.
fn run_late_steps(world: &World, mcp: &mut Mcp) {
    world.fake().release("late");
    wait_until("the late steps", || {
        mcp.call("sign", "{}").json.get("result").is_some()
    });
}

/// The messages of a method that the fake has, once it has one or has answered many calls of
/// `work`. Unlike a wait, this soon gives up on a message that is never sent.
fn soon_received(world: &World, mcp: &mut Mcp, method: &str) -> Vec<Message> {
    let mut looks = (0..40).map(|_| {
        mcp.call("work", "{}").text();
        world.fake().received(method)
    });
    looks.find(|found| !found.is_empty()).unwrap_or_default()
}

fn is_string_or_integer(value: &Value) -> bool {
    value.is_string() || value.is_i64()
}
