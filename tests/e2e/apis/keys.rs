//! What the optional keys of an API's declaration do.

use mcpx_harness::{MockRequest, Value, World, contains, json, json_response};

use super::mock::{echo_api, echo_api_except};
use super::{call, declare, names, pets, spec, with_api};

#[test]
fn ls_shows_the_chosen_operations_and_leaves_out_a_disabled_api() {
    let (mock, world) = (echo_api(), World::new());
    let spec = world.write("pets.json", pets(&mock).to_string());
    let on = json!({
        "name": "on", "spec": spec, "description": "Pets", "mcpx": {"namespace": "shop"},
        "include": ["/pets/*"],
    });
    declare(
        &world,
        json!([on, {"name": "off", "spec": spec, "disabled": true}]),
    );
    assert_eq!(world.mcpx(["ls"]).stdout(), "shop  1 tool  Pets\n");
}

#[test]
fn a_request_goes_to_the_base_url_with_headers_from_an_env_file() {
    let mock = echo_api();
    let entry = json!({
        "baseUrl": format!("{}/v3", mock.url),
        "headers": {"X-Team": "${TEAM:-none}"},
        "envFile": "team.env",
    });
    let world = with_api(&pets(&mock), entry);
    world.write("apis/team.env", "TEAM=blue");
    assert_eq!(
        call(&world, "shop.list-pets", json!({}))["line"],
        "GET /v3/pets"
    );
    assert_eq!(mock.last_request().header("x-team"), "blue");
}

#[test]
fn a_client_asks_for_its_own_scopes_in_place_of_the_specs() {
    let issue = |request: &MockRequest| {
        (request.line == "POST /token").then(|| json_response(r#"{"access_token":"new"}"#))
    };
    let mock = echo_api_except(issue);
    let operation = json!({"operationId": "read", "security": [{"oauth": ["all"]}]});
    let mut spec = spec(&mock, json!({"/a": {"get": operation}}));
    spec["components"]["securitySchemes"]["oauth"] =
        json!({"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}});
    let auth = json!({"type": "oauth", "clientId": "me", "clientSecret": "pw", "scopes": ["few"]});
    call(
        &with_api(&spec, json!({"auth": auth})),
        "shop.read",
        json!({}),
    );
    assert_eq!(
        mock.requests()[0].body,
        "grant_type=client_credentials&scope=few"
    );
}

#[test]
fn an_oauth_key_that_only_a_server_can_use_is_refused() {
    let (mock, world) = (echo_api(), World::new());
    world.write("pets.json", pets(&mock).to_string());
    for (key, value, cause) in [
        ("grant", "authorization_code", "has no browser login"),
        ("dpop", "true", "`auth.dpop` is unknown"),
        ("issuer", mock.url.as_str(), "`auth.issuer` is unknown"),
        ("token", "given", "cannot go with `token`"),
    ] {
        let auth = json!({"type": "oauth", "clientId": "me", "clientSecret": "pw", key: value});
        let run = world.mcpx(["api", "--spec", "pets.json", "--auth", &auth.to_string()]);
        run.assert().code(2).stderr(contains(cause));
    }
}

#[test]
fn each_word_of_methods_offers_the_operations_that_it_names() {
    let (mock, world) = (echo_api(), World::new());
    let methods = [
        "get", "head", "options", "query", "post", "put", "patch", "delete", "trace",
    ];
    let item = Value::from_iter(methods.map(|method| (method, json!({"operationId": method}))));
    let spec = world.write("spec.json", spec(&mock, json!({"/a": item})).to_string());
    let api = |name, word| json!({"name": name, "spec": spec, "methods": [word]});
    let single = methods.into_iter().map(|method| api(method, method));
    declare(
        &world,
        single
            .chain([api("all", "all"), api("star", "*")])
            .collect(),
    );

    for method in methods {
        assert_eq!(names(&world, method), json!([method]));
    }
    for name in ["all", "star"] {
        assert_eq!(
            names(&world, name).as_array().map(Vec::len),
            Some(methods.len())
        );
    }
}

#[test]
fn a_file_of_another_version_is_not_read() {
    let (mock, world) = (echo_api(), World::new());
    let spec = world.write("pets.json", pets(&mock).to_string());
    let files = [1, 2].map(|version| {
        let apis = json!([{"name": format!("v{version}"), "spec": spec}]);
        let file = json!({"$schema": "./apis.schema.json", "version": version, "apis": apis});
        world.write(format!("{version}.json"), file.to_string())
    });
    world.set("paths.apis", json!(files));

    let rows = world.mcpx(["ls", "--json"]).json();
    assert_eq!(crate::column(&rows, "tools"), json!([2, 0]));
    assert!(
        rows[1].to_string().contains("`version` must be 1"),
        "{rows}"
    );
}
