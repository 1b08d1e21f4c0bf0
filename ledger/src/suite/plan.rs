//! Tells the hooks which binaries are subjects, and which of their inputs are entries.

use std::fmt::Write;

use super::Build;
use crate::format::{Registry, kind_of};

pub const PLAN_VARIABLE: &str = "COVERAGE_LEDGER_PLAN";

impl Build<'_> {
    /// The value of [`PLAN_VARIABLE`].
    pub fn plan(&self, registry: &Registry) -> String {
        let mut plan = String::new();
        for subject in &self.subjects {
            let item = if subject.is_main { "main" } else { "subject" };
            let _ = writeln!(plan, "{item} {} {}", subject.fingerprint, subject.name);
        }
        for (key, name) in &self.inputs.names {
            let _ = writeln!(plan, "input {key} {name}");
        }
        for (id, declared) in &registry.entries {
            if let Some(flag) = id.strip_prefix("flag:").filter(|_| !declared.is_whole(id)) {
                let _ = writeln!(plan, "per-command {flag}");
            }
        }
        if self.guards_routes(registry) {
            plan += "routes\n";
        }
        plan
    }

    /// Whether the ops are those of axum's routers. A subject that declares any has its own table.
    pub fn guards_routes(&self, registry: &Registry) -> bool {
        let mut ops = registry
            .entries
            .iter()
            .filter(|(id, _)| kind_of(id) == "op");
        self.inputs.has_router && self.workspace.guards("op") && ops.all(|(_, it)| it.discovered)
    }
}
