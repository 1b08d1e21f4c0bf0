use mcpx_harness::{Fake, Mcp, Value, World, claim, contains, json};

use crate::column;

fn profiled() -> World {
    let world = World::with_server(Fake::tools(["work"]));
    for (name, block) in [
        ("audit", json!({"profiles": ["a"], "default": false})),
        ("both", json!({"profiles": ["a", "b"]})),
        ("hidden", json!({"default": false})),
        ("web", json!({"profiles": ["b"], "default": false})),
    ] {
        let entry = json!({"aliasOf": "fake", "mcpx": block});
        world.set(&format!("mcpServers.{name}"), entry);
    }
    world
}

fn shown(world: &World, flags: &[&str]) -> Value {
    column(
        &world.mcpx(["ls", "--json"]).args(flags).json(),
        "namespace",
    )
}

#[test]
fn profiles_add_servers_to_the_default_ones() {
    let world = profiled();
    assert_eq!(shown(&world, &[]), json!(["both", "fake"]));
    let all_named = json!(["audit", "both", "fake", "web"]);
    assert_eq!(shown(&world, &["--profile", "a,b"]), all_named);
    let only = ["--profile", "a", "--skip-default"];
    assert_eq!(shown(&world, &only), json!(["audit", "both"]));
    assert_eq!(shown(&world, &["--all-profiles"])[3], "hidden");
}

#[test]
fn a_server_outside_the_callers_profiles_cannot_be_called_on_any_path() {
    let world = profiled();
    let call = || world.mcpx(["call", "audit.work"]);
    call().assert().code(1).stderr(contains("--profile a"));
    assert_eq!(call().args(["--profile", "a"]).stdout(), "work\n");

    let (plain, body) = (world.http(), json!({"server": "audit", "tool": "work"}));
    let auditing = plain.header("X-Mcpx-Profile", "b, a");
    plain.post("/v1/call", &body).assert_status(404);
    auditing.post("/v1/call", &body).ok();

    let raw = |http| Mcp::over_http(http, "/mcp?codemode=false").ready();
    raw(plain).call("audit_work", "{}").error();
    assert_eq!(raw(auditing).call("audit_work", "{}").text(), "work");
    let mut served = world.serve_with(["--raw", "--profile=b", "--skip-default"]);
    let tools = json!(served.list("tools/list", "tools"));
    assert_eq!(column(&tools, "name"), json!(["both_work", "web_work"]));
    served.call("fake_work", "{}").error();
}

#[test]
fn an_unknown_profile_is_an_error() {
    let world = profiled();
    // `status` comes once before there is a daemon, and once after.
    let status = &["status"][..];

    claim("promise:config.unknown-profile");
    for command in [status, &["ls"], &["call", "fake.work"], &["serve"], status] {
        let refused = world.mcpx(command).args(["--profile", "a,typo"]).assert();
        refused
            .code(2)
            .stderr(contains("unknown profile `typo`; the config has a, b"));
    }
    let mistaken = world.http().header("X-Mcpx-Profile", "typo");
    mistaken.get("/v1/tools").assert_status(400);
}

#[test]
fn a_caller_takes_no_raw_name_from_a_server_that_it_does_not_see() {
    let world = World::with_servers([("a", Fake::tools(["b_c"])), ("a_b", Fake::tools(["c"]))]);
    world.set(
        "mcpServers.a_b.mcpx",
        json!({"profiles": ["p"], "default": false}),
    );
    let mut holder = world.serve_with(["--raw", "--profile=p", "--skip-default"]);
    assert_eq!(holder.list("tools/list", "tools")[0]["name"], "a_b_c");
    let mut other = world.serve_with(["--raw"]);
    assert_ne!(other.list("tools/list", "tools")[0]["name"], "a_b_c");
    assert_eq!(holder.call("a_b_c", "{}").text(), "c");
}

#[test]
fn ls_tells_servers_that_are_left_out_from_none_at_all() {
    let (world, empty) = (profiled(), World::new());
    let left_out = world.mcpx(["ls", "--skip-default"]).assert();
    left_out.stderr(contains("disabled or outside the profiles"));
    let none = empty.mcpx(["ls"]).assert();
    none.stderr(contains("No servers. Add one"));
}
