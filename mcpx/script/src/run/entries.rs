//! The ledger's entries: a script's globals and their members, and the rules of the sandbox.

use coverage_ledger_probe::{self as probe, Declaration};
use mcpx_wire::{Rule, rule};

/// Ends a script at `exec.timeout`.
pub(super) const TIME_LIMIT: Rule = rule!("sandbox.time-limit");
/// Holds a script, and what waits for it, to `exec.maxMemory`.
pub(super) const MEMORY_LIMIT: Rule = rule!("sandbox.memory-limit");
/// Ends a script whose output passes `exec.maxOutput`.
pub(super) const OUTPUT_LIMIT: Rule = rule!("sandbox.output-limit");
/// Has a script's calls and fetches wait their turn once too many are pending.
pub(super) const IN_FLIGHT_LIMIT: Rule = rule!("sandbox.in-flight-limit");
/// Refuses a file, response, artifact or message of a script that is too large.
pub(super) const TRANSFER_LIMIT: Rule = rule!("sandbox.transfer-limit");
/// Refuses tools, searches, resources and artifacts to a script whose profile lacks them.
pub(super) const TOOLS: Rule = rule!("sandbox.tools");
/// Hides from a script the namespaces outside `--ns`.
pub(super) const NAMESPACES: Rule = rule!("sandbox.namespaces");
/// Hides from a script the variables that its profile does not allow.
pub(super) const ENVIRONMENT: Rule = rule!("sandbox.environment");
/// Refuses a script a file that its profile may not read.
pub(super) const READ: Rule = rule!("sandbox.read");
/// Refuses a script any change to files below the profile `all`.
pub(super) const WRITE: Rule = rule!("sandbox.write");
/// Refuses an import of a file that the script may not read, unless it is code within its reach.
pub(super) const IMPORTS: Rule = rule!("sandbox.imports");
/// Refuses a script mcpx's state, config files and the system's special files below `all`.
pub(super) const PRIVATE_FILES: Rule = rule!("sandbox.private-files");
/// Refuses a script a fetch from a host that its profile does not allow.
pub(super) const NETWORK: Rule = rule!("sandbox.network");
/// Refuses a script a fetch from the port of a daemon below the profile `all`.
pub(super) const OWN_PORT: Rule = rule!("sandbox.own-port");
/// Refuses a runtime that cannot enforce the script's profile.
pub(super) const RUNTIME_ENFORCES: Rule = rule!("sandbox.runtime-enforces");
/// Refuses a script an artifact with no name or no content.
pub(super) const NOT_EMPTY: Rule = rule!("artifact.not-empty");
/// Holds a script that the daemon runs to `script.maxPermissions`.
pub(super) const WITHIN_CAP: Rule = rule!("exec.max-permissions");
/// Refuses a script in the daemon an import that was not sent, unless it may read that file.
pub(super) const SENT_ONLY: Rule = rule!("exec.sent-files-only");

/// The globals whose work the parent does.
const SERVED: &str = include_str!("served.txt");
/// The globals that live in the built-in engine, which asks for each when a script first uses it.
const LAZY: &str = include_str!("lazy.txt");
/// The members of the globals and of Node's modules. An end-to-end test compares their names with
/// the real objects.
const MEMBERS: &str = include_str!("members.txt");

/// The lines of one of these tables, each of which is a name and what it does.
fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.lines().filter_map(|line| line.split_once(' '))
}

/// Whether the engine may ask about this global or member.
pub(super) fn is_asked_for(name: &str) -> bool {
    let mut known = rows(LAZY).chain(rows(MEMBERS));
    known.any(|(known, _)| known == name)
}

pub fn declarations() -> impl Iterator<Item = Declaration> {
    let globals = [SERVED, LAZY, MEMBERS].into_iter().flat_map(rows);
    let declare = |(name, about)| Declaration::new("script", name).help(about).area("scripts");
    globals.map(declare)
}

/// Whether the ledger has switched this global or member off. If not, it counts as used.
pub(super) fn is_hollow(global: &str) -> bool {
    let entry = probe::entry("script", global);
    let is_hollow = entry.is_hollow();
    if !is_hollow {
        entry.exercised();
    }
    is_hollow
}
