//! `mcpx_exec`.

use mcpx_harness::{Fake, Revision, Step, Value, Via, World, each_revision, json};

use super::{fake, world};
use crate::column;

fn params(source: &str) -> Value {
    json!({"name": "mcpx_exec", "arguments": {"source": source}})
}

#[test]
fn it_gives_the_output_and_then_the_logs() {
    let world = world();
    let source = "console.log('out'); emit(1); log('note'); tools.fake.echo({ n: 2 })";
    let answer = world.mcp().request("tools/call", params(source));
    let texts = json!(["out\n1\n{\"n\":2}", "info: note"]);
    assert_eq!(column(&answer.result()["content"], "text"), texts);
}

#[test]
fn a_failure_is_a_result_that_names_its_line() {
    let answer = world()
        .mcp()
        .request("tools/call", params("\nawait tools.fake.boom()"));
    assert_eq!(answer.result()["isError"], true);
    assert!(
        answer.raw.contains(r"no luck\n    at script:2"),
        "{answer:?}"
    );
}

#[test]
fn an_image_comes_back_as_an_image_and_as_a_link_that_can_be_read() {
    let image =
        json!({"content": [{"type": "image", "data": "iVBORw0KGgoA", "mimeType": "image/png"}]});
    let world = World::with_server(Fake::tool("shot", [Step::Result(mcpx_harness::raw(image))]));
    let mut mcp = world.mcp();
    let answer = mcp.request("tools/call", params("({ page: await tools.fake.shot() })"));
    assert!(!answer.text().contains("iVBORw0KGgoA"), "{answer:?}");
    assert_eq!(answer.result()["content"][1]["data"], "iVBORw0KGgoA");
    let link = &answer.result()["content"][2];
    assert_eq!(link["type"], "resource_link");
    let read = mcp.request("resources/read", json!({"uri": link["uri"]}));
    assert_eq!(read.result()["contents"][0]["blob"], "iVBORw0KGgoA");
}

#[test]
fn progress_rises_across_calls() {
    let step = Step::Progress {
        progress: 1,
        total: Some(1),
        message: Some("inner".into()),
    };
    let world = World::with_server(Fake::tool("work", [step, Step::Echo]));
    let (mut mcp, mut params) = (
        world.mcp(),
        params("await tools.fake.work(); await tools.fake.work()"),
    );
    params["_meta"] = json!({"progressToken": "t"});
    mcp.request("tools/call", params);
    let reports = Value::from_iter(
        mcp.drain("notifications/progress")
            .iter()
            .map(|it| it.params().clone()),
    );
    assert_eq!(column(&reports, "progress"), json!([1, 2, 3, 4]));
    assert_eq!(
        column(&reports, "message"),
        json!(["fake.work", "inner", "fake.work", "inner"])
    );
}

#[test]
fn cancelling_it_cancels_its_calls() {
    let world = world();
    let mut mcp = world.mcp();
    assert_eq!(mcp.request("tools/call", params("1")).text(), "1");
    mcp.begin(7, "tools/call", params("tools.fake.held()"));
    world.fake().wait_for(1, "tools/call");
    mcp.cancel(7);
    world.fake().wait_for(1, "notifications/cancelled");
}

#[test]
fn it_runs_as_a_task() {
    let world = world();
    let (mut mcp, mut params) = (
        world.client(Via::Http, Revision::Nov2025),
        params("tools.fake.held({ n: 1 })"),
    );
    params["task"] = json!({});
    let id = mcp.request("tools/call", params).result()["task"]["taskId"].clone();
    world.fake().release("gate");
    assert_eq!(
        mcp.request("tasks/result", json!({"taskId": id})).text(),
        "{\"n\":1}"
    );
}

each_revision!(
    a_caller_that_can_answer_is_asked_and_the_script_goes_on,
    [Jun2025, Jul2026],
    |revision| {
        let servers = [("old", fake()), ("new", fake().revision(Revision::Jul2026))];
        let world = World::with_servers(servers);
        let mut mcp = world.client_with(Via::Http, revision, json!({"elicitation": {}}));
        let source = "emit('once'); [await tools.old.ask(), await tools.new.ask()].map((it) => it.content.name)";
        let ada = |_: &Value| json!({"action": "accept", "content": {"name": "Ada"}});
        let answer = mcp.request_answering("tools/call", params(source), ada);
        assert_eq!(answer.text(), "\"once\"\n[\"Ada\",\"Ada\"]");
    }
);

#[test]
fn an_empty_string_is_not_taken_for_no_result() {
    let answer = world().mcp().call("mcpx_exec", json!({"source": "('')"}));
    assert!(answer.raw.contains(r#""text":"\"\"""#), "{answer:?}");
}
