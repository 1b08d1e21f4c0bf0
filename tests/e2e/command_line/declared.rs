//! The commands for adapters and APIs.

use mcpx_harness::{MockServer, World, json, json_response};

use super::{column_of, json_of, spec};

/// The adapters `one` and `two`, whose tool `say` prints a word.
fn with_adapters() -> World {
    let world = World::new();
    let say = json!({"name": "say", "params": [{"name": "word"}]});
    let adapters =
        ["one", "two"].map(|name| json!({"name": name, "command": "echo", "tools": [say]}));
    let file = world.write("adapters.json", json!({"adapters": adapters}).to_string());
    world.set("paths.adapters", json!([file]));
    world
}

/// The APIs `one` and `two`, whose operation `get` answers with its request's target.
fn with_apis() -> (World, MockServer) {
    let stub = MockServer::start(|request| {
        let body = json!({"target": request.target()});
        json_response(body)
    });
    let world = World::new();
    world.write("spec.json", spec(&stub.url));
    let apis =
        ["one", "two"].map(|name| json!({"name": name, "spec": "spec.json", "methods": ["get"]}));
    let file = world.write("apis.json", json!({"apis": apis}).to_string());
    world.set("paths.apis", json!([file]));
    (world, stub)
}

#[test]
fn adapter_list_and_check_of_a_name_print_json() {
    let world = with_adapters();
    assert_eq!(
        column_of(&world, "adapter list", "namespace"),
        json!(["one", "two"])
    );
    assert_eq!(
        column_of(&world, "adapter check two", "namespace"),
        json!(["two"])
    );
}

#[test]
fn adapter_tools_of_a_name_and_call_with_arguments_print_json() {
    let world = with_adapters();
    assert_eq!(
        column_of(&world, "adapter tools two", "namespace"),
        json!(["two"])
    );
    let result = json_of(&world, "adapter call one.say word=hi");
    assert_eq!(result["structuredContent"]["stdout"], "hi\n");
}

#[test]
fn api_and_its_list_print_json() {
    let (world, _api) = with_apis();
    for line in ["api", "api list"] {
        assert_eq!(column_of(&world, line, "namespace"), json!(["one", "two"]));
    }
}

#[test]
fn api_tools_of_a_name_and_call_with_arguments_print_json() {
    let (world, _api) = with_apis();
    assert_eq!(
        column_of(&world, "api tools two", "namespace"),
        json!(["two"])
    );
    let result = json_of(&world, "api call one.get q=hi");
    assert_eq!(result["structuredContent"]["target"], "/things?q=hi");
}
