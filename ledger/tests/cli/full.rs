//! The oldest versions of the hooked libraries. These tests download them.

use crate::entries::assert_planted;
use crate::support::Project;

/// The other tests use the versions of this workspace's lock file.
#[test]
fn the_oldest_clap_serde_and_axum_give_the_same_verdicts() {
    let project = Project::fixture("planted").with_env("CARGO_NET_OFFLINE", "false");
    std::fs::remove_file(project.path("Cargo.lock")).unwrap();
    for (from, to) in [
        (
            "name = \"planted\"",
            "name = \"oldest\"\ndefault-run = \"oldest\"",
        ),
        (
            "axum = { version = \"0.8\"",
            "axum = { version = \"=0.7.0\"",
        ),
        (
            "clap = { version = \"4\"",
            "clap_derive = \"=4.0.0\"\nclap = { version = \"=4.0.0\"",
        ),
        (
            "serde = { version = \"1\"",
            "serde_derive = \"=1.0.99\"\nserde = { version = \"=1.0.99\"",
        ),
        ("serde_json = \"1\"", "serde_json = \"=1.0.44\""),
    ] {
        project.edit("Cargo.toml", from, to);
    }
    project.edit("tests/cli.rs", "\"planted\"", "\"oldest\"");
    project.edit("src/bin/service.rs", "{id}", ":id");
    project.edit("src/main.rs", "#![deny(warnings)]", "");
    project.run("run").code(1);
    assert_planted(&project.check(""));
}
