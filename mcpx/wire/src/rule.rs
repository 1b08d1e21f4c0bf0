//! Named checks.

use coverage_ledger_probe as probe;

/// A check that enforces a limit or an access decision, under the name that the ledger knows.
#[derive(Clone, Copy, Debug)]
pub struct Rule(pub &'static str);

impl Rule {
    /// Whether to refuse, given whether the rule is violated.
    #[must_use]
    pub fn refuses(self, violated: bool) -> bool {
        probe::entry("rule", self.0).refuses(violated)
    }

    /// Whether the rule applies, for code that has already found its case. Only the ledger
    /// switches a rule off.
    #[must_use]
    pub fn is_enforced(self) -> bool {
        self.refuses(true)
    }

    pub fn declaration(self) -> probe::Declaration {
        probe::Declaration::new("rule", self.0)
    }
}
