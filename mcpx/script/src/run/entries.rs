//! The ledger's entries: a script's globals and their members, and the rules of the sandbox.

use coverage_ledger_probe::{self as probe, Declaration};
use mcpx_wire::Rule;

/// Ends a script at `exec.timeout`.
pub(super) const TIME_LIMIT: Rule = Rule("sandbox.time-limit");
/// Holds a script, and what waits for it, to `exec.maxMemory`.
pub(super) const MEMORY_LIMIT: Rule = Rule("sandbox.memory-limit");
/// Ends a script whose output passes `exec.maxOutput`.
pub(super) const OUTPUT_LIMIT: Rule = Rule("sandbox.output-limit");
/// Has a script's calls and fetches wait their turn once too many are pending.
pub(super) const IN_FLIGHT_LIMIT: Rule = Rule("sandbox.in-flight-limit");
/// Refuses a file, response, artifact or message of a script that is too large.
pub(super) const TRANSFER_LIMIT: Rule = Rule("sandbox.transfer-limit");
/// Refuses tools, searches and artifacts to a script whose profile lacks them.
pub(super) const TOOLS: Rule = Rule("sandbox.tools");
/// Hides from a script the namespaces outside `--ns`.
pub(super) const NAMESPACES: Rule = Rule("sandbox.namespaces");
/// Hides from a script the variables that its profile does not allow.
pub(super) const ENVIRONMENT: Rule = Rule("sandbox.environment");
/// Refuses a script a file that its profile may not read.
pub(super) const READ: Rule = Rule("sandbox.read");
/// Refuses a script any change to files below the profile `all`.
pub(super) const WRITE: Rule = Rule("sandbox.write");
/// Refuses an import of a file that the script may not read, unless it is code within its reach.
pub(super) const IMPORTS: Rule = Rule("sandbox.imports");
/// Refuses a script mcpx's state, config files and the system's special files below `all`.
pub(super) const PRIVATE_FILES: Rule = Rule("sandbox.private-files");
/// Refuses a script a fetch from a host that its profile does not allow.
pub(super) const NETWORK: Rule = Rule("sandbox.network");
/// Refuses a script a fetch from the port of a daemon below the profile `all`.
pub(super) const OWN_PORT: Rule = Rule("sandbox.own-port");
/// Refuses a runtime that cannot enforce the script's profile.
pub(super) const RUNTIME_ENFORCES: Rule = Rule("sandbox.runtime-enforces");
/// Refuses a script an artifact with no name or no content.
pub(super) const NOT_EMPTY: Rule = Rule("artifact.not-empty");

const RULES: [Rule; 16] = [
    TIME_LIMIT,
    MEMORY_LIMIT,
    OUTPUT_LIMIT,
    IN_FLIGHT_LIMIT,
    TRANSFER_LIMIT,
    TOOLS,
    NAMESPACES,
    ENVIRONMENT,
    READ,
    WRITE,
    IMPORTS,
    PRIVATE_FILES,
    NETWORK,
    OWN_PORT,
    RUNTIME_ENFORCES,
    NOT_EMPTY,
];

/// The globals whose work the parent does.
const SERVED: [(&str, &str); 14] = [
    (
        "ToolError",
        "What a call throws when its result has `isError`",
    ),
    ("args", "The script's arguments"),
    ("artifact", "Stores a file outside the result"),
    ("call", "Calls a tool by its name"),
    ("console", "Prints to stdout and stderr"),
    (
        "describe",
        "Gives the definition of a tool, or those of a namespace",
    ),
    ("emit", "Prints a value as one line of JSON"),
    ("exit", "Ends the script with an exit code"),
    ("fetch", "Makes an HTTP request"),
    ("fs", "Reads and changes files"),
    ("import", "Loads another file as a module"),
    ("log", "Logs a message, with fields"),
    ("search", "Gives the tools that match some words"),
    ("tools", "Has a function for each tool, under its namespace"),
];

/// The globals that live in the built-in engine, which asks for each when a script first uses it.
const LAZY: [(&str, &str); 21] = [
    ("AbortController", "Aborts a fetch on demand"),
    ("AbortSignal", "Says that something has been aborted"),
    (
        "Deno",
        "Deno's functions for files, variables and the process",
    ),
    ("Headers", "The headers of a request or response"),
    ("Response", "An HTTP response, with its whole body"),
    ("TextDecoder", "Reads UTF-8 bytes as text"),
    ("TextEncoder", "Writes text as UTF-8 bytes"),
    ("URL", "Parses and builds a URL"),
    ("URLSearchParams", "Parses and builds a query"),
    ("atob", "Decodes Base64"),
    ("btoa", "Encodes as Base64"),
    ("clearInterval", "Stops a repeating timer"),
    ("clearTimeout", "Stops a timer"),
    ("crypto", "Gives random values"),
    ("path", "Node's functions for paths"),
    ("performance", "A clock for measuring"),
    ("process", "Node's view of the script's process"),
    (
        "queueMicrotask",
        "Runs a function once the current code is done",
    ),
    ("setInterval", "Runs a function again and again"),
    ("setTimeout", "Runs a function after a delay"),
    ("structuredClone", "Makes a deep copy of a value"),
];

/// The members of the globals and of Node's modules, one to a line, each with what it does. An
/// end-to-end test compares the names with the real objects.
const MEMBERS: &str = include_str!("members.txt");

fn members() -> impl Iterator<Item = (&'static str, &'static str)> {
    MEMBERS.lines().filter_map(|line| line.split_once(' '))
}

/// Whether the engine may ask about this global or member.
pub(super) fn is_asked_for(name: &str) -> bool {
    LAZY.into_iter()
        .chain(members())
        .any(|(known, _)| known == name)
}

pub fn declarations() -> impl Iterator<Item = Declaration> {
    let globals = SERVED.into_iter().chain(LAZY).chain(members());
    let globals =
        globals.map(|(name, about)| Declaration::new("script", name).help(about).area("scripts"));
    let rules = RULES
        .into_iter()
        .chain([super::request::WITHIN_CAP, super::sent::SENT_ONLY]);
    globals.chain(rules.map(Rule::declaration))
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
