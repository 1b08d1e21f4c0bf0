//! A run's answer, in which what is large or binary becomes a link to an artifact.

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{Artifact, ExecResult, ScriptLog};
use mcpx_config::setting;
use mcpx_wire::{Json, Object, to_json};

use super::images::Images;
use crate::artifacts::Artifacts;
use crate::context::Context;
use crate::failure::Result;

const PREVIEW_BYTES: usize = 1000;
/// How deep in a value a block of content is looked for.
const MAX_DEPTH: usize = 6;
const MAX_BLOCKS: usize = 100;

/// The MCP content block that links to an artifact.
pub(super) fn link_to(artifact: &Artifact) -> Object {
    Object::new()
        .with("type", "resource_link")
        .with("uri", &artifact.uri)
        .with("name", &artifact.name)
        .with("mimeType", &artifact.mime_type)
        .with("size", &artifact.size)
}

/// The most bytes of one result or output that an answer holds itself.
pub(crate) fn inline_limit(context: &Context) -> usize {
    match context.caller.settings.get(setting::EXEC_INLINE_LIMIT) {
        0 => usize::MAX,
        limit => limit as usize,
    }
}

/// Replaces large and binary output with links. What cannot be stored stays inline.
pub(super) async fn shorten(artifacts: Artifacts<'_>, whole: &mut ExecResult) {
    let mut sink = ArtifactSink::new(artifacts);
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

pub(super) struct ArtifactSink<'a> {
    artifacts: Artifacts<'a>,
    pub(super) limit: usize,
    pub(super) kept: Vec<Artifact>,
    /// The images among the blocks that were moved.
    pub(super) images: Images,
    trouble: Option<String>,
}

impl<'a> ArtifactSink<'a> {
    pub(super) fn new(artifacts: Artifacts<'a>) -> Self {
        Self {
            artifacts,
            limit: inline_limit(artifacts.context),
            kept: Vec::new(),
            images: Images::default(),
            trouble: None,
        }
    }

    pub(super) async fn keep(
        &mut self,
        name: &str,
        mime_type: Option<&str>,
        bytes: Vec<u8>,
    ) -> Result<Artifact> {
        let kept = self.artifacts.add(name, mime_type, bytes).await;
        match &kept {
            Ok(artifact) => self.kept.push(artifact.clone()),
            Err(failure) => self.trouble = Some(format!("kept inline: {failure}")),
        }
        kept
    }

    /// The artifact and a preview, if the text is over the limit.
    async fn move_text<'t>(&mut self, name: &str, text: &'t str) -> Option<(Artifact, &'t str)> {
        if text.len() <= self.limit {
            return None;
        }
        let artifact = self.keep(name, None, text.into()).await.ok()?;
        Some((artifact, self.preview(text)))
    }

    pub(super) fn preview<'t>(&self, text: &'t str) -> &'t str {
        &text[..text.floor_char_boundary(PREVIEW_BYTES.min(self.limit))]
    }

    async fn cut(&mut self, name: &str, text: &str) -> Option<String> {
        let (Artifact { size, uri, .. }, preview) = self.move_text(name, text).await?;
        Some(format!("{preview}\n[cut; all {size} bytes are at {uri}]"))
    }

    /// Puts a link in the place of each image, audio clip and binary resource.
    pub(super) async fn move_blocks(&mut self, value: &mut Json, depth: usize) {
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
                self.images.add(&object);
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
