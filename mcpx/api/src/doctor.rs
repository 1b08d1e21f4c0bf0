//! Types for the checks of `mcpx doctor`.

shapes! {
    #[derive(Copy, PartialEq, Eq)]
    pub enum CheckStatus {
        #[default]
        Ok,
        Warn,
        Fail,
        /// Not checked, because it is disabled or depends on something that failed.
        Skip,
    }

    pub struct Check {
        /// `config`, `state`, `database`, `daemon` or `server`.
        pub kind: String,
        /// A server's name, or else the kind.
        pub name: String,
        pub status: CheckStatus,
        pub detail: String,
        /// How to fix the problem. Every failed check has a remedy.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub remedy: Option<String>,
    }

    pub struct Checkup {
        /// Whether no check failed.
        pub ok: bool,
        pub checks: Vec<Check>,
    }
}

impl Check {
    pub fn new(kind: &str, status: CheckStatus, detail: impl ToString) -> Self {
        Self {
            kind: kind.to_owned(),
            name: kind.to_owned(),
            status,
            detail: detail.to_string(),
            remedy: None,
        }
    }

    pub fn failed(kind: &str, detail: impl ToString, remedy: impl ToString) -> Self {
        Self {
            remedy: Some(remedy.to_string()),
            ..Self::new(kind, CheckStatus::Fail, detail)
        }
    }

    pub fn has_failed(&self) -> bool {
        self.status == CheckStatus::Fail
    }
}

impl From<Vec<Check>> for Checkup {
    fn from(checks: Vec<Check>) -> Self {
        Self {
            ok: !checks.iter().any(Check::has_failed),
            checks,
        }
    }
}
