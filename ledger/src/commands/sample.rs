//! `sample`: claims for an auditor to read, since no tool can tell that a test checks its sentence.

use std::path::PathBuf;

use super::options::ManifestArgs;
use super::source::Source;
use crate::error::{Exit, Result};
use crate::{files, render};

#[derive(clap::Args)]
pub(super) struct Args {
    /// How many claims
    #[arg(value_name = "N")]
    count: usize,
    /// The same seed gives the same claims of the same ledger [default: a random one]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// The ledger to read [default: the last run]
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub(super) fn sample(args: &Args) -> Result<Exit> {
    let source = Source::open(&args.manifest, &args.ledger, None)?;
    let assessment = source.assess_with_warnings()?;
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let mut random = fastrand::Rng::with_seed(seed);
    let sentences = assessment
        .entries
        .iter()
        .filter(|it| it.declared.sentence.is_some());
    let mut earned = Vec::from_iter(sentences.filter_map(|entry| {
        let parts = Vec::from_iter(entry.parts.iter().filter(|it| it.support.proof().is_some()));
        Some((entry, random.choice(parts)?))
    }));
    random.shuffle(&mut earned);
    for (entry, part) in earned.iter().take(args.count) {
        files::print(&(render::claim(entry, part, &assessment) + "\n"))?;
    }
    let (shown, all) = (args.count.min(earned.len()), earned.len());
    files::print(&format!(
        "{shown} of {all} earned claims, with --seed {seed}.\n"
    ))?;
    Ok(Exit::Pass)
}
