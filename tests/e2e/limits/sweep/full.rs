//! Those that take a debug build many seconds each, and so run only under the profile `full`.

use std::fs;

use mcpx_harness::{Fake, Revision, Run, Step, Transport, Value, Via, World, contains, json};

use super::{TOO_LARGE, filled};
use crate::limits::{MIB, count, numbered_site, padded, refuses, with_pager};
use crate::sandbox::under;

/// Its stdout, with none of the harness's deadlines.
#[track_caller]
fn patiently(run: Run) -> String {
    let output = run.into_command().output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_spec_may_be_64_mib_and_4096_files() {
    let world = World::new();
    let list = || world.mcpx(["api", "--spec", "0.json", "--base-url", "http://127.0.0.1"]);
    let start = r#"{"openapi":"3.0.3","paths":{"/a":{"get":{"operationId":"found"}}},"x":"#;
    world.write("0.json", filled(start, 64 * MIB + 1));
    refuses(list(), 1, TOO_LARGE);
    world.write("0.json", filled(start, 64 * MIB));
    assert!(patiently(list()).contains("found"));

    // With the spec's own, these are one too many.
    let paths = Value::from_iter((1..=4096).map(|number| {
        let file = format!("{number}.json");
        fs::write(world.work_dir().join(&file), r#"{"get":{}}"#).unwrap();
        (format!("/{number}"), json!({"$ref": file}))
    }));
    world.write(
        "0.json",
        json!({"openapi": "3.0.3", "paths": paths}).to_string(),
    );
    let listed = list().args(["--json"]).assert();
    let tools = serde_json::from_slice(&listed.get_output().stdout).unwrap();
    listed.stderr(contains("past the limit of 4096 files"));
    assert_eq!(count(&tools), 4095);
}

#[test]
fn an_artifact_may_be_47_mib() {
    let world = World::new();
    let put = |bytes| {
        world.write("big", "x".repeat(bytes));
        world.mcpx(["artifact", "put", "big"])
    };
    refuses(put(47 * MIB + 1), 2, "over 47 MiB");
    patiently(put(47 * MIB));
    assert_eq!(
        patiently(world.mcpx(["artifact", "get", "big"])).len(),
        47 * MIB
    );
}

#[test]
fn a_script_may_read_a_file_of_64_mib() {
    let world = World::new();
    let read = |bytes| {
        world.write("big", "x".repeat(bytes));
        under("read", &world, "(await Deno.readTextFile('big')).length")
    };
    refuses(read(64 * MIB + 1), 1, TOO_LARGE);
    assert_eq!(patiently(read(64 * MIB)).trim().parse(), Ok(64 * MIB));
}

#[test]
fn a_script_may_fetch_a_response_of_64_mib() {
    let site = numbered_site(|bytes| format!("200 OK\r\n\r\n{}", "x".repeat(bytes)));
    let world = World::new();
    let fetch = |bytes| {
        let source = format!(
            "(await (await fetch('{}/{bytes}')).text()).length",
            site.url
        );
        under("net", &world, &source)
    };
    refuses(fetch(64 * MIB + 1), 1, TOO_LARGE);
    assert_eq!(patiently(fetch(64 * MIB)).trim().parse(), Ok(64 * MIB));
}

#[test]
fn a_scripts_source_may_be_64_mib() {
    let world = World::new();
    let run = |bytes| {
        world.write("big.ts", padded("7", bytes));
        world.mcpx(["run", "big.ts"])
    };
    refuses(run(64 * MIB + 1), 1, TOO_LARGE);
    assert_eq!(patiently(run(64 * MIB)), "7\n");
}

#[test]
fn no_page_of_a_list_is_asked_for_after_256_mib() {
    for (padding, is_whole) in [(8 * MIB - 200, true), (8 * MIB, false)] {
        let world = with_pager(33);
        world.set("pool.startTimeout", "10m");
        world.write("padding", " ".repeat(padding));
        let listing = world.mcpx(["ls", "pager"]).into_command().output().unwrap();
        let said = String::from_utf8_lossy(&listing.stderr);
        assert_eq!(listing.status.success(), is_whole, "{said}");
        assert_eq!(said.contains("or 256 MiB"), !is_whole, "{said}");
    }
}

#[test]
fn a_daemon_parks_1024_calls() {
    let world = World::with_server(Fake::tool("ask", [Step::ask_name()]).over(Transport::Http));
    let mut mcp = world.raw_client(Via::Http, Revision::Jul2026, json!({"elicitation": {}}));
    for _ in 0..1024 {
        let round = mcp.call("fake_ask", "{}");
        // Open questions have the same limit, and would reach it first.
        for id in round.result()["inputRequests"].as_object().unwrap().keys() {
            (world.http())
                .post(&format!("/v1/elicit/{id}/decline"), "{}")
                .ok();
        }
    }
    let refusal = mcp.call("fake_ask", "{}").error().to_string();
    assert!(refusal.contains("1024 calls wait"), "{refusal}");
}
