//! `init`: baselines a grown project, so that the guard holds from today on.

use std::ops::RangeInclusive;

use jiff::ToSpan;
use jiff::civil::Date;

use super::check::conclude;
use super::run::SuiteArgs;
use crate::error::{Error, Exit, Result};
use crate::files;
use crate::format::Shard;
use crate::guard::{Part, Standard, assess};
use crate::policy::append_exemptions;
use crate::render::Format;

/// The exemptions end one after another in this span of days, so that no one day fails on them all.
const DEFAULT_DAYS: RangeInclusive<i64> = 90..=180;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    suite: SuiteArgs,
    /// The last day on which the new exemptions hold [default: spread from 90 to 180 days]
    #[arg(long, value_name = "DATE")]
    until: Option<Date>,
}

pub(super) fn init(args: &Args) -> Result<Exit> {
    let workspace = args.suite.build.workspace()?;
    let mut standard = Standard::of(Some(&workspace), args.suite.level, None)?;
    let today = standard.today;
    if let Some(until) = args.until.filter(|until| *until < today) {
        return Err(Error::Usage(format!("--until {until} is in the past")));
    }
    let (ledger, inputs) = args.suite.run(
        &workspace,
        &standard,
        &Shard::default(),
        &workspace.default_ledger(),
    )?;
    let assessment = assess(&ledger, &[], &standard);
    // With a test failing or missing, a gap may not be real.
    if assessment.exit() > Exit::GuardFailed {
        return conclude(&assessment, Format::Text);
    }

    let exemptions = standard.exemptions.iter();
    let listed = Vec::from_iter(exemptions.flat_map(|it| it.targets(&ledger.registry)));
    let is_listed = |part: &Part<'_>| listed.iter().any(|target| target.covers(&part.target));
    let gaps = assessment.parts();
    let gaps = gaps.filter(|part| !standard.passes(part) && !is_listed(part));
    let reason = |part: &Part<'_>| {
        format!(
            "A gap when the guard was adopted on {today}: {}.",
            part.reason
        )
    };
    let gaps = Vec::from_iter(gaps);
    let last_day = |index: usize| {
        let (first, last) = DEFAULT_DAYS.into_inner();
        let days = first + (last - first) * index as i64 / (gaps.len() as i64 - 1).max(1);
        args.until.unwrap_or(today.saturating_add(days.days()))
    };
    let rows = gaps
        .iter()
        .enumerate()
        .map(|(index, part)| (&part.target, reason(part), last_day(index)));
    let (rows, path) = (Vec::from_iter(rows), workspace.exemptions_path());
    if let Some(((.., first), (.., last))) = rows.first().zip(rows.last()) {
        append_exemptions(&path, &rows)?;
        let (count, path) = (rows.len(), path.display());
        let until = match first == last {
            true => first.to_string(),
            false => format!("days from {first} to {last}"),
        };
        files::print(&format!(
            "Wrote {count} exemptions to {path}. They hold until {until}.\n\n"
        ))?;
    }
    let proposals = inputs.proposals();
    if !proposals.is_empty() {
        files::print(&format!(
            "The program deserializes these types too. To guard the fields of those that users \
             write, list them under [workspace.metadata.ledger]:\n\n    inputs = {}\n\n",
            toml::Value::from([&workspace.config.inputs[..], &proposals].concat())
        ))?;
    }
    standard.exemptions = workspace.exemptions()?;
    conclude(&assess(&ledger, &[], &standard), Format::Text)
}
