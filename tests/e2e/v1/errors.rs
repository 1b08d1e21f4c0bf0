//! The `code` of each kind of error.

use mcpx_harness::{Fake, Response, Revision, Step, Value, World, json};

use crate::tokens::{bearing, serving};

#[track_caller]
fn assert_code(response: Response, status: u16, code: &str) -> Value {
    let body = response.assert_status(status).json();
    assert_eq!(body["code"], code, "{body}");
    body
}

fn call(tool: &str) -> Value {
    json!({"server": "fake", "tool": tool})
}

#[test]
fn a_wrong_request_has_a_code() {
    let world = serving(Fake::tools(["get"]));
    world.set("rate.calls", 1).set("artifacts.quota", "1KiB");
    let http = world.http();
    assert_code(http.post("/v1/call", "["), 400, "invalid");
    let stranger = world.tcp().bearer("unknown");
    assert_code(stranger.get("/v1/tools"), 401, "unauthorized");
    let reader = bearing(&world, "reader --level read");
    assert_code(reader.post("/v1/call", call("get")), 403, "forbidden");
    assert_code(http.get("/v1/nothing"), 404, "not_found");
    assert_code(http.get("/v1/call"), 405, "method_not_allowed");
    let large = json!({"name": "large.txt", "text": "x".repeat(2000)});
    assert_code(http.post("/v1/artifacts", large), 413, "too_large");
    http.post("/v1/call", call("get")).ok();
    assert_code(http.post("/v1/call", call("get")), 429, "rate_limited");
}

#[test]
fn a_call_that_gets_no_answer_has_a_code() {
    let fake = Fake::tool("ask", [Step::ask_name()]);
    let world = World::with_server(fake);
    let http = world.http();
    let stopping = json!({"server": "fake", "tool": "ask", "stopAtQuestion": true});
    let task = &assert_code(http.post("/v1/call", stopping), 409, "conflict")["task"];
    let (id, question) = (&task["id"], &task["questions"][0]["id"]);
    let accept = format!("/v1/elicit/{}/accept", question.as_str().unwrap());
    assert_code(http.post(&accept, json!({})), 422, "unprocessable");

    world.mcpx(["stop"]).stdout();
    let result = format!("/v1/tasks/{}/result", id.as_str().unwrap());
    assert_code(world.http().get(&result), 503, "unavailable");
}

#[test]
fn a_round_that_is_declined_has_a_code() {
    let fake = Fake::tool("ask", [Step::ask_model()]).revision(Revision::Jul2026);
    let world = World::with_server(fake);
    let http = world.http();
    let asking = json!({"server": "fake", "tool": "ask", "sampling": true});
    let task = http.post("/v1/ask", asking).ok();
    let question = task["questions"][0]["id"].as_str().unwrap();
    http.post(&format!("/v1/elicit/{question}/decline"), json!({}))
        .ok();
    let result = format!("/v1/tasks/{}/result", task["id"].as_str().unwrap());
    assert_code(http.get(&result), 424, "unanswered");
}

#[test]
fn a_failure_behind_the_gateway_has_a_code() {
    let world = World::with_servers([
        ("fake", Fake::tool("die", [Step::Exit(1)])),
        ("slow", Fake::tool("hang", [Step::Hang])),
    ]);
    let http = world.http();
    assert_code(http.post("/v1/call", call("die")), 502, "upstream");
    let hasty = http.header("x-mcpx-settings", json!({"pool.callTimeout": "50ms"}));
    let hang = json!({"server": "slow", "tool": "hang"});
    assert_code(hasty.post("/v1/call", hang), 504, "timeout");
}

#[test]
fn a_file_that_cannot_be_written_has_a_code() {
    let world = World::new();
    let file = world.write("not-a-directory", "");
    world.set("paths.scripts", json!([file.join("scripts")]));
    let saved = world.http().put("/v1/recipes/one", json!({"source": "1"}));
    assert_code(saved, 500, "internal");
}

#[test]
fn the_openapi_document_lists_the_codes() {
    let document = World::new().http().get("/v1/openapi.json").ok();
    let codes = &document["components"]["schemas"]["ErrorCode"]["oneOf"];
    assert_eq!(codes.as_array().unwrap().len(), 14);
    assert_eq!(codes[3]["const"], "not_found");
}

#[test]
fn a_status_that_is_not_the_daemons_own_is_a_plain_failure_of_a_command() {
    let proxy = mcpx_harness::MockServer::start(|_| "504 Gateway Timeout\r\n\r\n<html>");
    let world = World::new();
    let call = world.mcpx(["call", "fake.a"]);
    call.env("MCPX_DAEMON_ENDPOINT", &proxy.url)
        .assert()
        .code(1);
}
