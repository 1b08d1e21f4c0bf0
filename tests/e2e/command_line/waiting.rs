//! The commands about tasks and questions.

use mcpx_harness::{Fake, Item, Step, Value, World, json};

use super::{column_of, json_of, run};

/// Its tool `say` answers at once, `hold` never does, and `greet` asks for a name.
fn world() -> World {
    let greet = [Step::ask_name(), Step::Text("Hello, {q1.name}".into())];
    let fake = Fake::tool("greet", greet)
        .with(Item::tool("say").text("said {word}"))
        .with(Item::tool("hold").steps([Step::Hold("never".into())]));
    World::with_server(fake)
}

#[track_caller]
fn id_of(value: &Value) -> String {
    value["id"].as_str().expect("an id").to_owned()
}

/// Begins a call of `greet`, and gives its id and that of its question.
#[track_caller]
fn begin(world: &World) -> (String, String) {
    let call = json_of(world, "ask begin fake.greet");
    (id_of(&call), id_of(&call["questions"][0]))
}

#[test]
fn task_start_takes_arguments_and_result_get_and_list_print_json() {
    let world = world();
    let id = id_of(&json_of(&world, "task start fake.say word=hi"));
    let result = json_of(&world, &format!("task result {id}"));
    assert_eq!(result["content"][0]["text"], "said hi");
    assert_eq!(
        json_of(&world, &format!("task get {id}"))["status"],
        "completed"
    );
    assert_eq!(column_of(&world, "task list", "id"), json!([id]));
}

#[test]
fn task_cancel_prints_json() {
    let world = world();
    let id = run(&world, "task start fake.hold").stdout();
    let cancelled = json_of(&world, &format!("task cancel {}", id.trim()));
    assert_eq!(cancelled["status"], "cancelled");
}

#[test]
fn ask_begin_takes_arguments() {
    let call = json_of(&world(), "ask begin fake.say word=hi");
    assert_eq!(call["result"]["content"][0]["text"], "said hi");
}

#[test]
fn elicit_answer_takes_values_and_it_and_list_and_show_print_json() {
    let world = world();
    let (call, id) = begin(&world);
    assert_eq!(column_of(&world, "elicit list", "id"), json!([id]));
    assert_eq!(
        json_of(&world, &format!("elicit show {id}"))["status"],
        "open"
    );
    let answered = json_of(&world, &format!("elicit answer {id} name=Ada"));
    assert_eq!(answered["status"], "answered");
    let result = run(&world, &format!("task result {call}")).stdout();
    assert_eq!(result, "Hello, Ada\n");
}

#[test]
fn elicit_decline_and_cancel_print_json() {
    let world = world();
    for (action, status) in [("decline", "declined"), ("cancel", "cancelled")] {
        let (_, id) = begin(&world);
        let settled = json_of(&world, &format!("elicit {action} {id}"));
        assert_eq!(settled["status"], status);
    }
}

#[test]
fn elicit_watch_prints_json() {
    let world = world();
    let (_, id) = begin(&world);
    let mut watch = run(&world, "elicit watch --json").spawn();
    watch.read_line();
    run(&world, "stop").stdout();
    assert_eq!(watch.json()["id"], id);
}
