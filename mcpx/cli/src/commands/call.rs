//! Commands that use a tool, a prompt or a resource.

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{CallRequest, PromptRequest, ResourceRequest, ToolFilter, ops};
use mcpx_wire::{Json, Object, content};
use serde_json::json;

use super::App;
use crate::error::{Error, Result};
use crate::tree::{Call, Resources, ToolCall};
use crate::{arguments, output};

impl App {
    pub(super) fn call(&self, Call { call, raw }: &Call) -> Result {
        let (server, tool, args) = self.resolve(call)?;
        let request = CallRequest {
            server,
            tool,
            args,
            stop_at_question: true,
        };
        let result = self.see_through(self.ask::<ops::CallTool>(&request))?;
        self.print_call(&call.tool, &result, *raw)
    }

    /// The server, the tool and the arguments.
    pub(super) fn resolve(&self, call: &ToolCall) -> Result<(String, String, Option<Json>)> {
        let (server, tool) = split_name(&call.tool).ok_or_else(|| {
            Error::usage(format!(
                "`{}` is not NS.TOOL; `mcpx ls` shows the namespaces",
                call.tool
            ))
        })?;
        let args = arguments::parse(&call.arguments, || {
            let filter = ToolFilter {
                server: Some(server.clone()),
                tool: Some(tool.clone()),
                for_call: true,
            };
            let found = self.ask::<ops::ListTools>(&filter)?.tools;
            Ok(found
                .first()
                .and_then(|tool| tool.get("inputSchema"))
                .unwrap_or_default())
        })?;
        Ok((server, tool, args))
    }

    pub(super) fn print_call(&self, name: &str, result: &Object, raw: bool) -> Result {
        let is_whole = raw || self.format.is_json;
        if is_whole {
            output::print_json(&result)?;
        }
        let structured = result
            .raw("structuredContent")
            .filter(|json| json.get() != "null");
        if content::is_error(result) {
            let mut cause = content::text_of(result);
            if cause.is_empty() {
                cause = structured
                    .map_or("it gave no reason", |json| json.get())
                    .to_owned();
            }
            return Err(Error::failure(format!("`{name}` failed: {cause}")));
        }
        match structured {
            _ if is_whole => Ok(()),
            Some(structured) => {
                // Stdout stays one JSON value, for the program that reads it.
                for block in content::unrepeated_blocks(structured, content::blocks(result)) {
                    content::text(&block).map_or_else(|| warn_of(&block), output::note);
                }
                output::print_json(&structured)
            }
            None => print_blocks(content::blocks(result)),
        }
    }

    pub(super) fn prompts(&self, target: Option<String>, words: &[String]) -> Result {
        let Some((server, name)) = target.as_deref().and_then(split_name) else {
            if !words.is_empty() {
                return Err(Error::usage("arguments need a prompt, named as NS.PROMPT"));
            }
            return self.list_prompts(target);
        };
        // MCP makes every argument of a prompt a string.
        let args = arguments::parse(words, || {
            Ok(json!({ "additionalProperties": { "type": "string" } }))
        })?;
        let request = PromptRequest {
            server,
            name,
            args,
            stop_at_question: true,
        };
        self.print_prompt(&self.see_through(self.ask::<ops::GetPrompt>(&request))?)
    }

    pub(super) fn print_prompt(&self, result: &Object) -> Result {
        if self.format.is_json {
            return output::print_json(&result);
        }
        let messages: Vec<Object> = result.get("messages").unwrap_or_default();
        print_blocks(messages.iter().filter_map(|message| message.get("content")))
    }

    pub(super) fn resources(
        &self,
        Resources {
            target,
            uri,
            templates,
        }: Resources,
    ) -> Result {
        let (server, uri) = match (target, uri) {
            (server, Some(uri)) => (server, uri),
            (Some(uri), None) if uri.contains("://") && !templates => (None, uri),
            (server, None) => return self.list_resources(server, templates),
        };
        let request = ResourceRequest {
            server,
            uri,
            stop_at_question: true,
        };
        self.print_resource(&self.see_through(self.ask::<ops::ReadResource>(&request))?)
    }

    pub(super) fn print_resource(&self, result: &Object) -> Result {
        if self.format.is_json {
            return output::print_json(&result);
        }
        for part in result.get::<Vec<Object>>("contents").unwrap_or_default() {
            match part.text("blob") {
                Some(blob) => output::write(
                    &BASE64_STANDARD
                        .decode(blob)
                        .map_err(Error::cannot("decode the resource"))?,
                )?,
                None => output::print(part.text("text").unwrap_or_default())?,
            }
        }
        Ok(())
    }
}

/// At the first dot: a namespace holds none, and a tool's name may.
fn split_name(qualified: &str) -> Option<(String, String)> {
    let (namespace, name) = qualified.split_once('.')?;
    Some((namespace.to_owned(), name.to_owned()))
}

fn print_blocks(blocks: impl IntoIterator<Item = Object>) -> Result {
    for block in blocks {
        match content::text(&block) {
            Some(text) => output::print(text)?,
            None => warn_of(&block),
        }
    }
    Ok(())
}

fn warn_of(block: &Object) {
    let kind = block.text("type").unwrap_or_default();
    let embedded = || block.get::<Object>("resource")?.text("uri");
    let uri = block.text("uri").or_else(embedded);
    let uri = uri.map(|uri| format!(" ({})", output::summary(&uri)));
    output::warn(format!(
        "left out a block of type {kind:?}{}; --json shows it",
        uri.unwrap_or_default()
    ));
}
