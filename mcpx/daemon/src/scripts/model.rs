//! The results that a model gets, of calls and runs alike. Each is bounded, with artifacts for
//! what is left out.

use mcpx_api::{ExecResult, ScriptLog};
use mcpx_script::shape_of;
use mcpx_script::value::{json_in, only_text, structured_content};
use mcpx_wire::content::{self, text_block};
use mcpx_wire::{Object, to_json};

use super::answer::{ArtifactSink, link_to};
use crate::artifacts::Artifacts;
use crate::failure::for_model;
use crate::relay::is_round;

/// A tool's result, which is unchanged unless it is over `exec.inlineLimit`. Images that a model
/// can be shown do not count.
pub(crate) async fn call_result(artifacts: Artifacts<'_>, result: Object) -> Object {
    let mut sink = ArtifactSink::new(artifacts);
    if result.size() <= sink.limit || is_round(&result) {
        return result;
    }
    let mut blocks = content::blocks(&result);
    blocks.retain(|block| !sink.images.add(block));
    if result.size().saturating_sub(sink.images.bytes()) <= sink.limit {
        return result;
    }

    let mut parts = Vec::new();
    if let Some(structured) = structured_content(&result) {
        blocks = content::unrepeated_blocks(structured, blocks);
        let mut structured = structured.to_owned();
        sink.move_blocks(&mut structured, 0).await;
        parts.push(("result.json", structured.to_string()));
    }
    if let Some(text) = only_text(&blocks) {
        parts.push(("result.txt", text));
    } else if !blocks.is_empty() {
        let mut blocks = to_json(&blocks);
        sink.move_blocks(&mut blocks, 0).await;
        parts.push(("content.json", blocks.to_string()));
    }
    let mut rest = result;
    rest.take("structuredContent");
    // Content that is no list of blocks is among what remains.
    if !content::blocks(&rest).is_empty() {
        rest.take("content");
    }
    if rest.size() > sink.limit / 2 {
        parts.push(("rest.json", to_json(&rest).to_string()));
        let is_error = content::is_error(&rest);
        rest = Object::new().with("isError", &is_error);
    }

    sink.limit /= parts.len().max(1);
    let mut texts = Vec::new();
    for (name, text) in parts {
        texts.push(bounded(&mut sink, name, text).await);
    }
    rest.with("content", &content_of(&texts, sink))
}

/// The result of a run: a block with the command's stdout, one with the rest, the images, and a
/// link to each artifact.
pub(crate) async fn run_result(artifacts: Artifacts<'_>, mut whole: ExecResult) -> Object {
    let mut sink = ArtifactSink::new(artifacts);
    for value in whole.result.iter_mut().chain(&mut whole.emits) {
        sink.move_blocks(value, 0).await;
    }
    let result = whole.result_text().unwrap_or_default();
    let result_name = json_in(&result).map_or("result.txt", |_| "result.json");
    let emits = lines(whole.emits.iter().map(ToString::to_string));
    let given = [
        bounded(&mut sink, "stdout.txt", whole.stdout).await,
        bounded(&mut sink, "emits.txt", emits).await,
        bounded(&mut sink, result_name, result).await,
    ];
    let logs = lines(whole.logs.iter().map(ScriptLog::text));
    let failure = match whole.exit_code {
        0 => String::new(),
        code => (whole.error).unwrap_or_else(|| format!("the script exited with {code}")),
    };
    let said = [
        for_model(lines(whole.warnings)),
        bounded(&mut sink, "logs.txt", logs).await,
        bounded(&mut sink, "stderr.txt", whole.stderr).await,
        for_model(failure),
    ];
    let mut texts = vec![lines(given), lines(said)];
    texts.retain(|text| !text.is_empty());
    if texts.is_empty() {
        let nothing = "The script gave nothing. End it with an expression, or use emit().";
        let empty = whole.result.as_ref().map(ToString::to_string);
        texts.push(empty.unwrap_or_else(|| nothing.to_owned()));
    }
    sink.kept.splice(..0, whole.artifacts);
    let mut result = Object::new().with("content", &content_of(&texts, sink));
    if whole.exit_code != 0 {
        result.set("isError", &true);
    }
    result
}

pub(crate) fn text_result(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Object {
    let texts = texts.into_iter();
    let blocks = Vec::from_iter(texts.map(|text| text_block(text.as_ref())));
    Object::new().with("content", &blocks)
}

/// The text, or if it is over the limit, its start and the way to the rest.
async fn bounded(sink: &mut ArtifactSink<'_>, name: &str, text: String) -> String {
    let (size, limit) = (text.len(), sink.limit);
    if size <= limit {
        return text;
    }
    let shape = json_in(&text).map(|json| format!(" Its shape is {}.", shape_of(json)));
    let (end, advice) = match sink.keep(name, None, text.as_bytes().to_vec()).await {
        Ok(artifact) => {
            let (end, uri) = (sink.preview(&text).len(), artifact.uri);
            let advice = format!(
                "Filter all of it in mcpx_exec with `await readResource(\"{uri}\")`, or read on \
                 with mcpx_artifact at that uri and offset {end}."
            );
            (end, advice)
        }
        Err(failure) => {
            let advice = format!("The rest could not be kept: {failure}.");
            (text.floor_char_boundary(limit), advice)
        }
    };
    let (start, shape) = (&text[..end], shape.unwrap_or_default());
    format!("{start}\n[Cut at {end} of {size} bytes.{shape} {advice}]")
}

fn content_of(texts: &[String], sink: ArtifactSink<'_>) -> Vec<Object> {
    let texts = texts.iter().map(|text| text_block(text));
    let links = sink.kept.iter().map(link_to);
    texts.chain(sink.images.0).chain(links).collect()
}

fn lines(parts: impl IntoIterator<Item = String>) -> String {
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    let parts = parts.map(|part| part.strip_suffix('\n').unwrap_or(&part).to_owned());
    parts.collect::<Vec<_>>().join("\n")
}
