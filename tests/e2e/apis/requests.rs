use mcpx_harness::{Value, World, claim, contains, json, json_response};

use super::mock::{echo_api, echo_api_except};
use super::{call, declare, pets, spec, with_api};

fn posting(id: &str, media: &str, described: Value) -> Value {
    let body = json!({"required": true, "content": {media: described}});
    json!({"post": {"operationId": id, "requestBody": body}})
}

#[test]
fn each_parameter_goes_where_the_spec_says_and_is_escaped() {
    let mock = echo_api();
    let parameters = json!([
        {"name": "id", "in": "query"},
        {"name": "tag", "in": "query"},
        {"name": "ids", "in": "query", "explode": false},
        {"name": "filter", "in": "query", "style": "deepObject"},
        {"name": "X-Trace", "in": "header"},
        {"name": "seat", "in": "cookie"},
        {"name": "row", "in": "cookie"},
    ]);
    let item = json!({
        "parameters": [{"name": "id", "in": "path"}],
        "get": {"operationId": "find", "parameters": parameters},
    });
    let world = with_api(&spec(&mock, json!({"/a/{id}/b": item})), json!({}));
    let given = json!({
        "id": "x/../y?z#é", "query_id": "1&b=2 +", "tag": ["p", "q"],
        "ids": [18_446_744_073_709_551_615_u64, "a,b"], "filter": {"age": {"over": 3}},
        "X-Trace": "a b", "seat": "1; admin=1", "row": 7,
    });

    claim("promise:api.parameters-in-place");
    call(&world, "shop.find", given);
    let request = mock.last_request();
    assert_eq!(
        request.line,
        "GET /v2/a/x%2F..%2Fy%3Fz%23%C3%A9/b?id=1%26b%3D2%20%2B&tag=p&tag=q\
         &ids=18446744073709551615,a%2Cb&filter%5Bage%5D%5Bover%5D=3"
    );
    assert_eq!(request.header("x-trace"), "a b");
    assert_eq!(request.header("cookie"), "seat=1%3B%20admin%3D1; row=7");

    for (given, cause) in [
        (json!({"id": ".."}), "`id` cannot be empty, `.` or `..`"),
        (json!({"id": ""}), "`id` cannot be empty"),
        (
            json!({"id": 1, "X-Trace": "a\r\nb: c"}),
            "not a valid HTTP header",
        ),
    ] {
        let refused = world
            .mcpx(["call", "shop.find", &given.to_string()])
            .assert();
        refused.code(1).stderr(contains(cause));
    }
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn the_keys_of_an_object_pass_for_no_other_parameter_and_no_credential() {
    let mock = echo_api();
    let parameters = json!([
        {"name": "word", "in": "query", "schema": {"type": "string"}},
        {"name": "seat", "in": "cookie", "schema": {"type": "string"}},
        {"name": "page", "in": "query", "schema": {"allOf": [{"type": "object"}]}},
    ]);
    let get = json!({"operationId": "find", "parameters": parameters, "security": [{"k": []}]});
    let mut spec = spec(&mock, json!({"/a": {"get": get}}));
    spec["components"]["securitySchemes"]["k"] =
        json!({"type": "apiKey", "in": "query", "name": "key"});
    let world = with_api(&spec, json!({"auth": {"type": "bearer", "token": "t"}}));
    for (given, cause) in [
        (json!({"word": {"all": 1}}), "`word` cannot be an object"),
        (json!({"seat": {"all": 1}}), "`seat` cannot be an object"),
        (json!({"page": {"word": 1}}), "cannot have the key `word`"),
        (json!({"page": {"key": 1}}), "cannot have the key `key`"),
    ] {
        let refused = world
            .mcpx(["call", "shop.find", &given.to_string()])
            .assert();
        refused.code(1).stderr(contains(cause));
    }
    assert!(mock.requests().is_empty());
    let found = call(&world, "shop.find", json!({"page": {"size": 5}}));
    assert_eq!(found["line"], "GET /v2/a?size=5&key=t");
}

#[test]
fn a_missing_parameter_or_body_is_refused_before_any_request() {
    let mock = echo_api();
    let mut item = posting("add", "application/json", json!({}));
    item["parameters"] = json!([{"name": "kind", "in": "query", "required": true}]);
    let paths = json!({"/shelves/{shelf}": item});
    let world = with_api(&spec(&mock, paths), json!({"methods": ["POST"]}));
    let whole = json!({"shelf": 1, "kind": "cat", "body": {"name": "Tom"}});

    claim("promise:api.required-checked");
    for (key, value, cause) in [
        ("kind", Value::Null, "`kind` is missing"),
        ("shelf", Value::Null, "`shelf` is missing"),
        ("body", Value::Null, "`body` is missing"),
        ("knid", json!(1), "unknown argument `knid`"),
    ] {
        let mut given = whole.clone();
        given[key] = value;
        given.as_object_mut().unwrap().retain(|_, it| !it.is_null());
        let refused = world
            .mcpx(["call", "shop.add", &given.to_string()])
            .assert();
        refused.code(1).stderr(contains(cause));
    }
    assert!(mock.requests().is_empty());
    call(&world, "shop.add", whole);
    let request = mock.last_request();
    assert_eq!(request.line, "POST /v2/shelves/1?kind=cat");
    assert_eq!(request.header("content-type"), "application/json");
    assert_eq!(request.body, r#"{"name":"Tom"}"#);
}

#[test]
fn a_body_may_be_a_form_multipart_or_raw() {
    let mock = echo_api();
    let fields =
        json!({"properties": {"meta": {}, "photo": {"type": "string", "format": "binary"}}});
    let deep = json!({"schema": fields, "encoding": {"meta": {"style": "deepObject"}}});
    let paths = json!({
        "/form": posting("form", "application/x-www-form-urlencoded", deep),
        "/parts": posting("parts", "multipart/form-data", json!({"schema": fields})),
        "/raw": posting("raw", "text/csv", json!({})),
    });
    let world = with_api(&spec(&mock, paths), json!({"methods": ["*"]}));
    let send = |tool: &str, body: Value| {
        call(&world, tool, json!({"body": body}));
        mock.last_request()
    };

    let request = send(
        "shop.form",
        json!({"a": "x&y", "meta": {"k": 1}, "tag": [1, 2]}),
    );
    assert_eq!(
        request.header("content-type"),
        "application/x-www-form-urlencoded"
    );
    assert_eq!(request.body, "a=x%26y&meta%5Bk%5D=1&tag=1&tag=2");

    let photo = json!({"filename": "a.png", "contentType": "image/png", "base64": "aGk="});
    let request = send(
        "shop.parts",
        json!({"meta": {"k": 1}, "note": "hello", "photo": photo}),
    );
    assert!(
        request
            .header("content-type")
            .starts_with("multipart/form-data; boundary=")
    );
    for part in [
        "name=\"meta\"\r\nContent-Type: application/json\r\n\r\n{\"k\":1}\r\n",
        "name=\"note\"\r\n\r\nhello\r\n",
        "name=\"photo\"; filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\nhi\r\n",
    ] {
        assert!(request.body.contains(part), "{}", request.body);
    }

    let request = send("shop.raw", json!("a,b\n"));
    assert_eq!(
        (request.header("content-type"), &*request.body),
        ("text/csv", "a,b\n")
    );
}

#[test]
fn an_http_error_exits_one_and_a_bad_spec_says_what_is_wrong() {
    let mock = echo_api_except(|_| Some("404 Not Found\r\n\r\nno such pet".to_owned()));
    let world = World::new();
    let mut apis = Vec::new();
    let specs = [
        ("shop", pets(&mock).to_string(), ""),
        (
            "torn",
            "{\"openapi\": ".to_owned(),
            "is not valid JSON: EOF",
        ),
        ("tabs", "a:\n\t- b: [".to_owned(), "is not valid YAML"),
        ("other", "name: x".to_owned(), "neither an `openapi` nor"),
        ("bare", "openapi: 3.1".to_owned(), "has no `paths`"),
    ];
    for (name, text, _) in &specs {
        apis.push(json!({"name": name, "spec": world.write(name, text)}));
    }
    declare(&world, apis.into());

    claim("promise:api.errors-surface");
    for format in [None, Some("--json")] {
        for line in ["call shop.list-pets", "api --spec shop call list-pets"] {
            let failed = world.mcpx(line.split(' ')).args(format).assert().code(1);
            failed.stderr(contains("HTTP 404 Not Found\nno such pet"));
        }
    }
    let rows = world.mcpx(["ls", "--json"]).json();
    assert_eq!(rows[0]["tools"], 2);
    for (index, (name, _, cause)) in specs.iter().enumerate().skip(1) {
        let row = &rows[index];
        assert!(row["error"].as_str().unwrap().contains(cause), "{row}");
        let failed = world.mcpx(["api", "--spec", name]).assert().code(1);
        failed.stderr(contains(*cause));
    }
}

#[test]
fn a_response_is_json_text_an_image_or_its_status() {
    let mock = echo_api_except(|request| {
        Some(match request.line.rsplit('/').next()? {
            "1" => json_response("[12345678901234567890123]"),
            "2" => "200 OK\r\ncontent-type: text/plain\r\n\r\nplain".to_owned(),
            "3" => "200 OK\r\ncontent-type: image/png\r\netag: e\r\n\r\nhi".to_owned(),
            "4" => "204 No Content\r\n\r\n".to_owned(),
            _ => "302 Found\r\nlocation: 2\r\n\r\n".to_owned(),
        })
    });
    let world = with_api(&pets(&mock), json!({}));
    let get = |id: &str| world.mcpx(["call", "shop.getPetById", id]);
    assert_eq!(get("id=1").stdout(), "[12345678901234567890123]\n");
    assert_eq!(get("id=2").stdout(), "plain\n");
    assert_eq!(get("id=4").stdout(), "HTTP 204 No Content\n");
    assert_eq!(get("id=5").stdout(), "plain\n");
    let image = get("id=3").args(["--raw"]).json();
    assert_eq!(image["content"][0]["data"], "aGk=");
    assert_eq!(image["_meta"]["mcpx/http"]["headers"]["etag"], "e");
}

#[test]
fn a_response_past_the_limit_is_refused() {
    let mock = echo_api_except(|_| Some(json_response("x".repeat(17 << 20))));
    let world = World::new();
    world.write("pets.json", pets(&mock).to_string());
    let run = world
        .mcpx("api call --spec pets.json list-pets".split(' '))
        .assert();
    assert_eq!(run.get_output().status.code(), Some(1));
    run.stderr(contains("the limit of 16 MiB"));
}

#[test]
fn arguments_that_do_not_fit_their_schemas_are_never_sent() {
    let mock = echo_api();
    let named =
        json!({"type": "object", "properties": {"name": {"type": "string", "nullable": true}}});
    let body = json!({"oneOf": [{"$ref": "#/components/schemas/Named"}, {"$ref": "#/components/schemas/Named"}]});
    let post = json!({
        "operationId": "add",
        "parameters": [
            {"name": "count", "in": "query", "schema": {"type": "integer", "maximum": 9}},
            {"name": "kind", "in": "query", "schema": {"enum": ["cat"]}},
            {"name": "odd", "in": "query", "schema": {"type": "string", "pattern": "("}},
        ],
        "requestBody": {"content": {"application/json": {"schema": body}}},
    });
    let mut spec = spec(&mock, json!({"/pets": {"post": post}}));
    spec["components"] = json!({"schemas": {"Named": named}});
    let world = with_api(&spec, json!({"methods": ["*"]}));
    for (name, value) in [
        ("count", json!("all")),
        ("count", json!(10)),
        ("kind", json!("dog")),
        ("body", json!({"name": 7})),
    ] {
        let run = world.mcpx(["call", "shop.add", &json!({name: value}).to_string()]);
        run.assert()
            .code(1)
            .stderr(contains(format!("argument `{name}")));
    }
    assert_eq!(mock.requests().len(), 0);
    call(
        &world,
        "shop.add",
        json!({"count": 9, "kind": null, "odd": "x", "body": {"name": null}}),
    );
    assert_eq!(mock.last_request().line, "POST /v2/pets?count=9&odd=x");
}
