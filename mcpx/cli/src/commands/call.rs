//! `call`, `prompts` and `resources`: use a tool, a prompt or a resource, and print the result.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_api::{CallRequest, PromptRequest, ResourceRequest, ToolFilter, ops};
use mcpx_wire::{Object, content, to_json};
use serde_json::json;

use super::{App, save, split_target, tool_filter};
use crate::error::{Error, Result};
use crate::tree::{Resources, ToolCall};
use crate::{arguments, output, tool_help};

impl App {
    pub(super) fn call(&self, call: &ToolCall, raw: bool, save_in: Option<&Path>) -> Result {
        let request = self.resolve(call)?;
        if let Some(directory) = save_in {
            let action = format!("create {}", directory.display());
            fs::create_dir_all(directory).map_err(Error::cannot(&action))?;
        }
        let result = self.finish_call(self.send::<ops::CallTool>(&request))?;
        let saved = save_in.map(|directory| save::binary_blocks(&result, &call.tool, directory));
        // The tool has run, so its result is printed even if a file cannot be written.
        let shown = saved.as_ref().and_then(|saved| saved.as_ref().ok());
        self.print_call(&call.tool, shown.unwrap_or(&result), raw)?;
        saved.transpose().map(drop)
    }

    pub(super) fn tool_help(&self, name: String) -> Result {
        let (server, tool) = split_target(Some(name.clone()));
        let filter = tool_filter(server, tool);
        let tool = self.send::<ops::ListTools>(&filter)?.tools.pop();
        let help = tool_help::render(&name, &tool.unwrap_or_default());
        output::document(self.is_json, help)
    }

    /// The request that the words of a call give.
    pub(super) fn resolve(&self, call: &ToolCall) -> Result<CallRequest> {
        let (Some(server), Some(tool)) = split_target(Some(call.tool.clone())) else {
            let name = &call.tool;
            let message = format!("`{name}` is not NS.TOOL; `mcpx ls` shows the namespaces");
            return Err(Error::usage(message));
        };
        let args = arguments::parse(&call.arguments, || {
            let filter = ToolFilter {
                server: Some(server.clone()),
                tool: Some(tool.clone()),
                for_call: true,
            };
            let found = self.send::<ops::ListTools>(&filter)?.tools;
            let schema = found.first().and_then(|tool| tool.get("inputSchema"));
            Ok(schema.unwrap_or_default())
        })?;
        Ok(CallRequest {
            server,
            tool,
            args: args.as_ref().map(to_json),
            stop_at_question: true,
        })
    }

    pub(super) fn print_call(&self, name: &str, result: &Object, raw: bool) -> Result {
        let is_whole = raw || self.is_json;
        if is_whole {
            output::print_json(&result)?;
        }
        let structured = result.raw("structuredContent");
        let structured = structured.filter(|json| json.get() != "null");
        if content::is_error(result) {
            let mut cause = content::text_of(result);
            if cause.is_empty() {
                cause += structured.map_or("it gave no reason", |json| json.get());
            }
            return Err(Error::failure(format!("`{name}` failed: {cause}")));
        }
        match structured {
            _ if is_whole => Ok(()),
            Some(structured) => {
                // Stdout stays one JSON value, for the program that reads it.
                for block in content::unrepeated_blocks(structured, content::blocks(result)) {
                    content::text(&block).map_or_else(|| warn_left_out(&block), output::note);
                }
                output::print_json(&structured)
            }
            None => print_blocks(content::blocks(result)),
        }
    }

    pub(super) fn prompts(&self, target: Option<String>, words: &[String]) -> Result {
        let (Some(server), Some(name)) = split_target(target.clone()) else {
            if !words.is_empty() {
                return Err(Error::usage("arguments need a prompt, named as NS.PROMPT"));
            }
            return self.list_prompts(target);
        };
        // MCP makes every argument of a prompt a string.
        let schema = json!({ "additionalProperties": { "type": "string" } });
        let args = arguments::parse(words, || Ok(schema))?;
        let request = PromptRequest {
            server,
            name,
            args: args.as_ref().map(to_json),
            stop_at_question: true,
        };
        self.print_prompt(&self.finish_call(self.send::<ops::GetPrompt>(&request))?)
    }

    pub(super) fn print_prompt(&self, result: &Object) -> Result {
        if self.is_json {
            return output::print_json(&result);
        }
        let messages: Vec<Object> = result.get("messages").unwrap_or_default();
        print_blocks(messages.iter().filter_map(|message| message.get("content")))
    }

    pub(super) fn resources(&self, wanted: Resources) -> Result {
        let templates = wanted.templates;
        let (server, uri) = match (wanted.target, wanted.uri) {
            (server, Some(uri)) => (server, uri),
            (Some(uri), None) if uri.contains("://") && !templates => (None, uri),
            (server, None) => return self.list_resources(server, templates),
        };
        let request = ResourceRequest {
            server,
            uri,
            stop_at_question: true,
        };
        self.print_resource(&self.finish_call(self.send::<ops::ReadResource>(&request))?)
    }

    pub(super) fn print_resource(&self, result: &Object) -> Result {
        if self.is_json {
            return output::print_json(&result);
        }
        for part in result.get::<Vec<Object>>("contents").unwrap_or_default() {
            match part.text("blob").map(|blob| BASE64_STANDARD.decode(blob)) {
                Some(bytes) => {
                    output::write(&bytes.map_err(Error::cannot("decode the resource"))?)?
                }
                None => output::print(part.text("text").unwrap_or_default())?,
            }
        }
        Ok(())
    }
}

fn print_blocks(blocks: impl IntoIterator<Item = Object>) -> Result {
    for block in blocks {
        match content::text(&block) {
            Some(text) => output::print(text)?,
            None => warn_left_out(&block),
        }
    }
    Ok(())
}

fn warn_left_out(block: &Object) {
    let kind = block.text("type").unwrap_or_default();
    let embedded = || block.get::<Object>("resource")?.text("uri");
    let uri = block.text("uri").or_else(embedded);
    let uri = uri.map_or(String::new(), |uri| format!(" ({})", output::summary(&uri)));
    let or_save = match save::is_binary(block) {
        true => ", and `call --save DIR` writes it to a file",
        false => "",
    };
    output::warn(format!(
        "left out a block of type {kind:?}{uri}; --json shows it{or_save}"
    ));
}
