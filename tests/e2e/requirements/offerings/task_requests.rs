//! The gateway as the client of a 2025-11-25 server that has tasks.

use mcpx_harness::Revision::Nov2025;
use mcpx_harness::{
    Fake, Item, Message, Step, TaskSupport, Transport, Via, World, claim, json, raw,
};

use super::{RELATED, assert_mentions, between};

fn saying(name: &str, support: &str) -> Item {
    Item::tool(name).field("execution", json!({"taskSupport": support}))
}

fn has_task(request: &Message) -> bool {
    request.params().get("task").is_some()
}

/// Calls `work`, accepts its question, and gives the answer that the server got.
fn answer_to_work(world: &World) -> Message {
    let mut mcp = world.raw_client(Via::Http, Nov2025, json!({"elicitation": {}}));
    let reply = mcp.request_answering("tools/call", json!({"name": "fake_work"}), |question| {
        assert_eq!(question["params"].get("task"), None);
        json!({"action": "accept", "content": {"name": "Ada"}})
    });
    assert_mentions(reply.result(), "Ada");
    let mut messages = world.fake().messages().into_iter();
    messages.find(Message::is_response).expect("an answer")
}

#[test]
fn a_server_that_does_not_declare_calls_as_tasks_is_asked_for_none() {
    let declared = json!({"tools": {}, "tasks": {"list": {}, "requests": {"tools": {}}}});
    let fake = Fake::new()
        .with(saying("work", "required"))
        .script(|script| script.capabilities = declared.as_object().cloned());
    let (world, mut mcp) = between(Nov2025, fake);

    claim("requirement:client.tasks.only-if-declared");
    let created = mcp.request("tools/call", json!({"name": "fake_work", "task": {}}));
    mcp.request(
        "tasks/result",
        json!({"taskId": created.result()["task"]["taskId"]}),
    );

    let sent = world.fake().received("tools/call");
    assert!(matches!(&sent[..], [only] if !has_task(only)), "{sent:?}");
}

#[test]
fn a_tool_is_called_as_a_task_only_as_it_says() {
    let fake = Fake::tools(["silent"])
        .with(saying("forbids", "forbidden"))
        .with(Item::tool("requires").task(TaskSupport::Required));
    let world = World::with_server(fake.revision(Nov2025));
    let mut mcp = world.mcp();

    claim("requirement:client.tasks.not-if-forbidden");
    for tool in ["silent", "forbids"] {
        let id = super::tasks::begin(&mut mcp, tool);
        mcp.request("tasks/result", json!({"taskId": id}));
    }

    claim("requirement:client.tasks.used-if-required");
    let plain = mcp.call(
        "mcpx_call",
        json!({"namespace": "fake", "tool": "requires"}),
    );
    let sent = Vec::from_iter(world.fake().received("tools/call").iter().map(has_task));

    assert_eq!(sent[..2], [false, false]);
    assert!(sent[2]);
    assert_eq!(plain.text(), "requires");
}

#[test]
fn a_task_is_followed_with_no_word_from_its_server() {
    let task = |status| json!({"taskId": "t", "status": status, "pollInterval": 10});
    let result = json!({"content": [{"type": "text", "text": "done"}]});
    let fake = Fake::tool(
        "work",
        [Step::Result(raw(json!({"task": task("working")})))],
    )
    .with(Item::tool("other").task(TaskSupport::Optional))
    .on("tasks/get", [Step::Result(raw(task("completed")))])
    .on("tasks/result", [Step::Result(raw(result))]);
    let (world, mut mcp) = between(Nov2025, fake);

    claim("requirement:client.tasks.needs-no-notification");
    assert_eq!(mcp.call("fake_work", "{}").text(), "done");
    assert_eq!(world.fake().received("tasks/get").len(), 1);
}

#[test]
fn the_answer_to_a_tasks_question_names_the_task_and_keeps_to_the_transport() {
    let tool = Item::tool("work")
        .task(TaskSupport::Required)
        .steps([Step::ask_name()]);
    let world = World::with_server(
        Fake::new()
            .with(tool)
            .revision(Nov2025)
            .over(Transport::Http),
    );

    claim("requirement:client.tasks.messages-name-task");
    claim("requirement:client.tasks.keeps-to-transport");
    let answer = answer_to_work(&world);

    let id = world.fake().received("tasks/result")[0].params()["taskId"].clone();
    assert_eq!(answer.result()["_meta"][RELATED], json!({"taskId": id}));

    let [call, waiting] =
        ["tools/call", "tasks/result"].map(|it| world.fake().headers(it).remove(0));
    assert_eq!(waiting["mcp-session-id"], call["mcp-session-id"]);
    assert_eq!(waiting["mcp-protocol-version"], "2025-11-25");
    let accepted = &waiting["accept"];
    assert!(accepted.contains("application/json") && accepted.contains("text/event-stream"));
}

#[test]
fn giving_up_the_wait_for_a_tasks_result_names_the_task() {
    let tool = Item::tool("work").task(TaskSupport::Required);
    let world = World::with_server(Fake::new().with(tool.steps([Step::ask_name()])));
    let mut mcp = world.raw_client(Via::Sse, Nov2025, json!({"elicitation": {}}));
    mcp.begin(1, "tools/call", json!({"name": "fake_work"}));
    let waiting = world.fake().wait_for(1, "tasks/result").remove(0);

    mcp.cancel(1);
    let withdrawn = world
        .fake()
        .wait_for(1, "notifications/cancelled")
        .remove(0);
    assert_eq!(withdrawn.params()["requestId"], waiting.json["id"]);
    let related = json!({"taskId": waiting.params()["taskId"]});
    assert_eq!(withdrawn.params()["_meta"][RELATED], related);
}

#[test]
fn a_question_that_wishes_to_be_a_task_is_simply_answered() {
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let params = json!({"message": "Who?", "requestedSchema": schema, "task": {"ttl": 1000}});
    let fake = Fake::tool("work", [Step::ask("elicitation/create", params)]);
    let world = World::with_server(fake.revision(Nov2025));

    claim("requirement:client.tasks.undeclared-is-plain");
    let answer = answer_to_work(&world);
    assert_eq!(
        answer.result(),
        &json!({"action": "accept", "content": {"name": "Ada"}})
    );
    let greeting = &world.fake().received("initialize")[0];
    assert_eq!(greeting.params()["capabilities"].get("tasks"), None);
}
