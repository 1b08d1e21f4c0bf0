//! `in-name-only`: writes the auditors' pages from a coverage ledger.
//!
//! The pages hold only what is the same on every run, so that CI can check the committed copies.

mod inventory;
mod list;
mod matrix;
mod page;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use coverage_ledger::commands::finish;
use coverage_ledger::error::{Error, Exit, Result};
use coverage_ledger::format::load;
use coverage_ledger::guard::{Assessment, Reason, Standard, State, assess};
use coverage_ledger::policy::Workspace;
use coverage_ledger::{GENERATED_PAGES, revision_flaw};

use crate::page::Page;

/// Writes the list of features that may exist in name only, the feature inventory and the
/// requirement matrix
#[derive(Parser)]
#[command(version)]
struct Args {
    /// A complete ledger, with proofs [default: target/ledger/ledger.jsonl]
    ledger: Option<PathBuf>,
    /// Write nothing, and exit 1 with a diff if a page is stale
    #[arg(long)]
    check: bool,
    /// Where the pages go [default: the workspace's docs]
    #[arg(long, value_name = "DIR")]
    docs: Option<PathBuf>,
    /// The exemptions, in place of the workspace's
    #[arg(long, value_name = "FILE")]
    exemptions: Option<PathBuf>,
    /// Take a ledger of another revision than the checkout's
    #[arg(long)]
    allow_other_revision: bool,
}

fn main() -> ExitCode {
    finish(run(Args::parse()))
}

fn run(args: Args) -> Result<Exit> {
    let workspace = Workspace::find(None)?;
    let workspace = workspace.as_ref();
    let standard = Standard::of(workspace, None, args.exemptions.as_deref())?;
    let last = workspace
        .map(Workspace::default_ledger)
        .filter(|path| path.is_file());
    let path = args.ledger.or(last).ok_or_else(|| {
        let command = &standard.command;
        Error::Incomplete(format!(
            "no evidence at all: name a ledger, or start with `{command} run`"
        ))
    })?;
    let mut loaded = load(&[path])?;
    if let Some(workspace) = workspace.filter(|_| !args.allow_other_revision) {
        let flaw = revision_flaw(workspace, loaded.recorded()?);
        loaded.flaws.extend(flaw);
    }
    let assessment = assess(loaded.recorded()?, &loaded.flaws, &standard);
    require_every_verdict(&assessment)?;

    let root = workspace
        .map(|workspace| workspace.root.clone())
        .unwrap_or_default();
    let docs = args.docs.unwrap_or(root.join("docs"));
    let [list, inventory, matrix] = GENERATED_PAGES;
    let pages = [
        Page::new(&docs, list, Some(list::page(&assessment))),
        Page::new(&docs, inventory, Some(inventory::page(&assessment))),
        Page::new(&docs, matrix, matrix::page(&assessment)),
    ];
    let mut exit = Exit::Pass;
    for page in pages {
        if args.check {
            exit = exit.max(page.check()?);
        } else {
            page.write()?;
        }
    }
    Ok(exit)
}

/// A page from less would call working features untested, or leave broken ones out.
fn require_every_verdict(assessment: &Assessment<'_>) -> Result<()> {
    if let Some(problem) = assessment.problems.first() {
        let message = problem.message.clone();
        match problem.exit {
            Exit::Usage => return Err(Error::Usage(message)),
            Exit::TestsFailed => return Err(Error::Build(message)),
            Exit::Incomplete => return Err(Error::Incomplete(message)),
            Exit::GuardFailed | Exit::Pass => {}
        }
    }
    let command = &assessment.standard.command;
    for entry in &assessment.entries {
        let any = |state| entry.parts.iter().any(|part| part.state == state);
        let fault = match &entry.declared.profile {
            Some(profile) if any(State::Elsewhere) => {
                format!("belongs to another profile: use `{command} run --profile {profile}`")
            }
            _ if entry
                .parts
                .iter()
                .any(|part| part.reason == Reason::NotTried) =>
            {
                format!("was not hollowed: use `{command} run`")
            }
            _ => continue,
        };
        return Err(Error::Incomplete(format!("{} {fault}", entry.id)));
    }
    Ok(())
}
