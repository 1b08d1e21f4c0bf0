//! A request sees the edit that was made just before it.

use std::fs::File;

use mcpx_harness::{World, json};

#[test]
fn an_edit_is_seen_though_it_keeps_the_size_and_the_time() {
    let world = World::new();
    let (http, file) = (world.set("search.limit", 100).http(), world.config_file());
    let modified = file.metadata().unwrap().modified().unwrap();
    for limit in 101..200 {
        world.write(&file, json!({"search": {"limit": limit}}).to_string());
        File::open(&file).unwrap().set_modified(modified).unwrap();
        assert_eq!(http.get("/v1/settings/search.limit").ok()["value"], limit);
    }
}

#[test]
fn approvals_that_cannot_be_read_are_an_error_and_not_distrust() {
    let world = World::new();
    world.write_trusted(
        ".mcpx.json",
        r#"{"mcpServers": {"own": {"command": "true"}}}"#,
    );
    let trust = world.state_dir().join("trust");
    std::fs::remove_dir_all(&trust).unwrap();
    std::os::unix::fs::symlink(&trust, &trust).unwrap();
    let listed = world.mcpx(["ls"]).assert().failure();
    listed.stderr(mcpx_harness::contains(trust.display().to_string()));
}
