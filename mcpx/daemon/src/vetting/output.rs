//! A tool's result, held to the output schema under which the tool is offered.

use mcpx_script::diagnose::misfit;
use mcpx_wire::{Json, Object, Rule, content};
use serde_json::{Value, json};

use crate::relay::is_round;

pub(super) const OUTPUT_FITS: Rule = Rule("tools.output-fits");

const MEMBER: &str = "structuredContent";

/// One that does not fit becomes an error result, which keeps all that the server said.
pub(crate) fn hold_to(schema: &Value, mut result: Object) -> Object {
    if content::is_error(&result) || is_round(&result) {
        return result;
    }
    // What is nested too deeply to be parsed is not known to be wrong.
    let fault_of = |json: &str| misfit(MEMBER, serde_json::from_str(json).ok()?, schema);
    let fault = match result.raw(MEMBER) {
        Some(given) => fault_of(given.get()),
        // Before 2025-06-18, a server could give it only as text.
        None => match serde_json::from_str::<Json>(&content::text_of(&result)) {
            Ok(said) if fault_of(said.get()).is_none() => return result.with(MEMBER, &said),
            _ => Some(format!("`{MEMBER}` is missing")),
        },
    };
    let Some(fault) = fault.filter(|_| OUTPUT_FITS.refuses(true)) else {
        return result;
    };
    let given = (result.take(MEMBER)).map_or_else(String::new, |it| format!(" It was: {it}"));
    let cause = format!("The tool ran, but its result breaks its outputSchema: {fault}.{given}");
    let mut blocks: Vec<Json> = result.get("content").unwrap_or_default();
    blocks.push(mcpx_wire::to_json(
        &json!({ "type": "text", "text": cause }),
    ));
    result.with("content", &blocks).with("isError", &true)
}
