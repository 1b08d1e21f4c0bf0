//! The ledger's own build, beside what a project has set up for itself.

use std::os::unix::fs::PermissionsExt;
use std::{env, fs};

use assert_cmd::assert::OutputAssertExt;
use predicates::str::contains;

use crate::support::Project;

#[test]
fn a_wrapper_of_the_users_still_runs() {
    for (name, is_in_config) in [("wrapped_by_variable", false), ("wrapped_by_config", true)] {
        let mut project = Project::editable(name);
        let (wrapper, log) = (project.path("wrapper"), project.path("log"));
        project.write(
            "wrapper",
            format!("#!/bin/sh\necho \"$@\" >> {log:?}\nexec \"$@\"\n"),
        );
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        if is_in_config {
            fs::create_dir(project.path(".cargo")).unwrap();
            project.write(".cargo/config.toml", "build.rustc-wrapper = './wrapper'");
        } else {
            project = project.with_env("RUSTC_WRAPPER", wrapper.to_str().unwrap());
        }
        project.run("list").success().stdout(contains("cli:greet"));
        assert!(
            project
                .read("log")
                .contains(&format!("--crate-name {name}"))
        );
    }
}

#[test]
fn a_second_run_builds_nothing() {
    let project = Project::editable("built_once");
    project
        .run("list")
        .success()
        .stderr(contains("Compiling built_once"));
    let output = project.command("list").output().unwrap();
    assert!(!String::from_utf8_lossy(&output.stderr).contains("Compiling"));
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_subject_does_before_it_parses_changes_nothing() {
    let project = Project::editable("eager");
    let eager = "fn main() -> ExitCode { let _ = std::fs::write(\"migrated\", \"\");";
    project.edit("src/main.rs", "fn main() -> ExitCode {", eager);
    project.run("list").success().stdout(contains("cli:greet"));
    assert!(!project.path("migrated").exists());
}

/// A project that depends on an empty crate of this name and version.
fn with_imitation(name: &str, version: &str, requirement: &str) -> Project {
    let project = Project::editable(&format!("imitates_{name}"));
    fs::create_dir_all(project.path("vendor/src")).unwrap();
    project.write("vendor/src/lib.rs", "");
    project.write(
        "vendor/Cargo.toml",
        format!("[package]\nname = '{name}'\nversion = '{version}'"),
    );
    let line = format!("[dependencies]\n{name} = {{ path = 'vendor'{requirement} }}");
    project.edit("Cargo.toml", "[dependencies]", &line);
    project.edit(
        "Cargo.toml",
        "[workspace]",
        "[workspace]\nexclude = ['vendor']",
    );
    project
}

#[test]
fn a_version_that_cannot_be_hooked_is_named_unless_its_kinds_are_left_out() {
    for (version, requirement) in [
        ("0.6.20", ", version = '0.6.20'"),
        ("0.5.1", ", version = '>=0.5.1, <0.6'"),
        ("0.8.99", ""),
    ] {
        let project = with_imitation("axum", version, requirement);
        let refusal =
            predicates::str::is_match(format!("cannot hook axum [>=]*{version}")).unwrap();
        project.run("list").code(2).stderr(refusal);
        project.edit("Cargo.toml", "\"op\", ", "");
        project.run("list").success();
        // What was compiled with no hook must not pass for hooked.
        project.edit("Cargo.toml", "\"flag\", ", "\"flag\", \"op\", ");
        project.run("list").code(2);
    }
}

#[test]
fn cargo_finds_it_as_a_subcommand_whose_default_is_run() {
    let installed = env::var("CARGO_BIN_EXE_cargo-ledger").unwrap();
    let directory = installed.strip_suffix("/cargo-ledger").unwrap();
    let path = format!("{directory}:{}", env::var("PATH").unwrap());
    let project = Project::fixture("healthy").with_env("PATH", &path);
    let run = project.program("cargo", "ledger --level reached").assert();
    run.success().stdout(contains("passes at level reached"));
    project
        .cargo("ledger --help")
        .success()
        .stdout(contains("Usage: cargo ledger"));
}
