//! What a server may send, and what it may leave unread.

use mcpx_harness::{Fake, Item, MockServer, Revision, Step, Via, World, json, raw};

use super::{KIB, MIB, count, nested, numbered_site, padded, refuses, with_pager};
use crate::column;

#[test]
fn a_servers_message_may_nest_512_levels() {
    // The message and its `result` are two more.
    let tool = |name, levels| {
        let result = format!(r#"{{"content":[],"a":{}}}"#, nested(levels));
        Item::tool(name).steps([Step::Result(raw(result))])
    };
    let world = World::with_server(Fake::new().with(tool("at", 510)).with(tool("past", 511)));
    refuses(world.mcpx(["call", "fake.past"]), 1, "limit of 512 levels");
    let whole = world.mcpx(["call", "fake.at", "--raw"]).stdout();
    assert!(whole.contains(&nested(510)));
}

#[test]
fn a_list_may_have_2000_pages() {
    let listed = with_pager(2000).mcpx(["ls", "pager", "--json"]).json();
    assert_eq!(count(&listed), 2000);
    refuses(with_pager(2001).mcpx(["ls", "pager"]), 1, "past 2000 pages");
}

#[test]
fn a_burst_of_20_reports_of_progress_passes_whole_and_so_does_the_last() {
    let report = |progress| Step::Progress {
        progress,
        total: Some(500),
        message: None,
    };
    let world = World::with_server(Fake::tool("work", (1..=500).map(report)));
    let mut mcp = world.raw_client(Via::Http, Revision::Nov2025, json!({}));
    let call = json!({"name": "fake_work", "_meta": {"progressToken": 1}});
    mcp.request("tools/call", call).result();
    let reports = mcp.drain("notifications/progress");
    let heard = Vec::from_iter(
        reports
            .iter()
            .flat_map(|it| it.params()["progress"].as_u64()),
    );
    assert_eq!(heard[..20], Vec::from_iter(1..=20));
    assert_eq!(heard.last(), Some(&500));
    assert!(heard.len() < 500);
}

#[test]
fn the_log_takes_100_stray_lines_of_an_instance() {
    let lines = (1..=101).map(|number| Step::Stdout(format!("stray {number}.")));
    let world = World::with_server(Fake::tool("noisy", lines));
    world.mcpx(["call", "fake.noisy"]).stdout();
    let log = world
        .mcpx(["log", "--kind", "warning", "--limit", "200"])
        .stdout();
    assert_eq!(log.matches("stray ").count(), 100);
    assert!(log.contains("stray 100.") && !log.contains("stray 101."));
}

#[test]
fn a_failure_quotes_the_last_2_kib_of_stderr() {
    let said = format!("<>{}", "x".repeat(2 * KIB - 1));
    let world = World::with_server(Fake::tool(
        "die",
        [Step::Stderr(said.clone()), Step::Exit(1)],
    ));
    let tail = format!("ends with:\n{}", &said[1..]);
    refuses(world.mcpx(["call", "fake.die"]), 1, &tail);
}

#[test]
fn a_request_to_a_server_may_be_redirected_five_times() {
    let site = numbered_site(|left| match left {
        0 => "418 Arrived\r\n\r\n".to_owned(),
        _ => format!("307 Moved\r\nlocation: /{}\r\n\r\n", left - 1),
    });
    let world = World::new();
    for (redirects, cause) in [(5, "HTTP 418"), (6, "redirects more than 5 times")] {
        let entry = json!({"url": format!("{}/{redirects}", site.url), "protocol": "legacy"});
        world.set("mcpServers.far", entry);
        refuses(world.mcpx(["ls", "far"]), 1, cause);
    }
}

#[test]
fn a_call_that_ends_before_its_server_reads_it_is_not_kept_or_sent() {
    // It reads the handshake and the request for its tools, and then waits for the file `go`.
    let script = r#"
        { for line in 1 2 3; do IFS= read -r line; printf '%s\n' "$line"; done
          head -c 1; : > stuck
          until [ -e go ]; do sleep 0.02; done; cat; } | "$@""#;
    let world = World::with_server(Fake::tools(["first", "late", "last"]).through_shell(script));
    world.set("mcpServers.fake.protocol", "legacy");
    world.set("mcpServers.fake.cwd", json!(world.work_dir()));
    let call = |tool| json!({"server": "fake", "tool": tool, "args": {"a": "x".repeat(MIB)}});

    let first = (world.http()).send("POST", "/v1/call", call("first").to_string());
    mcpx_harness::wait_until("a full pipe", || world.work_dir().join("stuck").exists());
    let hasty = (world.http()).header("X-Mcpx-Settings", json!({"pool.callTimeout": "200ms"}));
    hasty.post("/v1/call", call("late")).assert_status(504);
    world.write("go", "");
    first.response().ok();
    world.http().post("/v1/call", call("last")).ok();

    let calls = world.fake().received("tools/call");
    let calls = calls.iter().map(|it| it.params().clone()).collect();
    assert_eq!(column(&calls, "name"), json!(["first", "last"]));
    assert!(world.fake().received("notifications/cancelled").is_empty());
}

#[test]
fn metadata_may_come_close_to_a_mebibyte() {
    let metadata = json!({"metadata": {"padding": "x".repeat(MIB - 2 * KIB)}});
    let world = World::with_server(Fake::tools(["read"]).oauth(metadata));
    world.log_in("fake");
    assert_eq!(world.mcpx(["call", "fake.read"]).stdout(), "read\n");
}

#[test]
fn a_search_of_the_registry_may_take_100_pages_and_16_mib() {
    let world = World::new();
    let search = |pages: u32, bytes: usize| {
        let registry = MockServer::start(move |request| {
            let cursor = request.target().split_once("cursor=");
            let page: u32 = cursor.map_or(1, |(_, it)| it.parse().unwrap());
            let body = match page < pages {
                true => json!({"servers": [], "metadata": {"nextCursor": (page + 1).to_string()}}),
                false => json!({"servers": [{"server": {"name": "io.example/last"}}]}),
            };
            format!("200 OK\r\n\r\n{}", padded(body, bytes))
        });
        world.set("registry.url", registry.url);
        world.mcpx(["registry", "search", "last"])
    };
    assert!(search(100, 99).stdout().contains("io.example/last"));
    refuses(search(101, 99), 1, "over 100 pages");
    assert!(search(2, 8 * MIB).stdout().contains("io.example/last"));
    refuses(search(1, 16 * MIB + 1), 1, "over 16 MiB");
}

#[test]
fn a_server_may_leave_4096_replies_unread() {
    let ping =
        |id: String| json!({"jsonrpc": "2.0", "id": id, "method": "ping"}).to_string() + "\n";
    // The first reply does not fit in the pipe, so it holds up the others.
    let first = ping("x".repeat(2 * MIB));
    let end = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": "that is all"}});
    for pings in [4096, 4097] {
        let world = World::new();
        let others = ping("p".to_owned()).repeat(pings - 1);
        let lines = world.write("lines", format!("{first}{others}{end}\n"));
        let args = json!(["-c", r#"read -r _; cat "$0"; exec sleep 600"#, lines]);
        let entry = json!({"command": "sh", "args": args, "protocol": "legacy"});
        world.set("mcpServers.deaf", entry);
        refuses(world.mcpx(["ls", "deaf"]), 1, "that is all");
        let log = world.mcpx(["log", "--json"]).stdout();
        assert_eq!(log.contains("yet to take 4096 others"), pings > 4096);
    }
}
