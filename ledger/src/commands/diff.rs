//! `diff`: what changed between two ledgers.

use std::path::{Path, PathBuf};

use super::source::{read_ledger, warn_of_faulty_run};
use crate::error::{Exit, Result};
use crate::format::Ledger;
use crate::guard::{Assessment, Standard, assess, changes};
use crate::{files, render};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The earlier ledger
    old: PathBuf,
    /// The later ledger
    new: PathBuf,
    /// The form of the list
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    /// For a pull request
    Markdown,
}

pub(super) fn diff(args: &Args) -> Result<Exit> {
    // Today's exemptions would hide what an older ledger lacked, so none apply.
    let standard = Standard::of(None, None, None)?;
    let (old, new) = (read_ledger(&args.old)?, read_ledger(&args.new)?);
    let (old, new) = (
        assess_file(&args.old, &old, &standard),
        assess_file(&args.new, &new, &standard),
    );
    let changes = changes(&old, &new);
    files::print(&match args.format {
        Format::Text => render::diff_as_text(&changes),
        Format::Markdown => render::diff_as_markdown(&changes, &old, &new),
    })?;
    if changes.is_empty() {
        eprintln!("No entry has changed.");
    }
    Ok(Exit::Pass)
}

pub(super) fn assess_file<'a>(
    path: &Path,
    ledger: &'a Ledger,
    standard: &'a Standard,
) -> Assessment<'a> {
    let assessment = assess(ledger, &[], standard);
    warn_of_faulty_run(&assessment, &format!("{}: ", path.display()));
    assessment
}
