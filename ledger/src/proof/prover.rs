//! Proves a ledger's entries, and writes the outcomes into it.

use super::plan::{Hints, Job, plan};
use super::progress::Progress;
use super::replay::Replayer;
use super::search::Search;
use crate::checkout::Checkout;
use crate::confine::Sandbox;
use crate::error::Result;
use crate::files;
use crate::format::{Ledger, Target};
use crate::suite::Build;

const MOST_QUOTED_LINES: usize = 8;
const MOST_QUOTED_CHARS: usize = 600;

/// Proves the targets that are selected. Of the outcomes that the ledger holds, only a test's
/// flakiness is reused.
pub fn prove(
    build: &Build<'_>,
    sandbox: &Sandbox,
    ledger: &mut Ledger,
    is_selected: &dyn Fn(&Target) -> bool,
) -> Result<()> {
    let hints_path = build.workspace.ledger_dir().join("hints.json");
    let mut hints: Hints = files::read_json(&hints_path).unwrap_or_default();
    let recorded = ledger.clone();
    let jobs = plan(&recorded, is_selected, &hints);
    if jobs.is_empty() {
        return Ok(());
    }
    let workers = build.test_threads();
    let progress = Progress::start(jobs.len(), workers, sandbox.mode());
    if cfg!(not(target_os = "linux")) {
        eprintln!(
            "note: exit codes are not seen here, so a command's refusal passes for a strong proof"
        );
    }
    let replayer = Replayer::new(build, sandbox, &recorded, &jobs, workers)?;
    let mut search = Search::new(&recorded, &replayer, workers);
    search.work_through(&jobs, &progress)?;
    progress.finish(replayer.runs());

    for job in &jobs {
        if let Some((.., trial)) = search.best(job) {
            hints.insert(job.target.to_string(), trial.test.to_owned());
        }
    }
    write_outcomes(&search, &jobs, ledger);
    quote_assertions(&Checkout::at(&build.workspace.root), ledger);
    ledger.confinement = ledger.confinement.max(Some(sandbox.mode()));
    files::write_json(&hints_path, &hints)
}

/// Keeps the statement at which each test failed, since a report may be made with no checkout.
fn quote_assertions(checkout: &Checkout, ledger: &mut Ledger) {
    let proofs = ledger
        .results
        .values_mut()
        .flat_map(|it| it.proofs.values_mut());
    for failure in proofs.flat_map(|proof| &mut proof.failure) {
        let block = failure
            .location()
            .and_then(|at| checkout.block(&at, MOST_QUOTED_LINES));
        failure.source = block.map(|text| format!("{text:.MOST_QUOTED_CHARS$}"));
    }
}

pub(super) fn write_outcomes(search: &Search<'_>, jobs: &[Job<'_>], ledger: &mut Ledger) {
    // A test that has failed a control also loses the proofs that it gave before this search.
    for (test, result) in &mut ledger.results {
        if let Some(voided) = search.failed_control(test) {
            let noticed = result
                .proofs
                .values_mut()
                .filter(|it| it.outcome.is_noticed());
            noticed.for_each(|proof| proof.clone_from(voided));
        }
    }
    for trial in jobs.iter().flat_map(|job| &job.trials) {
        if let Some(proof) = search.proof(trial.test, trial.hollowed) {
            let result = ledger.results.entry(trial.test.to_owned()).or_default();
            result.proofs.insert(trial.hollowed.clone(), proof);
        }
    }
}
