//! The answer to a model's search: a few signatures, within a fixed budget.

use mcpx_script::types;
use mcpx_upstream::Item;
use mcpx_wire::{Effect, cut};

use super::budget::{BYTES_PER_TOKEN, first_that_fit, summary};
use super::instructions::quote;
use crate::failure::for_model;
use crate::search::is_deprecated;

/// The hits that a model gets, unless it asks for another number.
pub(super) const DEFAULT_COUNT: u32 = 5;

const MAX_BYTES: usize = 600 * BYTES_PER_TOKEN;
const MAX_PARAMETERS_BYTES: usize = 280;
const MAX_NAME_BYTES: usize = 128;
const MAX_FAILURES_BYTES: usize = 240;
/// A quotation has the least room for certain, and up to the most if the hits leave it.
const MIN_QUOTE_BYTES: usize = 200;
const MAX_QUOTE_BYTES: usize = 480;

const NO_HITS: &str = "No tool matches. mcpx_catalog gives an overview of all.\n";
const MORE: &str = "mcpx_types gives a tool, and what its server says, in full.\n";

/// `instructions` are those of the first hit's server. `failures` say why servers were left out.
pub(super) fn describe(
    hits: &[(&str, &Item)],
    instructions: Option<&str>,
    failures: &[mcpx_api::Failure],
) -> String {
    let errors = failures.iter().map(|failure| &*failure.error);
    let errors = cut(&errors.collect::<Vec<_>>().join("\n"), MAX_FAILURES_BYTES);
    let errors = for_model(errors);
    let Some((first_namespace, _)) = hits.first() else {
        return format!("{NO_HITS}{errors}");
    };
    let room = MAX_BYTES - MORE.len() - errors.len();
    let reserved = instructions.map_or(0, |_| MIN_QUOTE_BYTES);
    let lines: Vec<_> = hits.iter().map(line).collect();
    let more = |rest| match rest {
        0 => String::new(),
        _ => format!("+{rest} that did not fit\n"),
    };
    let mut text = first_that_fit(&lines, "", room - reserved, more).text;
    if let Some(instructions) = instructions {
        let spare = MAX_QUOTE_BYTES.min(room - text.len() - 1);
        text += &(quote(first_namespace, instructions, spare) + "\n");
    }
    text + MORE + &errors
}

fn line((namespace, tool): &(&str, &Item)) -> String {
    let name = format!("{namespace}.{}", tool.key.escape_debug());
    let name = cut(&name, MAX_NAME_BYTES);
    let parameters = types::parameters(&tool.definition, MAX_PARAMETERS_BYTES);
    let effect = Effect::of(&tool.definition).mark();
    let age = if is_deprecated(tool) {
        " [deprecated]"
    } else {
        ""
    };
    let about = summary(&tool.description, " // ");
    format!("{name}({parameters}){effect}{age}{about}\n")
}
