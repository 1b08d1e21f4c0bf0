//! Named checks.

#![allow(
    unsafe_code,
    reason = "the list of rules is a section that the linker fills"
)]

use coverage_ledger_probe as probe;

/// A check that enforces a limit or an access decision, under the name that the ledger knows.
#[derive(Clone, Copy, Debug)]
pub struct Rule(pub &'static str);

/// Each rule that `rule!` has made, in any crate. The linker gathers them, so none is left out.
#[linkme::distributed_slice]
pub static RULES: [Rule];

/// Makes the rule of this name, and adds it to [`RULES`].
#[macro_export]
macro_rules! rule {
    ($name:literal) => {{
        #[allow(unsafe_code)]
        #[$crate::linkme::distributed_slice($crate::RULES)]
        #[linkme(crate = $crate::linkme)]
        static LISTED: $crate::Rule = $crate::Rule($name);
        $crate::Rule($name)
    }};
}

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
