//! What the optional keys of an adapter and of its parameters do.

use mcpx_harness::{Revision, Via, World, json};

use super::{declare, script, shell, show, stdout_of, with_tools};

#[test]
fn ls_gives_its_description_and_leaves_out_a_disabled_one() {
    let world = World::new();
    let [mut on, mut off] = ["on", "off"].map(|name| shell(name, json!([{"name": "run"}])));
    (on["description"], on["mcpx"]) = ("A shell".into(), json!({"namespace": "sh"}));
    off["disabled"] = true.into();
    declare(&world, json!([on, off]));
    assert_eq!(world.mcpx(["ls"]).stdout(), "sh  1 tool  A shell\n");
}

#[test]
fn its_program_gets_the_variables_of_its_env_file() {
    let world = World::new();
    let mut adapter = shell("sh", json!([script("say", "printf %s $WORD", json!([]))]));
    adapter["envFile"] = "words.env".into();
    world.write("words.env", "WORD=hello");
    declare(&world, json!([adapter]));
    assert_eq!(stdout_of(&world, "sh.say", json!({})), "hello");
}

#[test]
fn its_timeout_holds_for_a_tool_that_has_none() {
    let world = World::new();
    let mut adapter = shell(
        "sh",
        json!([script("slow", "sleep 0.05; printf done", json!([]))]),
    );
    adapter["timeout"] = "1m".into();
    declare(&world, json!([adapter]));
    world.set("pool.callTimeout", "1ms");
    assert_eq!(stdout_of(&world, "sh.slow", json!({})), "done");
}

#[test]
fn a_host_is_told_what_each_parameter_takes() {
    let mut tool = show(json!([
        {"name": "mode", "description": "How to run", "enum": ["fast"], "required": true},
    ]));
    tool["description"] = "Runs it".into();
    let world = with_tools(json!([tool]));
    let mut host = world.raw_client(Via::Http, Revision::Nov2025, json!({}));
    let listed = host.list("tools/list", "tools").remove(0);
    assert_eq!(listed["description"], "Runs it");
    assert_eq!(listed["inputSchema"]["required"], json!(["mode"]));
    assert_eq!(
        listed["inputSchema"]["properties"]["mode"],
        json!({"type": "string", "description": "How to run", "enum": ["fast"]})
    );
}

#[test]
fn a_number_and_an_object_are_passed_as_json() {
    let params = json!([{"name": "ratio", "type": "number"}, {"name": "shape", "type": "object"}]);
    let world = with_tools(json!([show(params)]));
    let given = json!({"ratio": 1.5, "shape": {"sides": 3}});
    assert_eq!(stdout_of(&world, "sh.show", given), r#"[1.5][{"sides":3}]"#);
}
