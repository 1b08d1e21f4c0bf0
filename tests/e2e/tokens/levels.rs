//! Who gets in, and what each level may do.

use mcpx_harness::{Fake, Http, Item, World, claim, json};

use super::{assert_refused, bearing, call, called, code_mode, create, exec, raw, revoke};
use super::{routes, serving};
use crate::column;

/// What each level adds. All other ops need admin.
const OPS: [(&str, &str); 3] = [
    (
        "read",
        "health openapi namespaces tools search types client globals catalog history prompts prompt \
         resources resource resource_templates complete diagnose recipes recipe questions question \
         settle_question poll_ask answer_ask abandon_ask tasks task task_result cancel_task artifacts \
         artifact log stats events release_session",
    ),
    (
        "call",
        "call begin_ask start_task add_artifact delete_artifact log_record",
    ),
    ("exec", "exec run_recipe intent"),
];

/// No op takes this request, so none is carried out.
fn knock(http: &Http, method: &str, path: &str) -> u16 {
    let path = format!("{path}?nonsense=1");
    http.send(method, &path, "").response().status
}

#[test]
fn without_a_valid_token_only_health_answers_and_another_user_has_no_socket() {
    let world = serving(Fake::tools(["work"]));
    let mut routes = routes(&world);
    for route in ["POST /mcp", "GET /mcp", "DELETE /mcp", "GET /sse", "GET /x"] {
        let (method, path) = route.split_once(' ').unwrap();
        routes.push((String::new(), method.to_owned(), path.to_owned()));
    }
    let tcp = world.tcp();
    let revoked = create(&world, "revoked --level admin");
    revoke(&world, "revoked");

    claim("promise:auth.every-route");
    for stranger in [tcp.clone(), tcp.bearer("mcpx_guess"), tcp.bearer(&revoked)] {
        for (name, method, path) in &routes {
            let expected = if name == "health" { 200 } else { 401 };
            let status = stranger.send(method, path, "").response().status;
            assert_eq!(status, expected, "{method} {path}");
        }
    }
    assert_refused(tcp.get("/v1/tools"), 401, "a bearer token is needed");
    let prying = tcp.header("x-mcpx-settings", json!({"pool.max": 1}));
    assert_eq!(prying.get("/v1/health").ok()["ok"], true);

    let world = World::new();
    let daemon = world
        .mcpx(["daemon"])
        .env("MCPX_DEBUG_SOCKET_USER", "54321");
    let socket = Http::unix(world.start_daemon_with(daemon));
    for (_, method, path) in &routes {
        assert_eq!(knock(&socket, method, path), 403, "{method} {path}");
    }
    assert_refused(socket.get("/v1/status"), 403, "only the user who started");
}

#[test]
fn each_route_is_open_to_its_level_and_closed_below() {
    let world = serving(Fake::new());
    let (routes, mut open) = (routes(&world), Vec::new());
    for (level, added) in OPS {
        open.extend(added.split_whitespace());
        let http = bearing(&world, &format!("{level} --level {level}"));
        for (name, method, path) in &routes {
            let is_refused = knock(&http, method, path) == 403;
            assert_eq!(is_refused, !open.contains(&&**name), "{level}: {name}");
        }
        assert_eq!(http.get("/v1/settings/autonomy.max").ok()["value"], "run");
        assert_refused(http.get("/v1/servers"), 403, "GET /v1/servers needs admin");
    }
}

#[test]
fn an_admin_token_manages_the_daemon_and_only_the_owner_has_sql() {
    let world = serving(Fake::new());
    let admin = bearing(&world, "ops --level admin");
    let server = json!({"name": "added", "command": "true"});
    admin.post("/v1/servers", server).ok();
    let limit = admin.put("/v1/settings/search.limit", json!({"value": 3}));
    assert_eq!(limit.ok()["value"], 3);

    let query = json!({"query": "SELECT count(*) FROM log"});
    assert_refused(admin.post("/v1/log/sql", &query), 403, "not the owner's");
    let owner = world.tcp().bearer(&world.owner_token());
    owner.post("/v1/log/sql", &query).ok();
}

#[test]
fn code_mode_offers_the_tools_of_a_level() {
    let world = serving(Fake::tools(["work"]));
    let reading = [
        "mcpx_namespaces",
        "mcpx_search",
        "mcpx_catalog",
        "mcpx_types",
    ];
    let all = [
        &reading[..],
        &["mcpx_call_readonly", "mcpx_call", "mcpx_exec", "mcpx_run"],
    ]
    .concat();
    for (level, count) in [("read", 4), ("call", 6), ("exec", 8)] {
        let mut mcp = code_mode(&bearing(&world, &format!("{level} --level {level}")));
        let tools = mcp.list("tools/list", "tools").into();
        let offered = [&all[..count], &["mcpx_artifact"]].concat();
        assert_eq!(column(&tools, "name"), json!(offered));
        let answer = mcp.call("mcpx_exec", json!({"source": "1"}));
        assert_eq!(answer.raw.contains("needs exec"), level != "exec");
    }
}

#[test]
fn a_token_is_held_to_its_tools_and_its_level_on_every_path_until_it_is_revoked() {
    let world = serving(Fake::tools(["get_a", "drop"]).with(Item::prompt("hint")));
    let through = |tool| json!({"namespace": "fake", "tool": tool});

    let reader = bearing(&world, "reader --level read");

    claim("promise:auth.token-limits");
    assert_refused(call(&reader, "fake.get_a"), 403, "has the level read");
    let script = json!({"source": "tools.fake.get_a()"});
    reader.post("/v1/exec", &script).assert_status(403);
    let (mut gateway, mut direct) = (code_mode(&reader), raw(&reader));
    let refusal = gateway.call("mcpx_call", through("get_a"));
    assert!(refusal.error().to_string().contains("needs call"));
    assert!(gateway.call("mcpx_exec", &script).error().is_object());
    assert!(direct.call("fake_get_a", "{}").error().is_object());
    assert_eq!(direct.list("tools/list", "tools").len(), 2);
    let prompt = json!({"name": "fake_hint"});
    direct.request("prompts/get", prompt).result();

    let getter = bearing(&world, "getter --level exec --tools *.get_*");
    assert_refused(call(&getter, "fake.drop"), 403, "limited to *.get_*");
    for path in ["/v1/tasks", "/v1/ask"] {
        (getter.post(path, super::target("fake.drop"))).assert_status(403);
    }
    let (mut gateway, mut direct) = (code_mode(&getter), raw(&getter));
    let refusal = gateway.call("mcpx_call", through("drop"));
    assert!(refusal.error().to_string().contains("limited to *.get_*"));
    assert!(direct.call("fake_drop", "{}").error().is_object());
    let hidden = "await call('fake.' + ['dr', 'op'].join(''), {})";
    assert_eq!(exec(&getter, hidden)["exitCode"], 1);
    let refusal = gateway.call("mcpx_exec", json!({"source": hidden}));
    assert_eq!(refusal.result()["isError"], true);
    assert!(called(&world).is_empty());

    call(&getter, "fake.get_a").ok();
    assert_eq!(direct.call("fake_get_a", "{}").text(), "get_a");
    assert_eq!(exec(&getter, "tools.fake.get_a()")["result"], "get_a");
    revoke(&world, "getter");
    call(&getter, "fake.get_a").assert_status(401);
    direct.http().post("/mcp", "{}").assert_status(401);
    assert_eq!(called(&world).len(), 3);
}

#[test]
fn a_token_may_lower_a_limit_and_not_lift_one() {
    let world = serving(Fake::tools(["work"]));
    let http = bearing(&world, "ci --level exec");
    let with = |settings| http.header("x-mcpx-settings", settings).get("/v1/tools");
    with(json!({"exec.maxMemory": "1MiB", "pool.callTimeout": "1m", "search.limit": 99})).ok();
    for settings in [
        json!({"exec.maxMemory": "0"}),
        json!({"artifacts.ttl": "0"}),
        json!({"pool.callTimeout": "1h"}),
        json!({"paths.scripts": ["/"]}),
        json!({"prompt.model": "dearer"}),
    ] {
        assert_refused(with(settings), 403, "needs the level admin");
    }
    assert_refused(with(json!({"pool.max": 1})), 403, "of the whole daemon");
    let timed = |time| json!({"source": "1", "options": {"timeout": time}});
    http.post("/v1/exec", timed("1h")).assert_status(403);
    assert_eq!(http.post("/v1/exec", timed("1m")).ok()["result"], 1);
}
