//! The official conformance suite. See `docs/gateway/reference/conformance.md`.

use std::path::PathBuf;
use std::process::Output;

use mcpx_harness::{Revision, Run, World, each_revision, fakemcp_path, gap, json, mcpx_path};

use super::verdicts::{self, Verdicts};
use super::{node, node_path, official, open_endpoint, script};

fn suite(world: &World, args: &[&str]) -> Run {
    node(world, &official("conformance/dist/index.js")).args(args)
}

fn results(world: &World) -> PathBuf {
    world.root().join("results")
}

/// The suite limits each scenario's time itself, and a whole run outlasts the harness's deadline.
fn finish(world: &World, run: Run) -> Output {
    let mut command = run
        .args(["--output-dir".into(), results(world)])
        .into_command();
    command.output().expect("node starts")
}

/// The scenarios that the suite has for a role at a revision. Extensions count as 2026-07-28.
fn scenarios(world: &World, role: &str, revision: Revision) -> Vec<String> {
    let listing = suite(world, &["list", &format!("--{role}")]).stdout();
    let rows = listing
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- ")?.split_once(" ["));
    let scenarios: Vec<_> = rows
        .filter(|(_, tags)| {
            tags.contains(revision.as_str()) || (revision.is_modern() && tags.contains("extension"))
        })
        .map(|(name, _)| name.to_owned())
        .collect();
    assert!(!scenarios.is_empty(), "no scenarios in {listing}");
    scenarios
}

fn test_server(world: &World, url: &str, revision: Revision) -> Verdicts {
    let server = |args: &[&str]| finish(world, suite(world, &["server", "--url", url]).args(args));
    server(&["--requirements", revision.as_str()]);
    let verdict = |scenario: String| {
        // The skills extension is newer than the lists of requirements.
        if scenario.contains("-skills-") {
            server(&["--scenario", &scenario]);
        }
        let faults = verdicts::faults(&results(world), &format!("server-{scenario}"));
        (scenario, faults)
    };
    scenarios(world, "server", revision)
        .into_iter()
        .map(verdict)
        .collect()
}

each_revision!(
    the_fixture_passes_with_no_gateway,
    [Nov2025, Jul2026],
    |revision| {
        let world = World::new();
        let fixture =
            world
                .run(fakemcp_path())
                .args(["--fixture", "conformance", "--transport", "http"]);
        let verdicts = test_server(&world, &fixture.spawn().read_line(), revision);
        verdicts::assert_as_expected(&format!("fixture {}", revision.as_str()), &verdicts);
    }
);

each_revision!(
    the_gateway_passes_as_a_server,
    [Nov2025, Jul2026],
    |revision| {
        let world = World::new();
        let fixture = json!({"command": fakemcp_path(), "args": ["--fixture", "conformance"]});
        world
            .set("mcpServers.fixture", fixture)
            .set("mcp.passthrough", json!(["fixture"]));
        let verdicts = test_server(&world, &open_endpoint(&world), revision);
        verdicts::assert_as_expected(&format!("server {}", revision.as_str()), &verdicts);
    }
);

fn faults_as_a_client(world: &World, scenario: &str, revision: Revision) -> Vec<String> {
    let is_auth = scenario.starts_with("auth/");
    // The suite gives the command to a shell, so the paths travel in variables.
    let run = suite(
        world,
        &["client", "--command", r#""$DRIVER_NODE" "$DRIVER""#],
    )
    .args([
        "--scenario",
        scenario,
        "--spec-version",
        revision.as_str(),
        "--force",
    ])
    .env("DRIVER_NODE", node_path())
    .env(
        "DRIVER",
        script(if is_auth {
            "auth-driver.js"
        } else {
            "driver.js"
        }),
    )
    .env("DRIVEN_MCPX", mcpx_path());
    let output = finish(world, run);
    let mut faults = verdicts::faults(&results(world), scenario);
    if faults.is_empty() && !output.status.success() {
        faults.push(format!("{:.1500}", String::from_utf8_lossy(&output.stderr)));
    }
    faults
}

/// `run` is `client`, or `auth` for the scenarios of authorization.
fn test_client(run: &str, revision: Revision) {
    let world = World::new();
    let mut scenarios = scenarios(&world, "client", revision);
    scenarios.retain(|scenario| scenario.starts_with("auth/") == (run == "auth"));
    assert!(!scenarios.is_empty());
    let verdict = |scenario: String| {
        let faults = faults_as_a_client(&world, &scenario, revision);
        (scenario, faults)
    };
    let verdicts = scenarios.into_iter().map(verdict).collect();
    verdicts::assert_as_expected(&format!("{run} {}", revision.as_str()), &verdicts);
}

each_revision!(
    the_gateway_passes_as_a_client,
    [Nov2025, Jul2026],
    |revision| {
        test_client("client", revision);
    }
);

each_revision!(
    the_gateway_passes_as_an_oauth_client,
    [Mar2025, Nov2025, Jul2026],
    |revision| {
        test_client("auth", revision);
    }
);

fn assert_gap(finding: &str, scenario: &str) {
    gap(
        finding,
        || faults_as_a_client(&World::new(), scenario, Revision::Jul2026),
        |faults| assert_eq!(*faults, [""; 0]),
    );
}

#[test]
fn an_identity_providers_token_is_exchanged_for_a_servers() {
    assert_gap(
        "oauth.enterprise-managed",
        "auth/enterprise-managed-authorization",
    );
}

#[test]
fn a_workloads_own_jwt_is_exchanged_for_a_token() {
    assert_gap("oauth.workload-identity", "auth/wif-jwt-bearer");
}
