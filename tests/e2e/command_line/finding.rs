//! The commands that find and use what servers offer, and those that describe mcpx.

use mcpx_harness::{Fake, Item, Step, World, json};

use super::{column_of, json_of, run};

/// Two servers, each with a tool, a prompt and a resource that are named after it.
fn world() -> World {
    World::with_servers(["one", "two"].map(|name| {
        let fake = Fake::tool(&format!("{name}_tool"), [Step::Text("said {word}".into())])
            .with(Item::prompt(&format!("{name}_prompt")).text("asked {word}"))
            .with(Item::resource(&format!("note://{name}")).text(name));
        (name, fake)
    }))
}

#[test]
fn ls_search_and_call_print_json_for_a_namespace_and_arguments() {
    let world = world();
    assert_eq!(column_of(&world, "ls two", "name"), json!(["two_tool"]));
    assert_eq!(column_of(&world, "search one", "name"), json!(["one_tool"]));
    let result = json_of(&world, "call one.one_tool word=hi");
    assert_eq!(result["content"][0]["text"], "said hi");
}

#[test]
fn types_of_a_target_and_the_catalog_print_json() {
    let world = world();
    let types = json_of(&world, "types two")["text"].to_string();
    assert!(
        types.contains("two_tool") && !types.contains("one_tool"),
        "{types}"
    );
    assert_eq!(json_of(&world, "catalog")["total"], 2);
}

#[test]
fn prompts_prints_json_for_a_target_and_its_arguments() {
    let world = world();
    assert_eq!(
        column_of(&world, "prompts two", "name"),
        json!(["two_prompt"])
    );
    let prompt = json_of(&world, "prompts one.one_prompt word=why");
    assert_eq!(prompt["messages"][0]["content"]["text"], "asked why");
}

#[test]
fn resources_prints_json_for_a_target_and_a_uri() {
    let world = world();
    assert_eq!(
        column_of(&world, "resources two", "uri"),
        json!(["note://two"])
    );
    let resource = json_of(&world, "resources one note://one");
    assert_eq!(resource["contents"][0]["text"], "one");
}

#[test]
fn help_of_a_command_man_and_completion_print_their_text_as_json() {
    let world = World::new();
    for (line, part) in [
        ("help servers add", "Usage: mcpx servers add"),
        ("man", ".TH mcpx"),
        ("completion fish", "complete -c mcpx"),
    ] {
        let text = json_of(&world, line)["text"].take();
        assert!(text.as_str().is_some_and(|it| it.contains(part)), "{line}");
    }
}

#[test]
fn a_command_whose_output_is_json_already_prints_the_same_with_the_flag() {
    let world = World::new();
    for line in [
        "openapi",
        "config schema",
        "request GET /v1/settings/pool.max",
    ] {
        assert_eq!(json_of(&world, line), run(&world, line).json(), "{line}");
    }
}
