//! Gathers the subjects' entries.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use super::launch::Launch;
use super::setup_scripts::Scripts;
use super::subject::Subject;
use super::{Build, PLAN_VARIABLE};
use crate::checkout::Checkout;
use crate::confine::{Ending, Sandbox};
use crate::error::{AtPath, Error, Result};
use crate::format::{Registry, add_entries, kind_of, summary};
use crate::process;

const TIME_LIMIT: Duration = Duration::from_secs(60);

impl Build<'_> {
    /// The entries that the subjects have before any test runs.
    pub fn own_entries(&self) -> Result<Registry> {
        let mut registry = self.inputs.registry.clone();
        let subjects = self.subjects.iter().zip(&self.inputs.can_be_asked);
        let (sandbox, checkout) = (
            Sandbox::best(self.workspace)?,
            Checkout::at(&self.workspace.root),
        );
        for (subject, _) in subjects.filter(|(_, can_be_asked)| **can_be_asked) {
            let ask = |scripts: Scripts| ask(self, &sandbox, subject, scripts);
            // A setup script may be slow, so it runs only for a subject that cannot start without it.
            let mut answer = match ask(Scripts::None) {
                Err(Error::Usage(_)) if self.nextest_config.has_scripts() => ask(Scripts::All),
                asked => asked,
            }?;
            let is_own = self.workspace.files_of(&subject.package_id);
            self.inputs.locate_rows(&mut answer, is_own);
            for (id, mut declared) in answer.entries {
                let comment = || summary(&checkout.doc_comment(declared.location.as_ref()?)?);
                declared.help = declared.help.clone().or_else(comment);
                registry.add(id, declared);
            }
        }
        let is_guarded = |id: &String| self.workspace.guards(kind_of(id));
        if !registry.entries.keys().any(is_guarded) && !self.guards_routes(&registry) {
            let names = Vec::from_iter(self.subjects.iter().map(|it| &*it.name)).join(", ");
            let advice = match self.is_archived() {
                true => format!(
                    "Make the archive with `{} archive`",
                    self.workspace.command()
                ),
                false => "The ledger knows clap, axum, and the serde types that `inputs` names. \
                          Declare other features with coverage-ledger-probe"
                    .to_owned(),
            };
            return Err(Error::Usage(format!(
                "the registry is empty: no entry was found in {names}. {advice}"
            )));
        }
        Ok(registry)
    }

    /// `own`, with what the configuration adds. With `is_partial`, some tests have not run.
    pub fn completed(&self, mut own: Registry, is_partial: bool) -> Result<Registry> {
        let may_lack_ops = is_partial && self.guards_routes(&own);
        self.workspace.complete(&mut own, may_lack_ops)?;
        // An entry of a mistyped profile would be elsewhere in every run.
        let of_entries = own.entries.values().map(|entry| &entry.profile);
        let of_findings = own.findings.values().map(|finding| &finding.profile);
        for profile in of_entries.chain(of_findings).flatten() {
            self.nextest_config.require_profile(profile)?;
        }
        Ok(own)
    }

    /// Adds the entries that the tests of a run came upon: routes, further trees, repeated flags.
    pub(super) fn add_discovered(&self, records: &Path, registry: &mut Registry) -> Result<()> {
        let mut found = Registry::default();
        for file in fs::read_dir(records).into_iter().flatten() {
            let path = file.at(records)?.path();
            if path.extension().is_some_and(|it| it == "entries") {
                add_entries(&path, &mut found, &|_| false)?;
            }
        }
        for (id, mut declared) in found.entries {
            declared.discovered = true;
            match registry.entries.get_mut(&id) {
                Some(known) => known.facets.extend(declared.facets),
                // The repeats of a flag that is no entry, in a tree that was made from a test's data.
                None if declared.location.is_none() && !declared.facets.is_empty() => {}
                None => registry.add(id, declared),
            }
        }
        Ok(())
    }
}

/// Starts the subject as its tests would. It is confined, since it may do much before it parses.
fn ask(
    build: &Build<'_>,
    sandbox: &Sandbox,
    subject: &Subject,
    scripts: Scripts,
) -> Result<Registry> {
    let name = subject.path.to_string_lossy();
    let mut launch = Launch::capture(build, &nearest_test(build, subject)?, scripts)?;
    launch.argv = vec![name.to_string(), "--help".to_owned()];
    launch.set(PLAN_VARIABLE, build.plan(&Registry::default()));
    let mut run = launch.supervised(sandbox, TIME_LIMIT)?;
    let path = run.records.join("registry");
    File::create(&path).at(&path)?;
    let inside = sandbox.records_inside(&run).join("registry");
    run.command.env("COVERAGE_LEDGER_REGISTRY", inside);
    let (status, said) = process::run_tied(run.command.stdout(Stdio::null()), io::read_to_string)?;

    if Ending::of_supervisor(status) != Ending::Passed {
        let said = said.and_then(Result::ok).unwrap_or_default();
        return Err(Error::Usage(format!(
            "`{name} --help` did not exit with 0, so its registry may be partial\n{:.2000}",
            said.trim()
        )));
    }
    let mut registry = Registry::default();
    let is_per_command = |id: &str| build.workspace.is_per_command(id);
    add_entries(&path, &mut registry, &is_per_command).map(|()| registry)
}

/// A test whose environment suits the subject: an integration test of its package, if there is one.
fn nearest_test(build: &Build<'_>, subject: &Subject) -> Result<String> {
    let package = &subject.package_id;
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
