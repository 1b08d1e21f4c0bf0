//! HTTP APIs that are declared by their OpenAPI documents.

mod hosts;
mod keys;
mod mock;
mod namespaces;
mod requests;
mod security;
mod specs;

use mcpx_harness::{MockServer, Value, World, json};

fn spec(mock: &MockServer, paths: Value) -> Value {
    json!({"openapi": "3.0.3", "servers": [{"url": format!("{}/v2/", mock.url)}], "paths": paths})
}

/// Two operations that read, and one that writes.
fn pets(mock: &MockServer) -> Value {
    let result = json!({"type": "object", "properties": {"line": {"type": "string"}}});
    let get = json!({
        "operationId": "getPetById",
        "summary": "Find one animal",
        "parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}],
        "responses": {"200": {"content": {"application/json": {"schema": result}}}},
    });
    let paths = json!({
        "/pets": {"get": {"operationId": "list-pets", "tags": ["bulk"]}},
        "/pets/{id}": {"get": get, "delete": {"operationId": "removePet"}},
    });
    spec(mock, paths)
}

/// A world whose one API, `shop`, has this spec and these other keys.
pub(crate) fn with_api(spec: &Value, mut entry: Value) -> World {
    let world = World::new();
    world.write("apis/spec.json", spec.to_string());
    (entry["name"], entry["spec"]) = ("shop".into(), "spec.json".into());
    declare(&world, json!([entry]));
    world
}

fn declare(world: &World, apis: Value) {
    let file = world.write("apis/apis.json", json!({"apis": apis}).to_string());
    world.set("paths.apis", json!([file]));
}

#[track_caller]
fn call(world: &World, tool: &str, arguments: Value) -> Value {
    world.mcpx(["call", tool, &arguments.to_string()]).json()
}

#[track_caller]
fn names(world: &World, namespace: &str) -> Value {
    crate::column(&world.mcpx(["ls", namespace, "--json"]).json(), "name")
}
