//! Holds a ledger to an earlier one, so that only what got worse fails the guard.

use std::collections::{HashMap, HashSet};

use super::{Assessment, Detail, Part, Problem, Reason, State};
use crate::error::{Error, Exit, Result};
use crate::format::Target;

impl Assessment<'_> {
    /// Refuses a partial baseline, in which nearly every entry is unreached and so could not be lost.
    pub fn whole(self) -> Result<Self> {
        match self.problems.iter().find(|it| it.exit == Exit::Incomplete) {
            Some(flaw) => Err(Error::Incomplete(format!(
                "the baseline is incomplete: {}",
                flaw.message
            ))),
            None => Ok(self),
        }
    }

    /// Tolerates each gap that is no worse than in `old`. A faulty exemption becomes a warning.
    pub fn compare_with(&mut self, old: &Assessment<'_>) {
        let parts: HashMap<&Target, &Part<'_>> = old.parts().map(|it| (&it.target, it)).collect();
        let known: HashSet<&str> = old.problems.iter().map(|it| &*it.message).collect();
        for mut problem in std::mem::take(&mut self.problems) {
            let then = problem.target.as_ref().and_then(|target| parts.get(target));
            let is_as_before = match (problem.state, then) {
                (Some(now), Some(then)) => is_no_worse(now, then),
                (Some(_), None) => false,
                (None, _) => problem.exit == Exit::GuardFailed && known.contains(&*problem.message),
            };
            if problem.is_of_exemption {
                self.warnings.push(problem);
            } else if is_as_before {
                self.tolerated.push(problem);
            } else {
                if problem.state.is_some() {
                    self.say_what_changed(&mut problem, then.copied(), old);
                }
                self.problems.push(problem);
            }
        }
        self.warn_of_weakened(&parts, old);
        let count = self.tolerated.len();
        if count > 0 {
            self.notes.push(format!(
                "Gaps that the baseline has too, and that do not fail the guard: {count}."
            ));
        }
    }

    /// A strong proof that has become weak is lost, though the level may allow it.
    fn warn_of_weakened(&mut self, before: &HashMap<&Target, &Part<'_>>, old: &Assessment<'_>) {
        let mut warnings = Vec::new();
        for entry in &self.entries {
            for part in entry
                .parts
                .iter()
                .filter(|it| it.state == State::Weak && self.standard.passes(it))
            {
                if let Some(then) = before
                    .get(&part.target)
                    .filter(|it| it.measured >= State::Claimed)
                {
                    let mut warning = Problem::gap(entry, part, self.standard, self.ledger);
                    self.say_what_changed(&mut warning, Some(then), old);
                    warnings.push(warning);
                }
            }
        }
        self.warnings.extend(warnings);
    }

    fn say_what_changed(
        &self,
        problem: &mut Problem,
        then: Option<&Part<'_>>,
        old: &Assessment<'_>,
    ) {
        let Some(then) = then else {
            problem.message += "; it is new";
            return;
        };
        problem.message += &match then.reason {
            _ if then.has_failed_test() => "; a test of it failed in the baseline".to_owned(),
            Reason::NotTried => "; the baseline did not hollow it".to_owned(),
            _ => format!("; it was {}", then.state),
        };
        if let Some(proof) = then.support.proof() {
            let [was, is] =
                [old, self].map(|it| it.ledger.and_then(|it| it.sources.get(proof.test)));
            let location = is.map(|it| it.location.clone());
            // The entry's own line is then in no diff, and the edited test is.
            let is_edited = was.zip(is).is_some_and(|(was, is)| was.digest != is.digest);
            problem.changed_at = location.clone().filter(|_| is_edited);
            let text = format!("{} noticed it in the baseline", proof.test);
            problem.details.insert(0, Detail { text, location });
        }
    }
}

/// A baseline excuses only what it measured. The entry may have been proven, for all that it knows.
fn is_no_worse(now: State, then: &Part<'_>) -> bool {
    let is_unmeasured = then.state.standing().is_none()
        || then.has_failed_test()
        || (then.reason == Reason::NotTried && now == State::Unnoticed);
    !is_unmeasured && now.standing() >= then.measured.standing()
}
