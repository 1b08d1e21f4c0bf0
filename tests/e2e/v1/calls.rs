//! What goes with a call, a prompt, a read or a completion.

use std::thread;

use mcpx_harness::{Fake, Http, Item, Request, Step, Value, World, json, wait_until};

#[test]
fn arguments_reach_the_server() {
    let fake = Fake::new()
        .with(Item::tool("say").text("{word}"))
        .with(Item::prompt("say").text("{word}"));
    let world = World::with_server(fake);
    let (http, args) = (world.http(), json!({"word": "hi"}));
    let call = json!({"server": "fake", "tool": "say", "args": args});
    for route in ["/v1/call", "/v1/ask"] {
        let answer = http.post(route, &call).ok();
        assert_eq!(answer["result"]["content"][0]["text"], "hi", "{route}");
    }
    let prompt = json!({"server": "fake", "name": "say", "args": args});
    let answer = http.post("/v1/prompt", prompt).ok();
    assert_eq!(answer["result"]["messages"][0]["content"]["text"], "hi");
}

#[test]
fn with_a_server_a_uri_is_that_servers_own() {
    let note = Item::resource("mcpx://fake/note").text("whole");
    let fake = Fake::new().with(note).with(Item::resource("note"));
    let read = json!({"server": "fake", "uri": "mcpx://fake/note"});
    let world = World::with_server(fake);
    let answer = world.http().post("/v1/resource", read).ok();
    assert_eq!(answer["result"]["contents"][0]["text"], "whole");
}

#[test]
fn completion_is_told_what_is_typed_and_what_is_settled() {
    let template = "map://{land}/{city}";
    let fake = Fake::new()
        .with(Item::prompt("trip").completes("city", ["Oslo", "Rome"]))
        .with(Item::template(template).completes("city", ["Osaka", "Kyoto"]));
    let world = World::with_server(fake);
    let complete = |mut request: Value| {
        (request["server"], request["argument"]) = (json!("fake"), json!("city"));
        world.http().post("/v1/complete", request).ok()["values"].take()
    };
    let typed = json!({"prompt": "trip", "value": "Os"});
    assert_eq!(complete(typed), json!(["Oslo"]));
    let settled = json!({"template": template, "args": {"land": "Japan"}});
    assert_eq!(complete(settled), json!(["Osaka", "Kyoto"]));
    let asked = &world.fake().received("completion/complete")[1];
    assert_eq!(asked.params()["context"]["arguments"]["land"], "Japan");
}

#[test]
fn a_task_may_be_asked_for_a_sample_and_gets_the_content_of_the_reply() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_model()]));
    let http = world.http();
    let call = json!({"server": "fake", "tool": "ask", "sampling": true});
    let task = http.post("/v1/tasks", call).ok();
    let id = task["id"].as_str().unwrap();
    let step = http.get(&format!("/v1/ask/{id}")).ok();
    assert_eq!(step["status"], "input_required");

    let question = step["questions"][0]["id"].as_str().unwrap();
    let text = json!({"type": "text", "text": "Hi there"});
    let reply = json!({"content": {"role": "assistant", "model": "m", "content": text}});
    http.post(&format!("/v1/elicit/{question}/accept"), reply)
        .ok();
    let result = http.get(&format!("/v1/tasks/{id}/result")).ok();
    assert!(result.to_string().contains("Hi there"), "{result}");
}

/// Its item asks so often that a request which is to stop cannot miss every question.
fn inquisitive(item: Item) -> World {
    World::with_server(Fake::new().with(item.steps(vec![Step::ask_name(); 8])))
}

/// Answers each question meanwhile, so that a request which does not stop gets its result.
#[track_caller]
fn assert_stops(http: &Http, request: Request) {
    let response = thread::spawn(move || request.response());
    wait_until("the response", || {
        if let Some(id) = http.get("/v1/elicit").ok()["questions"][0]["id"].as_str() {
            let reply = json!({"content": {"name": "Ada"}});
            http.post(&format!("/v1/elicit/{id}/accept"), reply).ok();
        }
        response.is_finished()
    });
    let stopped = response.join().unwrap().assert_status(409).json();
    assert_eq!(stopped["task"]["questions"][0]["server"], "fake");
}

#[track_caller]
fn assert_post_stops(item: Item, route: &str, mut body: Value) {
    let world = inquisitive(item);
    let http = world.http();
    (body["server"], body["stopAtQuestion"]) = (json!("fake"), json!(true));
    assert_stops(&http, http.send("POST", route, body.to_string()));
}

#[test]
fn a_call_stops_at_a_question() {
    assert_post_stops(Item::tool("a"), "/v1/call", json!({"tool": "a"}));
}

#[test]
fn a_prompt_stops_at_a_question() {
    assert_post_stops(Item::prompt("a"), "/v1/prompt", json!({"name": "a"}));
}

#[test]
fn a_read_stops_at_a_question() {
    let uri = "demo://a";
    assert_post_stops(Item::resource(uri), "/v1/resource", json!({"uri": uri}));
}

#[test]
fn the_wait_for_a_tasks_result_stops_at_a_question() {
    let world = inquisitive(Item::tool("a"));
    let http = world.http();
    let call = json!({"server": "fake", "tool": "a"});
    let task = http.post("/v1/tasks", call).ok();
    let id = task["id"].as_str().unwrap();
    let route = format!("/v1/tasks/{id}/result?stopAtQuestion=true");
    assert_stops(&http, http.send("GET", &route, ""));
}
