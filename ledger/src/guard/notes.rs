//! What a reader must know about a ledger's hollow runs, even when the guard passes.

use crate::format::{Confinement, Ledger, Outcome};

pub(super) fn of_ledger(ledger: &Ledger) -> Vec<String> {
    let mut notes = Vec::new();
    for (test, result) in &ledger.results {
        let mut proofs = result.proofs.values();
        if let Some(proof) = proofs.find(|proof| proof.outcome == Outcome::Flaky) {
            let place = proof.failure.as_ref().and_then(|failure| failure.place());
            let place = place.map(|it| format!(" at {it}")).unwrap_or_default();
            notes.push(format!(
                "The test {test} is flaky: a control failed{place}, so it proves nothing."
            ));
        }
    }
    if ledger.confinement == Some(Confinement::Unconfined) {
        notes.push("The hollow runs were unconfined.".to_owned());
    }
    notes
}
