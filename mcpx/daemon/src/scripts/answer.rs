//! A run's answer, in which what is large or binary becomes a link to an artifact.

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{Artifact, ExecResult, ScriptLog};
use mcpx_config::setting;
use mcpx_wire::{Json, Object, to_json};

use crate::artifacts::Artifacts;

const PREVIEW_BYTES: usize = 1000;
/// How deep in a value a block of content is looked for.
const MAX_DEPTH: usize = 6;
const MAX_BLOCKS: usize = 100;

/// The MCP content block that links to an artifact.
fn link_to(artifact: &Artifact) -> Object {
    Object::new()
        .with("type", "resource_link")
        .with("uri", &artifact.uri)
        .with("name", &artifact.name)
        .with("mimeType", &artifact.mime_type)
        .with("size", &artifact.size)
}

/// Replaces large and binary output with links. What cannot be stored stays inline.
pub(super) async fn shorten(artifacts: Artifacts<'_>, whole: &mut ExecResult) {
    let settings = &artifacts.context.caller.settings;
    let limit = match settings.get(setting::EXEC_INLINE_LIMIT) {
        0 => usize::MAX,
        limit => limit as usize,
    };
    let mut sink = ArtifactSink {
        artifacts,
        limit,
        kept: Vec::new(),
        trouble: None,
    };
    for value in whole.result.iter_mut().chain(&mut whole.emits) {
        sink.move_blocks(value, 0).await;
    }
    if let (Some(text), Some(json)) = (whole.result_text(), &mut whole.result) {
        let is_text = json.get().starts_with('"');
        let name = if is_text { "result.txt" } else { "result.json" };
        if let Some((artifact, preview)) = sink.move_text(name, &text).await {
            *json = to_json(&link_to(&artifact).with("preview", preview));
        }
    }
    let lines = whole.emits.iter().map(|value| format!("{value}\n"));
    let emits: String = lines.collect();
    if let Some((artifact, preview)) = sink.move_text("emits.txt", &emits).await {
        whole.emits = vec![to_json(&link_to(&artifact).with("preview", preview))];
    }
    let logs: String = whole.logs.iter().map(|log| log.text() + "\n").collect();
    if let Some(message) = sink.cut("logs.txt", &logs).await {
        whole.logs = vec![ScriptLog {
            level: "info".to_owned(),
            message,
            fields: None,
        }];
    }
    let (stdout, stderr) = (&mut whole.stdout, &mut whole.stderr);
    for (name, text) in [("stdout.txt", stdout), ("stderr.txt", stderr)] {
        if let Some(short) = sink.cut(name, text).await {
            *text = short + "\n";
        }
    }
    whole.artifacts.extend(sink.kept);
    whole.warnings.extend(sink.trouble);
}

struct ArtifactSink<'a> {
    artifacts: Artifacts<'a>,
    limit: usize,
    kept: Vec<Artifact>,
    trouble: Option<String>,
}

impl ArtifactSink<'_> {
    async fn keep(&mut self, name: &str, mime: Option<&str>, bytes: Vec<u8>) -> Option<Artifact> {
        let kept = self.artifacts.add(name, mime, bytes).await;
        let kept = kept.map_err(|failure| self.trouble = Some(format!("kept inline: {failure}")));
        self.kept.extend(kept.clone());
        kept.ok()
    }

    /// The artifact and a preview, if the text is over the limit.
    async fn move_text<'t>(&mut self, name: &str, text: &'t str) -> Option<(Artifact, &'t str)> {
        if text.len() <= self.limit {
            return None;
        }
        let artifact = self.keep(name, None, text.into()).await?;
        let end = text.floor_char_boundary(PREVIEW_BYTES.min(self.limit));
        Some((artifact, &text[..end]))
    }

    async fn cut(&mut self, name: &str, text: &str) -> Option<String> {
        let (Artifact { size, uri, .. }, preview) = self.move_text(name, text).await?;
        Some(format!("{preview}\n[cut; all {size} bytes are at {uri}]"))
    }

    /// Puts a link in the place of each image, audio clip and binary resource.
    async fn move_blocks(&mut self, value: &mut Json, depth: usize) {
        let is_worthwhile = value.get().contains("\"data\"") || value.get().contains("\"blob\"");
        if !is_worthwhile || depth > MAX_DEPTH || self.kept.len() >= MAX_BLOCKS {
            return;
        }
        if let Ok(mut items) = serde_json::from_str::<Vec<Json>>(value.get()) {
            for item in &mut items {
                Box::pin(self.move_blocks(item, depth + 1)).await;
            }
            *value = to_json(&items);
        } else if let Some(mut object) = Object::open(value) {
            if let Some((name, mime_type, bytes)) = binary_in(&object) {
                let kept = self.keep(&name, mime_type.as_deref(), bytes).await;
                object = kept.as_ref().map_or(object, link_to);
            } else {
                for key in object.keys().cloned().collect::<Vec<_>>() {
                    let mut member: Json = to_json(&object.raw(&key));
                    Box::pin(self.move_blocks(&mut member, depth + 1)).await;
                    object.set(&key, &member);
                }
            }
            *value = to_json(&object);
        }
    }
}

/// The file name, media type and bytes of a binary content block.
fn binary_in(block: &Object) -> Option<(String, Option<String>, Vec<u8>)> {
    let kind = block.text("type")?;
    let (holder, key) = match &*kind {
        "image" | "audio" => (block.clone(), "data"),
        "resource" => (block.get("resource")?, "blob"),
        _ => return None,
    };
    let bytes = BASE64_STANDARD.decode(holder.text(key)?).ok()?;
    let mime_type = holder.text("mimeType");
    let subtype = mime_type.as_deref().unwrap_or_default();
    let subtype = subtype.split(['/', '+', ';']).nth(1);
    let name = format!("{kind}.{}", subtype.unwrap_or("bin"));
    Some((name, mime_type, bytes))
}

/// The result of a run: a block with the command's stdout, one with the rest, one per artifact.
pub(crate) fn tool_result(whole: ExecResult) -> Object {
    let emits = whole.emits.iter().map(ToString::to_string);
    let given = std::iter::once(whole.stdout.clone()).chain(emits);
    let given = given.chain(whole.result_text());
    let exited = || format!("the script exited with {}", whole.exit_code);
    let failure = (whole.exit_code != 0).then(|| whole.error.clone().unwrap_or_else(exited));
    let logs = whole.logs.iter().map(ScriptLog::text);
    let said = whole.warnings.iter().cloned().chain(logs);
    let said = said.chain([whole.stderr.clone()]).chain(failure);
    let mut texts: Vec<_> = [lines(given), lines(said)].into_iter().flatten().collect();
    if texts.is_empty() {
        let nothing = "The script gave nothing. End it with an expression, or use emit().";
        let empty = whole.result.as_ref().map(ToString::to_string);
        texts.push(empty.unwrap_or_else(|| nothing.to_owned()));
    }
    let block = |text| Object::new().with("type", "text").with("text", text);
    let texts = texts.iter().map(block);
    let blocks: Vec<_> = texts.chain(whole.artifacts.iter().map(link_to)).collect();
    let mut result = Object::new().with("content", &blocks);
    if whole.exit_code != 0 {
        result.set("isError", &true);
    }
    result
}

fn lines(parts: impl Iterator<Item = String>) -> Option<String> {
    let parts = parts.filter(|part| !part.is_empty());
    let parts = parts.map(|part| part.strip_suffix('\n').unwrap_or(&part).to_owned());
    Some(parts.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}
