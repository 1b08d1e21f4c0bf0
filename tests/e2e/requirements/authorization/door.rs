//! The tokens that mcpx takes from its own callers.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use mcpx_harness::{Fake, Http, Item, Mcp, Response, Revision, Step, Transport, World};
use mcpx_harness::{claim, each_revision, gap, json, wait_until};

use crate::oauth::files_in;
use crate::tokens::{bearing, called, create, revoke, serving};

const RAW: &str = "/mcp?codemode=false";

/// A caller who has just called `fake_work`.
#[track_caller]
fn working(http: &Http, revision: Revision) -> Mcp {
    let mut mcp = Mcp::over_http(http.clone(), RAW).ready_at(revision, json!({}));
    assert_eq!(mcp.call("fake_work", "{}").text(), "work");
    mcp
}

/// A call of `fake_work` that is sound in all but who makes it.
#[track_caller]
fn knock(http: &Http, revision: Revision, path: &str) -> Response {
    let mut params = json!({"name": "fake_work", "arguments": {}});
    if revision.is_modern() {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": revision.as_str(),
            "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        });
    }
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    (http.header("Accept", "application/json, text/event-stream"))
        .header("MCP-Protocol-Version", revision.as_str())
        .header("Mcp-Method", "tools/call")
        .header("Mcp-Name", "fake_work")
        .post(path, call)
}

each_revision!(
    a_missing_unknown_or_expired_token_gets_401_and_a_challenge,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]));
        let (tcp, expired) = (world.tcp(), create(&world, "brief --expires 1ms"));
        working(&tcp.bearer(&create(&world, "ci")), revision);
        wait_until("the token to expire", || {
            (world.mcpx(["auth", "token", "list"]).stdout()).contains("expired")
        });
        claim("requirement:server.auth.missing-token-401");
        let missing = knock(&tcp, revision, RAW).assert_status(401);
        claim("requirement:server.auth.bad-token-401");
        let bad = ["mcpx_unknown", &expired]
            .map(|it| knock(&tcp.bearer(it), revision, RAW).assert_status(401));
        claim("requirement:server.auth.challenge");
        assert_eq!(
            missing.header("www-authenticate"),
            Some(r#"Bearer realm="mcpx""#)
        );
        for refusal in bad {
            let challenge = refusal.header("www-authenticate");
            assert_eq!(
                challenge,
                Some(r#"Bearer realm="mcpx", error="invalid_token""#)
            );
        }
    }
);

each_revision!(
    a_token_counts_only_in_the_header_and_is_checked_at_each_request,
    [Mar2025, Jun2025, Nov2025, Jul2026],
    |revision| {
        let world = serving(Fake::tools(["work"]));
        let (tcp, secret) = (world.tcp(), create(&world, "ci"));
        let session = working(&tcp.bearer(&secret), revision);
        claim("requirement:server.auth.safe-practice");
        knock(&tcp, revision, &format!("{RAW}&access_token={secret}")).assert_status(401);
        knock(&session.http().header("Authorization", ""), revision, RAW).assert_status(401);

        claim("requirement:server.auth.token-validated");
        knock(session.http(), revision, RAW).assert_status(200);
        knock(&session.http().bearer(&format!("{secret}0")), revision, RAW).assert_status(401);
        revoke(&world, "ci");
        knock(session.http(), revision, RAW).assert_status(401);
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
        let refusal = knock(&tcp.bearer(&foreign), revision, RAW).assert_status(401);
        claim("requirement:server.auth.checked-first");
        let said = refusal.text();
        assert!(!said.contains("fake") && !said.contains("work"), "{said}");
        assert!(called(&world).is_empty());

        working(&tcp.bearer(&own), revision);
        // On the socket no token is needed, so one that is sent all the same is not even read.
        working(&world.http().bearer(&foreign), revision);
        claim("requirement:server.auth.no-transit");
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
        let mut mcp = working(&tcp.bearer(&secret), revision);
        assert_eq!(mcp.call("open_work", "{}").text(), "work");
        let process = mcp.call("program_work", "{}").result().to_string();

        claim("requirement:server.auth.no-passthrough");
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

#[test]
fn a_token_that_may_not_gets_403() {
    let refused = || {
        let world = serving(Fake::tools(["work"]));
        let reader = bearing(&world, "reader --level read");
        let refusal = knock(&reader, Revision::Jul2026, RAW);
        let status = refusal.status;
        assert!(refusal.text().contains("has the level read"));
        status
    };
    gap("auth.forbidden-on-mcp", refused, |status| {
        assert_eq!(*status, 403);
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
        let (tcp, secret) = (world.tcp(), create(&world, "ci"));
        assert!(secret.starts_with("mcpx_"), "{secret}");
        (working(&tcp.bearer(&secret), revision).call("fake_quote", json!({"key": secret})))
            .result();
        world.mcpx(["stop"]).stdout();

        claim("requirement:server.auth.token-storage");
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
        knock(&Http::unix(world.start_daemon_with(daemon)), revision, RAW).assert_status(403);
        assert!(called(&world).is_empty());
    }
);
