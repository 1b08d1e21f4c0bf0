//! `check`: the guard.

use std::path::PathBuf;

use super::options::ManifestArgs;
use super::source::{Source, Wanted, read_ledger};
use crate::error::{Error, Exit, Result};
use crate::files;
use crate::format::{Evidence, read_entries};
use crate::guard::{Assessment, assess, assess_bare};
use crate::policy::Level;
use crate::render::{Format, json_for_error, render};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Ledgers, or files of bare lines [default: the last run]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What each entry needs [default: the key `level`, else proven; after a plain nextest run, reached]
    #[arg(long, value_enum)]
    level: Option<Level>,
    /// An earlier, whole ledger. Only an entry that is new or lost since then fails the guard
    #[arg(long, value_name = "FILE", conflicts_with = "registry")]
    baseline: Option<PathBuf>,
    /// The registry for bare lines: one {"kind":…,"name":…} a line
    #[arg(long, value_name = "FILE")]
    registry: Option<PathBuf>,
    /// The exemptions, in place of the workspace's
    #[arg(long, value_name = "FILE")]
    exemptions: Option<PathBuf>,
    /// Judge a ledger of another revision than the checkout's
    #[arg(long)]
    allow_other_revision: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    manifest: ManifestArgs,
}

pub(super) fn check(args: &Args) -> Result<Exit> {
    let outcome = judge(args);
    if let (Err(error), Format::Json) = (&outcome, args.format) {
        files::print(&json_for_error(error, args.level.unwrap_or(Level::Proven)))?;
    }
    outcome
}

fn judge(args: &Args) -> Result<Exit> {
    let registry = args.registry.as_deref().map(|path| {
        let registry = read_entries(path)?;
        if registry.entries.is_empty() {
            return Err(Error::Usage(format!(
                "the registry {} is empty",
                path.display()
            )));
        }
        Ok(registry)
    });
    let registry = registry.transpose()?;
    // The workspace's exemptions are for its own subject, and not for a registry from elsewhere.
    let workspace = if registry.is_some() {
        None
    } else {
        args.manifest.find()?
    };
    let wanted = Wanted {
        level: args.level,
        exemptions: args.exemptions.as_deref(),
        checks_source: true,
        checks_revision: !args.allow_other_revision,
    };
    let baseline = args.baseline.as_deref().map(read_ledger).transpose()?;
    let source = Source::read(workspace, &args.files, wanted)?;
    let Source {
        loaded, standard, ..
    } = &source;
    let mut assessment = match (&loaded.evidence, &registry) {
        (Evidence::Bare(lines), Some(registry)) if standard.levels.highest() == Level::Reached => {
            assess_bare(lines, registry, &loaded.flaws, standard)
        }
        (Evidence::Recorded(_), Some(_)) => {
            let cause = "--registry is for bare lines: a recorded ledger carries its own";
            return Err(Error::Usage(cause.into()));
        }
        _ => source.assess()?,
    };
    if let Some(baseline) = &baseline {
        assessment.compare_with(&assess(baseline, &[], standard).whole()?);
    }
    conclude(&assessment, args.format)
}

pub(super) fn conclude(assessment: &Assessment<'_>, format: Format) -> Result<Exit> {
    files::print(&render(assessment, format))?;
    Ok(assessment.exit())
}
