//! The options of a run, and of a diagnosis.

use mcpx_harness::{Fake, Step, Value, World, json};

use crate::column;

#[track_caller]
fn run(world: &World, source: &str, options: Value) -> Value {
    let request = json!({"source": source, "options": options});
    world.http().post("/v1/exec", request).ok()
}

#[test]
fn options_take_the_place_of_settings() {
    let world = World::new();
    world.write("a.txt", "text");
    world
        .set("exec.timeout", "1ms")
        .set("script.maxPermissions", "read")
        .set(
            "script.runtimes",
            json!({"deno": "/absent", "tsc": "false"}),
        )
        .set("script.runtime", "deno")
        .set("script.typecheck", true);
    let source = "await new Promise((go) => setTimeout(go, 20)); Deno.readTextFile('a.txt')";
    let options =
        json!({"timeout": "1m", "permissions": "read", "runtime": "builtin", "typecheck": false});
    let whole = run(&world, source, options);
    assert_eq!(whole["result"], "text", "{whole}");
}

#[test]
fn the_phases_run_in_their_order() {
    let world = World::new();
    let phases = ["before", "prefix", "onSuccess", "onError", "suffix"];
    let options = Value::from_iter(phases.map(|it| (it, format!("console.log('{it}')"))));
    for (source, ending) in [("1", "onSuccess"), ("throw 1", "onError")] {
        let printed = format!("before\nprefix\n{ending}\nsuffix\n");
        assert_eq!(run(&world, source, options.clone())["stdout"], printed);
    }
}

#[test]
fn a_module_gets_its_files_variables_and_arguments() {
    let source = "import { word } from './lib.ts';
        export const greet = (name: string) => [word, name, process.env.MARK];";
    let options = json!({
        "file": "/sent/main.ts",
        "files": {"/sent/lib.ts": "export const word = 'hi'"},
        "export": "greet",
        "args": ["Ada"],
        "env": {"MARK": "!"},
        "keep": true,
    });
    let whole = run(&World::new(), source, options);
    assert_eq!(whole["result"], json!(["hi", "Ada", "!"]), "{whole}");
    assert!(whole["generated"].to_string().contains("greet = (name) =>"));
}

#[test]
fn ns_narrows_a_run_and_a_diagnosis() {
    let fake = Fake::tools(["a"]);
    let world = World::with_servers([("one", fake.clone()), ("two", fake)]);
    let offered = run(&world, "Object.keys(tools)", json!({"ns": ["two"]}));
    assert_eq!(offered["result"], json!(["two"]));
    let request = json!({"source": "await tools.one.a()", "ns": ["two"]});
    let found = world.http().post("/v1/diagnose", request).ok();
    assert_eq!(
        column(&found["diagnostics"], "kind"),
        json!(["unknownNamespace"])
    );
}

#[test]
fn the_result_of_a_task_is_the_whole_run() {
    let world = World::new();
    let task = run(&world, "6 * 7", json!({"task": true}));
    assert_eq!(task["name"], "/v1/exec");
    let route = format!("/v1/tasks/{}/result", task["id"].as_str().unwrap());
    assert_eq!(world.http().get(&route).ok()["result"]["result"], 42);
}

#[test]
fn a_stream_becomes_a_task_at_a_question() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_name()]));
    let http = world.http().header("accept", "text/event-stream");
    let request = json!({"source": "tools.fake.ask()", "options": {"stopAtQuestion": true}});
    let events = http.post("/v1/exec", request).assert_status(200).events();
    let mut frames = events.map(|data| data.unwrap().parse::<Value>().unwrap());
    let asked = frames.find(|frame| frame["type"] == "question").unwrap();
    let tasks = world.http().get("/v1/tasks").ok();
    assert_eq!(column(&tasks["tasks"], "name"), json!(["/v1/exec"]));
    assert_eq!(asked["question"]["task"], tasks["tasks"][0]["id"]);
}
