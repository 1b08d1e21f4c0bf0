//! Asks the subject for its entries.

use std::fs::File;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use super::Build;
use super::launch::Launch;
use super::setup_scripts::Scripts;
use crate::confine::{Ending, Sandbox};
use crate::error::{AtPath, Error, Result};
use crate::format::{Registry, read_entries};
use crate::process;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The subject's entries, with what the configuration adds to them.
pub(super) fn registry(build: &Build<'_>) -> Result<Registry> {
    // A setup script may be slow, so it runs only for a subject that cannot start without it.
    let mut registry = match ask(build, Scripts::None) {
        Err(Error::Usage(_)) if build.nextest_config.has_scripts() => ask(build, Scripts::All),
        asked => asked,
    }?;
    build.workspace.complete(&mut registry)?;
    // An entry of a mistyped profile would be elsewhere in every run.
    let of_entries = registry.entries.values().map(|entry| &entry.profile);
    let of_findings = registry.findings.values().map(|finding| &finding.profile);
    for profile in of_entries.chain(of_findings).flatten() {
        build.nextest_config.require_profile(profile)?;
    }
    Ok(registry)
}

/// Starts the subject as its tests would. With `--help`, one that has no probe does no harm.
fn ask(build: &Build<'_>, scripts: Scripts) -> Result<Registry> {
    let path = build.scratch().join("registry.jsonl");
    File::create(&path).at(&path)?;
    let name = build.subject.path.to_string_lossy();
    let mut launch = Launch::capture(build, &nearest_test(build)?, scripts)?;
    launch.argv = vec![name.to_string(), "--help".to_owned()];
    launch.set("COVERAGE_LEDGER_REGISTRY", path.display());
    let mut run = launch.supervised(&Sandbox::unconfined(build.workspace), TIME_LIMIT)?;
    let (status, said) = process::run_tied(run.command.stdout(Stdio::null()), io::read_to_string)?;

    if Ending::of_supervisor(status) != Ending::Passed {
        let said = said.and_then(Result::ok).unwrap_or_default();
        return Err(Error::Usage(format!(
            "`{name} --help` did not exit with 0, so its registry may be partial\n{:.2000}",
            said.trim()
        )));
    }
    let registry = read_entries(&path)?;
    if registry.entries.is_empty() {
        return Err(Error::Usage(format!(
            "the registry is empty: {name} declares no entry. It must call \
             coverage_ledger_probe::parse() or declare(), and be built with debug assertions"
        )));
    }
    Ok(registry)
}

/// A test whose environment suits the subject: an integration test of its package, if there is one.
fn nearest_test(build: &Build<'_>) -> Result<String> {
    let package = &build.workspace.subject()?.package_id;
    let suites = build.listing.rust_suites.iter();
    let tests = suites.flat_map(|(binary, suite)| {
        let is_own = suite.binary.package_id == *package;
        let is_integration = suite.binary.kind.as_str() == "test";
        suite.test_cases.iter().map(move |(name, case)| {
            let nearness = (is_own, is_integration, case.filter_match.is_match());
            (nearness, binary, name)
        })
    });
    let (_, binary, name) = tests
        .max()
        .ok_or_else(|| Error::Incomplete("no evidence at all: the workspace has no test".into()))?;
    Ok(format!("{binary} {name}"))
}
