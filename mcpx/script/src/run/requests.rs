//! Answers a script's requests: checks each against the plan, and passes it to `files`, `fetch`
//! or the host.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Mutex;

use mcpx_api::{MAX_ARTIFACT_BYTES, ScriptLog};
use mcpx_wire::{Json, Object, content, to_json};
use serde_json::value::RawValue;

use super::entries::{NAMESPACES, NOT_EMPTY, TOOLS, TRANSFER_LIMIT, is_asked_for, is_hollow};
use super::host::{Artifact, Host, Output};
use super::memory::Reservation;
use super::plan::{Plan, without_dots};
use super::thrown::{Answer, Thrown, text};
use super::{fetch, files};
use crate::names::resolve_tool;

const MAX_LOST_TEXT_BYTES: usize = 500;

pub(super) struct Handler<'a, H> {
    plan: &'a Plan,
    host: &'a H,
    /// The tools of each namespace, as last listed.
    tool_names: Mutex<HashMap<String, Vec<String>>>,
    /// The tools whose text, beside their structured content, has been logged.
    logged_tools: Mutex<HashSet<String>>,
    /// The code that was read from the disk, by its real paths.
    pub(super) imported: Mutex<BTreeMap<String, String>>,
}

impl<'a, H: Host> Handler<'a, H> {
    pub(super) fn new(plan: &'a Plan, host: &'a H) -> Self {
        Self {
            plan,
            host,
            tool_names: Mutex::default(),
            logged_tools: Mutex::default(),
            imported: Mutex::default(),
        }
    }

    pub(super) async fn answer(&self, request: &Object, memory: &mut Reservation<'_>) -> Answer {
        let op = text(request, "op")?;
        match &*op {
            "tools" | "call" | "artifact" | "fetch" | "fs" if is_hollow(&op) => {
                Ok(to_json(&Object::new()))
            }
            "search" | "describe" if is_hollow(&op) => Ok(to_json(&[(); 0])),
            "import" if is_hollow(&op) => Ok(to_json(&[text(request, "path")?, String::new()])),
            "tools" | "call" => self.call(request).await,
            "search" => self.search(request).await,
            "describe" => self.describe(request).await,
            "artifact" => self.artifact(request).await,
            "fetch" => fetch::fetch(self.plan, request, memory).await,
            "fs" => files::serve(self.plan, request).await,
            "import" => self.import(&text(request, "path")?).await,
            "use" => {
                let name = text(request, "name")?;
                Ok(to_json(&(is_asked_for(&name) && !is_hollow(&name))))
            }
            _ => Err(Thrown::type_error(format!("there is no request `{op}`"))),
        }
    }

    /// Fails unless the script may use the gateway, and that namespace.
    fn admit(&self, action: &str, namespace: Option<&str>) -> Answer<()> {
        let permissions = &self.plan.permissions;
        if TOOLS.refuses(!permissions.calls_tools()) {
            return Err(permissions.deny(action, "strict"));
        }
        if let Some(name) = namespace.filter(|name| self.hides(name)) {
            let offered = self.plan.namespaces.clone().unwrap_or_default().join(", ");
            let cause = format!("this run has no namespace `{name}`, only: {offered}");
            return Err(Thrown::denied(cause));
        }
        Ok(())
    }

    fn hides(&self, namespace: &str) -> bool {
        let offered = self.plan.namespaces.as_ref();
        NAMESPACES.refuses(offered.is_some_and(|names| names.iter().all(|name| name != namespace)))
    }

    fn offered(&self, mut tools: Vec<Object>) -> Vec<Object> {
        tools.retain(|tool| !self.hides(&tool.text("namespace").unwrap_or_default()));
        tools
    }

    async fn call(&self, request: &Object) -> Answer {
        let (namespace, written) = (text(request, "namespace")?, text(request, "tool")?);
        self.admit("calling tools", Some(&namespace))?;
        let is_object = |json: &&RawValue| json.get().starts_with('{');
        let Some(arguments) = request.raw("args").filter(is_object) else {
            let cause = format!("the arguments of {namespace}.{written} must be one object");
            return Err(Thrown::type_error(cause));
        };
        let tool = self.real_name(&namespace, written).await;
        let about = |thrown: Thrown| thrown.with("namespace", &namespace).with("tool", &tool);
        let call = self.host.call(&namespace, &tool, arguments.to_owned());
        let result = call.await.map_err(|cause| about(Thrown::error(cause)))?;
        if content::is_error(&result) && !is_hollow("ToolError") {
            let text = Some(content::text_of(&result)).filter(|text| !text.is_empty());
            let message = text.unwrap_or_else(|| value_of(&result).get().to_owned());
            return Err(about(Thrown::new("ToolError", message)).with("result", &result));
        }
        let name = format!("{namespace}.{tool}");
        self.log_lost_text(&name, &result).await;
        Ok(value_of(&result))
    }

    /// Logs, once for each tool, the text that a script misses by getting the structured content.
    async fn log_lost_text(&self, tool: &str, result: &Object) {
        let is_first = |_: &&RawValue| !self.logged_tools.lock().unwrap().contains(tool);
        let Some(structured) = structured_content(result).filter(is_first) else {
            return;
        };
        let lost = content::unrepeated_blocks(structured, content::blocks(result));
        if let Some(text) = lost.iter().find_map(content::text) {
            self.logged_tools.lock().unwrap().insert(tool.to_owned());
            let start = &text[..text.floor_char_boundary(MAX_LOST_TEXT_BYTES)];
            let warning = ScriptLog {
                level: "warn".to_owned(),
                message: format!("{tool} also said: {start}"),
                fields: None,
            };
            self.host.output(Output::Log(warning)).await;
        }
    }

    /// The server's name for a tool. A name that fits none is left for the call to refuse.
    async fn real_name(&self, namespace: &str, written: String) -> String {
        // Any other spelling of a name has an underscore.
        if !written.contains('_') {
            return written;
        }
        let find = |names: &Vec<String>| {
            resolve_tool(&written, names.iter().map(String::as_str)).map(str::to_owned)
        };
        let cache = || self.tool_names.lock().unwrap();
        if let Some(name) = cache().get(namespace).and_then(find) {
            return name;
        }
        let Ok(tools) = self.host.tools(Some(namespace)).await else {
            return written;
        };
        let names = tools.iter().filter_map(|tool| tool.text("name")).collect();
        let found = find(&names);
        cache().insert(namespace.to_owned(), names);
        found.unwrap_or(written)
    }

    async fn search(&self, request: &Object) -> Answer {
        self.admit("searching for tools", None)?;
        let limit = request.get::<u32>("limit");
        if limit.is_none() && request.raw("limit").is_some() {
            return Err(Thrown::type_error("the limit must be a whole number"));
        }
        let words = text(request, "query")?;
        // Hidden tools must not use up the limit.
        let asked = limit.map(|limit| self.plan.namespaces.as_ref().map_or(limit, |_| u32::MAX));
        let found = self.host.search(&words, asked).await;
        let mut found = self.offered(found.map_err(Thrown::error)?);
        found.truncate(limit.map_or(usize::MAX, |limit| limit as usize));
        Ok(to_json(&found))
    }

    async fn describe(&self, request: &Object) -> Answer {
        let namespace = request.text("namespace");
        self.admit("describing tools", namespace.as_deref())?;
        let tools = self.host.tools(namespace.as_deref()).await;
        let tools = self.offered(tools.map_err(Thrown::error)?);
        let Some(written) = request.text("tool") else {
            return Ok(to_json(&tools));
        };
        let name_of = |tool: &Object| tool.text("name").unwrap_or_default();
        let names: Vec<_> = tools.iter().map(name_of).collect();
        let name = resolve_tool(&written, names.iter().map(String::as_str));
        let tool = tools.iter().find(|tool| Some(&*name_of(tool)) == name);
        let namespace = namespace.unwrap_or_default();
        let missing = || Thrown::error(format!("`{namespace}` has no tool `{written}`"));
        tool.map(to_json).ok_or_else(missing)
    }

    async fn artifact(&self, request: &Object) -> Answer {
        self.admit("storing artifacts", None)?;
        let name = text(request, "name")?;
        let bytes = match request.text("path") {
            Some(path) => files::read(self.plan, &path).await?,
            None => files::content(request)?,
        };
        if NOT_EMPTY.refuses(name.trim().is_empty() || bytes.is_empty()) {
            let cause = "an artifact's name and content must not be empty";
            return Err(Thrown::type_error(cause));
        }
        if TRANSFER_LIMIT.refuses(bytes.len() > MAX_ARTIFACT_BYTES) {
            let cause = format!("an artifact holds at most {} MiB", MAX_ARTIFACT_BYTES >> 20);
            return Err(Thrown::new("RangeError", cause));
        }
        let artifact = Artifact {
            name,
            bytes,
            media_type: request.text("mimeType"),
        };
        self.host.artifact(artifact).await.map_err(Thrown::error)
    }

    /// The real path and the source of a file, from those that were sent or else from the disk.
    async fn import(&self, path: &str) -> Answer {
        let absolute = without_dots(&self.plan.directory.join(path));
        let sent = |file: PathBuf| self.plan.sent.as_ref()?.get_key_value(file.to_str()?);
        if let Some(found) = files::candidates(&absolute).find_map(sent) {
            return Ok(to_json(&found));
        }
        let (file, source) = files::import(self.plan, path).await?;
        let answer = to_json(&(&file, &source));
        if !file.ends_with(".json") {
            self.imported.lock().unwrap().insert(file, source);
        }
        Ok(answer)
    }
}

fn structured_content(result: &Object) -> Option<&RawValue> {
    let structured = result.raw("structuredContent");
    structured.filter(|json| json.get() != "null")
}

/// The value of a call for a script: `structuredContent`; else the text, parsed if it is an object
/// or an array; else the blocks.
fn value_of(result: &Object) -> Json {
    if let Some(structured) = structured_content(result) {
        return structured.to_owned();
    }
    let blocks = content::blocks(result);
    let texts: Option<Vec<String>> = blocks.iter().map(content::text).collect();
    let Some(texts) = texts.filter(|all| !all.is_empty()) else {
        return to_json(&blocks);
    };
    let text = texts.join("\n");
    let json = text.trim_start().starts_with(['{', '[']);
    let json = json.then(|| serde_json::from_str::<Box<RawValue>>(&text).ok());
    json.flatten().unwrap_or_else(|| to_json(&text))
}
