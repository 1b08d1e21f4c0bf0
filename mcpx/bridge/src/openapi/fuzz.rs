//! Requests are made here, and never sent.

use std::path::Path;

use mcpx_config::Api;
use mcpx_wire::Object;
use serde_json::{Value, json};

use super::Catalog;
use super::document::Document;
use super::request::Request;

/// `arguments` are what each operation is called with.
const SPECS: &[&str] = &[
    r##"{"openapi":"3.1.0","arguments":{"id":[1,"a"],"q":{"a":{"b":1}},"h":"x","body":{"f":{"text":"t"},"n":[1]}},
        "servers":[{"url":"http://{h}/{v}","variables":{"h":{"default":"a.example"},"v":{"default":1}}}],"security":[{"k":[]}],
        "paths":{"/a/{id}":{"parameters":[{"name":"id","in":"path","style":"matrix","explode":true}],
        "post":{"operationId":"a","tags":["t"],"parameters":[{"name":"q","in":"query","style":"deepObject","schema":{"$ref":"#/components/schemas/A"}},{"name":"h","in":"cookie"}],
        "requestBody":{"content":{"multipart/form-data":{"schema":{"properties":{"f":{"format":"binary"}}},"encoding":{"n":{"contentType":"text/plain"}}}}},
        "responses":{"200":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/B"}}}}}}},"/b":{"get":{"operationId":"a"}}},
        "components":{"securitySchemes":{"k":{"type":"apiKey","in":"query","name":"key"}},"schemas":{
        "A":{"anyOf":[{"$ref":"#/components/schemas/A"},{"$ref":"#/components/schemas/B"}],"nullable":true},
        "B":{"type":"object","required":["a"],"properties":{"a":{"enum":[1],"readOnly":true,"minimum":1,"exclusiveMinimum":true}}}}}}"##,
    r##"{"swagger":"2.0","arguments":{"id":"x","t":[1,2],"body":{"f":{"a":1}}},"host":"a.example","basePath":"/v","schemes":["http"],"consumes":["application/x-www-form-urlencoded"],
        "paths":{"/a/{id}?b={id}":{"put":{"parameters":[{"name":"t","in":"header","type":"array","collectionFormat":"pipes","items":{"type":"integer"}},
        {"name":"f","in":"formData","required":true}],"responses":{"default":{"schema":{"type":"file"}}}}}}}"##,
];

fn catalog_of(spec: &Value) -> Option<Catalog> {
    let auth = json!({"type": "bearer", "token": "t"});
    let entry =
        json!({"name": "a", "spec": "http://a.example/spec", "methods": ["*"], "auth": auth});
    let (config, _) = Api::from_flags(&entry, Path::new("/")).unwrap();
    let document = Document::new(spec.clone(), config.spec.parse().unwrap(), Vec::new());
    Catalog::of(&document.ok()?, &config).ok()
}

fn request_each(catalog: &Catalog, arguments: &Object) {
    for operation in &catalog.operations {
        if let Ok(request) = Request::of(operation, arguments, &[]) {
            assert_eq!(
                request.url.origin(),
                operation.base.as_ref().unwrap().origin()
            );
        }
    }
}

#[test]
fn any_spec_gives_tools_with_distinct_names() {
    mcpx_fuzz::json(SPECS, |spec| {
        let Some(catalog) = catalog_of(spec) else {
            return;
        };
        let mut names = std::collections::HashSet::new();
        assert!(catalog.operations.iter().all(|it| names.insert(&it.name)));
        let arguments = Object::open(&mcpx_wire::to_json(&spec["arguments"]));
        request_each(&catalog, &arguments.unwrap_or_default());
    });
}

#[test]
fn any_arguments_keep_a_request_at_its_origin() {
    let specs: Vec<_> = SPECS
        .iter()
        .map(|it| it.parse::<Value>().unwrap())
        .collect();
    let catalogs: Vec<_> = specs.iter().map(|it| catalog_of(it).unwrap()).collect();
    let samples: Vec<_> = specs.iter().map(|it| it["arguments"].to_string()).collect();
    mcpx_fuzz::text(
        &samples.iter().map(String::as_str).collect::<Vec<_>>(),
        |text| {
            if let Ok(arguments) = serde_json::from_str(text) {
                catalogs.iter().for_each(|it| request_each(it, &arguments));
            }
        },
    );
}

// Each of these would take minutes or all the memory, if its work grew faster than its spec.

fn with_paths(paths: Value) -> Value {
    json!({"openapi": "3.1.0", "paths": paths})
}

#[test]
fn defaults_that_name_other_variables_are_filled_in_up_to_8_kib() {
    let doubling = |n: usize| {
        (
            format!("v{n}"),
            json!({"default": format!("{{v{0}}}{{v{0}}}", n + 1)}),
        )
    };
    let path_after = |end| {
        let mut spec = with_paths(json!({"/": {"get": {}}}));
        let variables = Value::from_iter((10..end).map(doubling));
        spec["servers"] = json!([{"url": "http://a.example/{v10}", "variables": variables}]);
        let base = catalog_of(&spec).unwrap().operations.remove(0).base;
        base.unwrap().path().replace("%7B", "{").replace("%7D", "}")
    };
    assert_eq!(path_after(12), format!("/{}", "{v12}".repeat(4)));
    assert_eq!(path_after(90), format!("/{}", "{v20}".repeat(1024)));
}

#[test]
fn a_wide_union_that_holds_itself_is_searched_once() {
    let union = json!({"$ref": "#/union"});
    let parameter = json!({"name": "q", "in": "query", "schema": union});
    let mut spec = with_paths(json!({"/": {"get": {"parameters": [parameter]}}}));
    spec["union"] = json!({"anyOf": vec![union; 2000]});
    assert!(!catalog_of(&spec).unwrap().operations[0].params[0].takes_object);
}

#[test]
fn many_uses_of_one_name_are_numbered_in_order() {
    let mut names = super::catalog::Names::default();
    assert!(names.take("a_3"));
    let all = Vec::from_iter((0..100_000).map(|_| names.unique("a")));
    assert_eq!(
        [&all[0], &all[1], &all[2], &all[99_999]],
        ["a", "a_2", "a_4", "a_100001"]
    );
}
