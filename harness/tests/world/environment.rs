//! What a world's commands see.

use std::fs;

use assert_cmd::assert::OutputAssertExt;
use mcpx_harness::{Fake, Http, Item, Script, Step, World, contains, json, raw};

use crate::{inner_test, is_inner};

#[test]
fn the_products_variables_are_scrubbed_and_the_ledgers_are_passed_on() {
    if is_inner() {
        let world = World::new();
        let variables = world.run("env").stdout();
        let mut inherited: Vec<_> = variables
            .lines()
            .filter(|v| v.ends_with("=outer"))
            .collect();
        inherited.sort_unstable();
        assert_eq!(inherited, ["COVERAGE_LEDGER_X=outer", "NEXTEST_X=outer"]);
        assert!(variables.contains(&format!("MCPX_STATE_DIR={}\n", world.state_dir().display())));
        assert_eq!(
            world.run("pwd").stdout().trim_end(),
            world.work_dir().as_os_str()
        );
        return;
    }
    let names = [
        "MCPX_CONFIG",
        "XDG_DATA_HOME",
        "HOME",
        "no_proxy",
        "NEXTEST_X",
        "COVERAGE_LEDGER_X",
    ];
    let variables = names.map(|name| (name, "outer"));
    inner_test()
        .envs(variables)
        .assert()
        .success()
        .stdout(contains("1 passed"));
}

#[test]
fn the_proxy_refuses_every_request() {
    let world = World::new();
    let proxy = world.run("printenv").args(["HTTPS_PROXY"]).stdout();
    assert!(proxy.starts_with("http://127.0.0.1:"), "{proxy}");
    let proxy = Http::tcp(proxy.trim_end());
    assert_eq!(proxy.post("http://nowhere.invalid/", "{}").status, 403);
    assert_eq!(
        proxy
            .send("CONNECT", "nowhere.invalid:443", "")
            .response()
            .status,
        403
    );
}

#[test]
fn settings_gather_in_the_users_config() {
    let world = World::new();
    world.set("pool.max", 2).set("pool.scope", "cwd");
    let config = world
        .run("sh")
        .args(["-c", r#"cat "$XDG_CONFIG_HOME/mcpx/config.json""#])
        .json();
    assert_eq!(config, json!({"pool": {"max": 2, "scope": "cwd"}}));
}

#[test]
fn a_fake_becomes_a_valid_script_whose_record_can_be_read() {
    if !is_inner() {
        inner_test()
            .env("CARGO_BIN_EXE_fakemcp", "/bin/fake")
            .assert()
            .stdout(contains("1 passed"));
        return;
    }
    let fake = Fake::tool("t", [Step::Result(raw("1.10"))]).with(Item::template("n://{x}"));
    let world = World::with_server(fake);
    assert!(
        world
            .read(world.config_file())
            .contains(r#""command": "/bin/fake""#)
    );
    assert!(
        world
            .read(world.fake().script_file())
            .contains(r#"{"result":1.10}"#)
    );
    assert_eq!(world.fake().pids(), [0; 0]);

    let script = Script::load(&world.fake().script_file()).unwrap();
    let lines = "7 start\n7 received {\"method\":\"a\"}\n7 received {\"method\":\"b\"}\n8 sta";
    fs::write(script.record.as_ref().unwrap(), lines).unwrap();
    assert_eq!(world.fake().pids(), [7]);
    assert_eq!(world.fake().wait_for(1, "b")[0].raw, r#"{"method":"b"}"#);
    world.fake().release("go");
    assert!(script.gates.join("go").exists());
    assert!(fakemcp::server::Server::new(script).is_ok());
}
