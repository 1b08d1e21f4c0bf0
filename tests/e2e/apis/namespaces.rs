use std::sync::{Arc, Mutex};

use mcpx_harness::{ANY_PORT, Fake, Revision, Via, World, claim, contains, json, json_response};

use super::mock::{echo_api, echo_api_except};
use super::{call, declare, names, pets, with_api};

#[test]
fn an_api_is_a_namespace_whose_tools_are_its_operation_ids() {
    let mock = echo_api();
    let world = with_api(&pets(&mock), json!({}));

    claim("promise:api.is-a-namespace");
    assert_eq!(world.mcpx(["ls"]).stdout(), "shop  2 tools\n");
    assert_eq!(names(&world, "shop"), json!(["list-pets", "getPetById"]));
    let types = world.mcpx(["types", "shop"]).stdout();
    for part in ["getPetById(", "list-pets", "id: number", "line?: string"] {
        assert!(types.contains(part), "{part}: {types}");
    }
    let source = "return (await tools.shop.getPetById({id: 7})).line";
    assert_eq!(world.mcpx(["exec", source]).stdout(), "GET /v2/pets/7\n");
    let asked = json!({"namespace": "shop", "tool": "list-pets"});
    assert!(
        world
            .mcp()
            .call("mcpx_call", asked)
            .text()
            .contains("GET /v2/pets")
    );
    let mut raw = world.raw_client(Via::Http, Revision::Nov2025, json!({}));
    let answer = raw.call("shop_getPetById", json!({"id": 8}));
    assert_eq!(
        answer.result()["structuredContent"]["line"],
        "GET /v2/pets/8"
    );
}

#[test]
fn the_api_commands_list_and_call_declared_apis() {
    let mock = echo_api();
    let world = with_api(
        &pets(&mock),
        json!({"description": "Pets", "exclude": ["list*"]}),
    );
    world.add_server("other", Fake::tools(["work"]));
    let run = |line: &str| world.mcpx(line.split(' '));
    assert_eq!(run("api list").stdout(), "shop  1 tool  Pets\n");
    assert_eq!(
        run("api tools").stdout(),
        "shop.getPetById(id) [read-only]  Find one animal\n"
    );
    assert_eq!(
        run("api call shop.getPetById id=1").json()["line"],
        "GET /v2/pets/1"
    );
    run("api tools other")
        .assert()
        .code(1)
        .stderr(contains("unknown api"));
    run("api list --token x")
        .assert()
        .code(2)
        .stderr(contains("--spec"));
}

#[test]
fn methods_include_and_exclude_choose_the_operations() {
    let (mock, world) = (echo_api(), World::new());
    let spec = world.write("pets.json", pets(&mock).to_string());
    let apis = json!([
        {"name": "reads", "spec": spec},
        {"name": "paths", "spec": spec, "methods": ["get", "DELETE"], "include": ["/pets/*"]},
        {"name": "tags", "spec": spec, "methods": ["*"], "exclude": ["tag:bulk", "get*"]},
    ]);
    declare(&world, apis);
    assert_eq!(names(&world, "paths"), json!(["getPetById", "removePet"]));
    assert_eq!(names(&world, "tags"), json!(["removePet"]));
    let refused = world.mcpx(["call", "reads.removePet", "id=1"]).assert();
    refused.code(1).stderr(contains("unknown tool"));
    assert!(mock.requests().is_empty());
}

#[test]
fn a_spec_is_used_with_no_config_and_no_daemon() {
    let (mock, world) = (echo_api(), World::new());
    world.write("pets.json", pets(&mock).to_string());
    let run = |line: &str| {
        world
            .mcpx(["api", "--spec", "pets.json"])
            .args(line.split_whitespace())
    };
    let listed = run("").assert().stderr(contains("1 more operation"));
    listed.stdout(
        "api.list-pets() [read-only]  GET /pets\napi.getPetById(id) [read-only]  Find one animal\n",
    );
    let refused = run("call removePet id=1").assert().code(1);
    refused.stderr(contains("needs --methods delete"));
    let line = format!(
        "call api.removePet id=1 --methods get,delete --base-url {}/v3",
        mock.url
    );
    assert_eq!(run(&line).json()["line"], "DELETE /v3/pets/1");
    assert_eq!(world.mcpx(["status", "--json"]).json()["running"], false);
}

#[test]
fn no_cache_hides_an_edit_of_a_spec_or_of_a_file_that_it_refers_to() {
    let mock = echo_api();
    let mut spec = pets(&mock);
    let world = with_api(&spec, json!({}));
    assert_eq!(names(&world, "shop"), json!(["list-pets", "getPetById"]));
    spec["paths"] = json!({"/a": {"$ref": "more/a.yaml#/item"}});
    for id in ["one", "two"] {
        world.write(
            "apis/more/a.yaml",
            format!("item: {{$ref: '#/own'}}\nown:\n  get: {{operationId: {id}}}"),
        );
        world.write("apis/spec.json", spec.to_string());
        assert_eq!(names(&world, "shop"), json!([id]));
    }
}

#[test]
fn a_spec_at_a_url_names_its_server_relatively_and_is_fetched_again_by_refresh() {
    let id = Arc::new(Mutex::new("one"));
    let served = id.clone();
    let mock = echo_api_except(move |request| {
        let paths = json!({"/a": {"get": {"operationId": *served.lock().unwrap()}}});
        let spec = json!({"openapi": "3.1.0", "servers": [{"url": "/base"}], "paths": paths});
        (request.line == "GET /spec").then(|| json_response(spec))
    });
    let world = World::new();
    declare(
        &world,
        json!([{"name": "shop", "spec": format!("{}/spec", mock.url)}]),
    );
    assert_eq!(call(&world, "shop.one", json!({}))["line"], "GET /base/a");
    *id.lock().unwrap() = "two";
    world.mcpx(["refresh"]).assert().success();
    assert_eq!(names(&world, "shop"), json!(["two"]));
}

#[test]
fn mcpx_calls_its_own_v1_through_its_own_openapi_document() {
    let world = World::with_server(Fake::tools(["work"]));
    world.set("daemon.port", ANY_PORT).start_daemon();
    let endpoint = world.mcpx(["status", "--json"]).json()["endpoint"].take();
    let own = json!({
        "name": "own",
        "spec": world.write("own.json", world.mcpx(["openapi"]).stdout()),
        "baseUrl": endpoint,
        "methods": ["*"],
        "auth": {"type": "bearer", "token": world.owner_token()},
    });
    declare(&world, json!([own]));

    let document = world.mcpx(["openapi"]).stdout();
    let operations = document.matches("\"operationId\"").count();
    assert_eq!(names(&world, "own").as_array().unwrap().len(), operations);
    let found = call(&world, "own.tools", json!({"server": "fake"}));
    assert_eq!(found["tools"][0]["name"], "work");
    let called = call(
        &world,
        "own.call",
        json!({"body": {"server": "fake", "tool": "work"}}),
    );
    assert!(called["result"]["content"].is_array(), "{called}");
    assert_eq!(world.fake().received("tools/call").len(), 1);
}
