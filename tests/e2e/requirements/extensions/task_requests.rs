//! The gateway as the client of a server with the tasks extension.

use mcpx_harness::{Fake, Item, Mcp, Revision, Step, TaskSupport, Transport, Value, Via, World};
use mcpx_harness::{claim, contains, json, raw, wait_until};

use super::{CALL, MODERN};
use crate::waiting::accept;

const ELICIT: &str = "elicitation/create";

/// `work` runs these steps as a task, and `plain` is no task.
fn tasked(steps: impl IntoIterator<Item = Step>) -> Fake {
    let work = Item::tool("work").task(TaskSupport::Required).steps(steps);
    Fake::tools(["plain"]).with(work).revision(MODERN)
}

fn call_of(tool: &str) -> Value {
    json!({"name": "mcpx_call", "arguments": {"namespace": "fake", "tool": tool}})
}

fn asked(world: &World) -> Mcp {
    world.client_with(Via::Sse, Revision::Nov2025, json!({"elicitation": {}}))
}

/// Cancels the request 1, and gives up soon if the server is not told to cancel its task.
#[track_caller]
fn cancel(world: &World, mcp: &mut Mcp) {
    mcp.cancel(1);
    let is_told = (0..40).any(|_| {
        mcp.request(CALL, call_of("plain")).text();
        !world.fake().received("tasks/cancel").is_empty()
    });
    assert!(is_told);
}

#[test]
fn a_call_takes_a_result_or_a_task() {
    let world = World::with_server(tasked([]));
    let mut mcp = world.mcp();

    claim("requirement:client.task-extension.takes-either-result");
    for (tool, is_polled) in [("plain", false), ("work", true)] {
        assert_eq!(mcp.request(CALL, call_of(tool)).text(), tool);
        assert_eq!(!world.fake().received("tasks/get").is_empty(), is_polled);
    }
}

#[test]
fn a_task_in_answer_to_a_prompt_or_a_read_is_invalid() {
    let task = || {
        [Step::Result(raw(
            json!({"resultType": "task", "taskId": "t"}),
        ))]
    };
    let ended = json!({"status": "completed", "result": {"messages": [], "contents": []}});
    let fake = tasked([])
        .with(Item::prompt("greet").steps(task()))
        .with(Item::resource("note://a").steps(task()))
        .on("tasks/get", [Step::Result(raw(ended))]);
    let world = World::with_server(fake);
    let mut mcp = world.mcp();
    assert_eq!(mcp.request(CALL, call_of("plain")).text(), "plain");

    claim("requirement:client.task-extension.only-for-calls");
    for (method, params) in [
        ("prompts/get", json!({"name": "fake_greet"})),
        (super::READ, json!({"uri": "mcpx://fake/note://a"})),
    ] {
        let cause = mcp.request(method, params).error()["message"].to_string();
        assert!(cause.contains("is a task, which"), "{cause}");
    }
    assert!(world.fake().received("tasks/get").is_empty());
}

#[test]
fn a_tasks_question_goes_where_any_other_would() {
    let direct = Item::tool("direct").steps([Step::ask_name()]);
    let world = World::with_server(tasked([Step::ask_name()]).with(direct));
    let mut mcp = asked(&world);

    claim("requirement:client.task-extension.questions-as-usual");
    // With nobody to ask, either waits in the queue.
    for tool in ["fake.direct", "fake.work"] {
        let stopped = world.mcpx(["call", tool, "--json"]).assert().code(75);
        stopped.stdout(contains(ELICIT));
    }
    mcp.begin(1, CALL, call_of("work"));
    let question = mcp.wait_for(ELICIT);
    mcp.answer(&question, accept("Ada"));
    assert!(mcp.response(1).text().contains("Ada"));
    mcp.request_answering(CALL, call_of("direct"), |usual| {
        assert_eq!(usual["params"], *question.params());
        accept("Ada")
    })
    .text();
}

/// Its task asks under the key `first`, and once the file `$0.moved` exists, under `second` alone.
const FICKLE: &str = r#"
while read -r line; do
  printf '%s\n' "$line" >> "$0.log"
  id=${line#*\"id\":}; id=${id%%,*}
  key=first; [ -e "$0.moved" ] && key=second
  form='"message":"'$key'","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}'
  case $line in
    *'"server/discover"'*) result='"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}' ;;
    *'"tools/list"'*) result='"tools":[{"name":"work"}]' ;;
    *'"tools/call"'*) result='"resultType":"task","taskId":"t"' ;;
    *'"tasks/update"'*) ended='"status":"completed","result":{"content":[]}'; result= ;;
    *'"tasks/get"'*)
      result='"status":"input_required","pollIntervalMs":10,"inputRequests":{"'$key'":{"method":"elicitation/create","params":{'$form'}}}'
      result=${ended:-$result} ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":{%s}}\n' "$id" "$result"
done"#;

#[test]
fn a_question_that_has_left_its_task_is_taken_back_and_not_answered() {
    let world = World::new();
    let args = json!([world.write("fickle", FICKLE)]);
    world.set("mcpServers.fake", json!({"command": "sh", "args": args}));
    let mut mcp = asked(&world);
    mcp.begin(1, CALL, call_of("work"));
    let first = mcp.wait_for(ELICIT);

    claim("requirement:client.task-extension.answers-open-keys");
    world.write("fickle.moved", "");
    let second = mcp.wait_for(ELICIT);
    let withdrawn = mcp.wait_for("notifications/cancelled");
    assert_eq!(withdrawn.params()["requestId"], first.json["id"]);
    mcp.answer(&first, accept("Ada"));
    mcp.answer(&second, accept("Bea"));
    let sent = |method: &str| {
        let log = world.read("fickle.log");
        let lines = log.lines().filter(|line| line.contains(method));
        Vec::from_iter(lines.map(str::to_owned))
    };
    let polls = sent("tasks/get").len();
    wait_until("an update, or many more polls", || {
        !sent("tasks/update").is_empty() || sent("tasks/get").len() > polls + 25
    });
    let updates = sent("tasks/update");
    let is_second = |update: &String| update.contains(r#""second":"#);
    assert!(
        matches!(&updates[..], [only] if is_second(only)),
        "{updates:?}"
    );
    mcp.response(1).result();
}

#[test]
fn a_task_is_cancelled_by_its_own_method() {
    let world = World::with_server(tasked([Step::Hang]));
    let mut mcp = asked(&world);
    mcp.begin(1, CALL, call_of("work"));
    let poll = world.fake().wait_for(1, "tasks/get").remove(0);
    let call = world.fake().received(CALL).remove(0);

    claim("requirement:client.task-extension.cancels-by-method");
    cancel(&world, &mut mcp);
    let cancelled = world.fake().received("tasks/cancel").remove(0);
    assert_eq!(cancelled.params()["taskId"], poll.params()["taskId"]);
    let notices = world.fake().received("notifications/cancelled");
    assert!(
        notices
            .iter()
            .all(|it| it.params()["requestId"] != call.json["id"])
    );
}

#[test]
fn each_request_about_a_task_names_it_in_a_header() {
    let world = World::with_server(tasked([Step::ask_name(), Step::Hang]).over(Transport::Http));
    let mut mcp = asked(&world);
    mcp.begin(1, CALL, call_of("work"));
    let question = mcp.wait_for(ELICIT);

    claim("requirement:client.task-extension.names-task-in-header");
    mcp.answer(&question, accept("Ada"));
    let update = world.fake().wait_for(1, "tasks/update").remove(0);
    cancel(&world, &mut mcp);
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        let headers = world.fake().headers(method).remove(0);
        assert_eq!(update.params()["taskId"], headers["mcp-name"], "{method}");
    }
}
