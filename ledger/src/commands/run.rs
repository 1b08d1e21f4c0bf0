//! `run`: the whole job, or one shard of it.

use std::path::{self, PathBuf};

use super::check::conclude;
use super::options::{BuildArgs, ConfineArgs};
use crate::confine::Sandbox;
use crate::error::{AtPath, Exit, Result};
use crate::format::{Ledger, Shard};
use crate::guard::{Standard, assess, failed_tests, with_failed_test};
use crate::inputs::Inputs;
use crate::policy::{Level, RunIgnored, Workspace};
use crate::render::{Format, text_problems};
use crate::suite::{Build, Lock, Marker, Selection, record};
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
    let (ledger, _) = args.suite.run(&workspace, &standard, &shard, output)?;
    if shard.partition.is_none() {
        return conclude(&assess(&ledger, &[], &standard), Format::Text);
    }

    let failed = failed_tests(&ledger);
    files::print(&text_problems(&failed))?;
    let (tests, command) = (ledger.results.len(), workspace.command());
    files::print(&format!(
        "Shard {shard} ran {tests} tests. Give every shard's ledger to `{command} check`.\n"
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
        output: PathBuf,
    ) -> Result<(Ledger, Inputs)> {
        process::catch_interrupts();
        let archive = self
            .archive_file
            .as_ref()
            .map(|file| path::absolute(file).at(file));
        let archive = archive.transpose()?;
        let policy = workspace.policy()?;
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
        let mut ledger = record(&build, shard)?;
        if let Some(sandbox) = &sandbox {
            let needs_proof = |entry: &str| standard.levels.of(entry) > Level::Reached;
            proof::prove(&build, sandbox, &mut ledger, &needs_proof)?;
        }
        let unchanged = build.verify_unchanged();
        unchanged.map_err(|error| with_failed_test(error, &ledger))?;

        files::write_with(&output, |out| ledger.write(out))?;
        eprintln!("{:>12} {}", "Wrote", output.display());
        let marker = Marker {
            ledger: Some(path::absolute(&output).at(&output)?),
            is_plain: false,
            archive,
            cargo_flags: workspace.cargo_flags.clone(),
            stamps: build.stamps.clone(),
            policy,
        };
        marker.save(workspace)?;
        Ok((ledger, build.inputs))
    }
}
