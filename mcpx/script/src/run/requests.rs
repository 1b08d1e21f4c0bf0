//! Answers a script's requests: checks each against the plan, and passes it to `files`, `fetch`
//! or the host.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Mutex;

use mcpx_api::{MAX_ARTIFACT_BYTES, ScriptLog, artifact_id, split_resource_uri};
use mcpx_wire::{Object, content, to_json};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::calls::{Calls, Outcome};
use super::entries::{NAMESPACES, NOT_EMPTY, TOOLS, TRANSFER_LIMIT, is_asked_for, is_hollow};
use super::host::{Artifact, Host, Output};
use super::memory::Reservation;
use super::plan::{Plan, without_dots};
use super::thrown::{Answer, Thrown, text};
use super::{fetch, files};
use crate::names::resolve_tool;
use crate::shape::shape_of;
use crate::value::{self, structured_content, value_of};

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
    pub(super) calls: Calls,
}

impl<'a, H: Host> Handler<'a, H> {
    pub(super) fn new(plan: &'a Plan, host: &'a H) -> Self {
        Self {
            plan,
            host,
            tool_names: Mutex::default(),
            logged_tools: Mutex::default(),
            imported: Mutex::default(),
            calls: Calls::default(),
        }
    }

    pub(super) async fn answer(&self, request: &Object, memory: &mut Reservation<'_>) -> Answer {
        let op = text(request, "op")?;
        match &*op {
            "tools" | "call" | "readResource" | "artifact" | "fetch" | "fs" if is_hollow(&op) => {
                Ok(to_json(&Object::new()))
            }
            "search" | "describe" | "listResources" if is_hollow(&op) => Ok(to_json(&[(); 0])),
            "import" if is_hollow(&op) => Ok(to_json(&[text(request, "path")?, String::new()])),
            "tools" | "call" => self.call(request).await,
            "search" => self.search(request).await,
            "describe" => self.describe(request).await,
            "readResource" => self.read_resource(request).await,
            "listResources" => self.list_resources(request).await,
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
        let name = format!("{namespace}.{tool}");
        let number = self.calls.begin(&name);
        let call = self.host.call(&namespace, &tool, arguments.to_owned());
        let result = call.await.map_err(|cause| {
            match H::is_refusal(&cause) {
                true => self.calls.end(number, Outcome::Refused),
                false => self.calls.end(number, Outcome::NoResult),
            }
            about(Thrown::error(cause))
        })?;
        if content::is_error(&result) && !is_hollow("ToolError") {
            self.calls.end(number, Outcome::Failed);
            let text = Some(content::text_of(&result)).filter(|text| !text.is_empty());
            let message = text.unwrap_or_else(|| value_of(&result).get().to_owned());
            return Err(about(Thrown::new("ToolError", message)).with("result", &result));
        }
        let value = value_of(&result);
        self.calls.end(number, Outcome::Gave(shape_of(&value)));
        self.log_lost_text(&name, &result).await;
        Ok(value)
    }

    async fn read_resource(&self, request: &Object) -> Answer {
        let uri = text(request, "uri")?;
        let (namespace, uri) = match (request.text("namespace"), split_resource_uri(&uri)) {
            (Some(namespace), _) => (Some(namespace), uri),
            (None, Some((namespace, own))) => (Some(namespace.to_owned()), own),
            (None, None) if artifact_id(&uri).is_some() => (None, uri),
            (None, None) => {
                let cause = "give the server of this URI too: readResource(namespace, uri)";
                return Err(Thrown::type_error(cause));
            }
        };
        self.admit("reading resources", namespace.as_deref())?;
        let bytes = |key| count::<usize>(request, key, "a whole number of bytes");
        let range = (bytes("offset")?, bytes("length")?);
        let result = self.host.read_resource(namespace.as_deref(), &uri).await;
        let blocks = value::blocks_of_resource(&result.map_err(Thrown::error)?);
        let value = match range {
            (None, None) => value::value_of_blocks(&blocks),
            (offset, length) => {
                let binary = || Thrown::type_error("only text can be read in parts");
                let text = value::only_text(&blocks).ok_or_else(binary)?;
                let (offset, length) = (offset.unwrap_or(0), length.unwrap_or(usize::MAX));
                to_json(&text[value::part_of(&text, offset, length)])
            }
        };
        let number = self.calls.begin("readResource");
        self.calls.end(number, Outcome::Gave(shape_of(&value)));
        Ok(value)
    }

    async fn list_resources(&self, request: &Object) -> Answer {
        let namespace = request.text("namespace");
        self.admit("listing resources", namespace.as_deref())?;
        let rows = self.host.resources(namespace.as_deref()).await;
        Ok(to_json(&self.offered(rows.map_err(Thrown::error)?)))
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
        let limit = count::<u32>(request, "limit", "a whole number")?;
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

/// A count that a request may leave out. `wanted` says in an error what it must be.
fn count<T: DeserializeOwned>(request: &Object, key: &str, wanted: &str) -> Answer<Option<T>> {
    let count = request.get(key);
    if count.is_none() && request.raw(key).is_some() {
        return Err(Thrown::type_error(format!("the {key} must be {wanted}")));
    }
    Ok(count)
}
