//! A run as the result of `mcpx_exec`.

use mcpx_api::{ExecResult, ScriptLog};
use mcpx_wire::Object;

use super::links::link_to;

/// The result of a run: a block with the command's stdout, one with the rest, one per artifact.
pub(crate) fn tool_result(whole: ExecResult) -> Object {
    let emits = whole.emits.iter().map(ToString::to_string);
    let given = [whole.stdout.clone()]
        .into_iter()
        .chain(emits)
        .chain(whole.result_text());
    let exited = || format!("the script exited with {}", whole.exit_code);
    let failure = (whole.exit_code != 0).then(|| whole.error.clone().unwrap_or_else(exited));
    let said = whole
        .warnings
        .iter()
        .cloned()
        .chain(whole.logs.iter().map(ScriptLog::text))
        .chain([whole.stderr.clone()])
        .chain(failure);
    let mut texts: Vec<_> = [lines(given), lines(said)].into_iter().flatten().collect();
    if texts.is_empty() {
        let nothing = "The script gave nothing. End it with an expression, or use emit().";
        let empty = whole.result.as_ref().map(ToString::to_string);
        texts.push(empty.unwrap_or_else(|| nothing.to_owned()));
    }
    let texts = texts
        .iter()
        .map(|text| Object::new().with("type", "text").with("text", text));
    let blocks: Vec<_> = texts.chain(whole.artifacts.iter().map(link_to)).collect();
    let mut result = Object::new().with("content", &blocks);
    if whole.exit_code != 0 {
        result.set("isError", &true);
    }
    result
}

fn lines(parts: impl Iterator<Item = String>) -> Option<String> {
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let parts = parts
        .iter()
        .map(|part| part.strip_suffix('\n').unwrap_or(part));
    Some(parts.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}
