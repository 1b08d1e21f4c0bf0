//! An API's tools as hosts need them, and what is new in OpenAPI 3.2.

use mcpx_harness::{MockRequest, Revision, Via, World, contains, json, json_response};

use super::mock::{echo_api, echo_api_except};
use super::{call, names, pets, spec, with_api};

#[test]
fn an_argument_has_a_name_that_models_take_and_is_sent_under_its_own() {
    let long = "n".repeat(65);
    let written = [
        "page[size]",
        "page_size",
        "$top",
        "sent<",
        "sent>",
        "é",
        &long,
    ];
    let parameters = written.map(|name| json!({"name": name, "in": "query"}));
    let paths = json!({"/a": {"get": {"operationId": "find", "parameters": parameters}}});
    let world = with_api(&spec(&echo_api(), paths), json!({}));
    let arguments = json!({
        "query_page_size": 1, "page_size": 2, "top": 3, "sent_lt": 4, "sent_gt": 5, "parameter": 6, &long[..48]: 7,
    });
    let tools = world.mcpx(["ls", "shop", "--json"]).json();
    let properties = tools[0]["inputSchema"]["properties"].as_object().unwrap();
    assert!(
        properties.keys().eq(arguments.as_object().unwrap().keys()),
        "{tools}"
    );
    assert_eq!(properties["top"]["description"], "Sent as `$top`.");
    assert_eq!(
        call(&world, "shop.find", arguments)["line"],
        format!(
            "GET /v2/a?page%5Bsize%5D=1&page_size=2&%24top=3&sent%3C=4&sent%3E=5&%C3%A9=6&{long}=7"
        )
    );
}

#[test]
fn a_host_is_promised_no_output_schema_since_an_api_may_depart_from_its_spec() {
    let mock = echo_api_except(|_| Some(json_response(r#"{"line": null}"#)));
    let world = with_api(&pets(&mock), json!({"include": ["getPetById"]}));
    let mut mcp = world.raw_client(Via::Http, Revision::Nov2025, json!({}));
    let tool = &mcp.list("tools/list", "tools")[0];
    assert_eq!(tool.get("outputSchema"), None);
    assert_eq!(
        tool["_meta"]["mcpx/outputSchema"]["properties"]["line"]["type"],
        "string"
    );
    let answer = mcp.call("shop_getPetById", json!({"id": 1}));
    assert_eq!(answer.result()["structuredContent"], json!({"line": null}));
}

#[test]
fn a_relative_token_url_starts_at_the_server_and_not_at_the_operation() {
    let issue = |request: &MockRequest| {
        request
            .line
            .starts_with("POST")
            .then(|| json_response(r#"{"access_token":"new"}"#))
    };
    let mock = echo_api_except(issue);
    let operation = json!({"operationId": "read", "security": [{"oauth": []}]});
    let mut spec = spec(&mock, json!({"/deep/down/a": {"get": operation}}));
    spec["components"]["securitySchemes"]["oauth"] =
        json!({"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "oauth/token"}}});
    let auth = json!({"type": "oauth", "clientId": "me", "clientSecret": "pw"});
    call(
        &with_api(&spec, json!({"auth": auth})),
        "shop.read",
        json!({}),
    );
    assert_eq!(mock.requests()[0].line, "POST /v2/oauth/token");
}

#[test]
fn a_query_operation_is_offered_as_a_read_and_an_unknown_method_is_named() {
    let mock = echo_api();
    let body = json!({"content": {"application/json": {"schema": {"type": "object"}}}});
    let item = json!({
        "query": {"operationId": "find", "requestBody": body},
        "additionalOperations": {"PURGE": {"operationId": "purge"}},
    });
    let mut spec = spec(&mock, json!({"/a": item}));
    spec["openapi"] = "3.2.0".into();
    let world = with_api(&spec, json!({}));
    assert_eq!(names(&world, "shop"), json!(["find"]));
    assert_eq!(
        call(&world, "shop.find", json!({"body": {"a": 1}}))["line"],
        "QUERY /v2/a"
    );
    assert_eq!(mock.last_request().body, r#"{"a":1}"#);

    let alone = World::new();
    alone.write("spec.json", spec.to_string());
    let listed = alone
        .mcpx(["api", "--spec", "spec.json"])
        .assert()
        .success();
    listed.stderr(contains("left out `PURGE /a`"));
}
