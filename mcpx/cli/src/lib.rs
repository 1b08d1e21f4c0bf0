//! The command line of mcpx.
//!
//! `parse` reads the arguments by the clap tree in `tree`. A function in `commands` then does the
//! work, mostly by requests to the daemon, which `context` finds or starts and `client` talks to.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod arguments;
mod client;
mod commands;
mod context;
mod error;
#[cfg(test)]
mod fuzz;
mod help;
mod identity;
mod input;
mod logging;
mod output;
mod parse;
mod remedies;
mod schema;
mod setting_flags;
mod spawn;
mod tool_help;
mod tree;

use std::process::ExitCode;

use coverage_ledger_probe as probe;
use mcpx_config::setting;

/// Runs the command that this process's arguments name.
pub fn main() -> ExitCode {
    mcpx_daemon::share_one_heap();
    if let Some(exit) = mcpx_script::diagnose::serve_if_asked() {
        return exit;
    }
    mcpx_script::engine::serve_if_asked();
    declare_to_ledger();

    let (cli, matches) = parse::parse_or_exit();
    let is_json = cli.global.json;
    let outcome = logging::install(cli.global.verbose)
        .and_then(|()| setting_flags::given(&matches))
        .and_then(|given| commands::run(cli, given));
    let Err(error) = outcome else {
        probe::command_succeeded();
        return ExitCode::SUCCESS;
    };
    let (exit, message) = (error.exit(), error.to_string());
    if !message.is_empty() {
        output::note(format!("mcpx: {message}"));
    }
    if let Some(remedy) = remedies::remedy_for(&message) {
        output::note(remedy);
    }
    // Stdout holds one JSON value, and a tool's result with `isError` is that value already.
    if is_json && !output::has_printed() {
        let _ = output::print_json(&error.into_body());
    }
    ExitCode::from(exit.code())
}

/// Lists the gateway's entries for the coverage ledger. It does nothing in an ordinary build.
fn declare_to_ledger() {
    probe::declare(mcpx_config::declarations);
    probe::declare(mcpx_config::own_variable::declarations);
    probe::declare(mcpx_daemon::declarations);
    probe::declare(mcpx_script::run::declarations);
    probe::declare(commands::plugin::declarations);
    probe::declare(|| mcpx_wire::RULES.iter().map(|rule| rule.declaration()));
    probe::declare(|| setting::ALL.iter().map(|setting| setting.declaration()));
}
