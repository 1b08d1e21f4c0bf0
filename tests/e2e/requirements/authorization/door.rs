//! The tokens that mcpx takes from its own callers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use mcpx_harness::{Fake, Http, Item, Mcp, Response, Revision, Step, Transport, Value, World};
use mcpx_harness::{claim, each_revision, gap, json, wait_until};

use crate::oauth::files_in;
use crate::tokens::{bearing, called, create, revoke, serving};

const RAW: &str = "/mcp?codemode=false";
const CALL: &str = "tools/call";

/// A caller who has just called `fake_work`.
#[track_caller]
fn working(http: &Http, revision: Revision) -> Mcp {
    let mut mcp = Mcp::over_http(http.clone(), RAW).ready_at(revision, json!({}));
    assert_eq!(mcp.call("fake_work", "{}").text(), "work");
    mcp
}

/// A request that is sound in all but who makes it.
#[track_caller]
fn ask(http: &Http, revision: Revision, path: &str, method: &str, mut params: Value) -> Response {
    let name = params
        .get("name")
        .unwrap_or(&params["uri"])
        .as_str()
        .unwrap();
    let http = (http.header("Accept", "application/json, text/event-stream"))
        .header("MCP-Protocol-Version", revision.as_str())
        .header("Mcp-Method", method)
        .header("Mcp-Name", name);
    if revision.is_modern() {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": revision.as_str(),
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        });
    }
    http.post(
        path,
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
    )
}

/// The parameters of a call in code mode.
fn through(namespace: &str, tool: &str) -> Value {
    json!({"name": "mcpx_call", "arguments": {"namespace": namespace, "tool": tool}})
}

/// A call of `fake.work` in code mode.
#[track_caller]
fn knock(http: &Http, revision: Revision) -> Response {
    ask(http, revision, "/mcp", CALL, through("fake", "work"))
}

#[track_caller]
fn assert_challenged(refusal: Response, status: u16, error: &str) -> Response {
    let challenge = format!(r#"Bearer realm="mcpx", error="{error}""#);
    let refusal = refusal.assert_status(status);
    assert_eq!(refusal.header("www-authenticate"), Some(&*challenge));
    refusal
}

each_revision!(
    a_request_with_no_token_gets_401,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]));
        let tcp = world.tcp();
        working(&tcp.bearer(&create(&world, "ci")), revision);
        claim("requirement:server.auth.missing-token-401");
        for stranger in [tcp.clone(), tcp.header("Authorization", "Basic YTpi")] {
            let refusal = knock(&stranger, revision).assert_status(401);
            assert_eq!(
                refusal.header("www-authenticate"),
                Some(r#"Bearer realm="mcpx""#)
            );
        }
    }
);

each_revision!(
    an_unknown_or_expired_token_gets_401_and_a_challenge,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]));
        let (tcp, expired) = (world.tcp(), create(&world, "brief --expires 1ms"));
        working(&tcp.bearer(&create(&world, "ci")), revision);
        wait_until("the token to expire", || {
            (world.mcpx(["auth", "token", "list"]).stdout()).contains("expired")
        });
        claim("requirement:server.auth.bad-token-401");
        claim("requirement:server.auth.challenge");
        for secret in ["mcpx_unknown", "a-b.c~d+e/f==", &expired] {
            assert_challenged(knock(&tcp.bearer(secret), revision), 401, "invalid_token");
        }
    }
);

each_revision!(
    a_malformed_authorization_gets_400,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]));
        let (tcp, secret) = (world.tcp(), create(&world, "ci"));
        working(&tcp.bearer(&secret), revision);
        let spaced = format!("Bearer {secret} more");
        let twice = format!("Bearer {secret}\r\nAuthorization: Bearer {secret}");
        claim("requirement:server.auth.malformed-400");
        for header in [
            "",
            "Bearer",
            "Bearer ${TOKEN}",
            "bearer é",
            "Bearer =",
            &spaced,
            &twice,
        ] {
            let refusal = knock(&tcp.header("Authorization", header), revision);
            assert_challenged(refusal, 400, "invalid_request");
        }
        assert_eq!(called(&world).len(), 1);
    }
);

each_revision!(
    a_token_counts_only_in_the_header,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]));
        let (tcp, secret) = (world.tcp(), create(&world, "ci"));
        let session = working(&tcp.bearer(&secret), revision);
        claim("requirement:server.auth.safe-practice");
        let path = format!("/mcp?access_token={secret}");
        ask(&tcp, revision, &path, CALL, through("fake", "work")).assert_status(401);
        let tokenless = session.http().header("Authorization", "Basic YTpi");
        knock(&tokenless, revision).assert_status(401);
    }
);

each_revision!(
    a_token_is_checked_at_each_request,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]));
        let (tcp, secret) = (world.tcp(), create(&world, "ci"));
        let session = Mcp::over_http(tcp.bearer(&secret), "/mcp").ready_at(revision, json!({}));
        claim("requirement:server.auth.token-validated");
        let answer = knock(session.http(), revision).ok();
        assert_eq!(answer["result"]["content"][0]["text"], "work");
        knock(&session.http().bearer(&format!("{secret}0")), revision).assert_status(401);
        revoke(&world, "ci");
        knock(session.http(), revision).assert_status(401);
    }
);

each_revision!(
    another_gateways_token_reaches_nothing_and_learns_nothing,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]).over(Transport::Http));
        let (tcp, foreign) = (world.tcp(), create(&World::new(), "ci"));
        let own = create(&world, "ci");
        claim("requirement:server.auth.own-tokens-only");
        claim("requirement:server.auth.checked-first");
        claim("requirement:server.auth.no-transit");
        let refusal = knock(&tcp.bearer(&foreign), revision).assert_status(401);
        let said = refusal.text();
        assert!(!said.contains("fake") && !said.contains("work"), "{said}");
        assert!(called(&world).is_empty());

        working(&tcp.bearer(&own), revision);
        // On the socket no token is needed, so one that is sent all the same is not even read.
        working(&world.http().bearer(&foreign), revision);
        let seen = format!("{:?}", world.fake().events());
        assert!(!seen.contains(&foreign), "{seen}");
    }
);

each_revision!(
    a_server_gets_the_gateways_token_and_never_the_callers,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]).oauth(json!({})));
        world.add_server("open", Fake::tools(["work"]).over(Transport::Http));
        world.add_server("program", Fake::tool("work", [Step::Process]));
        world.log_in("fake");
        let (tcp, secret) = (world.tcp(), create(&world, "ci"));
        claim("requirement:server.auth.no-passthrough");
        let mut mcp = working(&tcp.bearer(&secret), revision);
        assert_eq!(mcp.call("open_work", "{}").text(), "work");
        let process = mcp.call("program_work", "{}").result().to_string();

        let call = world.fake().headers("tools/call").remove(0);
        assert_eq!(call["authorization"], "Bearer access-token-0001");
        assert!(
            world
                .upstream("open")
                .heads()
                .iter()
                .all(|it| it["headers"]["authorization"].is_null())
        );
        let seen = ["fake", "open", "program"].map(|it| world.upstream(it).events());
        assert!(!format!("{seen:?}{process}").contains(&secret));
    }
);

#[track_caller]
fn assert_forbidden(refusal: Response, cause: &str) {
    let answer = assert_challenged(refusal, 403, "insufficient_scope").json();
    assert_eq!(answer["id"], 1);
    let message = answer["error"]["message"].as_str().unwrap();
    assert!(message.contains(cause), "{message}");
}

each_revision!(
    what_a_token_may_not_do_gets_403_and_its_session_goes_on,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work", "drop"]));
        world.add_server("other", Fake::tools(["work"]));
        let reader = bearing(&world, "reader --level read");
        let worker = bearing(&world, "worker --tools fake.work");
        let mut mcp = Mcp::over_http(worker.clone(), "/mcp").ready_at(revision, json!({}));
        let named = |name| json!({"name": name});

        claim("requirement:server.auth.forbidden-403");
        assert_forbidden(knock(&reader, revision), "has the level read");
        for (http, path, params, cause) in [
            (&reader, RAW, named("fake_work"), "has the level read"),
            (&worker, RAW, named("fake_drop"), "leaves out `fake.drop`"),
            (&worker, RAW, named("other_work"), "leaves out `other_work`"),
            (&worker, RAW, named("none_work"), "leaves out `none_work`"),
            (mcp.http(), "/mcp", named("mcpx_exec"), "needs exec"),
            (
                mcp.http(),
                "/mcp",
                through("fake", "drop"),
                "leaves out `fake.drop`",
            ),
            (
                mcp.http(),
                "/mcp",
                through("other", "work"),
                "leaves out `other`",
            ),
        ] {
            let mut as_task = params.clone();
            as_task["task"] = json!({});
            for params in [params, as_task] {
                assert_forbidden(ask(http, revision, path, CALL, params), cause);
            }
        }
        for (method, params, cause) in [
            ("prompts/get", named("fake_hint"), "need `fake.*`"),
            (
                "resources/read",
                json!({"uri": "mcpx://fake/note://a"}),
                "need `fake.*`",
            ),
            (
                "resources/read",
                json!({"uri": "mcpx://other/note://a"}),
                "leaves out `other`",
            ),
        ] {
            assert_forbidden(ask(mcp.http(), revision, "/mcp", method, params), cause);
        }
        assert!(called(&world).is_empty());
        assert_eq!(mcp.request(CALL, through("fake", "work")).text(), "work");
    }
);

#[test]
fn a_batch_gets_403_only_if_all_of_it_is_forbidden() {
    let world = serving(Fake::tools(["work", "drop"]));
    let worker = bearing(&world, "worker --tools fake.work");
    let call = |id, tool| json!({"jsonrpc": "2.0", "id": id, "method": CALL, "params": through("fake", tool)});
    for (tool, status) in [("drop", 403), ("work", 200)] {
        let answers = worker.post("/mcp", json!([call(1, "drop"), call(2, tool)]));
        assert_eq!(
            answers
                .assert_status(status)
                .json()
                .as_array()
                .unwrap()
                .len(),
            2
        );
    }
}

#[test]
fn the_port_that_takes_tokens_has_tls() {
    let endpoint = || {
        let world = serving(Fake::new());
        world.start_daemon();
        let status = world.mcpx(["status", "--json"]).json();
        status["endpoint"].as_str().unwrap().to_owned()
    };
    gap("auth.no-tls", endpoint, |it| {
        assert!(it.starts_with("https://"))
    });
}

each_revision!(
    a_level_allows_all_that_those_below_it_do,
    [Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]).with(Item::prompt("hint")));
        claim("requirement:server.auth.levels-nest");
        for level in ["read", "call", "exec", "admin"] {
            let http = bearing(&world, &format!("{level} --level {level}"));
            let mut mcp = Mcp::over_http(http, RAW).ready_at(revision, json!({}));
            let is_refused = mcp.call("fake_work", "{}").json.get("error").is_some();
            assert_eq!(is_refused, level == "read", "{level}");
            mcp.request("prompts/get", json!({"name": "fake_hint"}))
                .result();
        }
    }
);

each_revision!(
    a_token_that_has_been_used_is_in_no_file,
    [Jun2025, Nov2025, Jul2026],
    |revision| {
        let quoting = Item::tool("quote").steps([Step::ToolError("bad {key}".into())]);
        let world = serving(Fake::tools(["work"]).with(quoting));
        claim("requirement:server.auth.token-storage");
        let (tcp, secret) = (world.tcp(), create(&world, "ci"));
        assert!(secret.starts_with("mcpx_"), "{secret}");
        (working(&tcp.bearer(&secret), revision).call("fake_quote", json!({"key": secret})))
            .result();
        world.mcpx(["stop"]).stdout();

        for file in files_in(world.state_dir()) {
            let bytes = fs::read(&file).unwrap_or_default();
            let text = format!("{file:?} {}", String::from_utf8_lossy(&bytes));
            assert!(!text.contains(&secret["mcpx_".len()..]), "{file:?}");
        }
        for name in ["token", "tokens"] {
            let metadata = world.state_dir().join(name).metadata().unwrap();
            assert_eq!(metadata.permissions().mode() & 0o077, 0, "{name}");
        }
    }
);

each_revision!(
    the_socket_serves_only_its_own_user,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = World::with_server(Fake::tools(["work"]));
        working(&world.http(), revision);
        claim("requirement:server.auth.other-transports");
        let mode = world
            .start_daemon()
            .metadata()
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o077, 0);

        let world = World::with_server(Fake::tools(["work"]));
        let daemon = (world.mcpx(["daemon"])).env("MCPX_DEBUG_SOCKET_USER", "54321");
        knock(&Http::unix(world.start_daemon_with(daemon)), revision).assert_status(403);
        assert!(called(&world).is_empty());
    }
);
