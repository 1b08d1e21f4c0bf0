//! Elicitation, sampling, roots, and requests of several rounds.

mod forms;
mod identity;
mod imperfect;
mod roots;
mod rounds;
mod sampling;
mod terminal;
mod visits;

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{Fake, Mcp, Message, Revision, Step, Value, World, json, raw};

use super::route::{ROUTES, Route, SURFACES, has_failed};

const ELICIT: &str = "elicitation/create";
const SAMPLE: &str = "sampling/createMessage";

fn everything() -> Value {
    json!({"elicitation": {"form": {}, "url": {}}, "sampling": {"tools": {}}, "roots": {}})
}

/// A client on the raw surface that takes every question.
fn host(world: &World, revision: Revision) -> Mcp {
    host_on(Route::Raw, world, revision)
}

fn host_on(route: Route, world: &World, revision: Revision) -> Mcp {
    route.over(world.http(), revision, everything())
}

/// A world whose tool `fake_ask` takes this step.
fn asking(revision: Revision, step: Step) -> World {
    World::with_server(Fake::tool("ask", [step]).revision(revision))
}

fn form(fields: Value) -> Value {
    json!({"message": "Tell me.", "requestedSchema": {"type": "object", "properties": fields}})
}

fn visit(url: &str) -> Value {
    json!({"mode": "url", "message": "Sign in.", "url": url, "elicitationId": "e"})
}

fn sampled(content: Value) -> Value {
    json!({"role": "assistant", "model": "m", "content": content})
}

fn words(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn with(object: &Value, key: &str, value: impl Into<Value>) -> Value {
    let mut object = object.clone();
    object[key] = value.into();
    object
}

fn without(object: &Value, key: &str) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().remove(key);
    object
}

fn round(members: Value) -> Step {
    Step::Result(raw(with(&members, "resultType", "input_required")))
}

/// Asks in the way of the server's revision, whatever its client has declared.
fn heedless(revision: Revision, method: &str, params: &Value) -> Step {
    if revision.is_modern() {
        return round(json!({"inputRequests": {"a": {"method": method, "params": params}}}));
    }
    Step::Request {
        method: method.into(),
        params: Some(raw(params)),
    }
}

/// Calls a tool, and gives the parameters of each question on the way, and the response.
#[track_caller]
fn call_answering(mcp: &mut Mcp, call: &Value, answer: &Value) -> (Vec<Value>, Message) {
    let mut questions = Vec::new();
    let reply = mcp.request_answering("tools/call", call, |question| {
        questions.push(question["params"].clone());
        answer.clone()
    });
    (questions, reply)
}

/// The parameters of the one question that a call leads to.
#[track_caller]
fn question_of(mcp: &mut Mcp, call: &Value, answer: &Value) -> Value {
    let (mut questions, reply) = call_answering(mcp, call, answer);
    assert_eq!(questions.len(), 1, "{call}: {reply:?}");
    questions.remove(0)
}

/// The question that a tool leads to, for a new caller of this revision on each route.
#[track_caller]
fn asked(world: &World, caller: Revision, tool: &str, answer: &Value) -> [Value; 3] {
    ROUTES.map(|route| {
        question_of(
            &mut host_on(route, world, caller),
            &route.params(tool),
            answer,
        )
    })
}

/// The question of `fake_ask`, for a caller of each era on each route.
#[track_caller]
fn asked_of_all(world: &World, answer: &Value) -> Vec<Value> {
    let each = [Jul2026, Nov2025].map(|caller| asked(world, caller, "fake_ask", answer));
    each.concat()
}

/// Every answer that `fake` has got, as a response or in a retry.
fn answers(world: &World) -> Vec<Value> {
    let of = |message: Message| match message.params()["inputResponses"].as_object() {
        Some(answers) => Vec::from_iter(answers.values().cloned()),
        None => Vec::from_iter(message.json.get("result").cloned()),
    };
    world.fake().messages().into_iter().flat_map(of).collect()
}

/// Asserts that `fake` was told this capability: in its handshake, or else with every call.
#[track_caller]
fn assert_declared(world: &World, revision: Revision, capability: &str) {
    let (method, place) = match revision {
        Jul2026 => (
            "tools/call",
            "_meta/io.modelcontextprotocol~1clientCapabilities",
        ),
        _ => ("initialize", "capabilities"),
    };
    let requests = world.fake().received(method);
    assert!(!requests.is_empty());
    for request in requests {
        let declared = request.params().pointer(&format!("/{place}/{capability}"));
        assert!(declared.is_some_and(Value::is_object), "{request:?}");
    }
}

/// The question as a caller of this revision gets it on each route, from a server of each era.
#[track_caller]
fn relayed(caller: Revision, method: &str, params: &Value) -> Vec<Value> {
    let server =
        |revision| Fake::tool("ask", [Step::ask(method, params.clone())]).revision(revision);
    let world = World::with_servers([("old", server(Nov2025)), ("young", server(Jul2026))]);
    let answer = match method {
        ELICIT => json!({"action": "decline"}),
        _ => sampled(words("Hi")),
    };
    let each = ["old_ask", "young_ask"].map(|tool| asked(&world, caller, tool, &answer));
    each.concat()
}

/// Asserts that this answer to `fake_ask` reaches the server as it is, from any caller.
#[track_caller]
fn assert_delivered(world: &World, answer: &Value) {
    let earlier = answers(world).len();
    let count = asked_of_all(world, answer).len();
    assert_eq!(answers(world)[earlier..], vec![answer.clone(); count]);
}
