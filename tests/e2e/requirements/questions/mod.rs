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
use mcpx_harness::{Fake, Mcp, Message, Revision, Step, Value, Via, World, json, raw};

const ELICIT: &str = "elicitation/create";
const SAMPLE: &str = "sampling/createMessage";

fn everything() -> Value {
    json!({"elicitation": {"form": {}, "url": {}}, "sampling": {"tools": {}}, "roots": {}})
}

/// A client that takes every question.
fn host(world: &World, revision: Revision) -> Mcp {
    world.raw_client(Via::Http, revision, everything())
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
fn call_answering(mcp: &mut Mcp, tool: &str, answer: &Value) -> (Vec<Value>, Message) {
    let mut questions = Vec::new();
    let reply = mcp.request_answering("tools/call", json!({"name": tool}), |question| {
        questions.push(question["params"].clone());
        answer.clone()
    });
    (questions, reply)
}

/// The parameters of the one question that a tool leads to.
#[track_caller]
fn question_of(mcp: &mut Mcp, tool: &str, answer: &Value) -> Value {
    let (mut questions, reply) = call_answering(mcp, tool, answer);
    assert_eq!(questions.len(), 1, "{reply:?}");
    questions.remove(0)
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

/// The question as a caller of this revision gets it from a server of each era.
#[track_caller]
fn relayed(caller: Revision, method: &str, params: &Value) -> [Value; 2] {
    let server =
        |revision| Fake::tool("ask", [Step::ask(method, params.clone())]).revision(revision);
    let world = World::with_servers([("old", server(Nov2025)), ("new", server(Jul2026))]);
    let answer = match method {
        ELICIT => json!({"action": "decline"}),
        _ => sampled(words("Hi")),
    };
    let mut mcp = host(&world, caller);
    ["old_ask", "new_ask"].map(|tool| question_of(&mut mcp, tool, &answer))
}

/// Asserts that this answer to `fake_ask` reaches the server as it is, from a caller of each era.
#[track_caller]
fn assert_delivered(world: &World, answer: &Value) {
    for caller in [Nov2025, Jul2026] {
        assert_only_delivered(world, caller, answer, &[]);
    }
}

/// Asserts that of these answers to `fake_ask`, only the sound one reaches the server.
#[track_caller]
fn assert_only_delivered(world: &World, caller: Revision, sound: &Value, faulty: &[Value]) {
    let mut mcp = host(world, caller);
    let earlier = answers(world).len();
    for answer in faulty.iter().chain([sound]) {
        question_of(&mut mcp, "fake_ask", answer);
    }
    assert_eq!(answers(world)[earlier..], *std::slice::from_ref(sound));
}
