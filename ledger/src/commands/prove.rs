//! `prove`: the inner loop while writing a test, or one share of a merged ledger's proof.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};

use super::check::conclude;
use super::options::{ConfineArgs, ManifestArgs, is_build_flag};
use super::run::conclude_shard;
use super::selection::select_targets;
use super::source::read_ledger;
use super::verdicts::print_verdicts;
use crate::confine::Sandbox;
use crate::error::{AtPath, Error, Exit, Result};
use crate::format::{Ledger, Partition, Target, TestResult};
use crate::guard::{Standard, assess, with_failed_test};
use crate::policy::{Level, Workspace};
use crate::proof::Rounds;
use crate::render::Format;
use crate::suite::{Build, LastRun, Lock, Marker, Recorder, Selection, last_whole};
use crate::{process, proof};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Ids, names or globs, such as 'flag:call --raw', --raw or 'op:*'; or one ledger file [default: every entry]
    #[arg(value_name = "ENTRY|FILE")]
    entries: Vec<String>,
    /// Prove one share of the file's entries, such as hash:1/3, and leave the guard to a `check` of all the shares
    #[arg(long, requires = "entries")]
    partition: Option<Partition>,
    /// For a file, use the binaries that `archive` wrote, and build nothing
    #[arg(long, value_name = "FILE", requires = "entries")]
    archive_file: Option<PathBuf>,
    /// For a file, where to write it with its proofs [default: target/ledger/ledger.jsonl]
    #[arg(short, long, value_name = "FILE", requires = "entries")]
    output: Option<PathBuf>,
    #[command(flatten)]
    confine: ConfineArgs,
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub(super) fn prove(args: &Args) -> Result<Exit> {
    process::catch_interrupts();
    let workspace = args.manifest.require()?;
    let mut standard = Standard::of(Some(&workspace), None, None)?;
    standard.levels.raise_to(Level::Proven);
    let lock = Lock::take(&workspace)?;
    let wants_file =
        args.partition.is_some() || args.archive_file.is_some() || args.output.is_some();
    match &args.entries[..] {
        [file] if wants_file || file.ends_with(".jsonl") => prove_file(args, Path::new(file), workspace, &standard),
        _ if wants_file => Err(Error::Usage(
            "--partition, --archive-file and --output take one ledger file: `merge` the shards first".into(),
        )),
        _ => prove_entries(args, &Marker::restore(workspace)?, &standard, &lock),
    }
}

fn prove_entries(
    args: &Args,
    workspace: &Workspace,
    standard: &Standard,
    lock: &Lock,
) -> Result<Exit> {
    let sandbox = Sandbox::choose(workspace, args.confine.unconfined)?;
    let mut last = match LastRun::find(workspace, lock) {
        Err(Error::Incomplete(_)) => None,
        found => Some(found?),
    };
    let build = match &mut last {
        Some(last) => last.build(workspace)?,
        None => Build::new(workspace, Selection::of("default", None))?,
    };
    let recorder = Recorder::new(&build)?;
    let blank = recorder.blank()?;
    let (ledger, marker, stale) = match last {
        // A test's data can change with no new build.
        Some(last) if last.flaws.is_empty() && last.ledger.sources == blank.sources => {
            (last.ledger, last.marker, None)
        }
        last => {
            let marker = Marker::of(&build, &workspace.ledger_dir().join("partial.jsonl"))?;
            (blank, marker, last.map(|it| it.ledger))
        }
    };
    let earlier = (!ledger.is_whole())
        .then(|| last_whole(workspace).or(stale))
        .flatten();
    let mut rounds = Rounds {
        recorder,
        ledger,
        standard,
        sandbox: Some(&sandbox),
    };
    let settled = settle(&mut rounds, &args.entries, earlier.as_ref());
    let settled = settled.and_then(|targets| build.verify_unchanged().map(|()| targets));
    let targets = settled.map_err(|error| with_failed_test(error, &rounds.ledger))?;
    marker.publish(workspace, &rounds.ledger)?;

    let assessment = assess(&rounds.ledger, &[], standard);
    match args.entries.is_empty() {
        true => conclude(&assessment, Format::Text),
        false => print_verdicts(&assessment, &targets),
    }
}

/// Runs the tests that the patterns' targets need, proves the targets, and gives them.
fn settle(
    rounds: &mut Rounds<'_>,
    patterns: &[String],
    earlier: Option<&Ledger>,
) -> Result<BTreeSet<Target>> {
    let Some(earlier) = earlier.filter(|_| !patterns.is_empty()) else {
        // Nothing tells which tests matter, unless the last run's filter did.
        if patterns.is_empty() || rounds.ledger.results.is_empty() {
            rounds.run_rest()?;
        }
        let targets = select_targets(&rounds.ledger.registry, patterns)?;
        return rounds.prove(&targets).map(|()| targets);
    };
    rounds.inherit_broad_entries(earlier);
    let is_fresh = rounds.ledger.results.is_empty();
    if is_fresh {
        rounds.run_changed(earlier)?;
    }
    // A route is known only once a test has started its server.
    let mut known = rounds.ledger.registry.clone();
    for (id, declared) in earlier
        .registry
        .entries
        .iter()
        .filter(|(_, it)| it.discovered)
    {
        known.add(id.clone(), declared.clone());
    }
    let targets = select_targets(&known, patterns)?;
    rounds.prove(&targets)?;
    let open = rounds.open(&targets);
    if !is_fresh && !open.is_empty() && rounds.run_changed(earlier)? {
        rounds.prove(&open)?;
    }
    rounds.widen(&targets, &assess(earlier, &[], rounds.standard))?;
    // The earlier ledger knows nothing of a new entry, which any test may reach.
    let is_unreached = |target: &Target| {
        let mut results = rounds.ledger.results.values();
        let touches = |it: &TestResult| {
            it.evidence.contains(target) || it.claims.iter().any(|it| it.entry == target.entry)
        };
        !earlier.registry.knows(target) && !results.any(touches)
    };
    let open = rounds.open(&targets);
    if open.iter().any(is_unreached) && rounds.run_rest()? {
        rounds.prove(&open)?;
    }
    select_targets(&rounds.ledger.registry, patterns)
}

fn prove_file(args: &Args, file: &Path, workspace: Workspace, standard: &Standard) -> Result<Exit> {
    let mut ledger = read_ledger(file)?;
    if let Some(flag) = ledger.cargo_flags.iter().find(|it| !is_build_flag(it)) {
        return Err(Error::Usage(format!(
            "{} names `{flag}`, which no run gives to Cargo",
            file.display()
        )));
    }
    let workspace = &workspace.with_cargo_flags(ledger.cargo_flags.clone())?;
    let sandbox = Sandbox::choose(workspace, args.confine.unconfined)?;
    let archive = args.archive_file.as_ref();
    let archive = archive
        .map(|file| path::absolute(file).at(file))
        .transpose()?;
    let build = Build::new(
        workspace,
        Selection::of(&ledger.profile, archive.as_deref()),
    )?;
    if let Some(conflict) = conflict(&ledger, &build)? {
        return Err(Error::Incomplete(format!(
            "{} is not of this build: {conflict}",
            file.display()
        )));
    }

    let share = args.partition.as_ref().map(|it| proof::share(&ledger, it));
    let is_selected = |it: &Target| share.as_ref().is_none_or(|share| share.contains(it));
    proof::prove(&build, &sandbox, &mut ledger, &is_selected)?;
    build
        .verify_unchanged()
        .map_err(|error| with_failed_test(error, &ledger))?;
    match &args.partition {
        Some(partition) => _ = ledger.proof_shards.insert(partition.to_string()),
        None => ledger.proof_shards.clear(),
    }
    let output = args.output.clone().unwrap_or(workspace.default_ledger());
    Marker::of(&build, &output)?.publish(workspace, &ledger)?;
    match args.partition.as_ref().zip(share) {
        Some((partition, share)) => {
            let done = format!(
                "Proof shard {partition} tried {} entries and facets",
                share.len()
            );
            conclude_shard(&ledger, standard, &done)
        }
        None => conclude(&assess(&ledger, &[], standard), Format::Text),
    }
}

/// Why the ledger could not have been recorded from `build`, if it could not.
fn conflict(ledger: &Ledger, build: &Build<'_>) -> Result<Option<String>> {
    // The run may have taken ignored tests too.
    let tests = ledger
        .tests
        .iter()
        .filter(|test| build.has_test(test))
        .cloned();
    let own = Ledger {
        tests: tests.collect(),
        shards: [].into(),
        ..Recorder::new(build)?.blank()?
    };
    Ok(ledger.conflict_with(&own))
}
