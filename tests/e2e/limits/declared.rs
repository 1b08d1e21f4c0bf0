//! Adapters, APIs and their specs.

use mcpx_harness::{Run, World, contains, json};

use super::{KIB, MIB, call_api, count, nested, redirecting_site, refuses, with_adapter};

const ONE_OPERATION: &str = "openapi: 3.0.3\npaths: {/a: {get: {operationId: found}}}\n";

fn list(world: &World, spec: impl AsRef<[u8]>) -> Run {
    world.write("spec", spec);
    world.mcpx(["api", "--spec", "spec", "--base-url", "http://127.0.0.1"])
}

#[test]
fn a_program_may_write_4_mib_to_each_stream() {
    for (stream, redirect) in [("stdout", ""), ("stderr", ">&2")] {
        let world = with_adapter(&format!("yes {} | head -c $1 {redirect}", "x".repeat(999)));
        let call = |bytes| world.mcpx(["call", "sh.run", &format!("n={bytes}")]);
        refuses(call(4 * MIB + 1), 1, "the limit of 4 MiB");
        assert_eq!(
            call(4 * MIB).json()[stream].as_str().unwrap().len(),
            4 * MIB
        );
    }
}

#[test]
fn a_request_to_an_api_may_be_redirected_five_times() {
    let (world, site) = (World::new(), redirecting_site());
    assert_eq!(call_api(&world, &site, 5).stdout(), "arrived\n");
    refuses(call_api(&world, &site, 6), 1, "redirects more than 5 times");
}

#[test]
fn a_spec_may_nest_128_levels() {
    let world = World::new();
    let paths = json!({"/a": {"get": {"operationId": "found"}}});
    for (start, end) in [
        (format!("{ONE_OPERATION}x: "), ""),
        (format!(r#"{{"openapi":"3.0.3","paths":{paths},"x":"#), "}"),
    ] {
        let spec = |levels: usize| format!("{start}{}{end}", nested(levels - 1));
        assert!(list(&world, spec(128)).stdout().contains("found"));
        for levels in [129, 1_000_000] {
            refuses(list(&world, spec(levels)), 1, "limit of 128 levels");
        }
    }
}

#[test]
fn brackets_in_a_specs_text_are_no_nesting() {
    let spec = format!("{ONE_OPERATION}x: '{}'", "[0, 1) ".repeat(2000));
    assert!(list(&World::new(), spec).stdout().contains("found"));
}

#[test]
fn aliases_may_add_16_mib_to_a_spec() {
    let world = World::new();
    let spec = |copies| {
        let (text, aliases) = ("x".repeat(64 * KIB), "*a, ".repeat(copies));
        format!("{ONE_OPERATION}a: &a {text}\nb: [{aliases}]")
    };
    refuses(list(&world, spec(257)), 1, "the limit of 16 MiB");
    assert!(list(&world, spec(256)).stdout().contains("found"));
}

#[test]
fn a_chain_may_have_32_references() {
    let world = World::new();
    let spec = |references: usize| {
        let mut chain = vec![json!({"get": {"operationId": "found"}})];
        chain.extend((0..references).map(|to| json!({"$ref": format!("#/x/{to}")})));
        let paths = json!({"/a": chain.pop()});
        json!({"openapi": "3.0.3", "paths": paths, "x": chain}).to_string()
    };
    assert!(list(&world, spec(32)).stdout().contains("found"));
    (list(&world, spec(33)).assert()).stderr(contains("more than 32 references"));
}

#[test]
fn an_input_schema_is_whole_up_to_64_kib_and_then_an_outline() {
    let world = World::new();
    for (bytes, members) in [(63 * KIB, 2), (65 * KIB, 1)] {
        let schema = json!({"type": "string", "description": "x".repeat(bytes)});
        let get = json!({"parameters": [{"name": "q", "in": "query", "schema": schema}]});
        let spec = json!({"openapi": "3.0.3", "paths": {"/a": {"get": get}}});
        let tools = list(&world, spec.to_string()).args(["--json"]).json();
        assert_eq!(count(&tools), 1);
        let given = &tools[0]["inputSchema"]["properties"]["q"];
        assert_eq!(given.as_object().unwrap().len(), members);
    }
}

#[test]
fn an_output_schema_is_whole_up_to_16_kib_and_then_an_outline() {
    let world = World::new();
    for (bytes, is_whole) in [(16 * KIB - 100, true), (16 * KIB + 1, false)] {
        let schema = json!({"type": "object", "description": "x".repeat(bytes)});
        let success = json!({"content": {"application/json": {"schema": schema}}});
        let get = json!({"responses": {"200": success}});
        let spec = json!({"openapi": "3.0.3", "paths": {"/a": {"get": get}}});
        let tools = list(&world, spec.to_string()).args(["--json"]).json();
        let given = &tools[0]["outputSchema"];
        assert_eq!(given["type"], "object");
        assert_eq!(given.to_string().len() > bytes, is_whole);
    }
}
