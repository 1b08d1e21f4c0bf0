//! Changes to servers, sessions and config files.

use mcpx_harness::{Fake, Step, Transport, Value, World, json};

use crate::column;

#[test]
fn a_restart_keeps_to_its_server_and_a_lazy_one_only_stops_it() {
    let world = World::with_servers([("one", Fake::new()), ("two", Fake::new())]);
    let http = world.http();
    let states_after = |request: Value| {
        http.post("/v1/restart", request).ok();
        column(&http.get("/v1/servers").ok()["servers"], "state")
    };
    let (eager, lazy) = (
        json!({"server": "two"}),
        json!({"server": "two", "lazy": true}),
    );
    assert_eq!(states_after(eager), json!(["stopped", "running"]));
    assert_eq!(states_after(lazy), json!(["stopped", "stopped"]));
}

#[test]
fn the_session_that_is_named_is_released_in_place_of_the_callers() {
    let world = World::with_server(Fake::tool("who", [Step::Process]));
    let http = world.set("pool.scope", "session").http();
    let pid_in = |session: &str| {
        let call = json!({"server": "fake", "tool": "who"});
        let answer = http
            .header("x-mcpx-session", session)
            .post("/v1/call", call);
        answer.ok()["result"]["structuredContent"]["pid"]
            .as_u64()
            .unwrap()
    };
    let before = pid_in("theirs");
    let mine = http.header("x-mcpx-session", "mine");
    mine.post("/v1/session/release", json!({"session": "theirs"}))
        .ok();
    assert_ne!(pid_in("theirs"), before);
}

#[test]
fn an_added_program_runs_with_its_arguments_and_variables() {
    let world = World::new();
    let http = world.set("mcpServers", json!({})).http();
    let entry = world.install("new", Fake::tool("who", [Step::Process]));
    let (command, args) = (&entry["command"], &entry["args"]);
    let server = json!({"name": "new", "command": command, "args": args, "env": {"MOOD": "good"}});
    http.post("/v1/servers", server).ok();
    let answer = http
        .post("/v1/call", json!({"server": "new", "tool": "who"}))
        .ok();
    assert_eq!(answer["result"]["structuredContent"]["env"]["MOOD"], "good");
}

#[test]
fn an_added_url_is_sent_its_headers() {
    let world = World::new();
    let http = world.set("mcpServers", json!({})).http();
    let fake = Fake::tools(["a"]).over(Transport::Http);
    let url = &world.install("new", fake)["url"];
    let server = json!({"name": "new", "url": url, "headers": {"X-Mood": "good"}});
    http.post("/v1/servers", server).ok();
    http.get("/v1/tools?server=new").ok();
    let headers = &world.upstream("new").headers("tools/list")[0];
    assert_eq!(headers.get("x-mood").map(String::as_str), Some("good"));
}

#[test]
fn persist_chooses_the_file_that_changes() {
    let world = World::new();
    world.set("mcpServers", json!({}));
    let files = [world.config_file(), world.write_trusted(".mcpx.json", "{}")];
    let held = |text: &str| files.each_ref().map(|it| world.read(it).contains(text));
    let http = world.http();

    let server = json!({"name": "added", "command": "true", "persist": "user"});
    http.post("/v1/servers", server).ok();
    assert_eq!(held("added"), [true, false]);

    let route = "/v1/settings/search.limit";
    http.put(route, json!({"value": 77, "persist": "project"}))
        .ok();
    assert_eq!(held("77"), [false, true]);
    http.delete(&format!("{route}?persist=project")).ok();
    assert_eq!(held("77"), [false, false]);
}
