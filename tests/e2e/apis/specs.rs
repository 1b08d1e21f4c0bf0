use mcpx_harness::{World, contains, json};

use super::mock::echo_api;
use super::{call, declare, names, spec, with_api};

#[test]
fn a_swagger_document_in_yaml_has_its_own_way_with_lists_bodies_and_keys() {
    let (mock, world) = (echo_api(), World::new());
    let text = r##"swagger: 2.0
host: HOST
basePath: /old
schemes: [http]
securityDefinitions: {key: {type: apiKey, in: query, name: k}}
security: [{key: []}]
paths:
  /pets:
    get:
      operationId: find
      parameters:
        - {name: a, in: query, type: array, items: {type: integer}}
        - {name: b, in: query, type: array, collectionFormat: multi}
      responses:
        200: {schema: {$ref: "#/definitions/Pet"}}
    post:
      operationId: add
      parameters: [{name: pet, in: body, required: true, schema: {$ref: "#/definitions/Pet"}}]
    put:
      operationId: rename
      parameters: [{name: to, in: formData, type: string, required: true}]
definitions:
  Pet: {type: object, properties: {name: {type: string}}}
"##;
    let text = text.replace("HOST", mock.url.trim_start_matches("http://"));
    let file = world.write(
        "old.yaml",
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    let auth = json!({"type": "bearer", "token": "1"});
    declare(
        &world,
        json!([{"name": "old", "spec": file, "methods": ["*"], "auth": auth}]),
    );

    let found = world
        .mcpx("call old.find a=1 a=2 b=x b=y".split(' '))
        .json();
    assert_eq!(found["line"], "GET /old/pets?a=1,2&b=x&b=y&k=1");
    call(&world, "old.add", json!({"body": {"name": "Tom"}}));
    assert_eq!(mock.last_request().body, r#"{"name":"Tom"}"#);
    call(&world, "old.rename", json!({"body": {"to": "a b"}}));
    assert_eq!(mock.last_request().body, "to=a%20b");
    let refused = world.mcpx(["call", "old.rename", "body={}"]).assert();
    refused.code(1).stderr(contains("`body.to` is missing"));
    assert_eq!(mock.requests().len(), 3);
    let tools = world.mcpx(["ls", "old", "--json"]).json();
    assert_eq!(
        tools[0]["outputSchema"]["properties"]["name"]["type"],
        "string"
    );
}

#[test]
fn a_recursive_schema_becomes_a_json_schema_that_stands_alone() {
    let node = json!({"$ref": "#/components/schemas/Node"});
    let content = json!({"content": {"application/json": {"schema": node}}});
    let operation =
        json!({"operationId": "put", "requestBody": content, "responses": {"201": content}});
    let mut spec = spec(&echo_api(), json!({"/tree": {"put": operation}}));
    spec["components"]["schemas"]["Node"] = json!({
        "type": "object",
        "required": ["id"],
        "properties": {
            "id": {"type": "integer", "readOnly": true},
            "size": {"type": "number", "nullable": true, "minimum": 0, "exclusiveMinimum": true},
            "children": {"type": "array", "items": node},
        },
    });
    let world = with_api(&spec, json!({"methods": ["put"]}));
    let tool = world.mcpx(["ls", "shop", "--json"]).json()[0].take();
    let (input, output) = (&tool["inputSchema"], &tool["outputSchema"]);
    let body = &input["properties"]["body"];
    assert_eq!(
        body["properties"]["children"]["items"]["$ref"],
        "#/$defs/Node"
    );
    assert_eq!(input["$defs"]["Node"], *body);
    assert_eq!(
        body["properties"]["size"],
        json!({"type": ["number", "null"], "exclusiveMinimum": 0})
    );
    assert!(body["required"].is_null());
    assert_eq!(output["required"], json!(["id"]));
}

#[test]
fn an_odd_operation_loses_no_other() {
    let mut spec = spec(
        &echo_api(),
        json!({
            "/a/{id}": {"get": {}},
            "/b": {"get": {"operationId": "same"}, "head": {"operationId": "same"}},
            "/c": {"get": {"operationId": "lost", "parameters": [{"$ref": "#/nowhere"}]}},
            "/d": {"get": {"operationId": "round", "parameters": [{"$ref": "#/loop"}]}},
            "/e": {"get": "nonsense"},
            "/f": {"get": {"operationId": "loose", "parameters": 3, "responses": {"200": {"$ref": "#/loop"}}}},
        }),
    );
    spec["loop"] = json!({"$ref": "#/loop"});
    let world = with_api(&spec, json!({}));
    assert_eq!(
        names(&world, "shop"),
        json!(["get_a_id", "same", "same_2", "loose"])
    );
    let cause = "left out `lost`: the reference `#/nowhere` leads nowhere";
    world.mcpx(["log"]).assert().stdout(contains(cause));
    let alone = world.mcpx(["api", "--spec", "apis/spec.json"]).assert();
    alone
        .success()
        .stderr(contains(cause))
        .stderr(contains("in a circle"));
}
