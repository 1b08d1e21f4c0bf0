//! `report`: the page and the badge.

use std::path::PathBuf;

use super::diff::assess_file;
use super::options::ManifestArgs;
use super::source::{Source, read_ledger};
use crate::error::{Exit, Result};
use crate::files;
use crate::render::{self, Point};

const DEFAULT_PAGE: &str = "target/ledger/report.html";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The ledger to read [default: the last run]
    file: Option<PathBuf>,
    /// Where to write the page [default: target/ledger/report.html, unless --badge is given]
    #[arg(long, value_name = "OUT")]
    html: Option<PathBuf>,
    /// Earlier ledgers, over which the page shows the trend
    #[arg(long, value_name = "FILE", num_args = 1..)]
    history: Vec<PathBuf>,
    /// Where to write an SVG badge, with the share of entries that are proven
    #[arg(long, value_name = "OUT")]
    badge: Option<PathBuf>,
    /// The exemptions, in place of the workspace's
    #[arg(long, value_name = "FILE")]
    exemptions: Option<PathBuf>,
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub(super) fn report(args: &Args) -> Result<Exit> {
    let source = Source::open(&args.manifest, &args.file, args.exemptions.as_deref())?;
    let assessment = source.assess_with_warnings()?;
    let history = args.history.iter().map(|path| {
        let ledger = read_ledger(path)?;
        Ok(Point::of(&assess_file(path, &ledger, &source.standard)))
    });
    let history: Vec<Point> = history.collect::<Result<_>>()?;
    if let Some(path) = &args.badge {
        files::write_text(path, &render::badge(&assessment))?;
    }
    if args.html.is_some() || args.badge.is_none() {
        let path = args.html.clone().unwrap_or(DEFAULT_PAGE.into());
        files::write_text(
            &path,
            &render::html(&assessment, history, &source.cargo_flags),
        )?;
        eprintln!("{:>12} {}", "Wrote", path.display());
    }
    Ok(Exit::Pass)
}
