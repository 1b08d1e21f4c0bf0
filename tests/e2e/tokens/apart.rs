//! What one token has made is not another's.

use mcpx_harness::{Fake, Http, Item, Mcp, Revision, Step, Value, World, claim, json, wait_for};

use super::{bearing, call, code_mode, exec, raw, revoke, serving, target, text};
use crate::column;
use crate::waiting::first_key;

/// `fake.greet` asks for a name once the gate `go` is open.
fn world() -> World {
    let steps = [
        Step::Hold("go".into()),
        Step::ask_name(),
        Step::Text("Hello, {q1.name}".into()),
    ];
    let hold = Item::tool("hold").steps([Step::Hold("never".into())]);
    let who = Item::tool("who").steps([Step::Process]);
    serving(Fake::tool("greet", steps).with(hold).with(who))
}

#[track_caller]
fn count(http: &Http, path: &str, key: &str) -> usize {
    http.get(path).ok()[key].as_array().unwrap().len()
}

fn first_question(http: &Http) -> Value {
    wait_for("a question", || {
        http.get("/v1/elicit").ok()["questions"].get(0).cloned()
    })
}

#[test]
fn a_token_neither_sees_nor_answers_what_is_anothers() {
    let world = world();
    world.fake().release("go");
    let (ann, owner) = (bearing(&world, "ann"), world.http());
    let bob = bearing(&world, "bob --level admin");
    let task = ann.post("/v1/tasks", target("fake.greet")).ok();
    let question = first_question(&ann);
    let artifact = json!({"name": "a.txt", "text": "Ann's"});
    let artifact = ann.post("/v1/artifacts", artifact).ok();
    call(&ann, "fake.who").ok();
    let [task, question, uri] = [&task["id"], &question["id"], &artifact["uri"]].map(text);

    claim("promise:auth.callers-are-apart");
    for (path, key) in [
        ("/v1/elicit", "questions"),
        ("/v1/tasks", "tasks"),
        ("/v1/artifacts", "artifacts"),
        ("/v1/log", "records"),
        ("/v1/stats", "rows"),
        ("/v1/stats?view=slowest", "rows"),
    ] {
        let counts = [&ann, &bob, &owner].map(|http| count(http, path, key));
        assert_eq!(counts, [1, 0, 1], "{path}");
    }
    let id = text(&artifact["id"]);
    let assert_hidden = || {
        for (method, path) in [
            ("GET", format!("elicit/{question}")),
            ("POST", format!("elicit/{question}/decline")),
            ("GET", format!("tasks/{task}")),
            ("GET", format!("tasks/{task}/result")),
            ("POST", format!("tasks/{task}/cancel")),
            ("GET", format!("ask/{task}")),
            ("POST", format!("ask/{task}/abandon")),
            ("GET", "artifacts/a.txt".to_owned()),
            ("DELETE", format!("artifacts/{id}")),
        ] {
            let status = bob
                .send(method, &format!("/v1/{path}"), "")
                .response()
                .status;
            assert_eq!(status, 404, "{method} {path}");
        }
        let mut mcp = code_mode(&bob);
        assert!(mcp.list("tasks/list", "tasks").is_empty());
        mcp.request("tasks/get", json!({"taskId": task})).error();
        mcp.request("resources/read", json!({"uri": uri})).error();
    };
    assert_hidden();
    let answer = json!({"content": {"name": "Ann"}});
    (ann.post(&format!("/v1/elicit/{question}/accept"), answer)).ok();
    let result = ann.get(&format!("/v1/tasks/{task}/result")).ok();
    assert_eq!(result["result"]["content"][0]["text"], "Hello, Ann");
    assert_hidden();
    ann.get(&format!("/v1/elicit/{question}")).ok();
    assert_eq!(ann.get("/v1/artifacts/a.txt").text(), "Ann's");
    let log = owner.get("/v1/log").ok();
    assert!(text(&log["records"][0]["token"]).starts_with("ann."));
}

#[test]
fn a_token_inherits_nothing_from_its_name_and_hides_no_artifact_of_the_owners() {
    let world = world();
    let (first, owner) = (bearing(&world, "ci"), world.http());
    for (http, text) in [(&owner, "owner's"), (&first, "token's")] {
        (http.post("/v1/artifacts", json!({"name": "a", "text": text}))).ok();
    }
    assert_eq!(owner.get("/v1/artifacts/a").text(), "owner's");
    revoke(&world, "ci");
    (bearing(&world, "ci").get("/v1/artifacts/a")).assert_status(404);
}

#[test]
fn a_token_hears_only_its_own_events() {
    let world = world();
    world.fake().release("go");
    let (ann, bob) = (bearing(&world, "ann"), bearing(&world, "bob"));
    let streams = [&ann, &bob].map(|http| http.get("/v1/events").events());
    ann.post("/v1/tasks", target("fake.greet")).ok();
    first_question(&ann);
    call(&ann, "fake.who").ok();
    for http in [&ann, &bob] {
        http.post("/v1/log", json!({"name": "the-end"})).ok();
    }
    let [anns, bobs] = streams.map(|events| {
        let heard = events.flatten().take_while(|it| !it.contains("the-end"));
        let heard = heard.map(|it| serde_json::from_str::<Value>(&it).unwrap());
        let mut heard: Vec<_> = heard.filter(|it| it["type"] != "tool").collect();
        // A task is announced once it is stored, which its question may overtake.
        heard.sort_by_key(|it| it["type"].to_string());
        column(&heard.into(), "type")
    });
    assert_eq!(
        [anns, bobs],
        [json!(["call", "question", "task"]), json!([])]
    );
}

#[test]
fn a_token_cannot_use_anothers_mcp_session() {
    let world = world();
    let mut anns = raw(&bearing(&world, "ann"));
    let bob = anns.http().bearer(&super::create(&world, "bob"));
    let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
    bob.post("/mcp", ping).assert_status(404);
    bob.delete("/mcp").assert_status(404);
    anns.request("ping", "{}").result();
}

#[test]
fn a_token_cannot_take_up_anothers_round() {
    let world = world();
    world.fake().release("go");
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| {
        let mcp = Mcp::over_http(bearing(&world, name), "/mcp?codemode=false");
        mcp.ready_at(Revision::Jul2026, json!({"elicitation": {"form": {}}}))
    });
    let round = ann.call("fake_greet", "{}").result().clone();
    let key = first_key(&round);
    let answer = json!({key: {"action": "accept", "content": {"name": "Ann"}}});
    let retry = json!({"name": "fake_greet", "requestState": round["requestState"], "inputResponses": answer});
    bob.request("tools/call", &retry).error();
    assert_eq!(ann.request("tools/call", &retry).text(), "Hello, Ann");
}

#[test]
fn a_question_that_may_be_either_tokens_is_the_owners() {
    let world = world();
    let (ann, bob) = (bearing(&world, "ann"), bearing(&world, "bob"));
    for (count, http, tool) in [(1, &ann, "fake.greet"), (2, &bob, "fake.hold")] {
        let http = http.header("x-mcpx-session", "same");
        http.post("/v1/tasks", target(tool)).ok();
        world.fake().wait_for(count, "tools/call");
    }
    world.fake().release("go");
    first_question(&world.http());
    assert_eq!(count(&bob, "/v1/elicit", "questions"), 0);
}

#[test]
fn no_header_takes_a_token_to_anothers_instance() {
    let world = world();
    let callers = [bearing(&world, "ann"), bearing(&world, "bob"), world.http()];
    let elsewhere = world.home().display().to_string();
    let who = |http: &Http| call(http, "fake.who").ok()["result"]["structuredContent"].take();
    for (scope, header, value) in [
        ("cwd", "x-mcpx-cwd", &*elsewhere),
        ("pid", "x-mcpx-pid", &std::process::id().to_string()),
        ("parent-session", "x-mcpx-parent-session", "same"),
        ("session", "x-mcpx-session", "same"),
    ] {
        world.set("mcpServers.fake.mcpx.scope", scope);
        let [ann, bob, owner] = callers.each_ref().map(|it| it.header(header, value));
        let [first, again, bobs, owners] = [&ann, &ann, &bob, &owner].map(who);
        assert_eq!(first["pid"], again["pid"], "{scope}");
        assert!(first["pid"] != bobs["pid"] && first["pid"] != owners["pid"]);
        assert!(first["cwd"].is_string() && first["cwd"] != elsewhere);
    }
    let owner = callers[2].header("x-mcpx-session", "same");
    let owners = who(&owner)["pid"].take();
    let released = callers[0].post("/v1/session/release", json!({"session": "same"}));
    assert_eq!(released.ok()["released"], 1);
    let runner = bearing(&world, "runner --level exec").header("x-mcpx-session", "same");
    let scripts = exec(&runner, "(await tools.fake.who()).pid")["result"].take();
    assert!(scripts.is_number() && scripts != owners);
    assert_eq!(who(&owner)["pid"], owners);
}
