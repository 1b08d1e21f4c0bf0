use std::net::{Ipv4Addr, TcpListener};

use mcpx_harness::{
    Fake, Item, MockServer, Signal, Step, Transport, Value, World, claim, contains, json, signal,
};

/// The checks of a run that ends with this code.
#[track_caller]
fn checks(world: &World, code: i32) -> Vec<Value> {
    let run = world.mcpx(["doctor", "--json"]).assert().code(code);
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    assert_eq!(report["ok"], code == 0);
    report["checks"].as_array().unwrap().clone()
}

fn names<'a>(checks: &'a [Value], status: &str) -> Vec<&'a str> {
    let having = checks.iter().filter(|check| check["status"] == status);
    let mut names = Vec::from_iter(having.map(|check| check["name"].as_str().unwrap()));
    names.sort_unstable();
    names
}

#[track_caller]
fn text<'a>(checks: &'a [Value], name: &str, member: &str) -> &'a str {
    let check = checks.iter().rfind(|check| check["name"] == name);
    check.unwrap()[member].as_str().unwrap()
}

#[test]
fn a_healthy_setup_passes_each_check() {
    let world = World::with_server(Fake::tools(["a", "b"]));
    world.set("mcpServers.off", json!({"command": "no", "disabled": true}));
    let checks = checks(&world, 0);
    assert_eq!(
        names(&checks, "ok"),
        ["config", "daemon", "database", "fake", "state"]
    );
    assert_eq!(names(&checks, "skip"), ["off"]);
    assert_eq!(text(&checks, "fake", "detail"), "2 tools");
}

#[test]
fn each_server_is_tried_afresh_and_a_crashing_or_unreachable_one_fails() {
    let world = World::with_servers([
        ("local", Fake::tools(["a"])),
        ("remote", Fake::tools(["a"]).over(Transport::Http)),
    ]);
    let script = world.install("fickle", Fake::tools(["a"]));
    let mut args = vec![
        json!("-c"),
        json!(r#"if [ -e "$0" ]; then echo no licence >&2; exit 3; fi; exec "$@""#),
        json!(world.work_dir().join("broken")),
        script["command"].clone(),
    ];
    args.extend(script["args"].as_array().unwrap().clone());
    world.set("mcpServers.fickle", json!({"command": "sh", "args": args}));
    // Nothing can listen on port 0.
    world.set("mcpServers.gone.url", "http://127.0.0.1:0/mcp");
    world.mcpx(["ls"]).assert().success();
    world.mcpx(["restart", "fickle", "--lazy"]).stdout();
    world.write("broken", "");
    let lists = |name| world.upstream(name).received("tools/list").len();
    let before = ["local", "remote"].map(lists);

    claim("promise:doctor.probes");
    let checks = checks(&world, 1);
    assert_eq!(names(&checks, "fail"), ["fickle", "gone"]);
    assert!(text(&checks, "fickle", "detail").contains("no licence"));
    assert!(text(&checks, "gone", "remedy").contains("`url`"));
    assert!(lists("local") > before[0] && lists("remote") > before[1]);
    assert_eq!(world.upstream("local").pids().len(), 1);
}

#[test]
fn each_kind_of_failure_has_its_own_remedy() {
    let world = World::new();
    let locked = MockServer::start(|_| "401 Unauthorized\r\n\r\n");
    world.set(
        "mcpServers",
        json!({
            "absent": {"command": "no-such-program"},
            "keyless": {"command": "sh", "env": {"KEY": "${NO_SUCH_KEY}"}},
            "locked": {"url": locked.url},
            "slow": {"command": "sleep", "args": ["600"], "mcpx": {"startTimeout": "50ms"}},
        }),
    );
    let checks = checks(&world, 1);
    for (name, remedy) in [
        ("absent", "install the program"),
        ("keyless", "export NO_SUCH_KEY"),
        ("locked", "credentials"),
        ("slow", "startTimeout"),
    ] {
        let given = text(&checks, name, "remedy");
        assert!(given.contains(remedy), "{name}: {given}");
    }
}

#[test]
fn an_invalid_config_is_one_failure_and_starts_no_daemon() {
    let world = World::with_server(Fake::tools(["a"]));
    world.mcpx(["ls"]).stdout();
    world.mcpx(["stop"]).stdout();
    world.write(".mcpx.json", "{\n  \"mcpServers\": [\n");

    claim("promise:doctor.one-cause");
    let checks = checks(&world, 2);
    assert_eq!(names(&checks, "fail"), ["config"]);
    assert!(text(&checks, "config", "detail").contains(".mcpx.json:"));
    assert_eq!(world.mcpx(["status", "--json"]).json()["running"], false);
    assert_eq!(world.fake().pids().len(), 1);

    // It was the only cause.
    world.write(".mcpx.json", "{}");
    self::checks(&world, 0);
}

#[test]
fn a_running_daemons_warning_shows_beside_the_one_failure() {
    let world = World::with_server(Fake::tools(["a"]));
    world.start_daemon();
    world.write(world.config_file(), "{");
    let checks = checks(&world, 2);
    assert_eq!(names(&checks, "fail"), ["config"]);
    assert!(text(&checks, "daemon", "detail").contains("last good config"));
}

#[test]
fn a_damaged_database_fails_and_the_servers_are_still_tried() {
    let world = World::with_server(Fake::tools(["a"]));
    world.write(world.state_dir().join("mcpx.db"), "no database".repeat(99));
    let checks = checks(&world, 1);
    assert_eq!(names(&checks, "fail"), ["database"]);
    assert!(!text(&checks, "database", "remedy").is_empty());
    assert_eq!(text(&checks, "fake", "detail"), "1 tool");
}

#[test]
fn an_unusable_state_directory_is_one_failure() {
    let world = World::with_server(Fake::tools(["a"]));
    let run = world.mcpx(["doctor"]);
    run.env("MCPX_STATE_DIR", world.write("file", ""))
        .assert()
        .code(1)
        .stdout(contains("FAIL  state"))
        .stdout(contains("remedy: make it a directory"))
        .stderr(contains("1 check failed"));
}

#[test]
fn a_daemon_that_cannot_start_is_one_failure() {
    let world = World::with_server(Fake::tools(["a"]));
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    world.set("daemon.port", taken.local_addr().unwrap().port());
    let checks = checks(&world, 1);
    assert_eq!(names(&checks, "fail"), ["daemon"]);
    assert!(text(&checks, "daemon", "detail").contains("in use"));
}

#[test]
fn a_daemon_that_does_not_answer_is_one_failure() {
    let world = World::with_server(Fake::tools(["a"]));
    world.start_daemon();
    let pid = world.mcpx(["status", "--json"]).json()["pid"]
        .as_u64()
        .unwrap() as u32;
    world.set("daemon.timeout", "200ms");
    signal(pid, Signal::STOP);
    let checks = checks(&world, 1);
    signal(pid, Signal::CONT);
    assert_eq!(names(&checks, "fail"), ["daemon"]);
    assert!(text(&checks, "daemon", "remedy").contains("kill"));
}

#[test]
fn a_failing_server_and_its_alias_are_one_failure() {
    let world = World::new();
    world.set(
        "mcpServers",
        json!({"absent": {"command": "no-such-program"}, "alias": {"aliasOf": "absent"}}),
    );
    let checks = checks(&world, 1);
    assert_eq!(names(&checks, "fail"), ["absent"]);
    assert_eq!(names(&checks, "skip"), ["alias"]);
}

#[test]
fn a_wrong_flag_is_not_blamed_on_the_daemon() {
    let world = World::with_server(Fake::tools(["a"]));
    world.start_daemon();
    for flag in ["--profile=absent", "--pool-max=3"] {
        let run = world.mcpx(["doctor", flag]).assert().code(2);
        run.stdout(contains("remedy: correct that flag"));
    }
}

#[test]
fn a_server_whose_instances_all_belong_to_others_is_only_a_warning() {
    let fake = Fake::tool("grow", [Step::Show("late".into())]).with(Item::tool("late").hidden());
    let world = World::with_server(fake);
    world.set(
        "mcpServers.fake.mcpx",
        json!({"scope": "session", "max": 1}),
    );
    world.mcpx("call fake.grow --session a".split(' ')).stdout();
    world.set("pool.startTimeout", "50ms");
    assert_eq!(names(&checks(&world, 0), "warn"), ["fake"]);
}

#[test]
fn each_way_in_which_a_program_cannot_be_run_has_its_own_remedy() {
    let world = World::new();
    let faults = [
        ("absent", json!({"command": "no-such"}), "install"),
        ("home", json!({"command": "~/bin/notes"}), "${HOME}"),
        ("line", json!({"command": "sh -c true"}), "`args`"),
        ("place", json!({"command": "sh", "cwd": "gone"}), "`cwd`"),
    ];
    for (name, entry, _) in &faults {
        world.set(&format!("mcpServers.{name}"), entry.clone());
    }
    let checks = checks(&world, 1);
    for (name, _, advice) in faults {
        let remedy = text(&checks, name, "remedy");
        assert!(remedy.contains(advice), "{name}: {remedy}");
    }
}
