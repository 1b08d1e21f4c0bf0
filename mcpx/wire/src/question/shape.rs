//! Whether a question is one that MCP allows.

use std::collections::HashSet;

use url::Url;

use super::Question;
use crate::{Object, RpcError, Rule, method};

pub const WELL_FORMED: Rule = Rule("questions.well-formed");

impl Question {
    /// Fails with -32602, and names the first fault.
    pub fn require_well_formed(&self) -> Result<(), RpcError> {
        let verdict = match *self.method {
            method::ELICIT => check_elicitation(&self.params),
            method::SAMPLE => check_conversation(&self.params),
            _ => Ok(()),
        };
        match verdict {
            Err(cause) if WELL_FORMED.refuses(true) => {
                Err(RpcError::new(RpcError::INVALID_PARAMS, cause))
            }
            _ => Ok(()),
        }
    }
}

/// Where a URL elicitation leads, as a browser would read it.
pub fn url_of(elicitation: &Object) -> Option<Url> {
    // A browser drops line breaks, which would let the text look like another URL than it is.
    let text = elicitation.text("url")?;
    Url::parse(&text)
        .ok()
        .filter(|_| !text.contains(char::is_control))
}

fn check_elicitation(params: &Object) -> Result<(), String> {
    params.text("message").ok_or("`message` must be a string")?;
    let mode = params.raw("mode").map(|_| params.text("mode"));
    let (is_whole, fault) = match mode.as_ref().map(Option::as_deref) {
        None | Some(Some("form")) => (
            params.get::<Object>("requestedSchema").is_some(),
            "`requestedSchema` must be an object",
        ),
        Some(Some("url")) => (url_of(params).is_some(), "`url` must be a valid URL"),
        _ => (false, "`mode` must be form or url"),
    };
    is_whole.then_some(()).ok_or_else(|| fault.to_owned())
}

/// The blocks of a sampling message, if it has a role and they may stand together.
pub fn blocks_of(message: &Object) -> Result<Vec<Object>, String> {
    if !matches!(message.get("role"), Some("user" | "assistant")) {
        return Err("`role` must be user or assistant".to_owned());
    }
    let blocks = message.get::<Vec<Object>>("content");
    let blocks = blocks.or_else(|| message.get("content").map(|block| vec![block]));
    let blocks = blocks.ok_or("`content` must be a content block, or a list of them")?;
    if (1..blocks.len()).contains(&of_type(&blocks, "tool_result").count()) {
        return Err("a message with a tool result must hold nothing else".to_owned());
    }
    Ok(blocks)
}

pub fn of_type<'a>(blocks: &'a [Object], kind: &'a str) -> impl Iterator<Item = &'a Object> {
    (blocks.iter()).filter(move |block| block.get("type") == Some(kind))
}

fn check_conversation(params: &Object) -> Result<(), String> {
    let messages: Vec<Object> = params
        .get("messages")
        .ok_or("`messages` must be a list of objects")?;
    let unanswered = |id| format!("the tool use `{id}` must have its result in the next message");
    let (mut used, mut awaited) = (HashSet::new(), Vec::new());
    for message in &messages {
        let blocks = blocks_of(message)?;
        let ids =
            |kind, key| of_type(&blocks, kind).map(move |it| it.text(key).unwrap_or_default());
        let results = HashSet::<String>::from_iter(ids("tool_result", "toolUseId"));
        let is_users = message.get("role") == Some("user");
        if let Some(id) = (awaited.drain(..)).find(|id| !(is_users && results.contains(id))) {
            return Err(unanswered(id));
        }
        if let Some(id) = results.difference(&used).next() {
            return Err(format!("the tool result `{id}` follows no such tool use"));
        }
        awaited.extend(ids("tool_use", "id"));
        used.extend(awaited.iter().cloned());
    }
    awaited.pop().map(unanswered).map_or(Ok(()), Err)
}
