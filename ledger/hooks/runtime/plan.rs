//! What the ledger wants of the hooks in this run: `COVERAGE_LEDGER_PLAN`, one item a line.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::{context, journal};

#[derive(Default)]
pub(crate) struct Plan {
    /// This process's binary, if it is under guard.
    pub(crate) subject: Option<Subject>,
    /// The name of each input type, by its key.
    pub(crate) inputs: HashMap<u64, &'static str>,
    /// The flags that have a facet for each command.
    pub(crate) per_command: Vec<&'static str>,
    pub(crate) has_routes: bool,
}

#[derive(Clone, Copy)]
pub struct Subject {
    pub name: &'static str,
    /// The names of another binary's commands and flags start with its own.
    pub is_main: bool,
}

pub(crate) static PLAN: LazyLock<Plan> = LazyLock::new(|| {
    let mut plan = Plan::default();
    let text = context::variable("COVERAGE_LEDGER_PLAN").unwrap_or_default();
    for line in text.lines() {
        let (item, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (key, name) = rest.split_once(' ').unwrap_or_default();
        match item {
            "main" | "subject" => {
                let own = journal::IDENTITY.as_ref();
                if own.is_some_and(|own| own.is_subject(key, name)) {
                    let is_main = item == "main";
                    plan.subject = Some(Subject { name, is_main });
                }
            }
            "input" => plan.inputs.extend(key.parse().map(|key: u64| (key, name))),
            "per-command" => plan.per_command.push(rest),
            "routes" => plan.has_routes = true,
            _ => {}
        }
    }
    plan
});
