//! Elicitation, sampling, roots, and requests of several rounds.

mod forms;
mod identity;
mod roots;
mod rounds;
mod sampling;
mod terminal;
mod visits;

use mcpx_harness::Revision::{Jul2026, Nov2025};
use mcpx_harness::{Fake, Item, Mcp, Message, Revision, Step, Value, Via, World, json, raw};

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

fn named(name: &str) -> Value {
    json!({"action": "accept", "content": {"name": name}})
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

/// Servers of both eras, each with one sound question and some faulty ones.
struct Temptation {
    world: World,
    mcp: Mcp,
    answer: Value,
}

impl Temptation {
    /// Each faulty question comes with the name of its tool.
    fn new(
        caller: (Revision, Value),
        method: &str,
        sound: &Value,
        faulty: &[(&str, Value)],
    ) -> Self {
        let server = |revision| {
            let tool = |(name, params): &(&str, Value)| {
                Item::tool(name).steps([heedless(revision, method, params)])
            };
            let fake = Fake::tool("sound", [Step::ask(method, sound.clone())]);
            faulty
                .iter()
                .map(tool)
                .fold(fake, Fake::with)
                .revision(revision)
        };
        let world = World::with_servers([("old", server(Nov2025)), ("new", server(Jul2026))]);
        let mcp = world.raw_client(Via::Http, caller.0, caller.1);
        let answer = match method {
            ELICIT => json!({"action": "decline"}),
            _ => sampled(words("Hi")),
        };
        Self { world, mcp, answer }
    }

    /// The sound question, as the caller gets it from each server.
    #[track_caller]
    fn sound(&mut self) -> [Value; 2] {
        ["old_sound", "new_sound"].map(|tool| question_of(&mut self.mcp, tool, &self.answer))
    }

    /// Asserts that the caller is not asked, and that it or the server is told `cause`.
    #[track_caller]
    fn assert_withheld(&mut self, tool: &str, cause: &str) {
        let mut call = |server| {
            let params = json!({"name": format!("{server}_{tool}")});
            (self.mcp).request_answering("tools/call", params, |it| panic!("it was asked {it}"))
        };
        let (_, reply) = (call("old"), call("new"));
        let mut received = self.world.upstream("old").messages().into_iter();
        for told in [reply, received.rfind(Message::is_response).unwrap()] {
            assert!(told.error().to_string().contains(cause), "{told:?}");
        }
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
