//! Diagnostic logging to stderr, for `--verbose` and `MCPX_LOG`.

use std::env;
use std::io::{self, Write};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::error::{Cause, Error, Result};
use crate::output;

/// The prefix of the targets of mcpx's crates. A dependency's events could hold secrets.
const OWN_CRATES: &str = "mcpx";

/// Installs a subscriber, but only if logging is asked for.
pub(crate) fn install(is_verbose: bool) -> Result {
    let filter = env::var("MCPX_LOG").unwrap_or_default();
    if filter.is_empty() && !is_verbose {
        return Ok(());
    }
    let targets = parse_filter(&filter, is_verbose).map_err(|cause| {
        Error::usage(format!(
            "MCPX_LOG: {cause}; give a level such as `debug`, or a list such as `mcpx_client=debug`"
        ))
    })?;
    let layer = tracing_subscriber::fmt::layer().with_writer(|| InertStderr);
    // This process may be a daemon, which also collects events for callers that have `--verbose`.
    let layers = layer
        .with_filter(targets)
        .and_then(mcpx_daemon::trace_layer());
    let subscriber = tracing_subscriber::registry().with(layers);
    subscriber.try_init().map_err(Error::cannot("log"))
}

/// The targets of a filter. A level with no target applies to mcpx's own crates alone.
fn parse_filter(filter: &str, is_verbose: bool) -> Result<Targets, Cause> {
    let mut targets = Targets::new();
    if is_verbose {
        targets = targets.with_target(OWN_CRATES, LevelFilter::DEBUG);
    }
    for directive in filter.split(',').map(str::trim) {
        targets = match directive.parse::<LevelFilter>() {
            _ if directive.is_empty() => targets,
            Ok(level) => targets.with_target(OWN_CRATES, level),
            // `Targets` would take a misspelt level for the name of a crate, and log nothing.
            Err(_) if !directive.contains('=') && !directive.starts_with(OWN_CRATES) => {
                return Err(format!("`{directive}` is not a level").into());
            }
            Err(_) => targets.with_targets(directive.parse::<Targets>()?),
        };
    }
    Ok(targets)
}

/// Stderr, without the control characters that an event may quote from a server.
struct InertStderr;

impl Write for InertStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        mcpx_store::trim_stderr();
        output::write_stderr(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::*;

    #[test]
    fn a_dependency_logs_only_if_it_is_named() {
        for (filter, is_verbose, expected) in [
            ("", true, [true, true, false]),
            ("trace", false, [true, true, false]),
            ("mcpx_client=debug", false, [false, true, false]),
            ("mcpx_client=off", true, [true, false, false]),
            ("warn, hyper=debug", false, [false, false, true]),
        ] {
            let targets = parse_filter(filter, is_verbose).unwrap();
            let enabled = [
                "mcpx_cli::context",
                "mcpx_client::handshake",
                "hyper::proto",
            ]
            .map(|target| targets.would_enable(target, &Level::DEBUG));
            assert_eq!(enabled, expected, "{filter}");
        }
    }
}
