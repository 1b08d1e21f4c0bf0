//! What the daemon keeps is bounded, is its own to prune, and gives its space back.

use std::fs;

use mcpx_harness::{Fake, Item, Step, World, contains, json, mcpx_path};

use crate::column;

/// Of the database and its write-ahead log.
fn stored_bytes(world: &World) -> u64 {
    let size = |name| fs::metadata(world.state_dir().join(name)).map_or(0, |it| it.len());
    size("mcpx.db") + size("mcpx.db-wal")
}

/// No file of the daemon's can grow past a megabyte or two, as on a disk that is nearly full.
fn start_cramped(world: &World) {
    let limited = world
        .run("sh")
        .args(["-c", r#"ulimit -f 2000; exec "$0" daemon"#]);
    world.start_daemon_with(limited.args([mcpx_path()]));
}

#[test]
fn a_config_prunes_only_its_own_records() {
    let world = World::new();
    let record = |config: &str, name: &str| {
        world
            .mcpx(["--config", config, "log", "record", &format!("name={name}")])
            .stdout();
    };
    world.write("keeps.json", "{}");
    record("keeps.json", "kept");
    for (config, limit) in [
        ("age.json", json!({"logstore.maxAge": "1ms"})),
        ("size.json", json!({"logstore.maxSize": "1"})),
    ] {
        world.write(config, limit.to_string());
        record(config, "old");
        record(config, "new");
        world.mcpx(["--config", config, "log"]).stdout();
    }
    let left = world
        .mcpx(["--config", "keeps.json", "log", "--json"])
        .json();
    assert_eq!(column(&left, "name"), json!(["kept", "new"]));
}

#[test]
fn the_oldest_finished_tasks_make_room() {
    let world = World::with_server(Fake::tool("big", [Step::Big(40_000)]));
    world.set("tasks.maxSize", "100kB");
    let ids = [(); 3].map(|()| {
        let id = world
            .mcpx(["task", "start", "fake.big"])
            .stdout()
            .trim()
            .to_owned();
        assert_eq!(
            world
                .mcpx(["task", "result", &id])
                .stdout()
                .trim_end()
                .len(),
            40_000
        );
        id
    });
    let listed = world.mcpx(["task", "list", "--json"]).json();
    assert_eq!(column(&listed, "id"), json!([ids[2], ids[1]]));
}

#[test]
fn a_task_whose_result_does_not_fit_is_reported_as_finished() {
    let steps = [Step::Hold("go".into()), Step::Big(3 << 20)];
    let world = World::with_server(Fake::new().with(Item::tool("big").steps(steps)));
    start_cramped(&world);
    let id = world.mcpx(["task", "start", "fake.big"]).stdout();
    world.fake().release("go");
    drop(world.mcpx(["task", "result", id.trim()]).assert());
    let later = world.mcpx(["task", "result", id.trim()]).assert().code(1);
    later.stderr(contains(
        "the call finished, but its result could not be stored",
    ));
}

#[test]
fn a_refused_write_gives_its_space_back() {
    let world = World::new();
    start_cramped(&world);
    world
        .mcpx(["artifact", "put", "-"])
        .stdin(vec![7; 3 << 20])
        .assert()
        .code(1);
    assert!(stored_bytes(&world) < 300_000, "{}", stored_bytes(&world));
}

#[test]
fn the_database_shrinks_when_an_artifact_goes() {
    let world = World::new();
    let id = world
        .mcpx(["artifact", "put", "-"])
        .stdin(vec![7; 2 << 20])
        .stdout();
    assert!(stored_bytes(&world) > 2 << 20);
    world.mcpx(["artifact", "delete", id.trim()]).stdout();
    assert!(stored_bytes(&world) < 300_000, "{}", stored_bytes(&world));
}

#[test]
fn the_log_file_of_a_daemon_that_mcpx_starts_on_demand_is_kept_short() {
    let world = World::new();
    world.write(world.config_file(), "{}");
    world.mcpx(["ls"]).stdout();
    let socket = world.mcpx(["status", "--json"]).json()["socket"].take();
    let log = std::path::Path::new(socket.as_str().unwrap()).with_file_name("daemon.log");
    fs::write(&log, "x".repeat(2 << 20)).unwrap();
    world.write(world.config_file(), "{");
    world.mcpx(["ls"]).stdout();
    let kept = world.read(&log);
    assert!(
        kept.len() < 1000 && kept.contains("last good config"),
        "{}",
        kept.len()
    );
}
