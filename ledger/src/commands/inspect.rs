//! `explain` and `tests`, which show a ledger and pass no judgement.

use std::env;
use std::path::PathBuf;

use super::options::ManifestArgs;
use super::selection::select;
use super::source::Source;
use crate::error::{AtPath, Exit, Result};
use crate::guard::Entry;
use crate::render::Replayed;
use crate::{files, render};

#[derive(clap::Args)]
pub(super) struct ExplainArgs {
    /// An id, a name or a glob
    entry: String,
    /// The ledger to read [default: the last run]
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    #[command(flatten)]
    manifest: ManifestArgs,
}

#[derive(clap::Args)]
pub(super) struct TestsArgs {
    /// Ids, names or globs
    #[arg(value_name = "ENTRY", required = true)]
    entries: Vec<String>,
    /// The ledger to read [default: the last run]
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub(super) fn explain(args: &ExplainArgs) -> Result<Exit> {
    let source = Source::open(&args.manifest, &args.ledger, None)?;
    let profile = &source.ledger()?.profile;
    // By its path, since this program need not be on `PATH`.
    let own = env::current_exe().at("the ledger's own executable")?;
    let program = &shell_words::join([own.to_string_lossy()]);
    let entries = selected_entries(&source, std::slice::from_ref(&args.entry))?;
    let texts: Vec<String> = entries
        .iter()
        .map(|e| {
            render::explain(
                e,
                Replayed {
                    profile,
                    program,
                    cargo_flags: &source.cargo_flags,
                },
            )
        })
        .collect();
    files::print(&texts.join("\n"))?;
    Ok(Exit::Pass)
}

pub(super) fn tests(args: &TestsArgs) -> Result<Exit> {
    let source = Source::open(&args.manifest, &args.ledger, None)?;
    let entries = selected_entries(&source, &args.entries)?;
    let mut tests: Vec<&str> = entries.iter().flat_map(Entry::tests).collect();
    tests.sort_unstable();
    tests.dedup();
    files::print(&(render::filterset(tests) + "\n"))?;
    Ok(Exit::Pass)
}

fn selected_entries<'a>(source: &'a Source, patterns: &[String]) -> Result<Vec<Entry<'a>>> {
    let selected = select(&source.ledger()?.registry, patterns)?;
    let mut entries = source.assess_with_warnings()?.entries;
    entries.retain(|entry| selected.contains(entry.id));
    Ok(entries)
}
