use mcpx_harness::{MockRequest, MockServer, Value, World, claim, contains, json, json_response};

use super::mock::{echo_api, echo_api_except};
use super::{call, declare, spec, with_api};

/// One operation for each scheme, under its name, and `both` and `open`.
fn guarded(mock: &MockServer) -> Value {
    let schemes = json!({
        "inHeader": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "inQuery": {"type": "apiKey", "in": "query", "name": "key"},
        "inCookie": {"type": "apiKey", "in": "cookie", "name": "sid"},
        "basic": {"type": "http", "scheme": "basic"},
        "bearer": {"type": "http", "scheme": "Bearer"},
        "oauth": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}},
    });
    let item = |id: &str, security: Value| {
        let operation = json!({"operationId": id, "security": security});
        (format!("/{id}"), json!({"get": operation}))
    };
    let names = schemes.as_object().unwrap().keys();
    let paths = names
        .map(|name| item(name, json!([{name: ["read"]}])))
        .chain([
            item("both", json!([{"inHeader": [], "basic": []}])),
            item("open", json!([])),
        ]);
    let mut spec = spec(mock, paths.collect());
    spec["components"] = json!({"securitySchemes": schemes});
    spec
}

/// The target, and each header that may hold a credential.
fn credentials(request: &MockRequest) -> String {
    let headers = ["authorization", "x-key", "cookie"].map(|name| request.header(name));
    format!(
        "{} {}",
        request.line.trim_start_matches("GET /v2/"),
        headers.join("|")
    )
}

fn machine() -> Value {
    json!({"type": "oauth", "grant": "client_credentials", "clientId": "me", "clientSecret": "pw"})
}

#[test]
fn each_security_scheme_is_applied_by_a_declaration_and_by_flags() {
    let issue = |request: &MockRequest| {
        (request.line == "POST /token").then(|| json_response(r#"{"access_token":"new"}"#))
    };
    let (mock, world) = (echo_api_except(issue), World::new());
    let file = world.write("spec.json", guarded(&mock).to_string());
    let token = json!({"type": "bearer", "token": "t+1"});
    let basic = json!({"type": "basic", "username": "a", "password": "b"});
    let cases = [
        (token.clone(), "inHeader |t+1|"),
        (
            json!({"type": "header", "name": "key", "value": "k&"}),
            "inQuery?key=k%26 ||",
        ),
        (token.clone(), "inCookie ||sid=t+1"),
        (basic.clone(), "basic Basic YTpi||"),
        (token.clone(), "bearer Bearer t+1||"),
        (
            json!({"type": "oauth", "token": "given"}),
            "oauth Bearer given||",
        ),
        (machine(), "oauth Bearer new||"),
        (
            json!({"inHeader": token, "basic": basic}),
            "both Basic YTpi|t+1|",
        ),
        (token, "open ||"),
    ];
    let entry = |(index, (auth, _)): (usize, &(Value, &str))| json!({"name": format!("a{index}"), "spec": file, "auth": auth});
    declare(&world, cases.iter().enumerate().map(entry).collect());
    let alone = |tool: &str, flag: &str, value: &str| {
        world
            .mcpx(["api", "--spec", "spec.json", flag, value, "call", tool])
            .json();
        credentials(&mock.last_request())
    };

    claim("promise:api.security-schemes");
    for (index, (auth, expected)) in cases.iter().enumerate() {
        let tool = expected.split([' ', '?']).next().unwrap();
        call(&world, &format!("a{index}.{tool}"), json!({}));
        assert_eq!(credentials(&mock.last_request()), *expected);
        assert_eq!(alone(tool, "--auth", &auth.to_string()), *expected);
    }
    let asked = mock
        .requests()
        .into_iter()
        .find(|it| it.line == "POST /token")
        .unwrap();
    assert_eq!(asked.header("authorization"), "Basic bWU6cHc=");
    assert_eq!(asked.body, "grant_type=client_credentials&scope=read");
}

#[test]
fn flags_give_a_token_a_login_and_headers() {
    let (mock, world) = (echo_api(), World::new());
    world.write("spec.json", guarded(&mock).to_string());
    for (flags, expected) in [
        ("inQuery --token ${KEY}", "inQuery?key=hidden ||"),
        ("basic --user a:b", "basic Basic YTpi||"),
        ("open --header X-Key=1 --header Cookie:a=b", "open |1|a=b"),
    ] {
        let run = world.mcpx(["api", "call", "--spec", "spec.json"]);
        run.args(flags.split(' ')).env("KEY", "hidden").json();
        assert_eq!(credentials(&mock.last_request()), expected);
    }
}

#[test]
fn an_issued_token_is_kept_until_it_is_refused() {
    let (mut issued, mut uses) = (0, 0);
    let mock = echo_api_except(move |request| {
        if request.line == "POST /token" {
            issued += 1;
            return Some(json_response(
                json!({"access_token": format!("t{issued}"), "expires_in": 3600}),
            ));
        }
        uses += 1;
        (uses == 3).then(|| "401 No\r\n\r\n".to_owned())
    });
    let world = with_api(&guarded(&mock), json!({"auth": machine()}));
    for _ in 0..3 {
        call(&world, "shop.oauth", json!({}));
    }
    let all = mock.requests();
    let sent = all.iter().map(|it| it.header("authorization"));
    let tokens = Vec::from_iter(sent.filter_map(|it| it.strip_prefix("Bearer ")));
    assert_eq!(tokens, ["t1", "t1", "t1", "t2"]);
}

#[test]
fn credentials_reach_no_other_origin_no_error_and_no_log() {
    let elsewhere = echo_api();
    let away = format!("302 Found\r\nlocation: {}/x\r\n\r\n", elsewhere.url);
    let mock = echo_api_except(move |request| match request.line.contains("inHeader") {
        true => Some(away.clone()),
        false => Some(format!("401 No\r\n\r\nbad key in {}", request.line)),
    });
    let auth = json!({"type": "bearer", "token": "hush/hush"});
    let world = with_api(&guarded(&mock), json!({"auth": auth}));

    let moved = world.mcpx(["call", "shop.inHeader"]).assert().code(1);
    moved.stderr(contains("redirects to another origin"));
    assert!(elsewhere.requests().is_empty());
    let refused = world
        .mcpx(["call", "shop.inQuery", "--json"])
        .assert()
        .code(1);
    let refused = refused.stderr(contains("?key=${auth.token}"));
    let mut said = String::from_utf8_lossy(&refused.get_output().stdout).into_owned();
    for command in ["log", "status", "config"] {
        said += &world.mcpx([command, "--json"]).stdout();
    }
    assert!(said.contains("inQuery") && !said.contains("hush"), "{said}");
}

#[test]
fn a_spec_elsewhere_gets_no_credentials_and_reads_no_file() {
    let (api, world) = (echo_api(), World::new());
    let file = world.write("own.json", r#"{"name": "private", "in": "query"}"#);
    let local = json!({"$ref": format!("file://{}", file.display())});
    let paths = json!({"/a": {"get": {}}, "/b": {"get": {"parameters": [local]}}});
    let text = spec(&api, paths).to_string();
    let site = echo_api_except(move |_| Some(json_response(&text)));
    let list = |base: &str| {
        let flags = ["--spec", &site.url, "--base-url", base, "--token", "hush"];
        world.mcpx(["api"]).args(flags).stdout()
    };
    assert_eq!(list(&api.url), "api.get_a() [read-only]  GET /a\n");
    assert_eq!(site.last_request().header("authorization"), "");
    list(&site.url);
    assert_eq!(site.last_request().header("authorization"), "Bearer hush");
}
