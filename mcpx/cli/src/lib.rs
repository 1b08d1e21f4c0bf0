//! The command line: the clap tree, a small client of the daemon, and rendering.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod arguments;
mod body;
mod client;
mod commands;
mod error;
#[cfg(test)]
mod fuzz;
mod identity;
mod launch;
mod output;
mod repeated_flags;
mod setting_flags;
mod stream;
mod tree;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::FromArgMatches;
use coverage_ledger_probe as probe;
use mcpx_api::ErrorBody;
use mcpx_config::setting;

use crate::error::Error;
use crate::tree::Cli;

pub fn main() -> ExitCode {
    if let Some(exit) = mcpx_script::diagnose::serve_if_asked() {
        return exit;
    }
    mcpx_script::engine::serve_if_asked();
    probe::declare(mcpx_config::declarations);
    probe::declare(mcpx_config::own_variable::declarations);
    probe::declare(mcpx_daemon::declarations);
    probe::declare(mcpx_script::run::declarations);
    probe::declare(commands::plugin::declarations);
    probe::declare(|| {
        [
            body::WHOLE_BODY,
            launch::VARIABLES_STAY_HERE,
            output::INERT_ON_TERMINAL,
        ]
        .map(mcpx_wire::Rule::declaration)
    });
    probe::declare(|| setting::ALL.iter().map(|setting| setting.declaration()));

    let args: Vec<OsString> = env::args_os().collect();
    let tree = setting_flags::accept_anywhere(tree::command_for(&args), &args);
    let args = repeated_flags::gather(&tree, args);
    let matches = probe::Cli::new(tree)
        .reports_outcome()
        .except_flags(setting_flags::is_setting)
        .try_get_matches_from(args)
        .unwrap_or_else(|error| error::exit_unparsed(&error));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());

    let is_json = cli.json;
    match setting_flags::given(&matches).and_then(|given| commands::run(cli, given)) {
        Ok(()) => {
            probe::command_succeeded();
            ExitCode::SUCCESS
        }
        Err(Error {
            exit,
            message,
            body,
        }) => {
            if !message.is_empty() {
                output::note(format!("mcpx: {message}"));
            }
            // A tool's result with `isError` is the one JSON value already.
            if is_json && !output::has_printed() {
                let own = || ErrorBody {
                    error: message,
                    ..ErrorBody::default()
                };
                let _ = output::print_json(&body.map_or_else(own, |body| *body));
            }
            ExitCode::from(exit.code())
        }
    }
}
