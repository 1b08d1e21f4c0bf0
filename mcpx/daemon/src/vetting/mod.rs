//! What MCP has a server check of the requests that it takes, and of the results that it gives.

pub(crate) mod content;
#[cfg(test)]
mod fuzz;
pub(crate) mod output;
pub(crate) mod rates;
pub(crate) mod uris;

use mcpx_wire::Rule;

pub(crate) const RULES: [Rule; 6] = [
    content::WELL_FORMED,
    output::OUTPUT_FITS,
    rates::CALLS.rule,
    rates::COMPLETIONS.rule,
    uris::VALID_URI,
    uris::NO_TRAVERSAL,
];
