//! The profiles.

use std::os::unix::fs::PermissionsExt;

use mcpx_harness::{ANY_PORT, Fake, Step, World, claim, json};

use super::{denied, exec, fails, site, trying, under};

#[test]
fn none_allows_nothing_and_strict_only_tools() {
    let world = World::with_server(Fake::tools(["get"]));
    world.write("file", "x");

    claim("promise:sandbox.none-means-none");
    let gateway = [
        "tools.fake.get()",
        "call('fake.get')",
        "search('get')",
        "describe()",
        "artifact('a', 'b')",
    ];
    assert_eq!(under("none", &world, &trying(&gateway)).json(), denied(5));
    assert!(world.fake().received("tools/call").is_empty());

    let outside = trying(&[
        "Deno.readTextFile('file')",
        "(await import('node:fs')).readdirSync('.')",
        "Deno.writeTextFile('file', 'y')",
        &format!("fetch('{}')", site::start()),
    ]);
    for profile in ["none", "strict"] {
        assert_eq!(under(profile, &world, &outside).json(), denied(4));
        assert_eq!(under(profile, &world, "process.env").json(), json!({}));
    }
    assert_eq!(exec(&world, &outside).json(), denied(4));
}

#[test]
fn every_profile_but_none_calls_tools() {
    let world = World::with_server(Fake::tool("echo", [Step::Echo]));

    claim("promise:sandbox.read-still-calls");
    for profile in ["strict", "read", "net", "readnet", "all"] {
        let echoed = under(profile, &world, "tools.fake.echo({ n: 1 })").json();
        assert_eq!(echoed, json!({ "n": 1 }), "{profile}");
    }
}

#[test]
fn each_profile_adds_only_what_it_names() {
    let world = World::new();
    world.write("file", "x");
    let fetch = format!("(await fetch('{}')).ok", site::start());
    let source = trying(&["Deno.readTextFile('file')", &fetch, "process.env.KEY"]);
    let seen = |profile| under(profile, &world, &source).env("KEY", "k").json();
    assert_eq!(seen("read"), json!(["x", "PermissionDenied", null]));
    assert_eq!(seen("net"), json!(["PermissionDenied", true, null]));
    assert_eq!(seen("readnet"), json!(["x", true, null]));
    assert_eq!(seen("all"), json!(["x", true, "k"]));
    fails(under("root", &world, "1"), 2, "root");
}

#[test]
fn a_profile_of_the_users_own_names_paths_hosts_and_variables() {
    let (world, allowed, other) = (World::new(), site::start(), site::start());
    let docs = world.write("docs/a", "x").with_file_name("");
    world.write("docs-private/a", "x");
    let host = allowed.trim_start_matches("http://");
    let profiles = json!({ "mine": { "read": [docs], "hosts": [host], "variables": ["APP_*"] } });
    let source = trying(&[
        "Deno.readTextFile('docs/a')",
        &format!("(await fetch('{allowed}')).ok"),
        "process.env",
        "Deno.readTextFile('docs/../docs-private/a')",
        &format!("fetch('{other}')"),
        &format!("fetch('{allowed}/to/{other}')"),
    ]);
    let run = under("mine", &world, &source).env("MCPX_SCRIPT_PROFILES", profiles.to_string());
    let no = "PermissionDenied";
    assert_eq!(
        run.env("APP_KEY", "k").json(),
        json!(["x", true, { "APP_KEY": "k" }, no, no, no])
    );
}

#[test]
fn a_script_cannot_reach_the_daemon_but_through_its_tools() {
    let world = World::new();
    world.set("script.maxPermissions", "readnet");
    let tcp = world
        .set("daemon.port", ANY_PORT)
        .set("auth.mode", "off")
        .tcp();
    let (address, site) = (tcp.host(), site::start());
    let port = address.rsplit(':').next().unwrap();

    claim("promise:sandbox.no-escalation");
    let socket = &world.mcpx(["status", "--json"]).json()["socket"];
    let source = trying(&[
        &format!("fetch('http://{address}/v1/health')"),
        &format!("fetch('http://localhost:{port}/mcp', {{ method: 'POST' }})"),
        &format!("fetch('http://0x7f.1:0{port}/v1/health')"),
        &format!("fetch('{site}/to/http://{address}/v1/health')"),
        &format!("Deno.readFile({socket})"),
        "Deno.readFile('../state/token')",
        "Deno.writeTextFile('.mcpx.json', '{}')",
    ]);
    for side in [None, Some("--remote")] {
        assert_eq!(
            under("readnet", &world, &source).args(side).json(),
            denied(7)
        );
    }
    under("all", &world, "emit('ran')")
        .args(["--remote"])
        .assert()
        .failure()
        .stdout("");
    let health = format!("(await fetch('http://{address}/v1/health')).status");
    assert_eq!(under("all", &world, &health).json(), 200);
}

#[test]
fn the_script_runs_in_the_runtime_that_is_chosen() {
    let world = World::new();
    // It stands in for Node, as a script that ends at once.
    let node = world.write("node", "#!/bin/sh\necho from the runtime\n");
    std::fs::set_permissions(&node, PermissionsExt::from_mode(0o755)).unwrap();
    world.set("script.runtimes", json!({ "node": node }));
    let run = under("all", &world, "'builtin'").args(["--runtime", "node"]);
    assert_eq!(run.stdout(), "from the runtime\n");
}

#[test]
fn a_runtime_that_cannot_enforce_a_profile_refuses_it() {
    let world = World::new();
    for runtime in ["node", "bun"] {
        let runtimes = json!({ runtime: "./absent" }).to_string();
        let run = |profile| {
            let run = under(profile, &world, "1").args(["--runtime", runtime]);
            run.env("MCPX_SCRIPT_RUNTIMES", &runtimes)
        };
        fails(
            run("readnet"),
            2,
            "cannot enforce the permissions `readnet`",
        );
        fails(run("all"), 2, "cannot find `./absent`");
    }
}
