//! `run`: the whole job, or one shard of it.

use std::path::{self, Path, PathBuf};

use super::changed;
use super::check::conclude;
use super::options::{BuildArgs, ConfineArgs};
use super::source::read_ledger;
use crate::confine::Sandbox;
use crate::error::{AtPath, Error, Exit, Result};
use crate::format::{Ledger, Shard, Target};
use crate::guard::{Standard, assess, failed_tests, with_failed_test};
use crate::inputs::Inputs;
use crate::policy::{Level, RunIgnored, Workspace};
use crate::proof::Rounds;
use crate::render::{Format, diagnostics};
use crate::suite::{Build, Lock, Marker, Recorder, Selection, last_whole, record};
use crate::{files, process, proof};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    suite: SuiteArgs,
    /// Run only the tests that match this nextest filterset. With any test left out, the guard cannot pass
    #[arg(short = 'E', long = "filterset", value_name = "FILTER")]
    filters: Vec<String>,
    /// Run one shard, such as hash:1/3, and leave the guard to a `check` of all the shards
    #[arg(long)]
    partition: Option<String>,
    /// Run only the tests whose files changed since the last whole run, and prove what is new or rested on them
    #[arg(long, conflicts_with_all = ["filters", "partition"])]
    changed: bool,
    /// An earlier, whole ledger. Only an entry that is new or lost since then fails the guard
    #[arg(long, value_name = "FILE", conflicts_with = "partition")]
    baseline: Option<PathBuf>,
    /// Where to write the ledger [default: target/ledger/ledger.jsonl]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct SuiteArgs {
    #[command(flatten)]
    pub(super) build: BuildArgs,
    /// Use the binaries of this file, which `archive` wrote, and build nothing
    #[arg(long, value_name = "FILE")]
    archive_file: Option<PathBuf>,
    /// Which tests with #[ignore] run
    #[arg(long, value_enum, value_name = "WHICH")]
    run_ignored: Option<RunIgnored>,
    /// How many tests and replays run at once, as nextest takes it
    #[arg(short = 'j', long, value_name = "N", allow_negative_numbers = true)]
    test_threads: Option<String>,
    /// What each entry needs. At `reached` nothing is hollowed [default: the key `level`, else proven]
    #[arg(long, value_enum)]
    pub(super) level: Option<Level>,
    #[command(flatten)]
    confine: ConfineArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit> {
    let workspace = args.suite.build.workspace()?;
    let standard = Standard::of(Some(&workspace), args.suite.level, None)?;
    let shard = Shard {
        partition: args.partition.clone(),
        filter: args
            .filters
            .iter()
            .cloned()
            .reduce(|all, one| format!("({all}) | ({one})")),
    };
    let output = args
        .output
        .clone()
        .unwrap_or_else(|| workspace.default_ledger());
    let baseline = args.baseline.as_deref().map(read_ledger).transpose()?;
    if args.changed {
        return run_changed(&args.suite, &workspace, &standard, baseline, &output);
    }
    let (ledger, _) = args.suite.run(&workspace, &standard, &shard, &output)?;
    if shard.partition.is_some() {
        let done = format!("Shard {shard} ran {} tests", ledger.results.len());
        return conclude_shard(&ledger, &standard, &done);
    }
    let mut assessment = assess(&ledger, &[], &standard);
    if let Some(baseline) = &baseline {
        assessment.compare_with(&assess(baseline, &[], &standard).whole()?);
    }
    conclude(&assessment, Format::Text)
}

fn run_changed(
    suite: &SuiteArgs,
    workspace: &Workspace,
    standard: &Standard,
    baseline: Option<Ledger>,
    output: &Path,
) -> Result<Exit> {
    let baseline = baseline.or_else(|| last_whole(workspace)).ok_or_else(|| {
        Error::Incomplete(format!(
            "there is no whole ledger to compare with: start with `{} run`, or name one with --baseline",
            workspace.command()
        ))
    })?;
    let earlier = assess(&baseline, &[], standard).whole()?;
    let mut checked = Default::default();
    let (ledger, _) = suite.produce(workspace, standard, output, |build, sandbox| {
        let recorder = Recorder::new(build)?;
        let ledger = recorder.blank()?;
        let mut rounds = Rounds {
            recorder,
            ledger,
            standard,
            sandbox,
        };
        checked = changed::settle(&mut rounds, &earlier, &baseline)?;
        Ok(rounds.ledger)
    })?;
    changed::report(
        workspace,
        assess(&ledger, &[], standard),
        &earlier,
        &checked,
    )
}

/// A shard passes if its tests did.
pub(super) fn conclude_shard(ledger: &Ledger, standard: &Standard, done: &str) -> Result<Exit> {
    let (failed, command) = (failed_tests(ledger), &standard.command);
    files::print(&diagnostics([], &failed, &standard.checkout))?;
    files::print(&format!(
        "{done}. Give every shard's ledger to `{command} check`.\n"
    ))?;
    Ok(failed.first().map_or(Exit::Pass, |problem| problem.exit))
}

impl SuiteArgs {
    /// Builds, records and proves, and makes `output` the last run.
    pub(super) fn run(
        &self,
        workspace: &Workspace,
        standard: &Standard,
        shard: &Shard,
        output: &Path,
    ) -> Result<(Ledger, Inputs)> {
        self.produce(workspace, standard, output, |build, sandbox| {
            let mut ledger = record(build, shard)?;
            if let Some(sandbox) = sandbox {
                let needs_proof = |it: &Target| standard.levels.of(&it.entry) > Level::Reached;
                proof::prove(build, sandbox, &mut ledger, &needs_proof)?;
            }
            Ok(ledger)
        })
    }

    /// Builds, and makes the ledger of `work` the last run. It has a sandbox if it is to prove.
    fn produce(
        &self,
        workspace: &Workspace,
        standard: &Standard,
        output: &Path,
        work: impl FnOnce(&Build<'_>, Option<&Sandbox>) -> Result<Ledger>,
    ) -> Result<(Ledger, Inputs)> {
        process::catch_interrupts();
        let archive = self.archive_file.as_ref();
        let archive = archive
            .map(|file| path::absolute(file).at(file))
            .transpose()?;
        // A fault in the sentences should not wait for the build.
        workspace.policy()?;
        let _lock = Lock::take(workspace)?;
        let will_prove = standard.levels.highest() > Level::Reached;
        let sandbox = will_prove.then(|| Sandbox::choose(workspace, self.confine.unconfined));
        let sandbox = sandbox.transpose()?;
        // If this run dies, `check` must not pass on the one before it.
        Marker::default().save(workspace)?;
        let selection = Selection {
            profile: &self.build.profile,
            archive: archive.as_deref(),
            run_ignored: self.run_ignored,
            test_threads: self.test_threads.as_deref(),
        };
        let build = Build::new(workspace, selection)?;
        let marker = Marker::of(&build, output)?;
        let ledger = work(&build, sandbox.as_ref())?;
        let unchanged = build.verify_unchanged();
        unchanged.map_err(|error| with_failed_test(error, &ledger))?;
        marker.publish(workspace, &ledger)?;
        eprintln!("{:>12} {}", "Wrote", output.display());
        Ok((ledger, build.inputs))
    }
}
