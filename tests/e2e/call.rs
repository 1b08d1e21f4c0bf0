use mcpx_harness::{Fake, Item, Signal, Step, World, contains, json, raw, signal};

#[test]
fn call_prints_the_text_blocks_and_names_any_other() {
    let blocks = json!([
        {"type": "text", "text": "one"},
        {"type": "image", "data": "", "mimeType": "image/png"},
        {"type": "text", "text": "two\n"},
    ]);
    let world = World::with_server(Fake::tool(
        "a.b",
        [Step::Result(raw(json!({"content": blocks})))],
    ));
    world
        .mcpx(["call", "fake.a.b"])
        .assert()
        .success()
        .stdout("one\ntwo\n")
        .stderr(contains("image"));
}

#[test]
fn call_prefers_structured_content_and_raw_gives_the_whole_result() {
    let result =
        json!({"content": [{"type": "text", "text": "five"}], "structuredContent": {"sum": 5}});
    let world = World::with_server(Fake::tool("add", [Step::Result(raw(&result))]));
    assert_eq!(world.mcpx(["call", "fake.add"]).json(), json!({"sum": 5}));
    assert_eq!(world.mcpx(["call", "fake.add", "--raw"]).json(), result);
}

#[test]
fn arguments_over_several_lines_reach_the_server_as_one_message() {
    let world = World::with_server(Fake::tool("echo", [Step::Echo]));
    let echoed = world
        .mcpx(["call", "fake.echo", "-"])
        .stdin("{\r\n \"a\": [\n1,\n\"x\\ny\"]\n}\n")
        .json();
    assert_eq!(echoed, json!({"a": [1, "x\ny"]}));
}

#[test]
fn bad_arguments_are_a_usage_error_and_call_nothing() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let world =
        World::with_server(Fake::new().with(Item::tool("take").field("inputSchema", schema)));
    for (words, cause) in [
        ("fake", "NS.TOOL"),
        ("fake.take {", "JSON object"),
        ("fake.take [1]", "JSON object"),
        ("fake.take n", "KEY=VALUE"),
        ("fake.take n=three", "`three` is not of type integer"),
        ("fake.take n=1 n=2", "more than once"),
    ] {
        world
            .mcpx(["call"])
            .args(words.split(' '))
            .assert()
            .code(2)
            .stdout("")
            .stderr(contains(cause));
    }
    assert!(world.fake().received("tools/call").is_empty());
}

#[test]
fn an_unknown_tool_lists_those_there_are() {
    let world = World::with_server(Fake::tools(["list_notes", "get_note"]));
    let failure = world.mcpx(["call", "fake.get"]).assert().code(1);
    failure.stderr("mcpx: unknown tool `fake.get`; known: get_note, list_notes\n");
}

#[test]
fn a_call_past_its_timeout_exits_124() {
    let world = World::with_server(Fake::tool("slow", [Step::DelayMs(800)]));
    let call = world.mcpx(["call", "fake.slow", "--pool-call-timeout", "30ms"]);
    call.assert()
        .code(124)
        .stderr(contains("timed out after 30ms"));
}

#[test]
fn a_servers_own_timeout_beats_the_setting() {
    let world = World::with_server(Fake::tool("slow", [Step::DelayMs(800)]));
    world
        .set("mcpServers.fake.mcpx.callTimeout", "30ms")
        .set("pool.callTimeout", "1h");
    world.mcpx(["call", "fake.slow"]).assert().code(124);
}

#[test]
fn ctrl_c_cancels_the_call_at_the_server() {
    let world = World::with_server(Fake::tool("stuck", [Step::Hang]).with(Item::tool("quick")));
    assert_eq!(world.mcpx(["call", "fake.quick"]).stdout(), "quick\n");
    let caller = world.mcpx(["call", "fake.stuck"]).spawn();
    let call = world.fake().wait_for(2, "tools/call").remove(1);

    signal(caller.id(), Signal::INT);

    let cancelled = world.fake().wait_for(1, "notifications/cancelled");
    assert_eq!(cancelled[0].params()["requestId"], call.json["id"]);
}

#[test]
fn v1_call_gives_the_result_and_its_duration() {
    let world = World::with_server(Fake::new().with(Item::tool("say").text("{word}")));
    let request = json!({"server": "fake", "tool": "say", "args": {"word": "hi"}});
    let answer = world.http().post("/v1/call", request).ok();
    assert_eq!(answer["result"]["content"][0]["text"], "hi");
    assert!(answer["durationMs"].is_number());
}

#[test]
fn v1_errors_say_whose_fault_it_is() {
    let refusing =
        Item::tool("refuse").steps([Step::Error(raw(r#"{"code":-32000,"message":"no ink"}"#))]);
    let world = World::with_server(Fake::tool("slow", [Step::DelayMs(800)]).with(refusing));
    let http = world.http();
    let hasty = http.header("X-Mcpx-Settings", r#"{"pool.callTimeout":"20ms"}"#);
    let call = |tool: &str| json!({"server": "fake", "tool": tool});

    for (response, status, cause) in [
        (http.post("/v1/call", "{"), 400, "bad request body"),
        (
            http.post("/v1/call", json!({"server": "fake"})),
            400,
            "`tool`",
        ),
        (
            http.post(
                "/v1/call",
                json!({"server": "fake", "tool": "slow", "arg": {}}),
            ),
            400,
            "`arg`",
        ),
        (
            http.post(
                "/v1/call",
                json!({"server": "fake", "tool": "slow", "args": []}),
            ),
            400,
            "object",
        ),
        (
            http.post("/v1/call", json!({"server": "nobody", "tool": "slow"})),
            404,
            "nobody",
        ),
        (http.post("/v1/call", call("absent")), 404, "absent"),
        (http.post("/v1/call", call("refuse")), 502, "no ink"),
        (hasty.post("/v1/call", call("slow")), 504, "20ms"),
        (http.get("/v1/call"), 405, "GET"),
        (http.get("/v1/nothing"), 404, "/v1/nothing"),
    ] {
        let body = response.assert_status(status).json();
        assert!(body["error"].as_str().unwrap().contains(cause), "{body}");
    }
}

#[test]
fn a_prompt_is_got_with_string_arguments() {
    let world = World::with_server(Fake::new().with(Item::prompt("greet").text("Hello, {name}")));
    assert_eq!(
        world.mcpx(["prompts", "fake.greet", "name=7"]).stdout(),
        "Hello, 7\n"
    );
    assert_eq!(
        world.fake().received("prompts/get")[0].params()["arguments"],
        json!({"name": "7"})
    );
}

#[test]
fn a_resource_is_read_as_text_or_as_bytes() {
    let blob = json!({"contents": [{"uri": "note://bytes", "blob": "AP8="}]});
    let fake = Fake::new()
        .with(Item::template("note://day/{day}").text("on {day}"))
        .with(Item::resource("note://bytes").steps([Step::Result(raw(blob))]));
    let world = World::with_server(fake);
    assert_eq!(
        world.mcpx(["resources", "fake", "note://day/1"]).stdout(),
        "on 1\n"
    );
    world
        .mcpx(["resources", "mcpx://fake/note://bytes"])
        .assert()
        .success()
        .stdout(&[0, 255][..]);
}

#[test]
fn text_that_is_cut_inside_a_surrogate_pair_is_still_printed() {
    let result = raw(r#"{"content":[{"type":"text","text":"cut \ud83d"}]}"#);
    let world = World::with_server(Fake::tool("cut", [Step::Result(result)]));
    assert!(
        world
            .mcpx(["call", "fake.cut"])
            .stdout()
            .starts_with("cut \u{fffd}")
    );
}
