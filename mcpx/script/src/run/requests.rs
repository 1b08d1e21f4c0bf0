//! Answers a script's requests.

use mcpx_wire::{Json, Object, content, to_json};
use serde::Serialize;
use serde_json::value::RawValue;

use super::entries::{NAMESPACES, TOOLS, is_asked_for, is_hollow};
use super::holding::Holding;
use super::{Host, Output, Run, fetch, files};
use crate::tool_spelt;

const MAX_LOST_TEXT_BYTES: usize = 500;

/// An error for the script: its class, its message, and its other properties.
#[derive(Debug, Serialize)]
pub(super) struct Thrown {
    name: &'static str,
    message: String,
    #[serde(flatten)]
    more: Object,
}

pub(super) type Answer<T = Json> = Result<T, Thrown>;

impl Thrown {
    pub(super) fn new(name: &'static str, message: impl ToString) -> Self {
        Self {
            name,
            message: message.to_string(),
            more: Object::new(),
        }
    }

    pub(super) fn misuse(message: impl ToString) -> Self {
        Self::new("TypeError", message)
    }

    pub(super) fn denied(message: impl ToString) -> Self {
        Self::new("PermissionDenied", message).with("code", "EACCES")
    }

    pub(super) fn size(&self) -> usize {
        self.message.len() + self.more.size()
    }

    pub(super) fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.more.set(key, value);
        self
    }
}

impl From<String> for Thrown {
    fn from(message: String) -> Self {
        Self::new("Error", message)
    }
}

pub(super) fn text(request: &Object, key: &str) -> Answer<String> {
    (request.text(key)).ok_or_else(|| Thrown::misuse(format!("the {key} must be a string")))
}

impl<H: Host> Run<'_, H> {
    pub(super) async fn answer(&self, request: &Object, holding: &mut Holding<'_>) -> Answer {
        let op = text(request, "op")?;
        let nothing = || Ok(to_json(&Object::new()));
        match &*op {
            "tools" | "call" | "artifact" | "fetch" | "fs" if is_hollow(&op) => nothing(),
            "search" | "describe" if is_hollow(&op) => Ok(to_json(&[(); 0])),
            "import" if is_hollow(&op) => Ok(to_json(&[text(request, "path")?, String::new()])),
            "tools" | "call" => self.call(request).await,
            "search" => self.search(request).await,
            "describe" => self.describe(request).await,
            "artifact" => self.store(request).await,
            "fetch" => fetch::fetch(self.plan, request, holding).await,
            "fs" => files::serve(self.plan, request).await,
            "import" => self.import(&text(request, "path")?).await,
            "use" => {
                let name = text(request, "name")?;
                Ok(to_json(&(is_asked_for(&name) && !is_hollow(&name))))
            }
            _ => Err(Thrown::misuse(format!("there is no request `{op}`"))),
        }
    }

    /// Fails unless the script may use the gateway, and that namespace.
    pub(super) fn admit(&self, action: &str, namespace: Option<&str>) -> Answer<()> {
        let permissions = &self.plan.permissions;
        if TOOLS.refuses(!permissions.calls_tools()) {
            return Err(Thrown::denied(permissions.refusal(action, "strict")));
        }
        match namespace {
            Some(name) if self.hides(name) => {
                let offered = self
                    .plan
                    .namespaces
                    .as_deref()
                    .unwrap_or_default()
                    .join(", ");
                let cause = format!("this run has no namespace `{name}`, only: {offered}");
                Err(Thrown::denied(cause))
            }
            _ => Ok(()),
        }
    }

    fn hides(&self, namespace: &str) -> bool {
        let offered = self.plan.namespaces.as_ref();
        NAMESPACES.refuses(offered.is_some_and(|names| names.iter().all(|it| it != namespace)))
    }

    fn offered(&self, mut tools: Vec<Object>) -> Vec<Object> {
        tools.retain(|tool| !self.hides(&tool.text("namespace").unwrap_or_default()));
        tools
    }

    async fn call(&self, request: &Object) -> Answer {
        let (namespace, spelt) = (text(request, "namespace")?, text(request, "tool")?);
        self.admit("calling tools", Some(&namespace))?;
        let arguments = request
            .raw("args")
            .filter(|json| json.get().starts_with('{'));
        let arguments = arguments.ok_or_else(|| {
            Thrown::misuse(format!(
                "the arguments of {namespace}.{spelt} must be one object"
            ))
        })?;
        let tool = self.real_name(&namespace, spelt).await;
        let about = |thrown: Thrown| thrown.with("namespace", &namespace).with("tool", &tool);
        let result = self
            .host
            .call(&namespace, &tool, arguments.to_owned())
            .await;
        let result = result.map_err(|cause| about(cause.into()))?;
        if content::is_error(&result) && !is_hollow("ToolError") {
            let text = Some(content::text_of(&result)).filter(|text| !text.is_empty());
            let message = text.unwrap_or_else(|| unwrapped(&result).get().to_owned());
            return Err(about(Thrown::new("ToolError", message)).with("result", &result));
        }
        self.log_lost_text(&format!("{namespace}.{tool}"), &result)
            .await;
        Ok(unwrapped(&result))
    }

    /// A script gets only the structured content, so what a tool says besides is logged, once.
    async fn log_lost_text(&self, tool: &str, result: &Object) {
        let structured = result
            .raw("structuredContent")
            .filter(|it| it.get() != "null");
        let Some(structured) =
            structured.filter(|_| !self.wordy_tools.lock().unwrap().contains(tool))
        else {
            return;
        };
        let lost = content::beyond(structured, content::blocks(result));
        if let Some(text) = lost.iter().find_map(content::text) {
            self.wordy_tools.lock().unwrap().insert(tool.to_owned());
            let start = &text[..text.floor_char_boundary(MAX_LOST_TEXT_BYTES)];
            let (level, message) = ("warn", format!("{tool} also said: {start}"));
            (self.host.output(Output::Log {
                level,
                message,
                fields: None,
            }))
            .await;
        }
    }

    /// A name that fits no tool is left for the call to refuse.
    async fn real_name(&self, namespace: &str, spelt: String) -> String {
        // Any other spelling of a name has an underscore.
        if !spelt.contains('_') {
            return spelt;
        }
        let find = |names: &[String]| {
            tool_spelt(&spelt, names.iter().map(String::as_str)).map(str::to_owned)
        };
        let known = self
            .tool_names
            .lock()
            .unwrap()
            .get(namespace)
            .and_then(|it| find(it));
        if let Some(name) = known {
            return name;
        }
        let Ok(tools) = self.host.tools(Some(namespace)).await else {
            return spelt;
        };
        let names = Vec::from_iter(tools.iter().filter_map(|tool| tool.text("name")));
        let found = find(&names);
        self.tool_names
            .lock()
            .unwrap()
            .insert(namespace.to_owned(), names);
        found.unwrap_or(spelt)
    }

    async fn search(&self, request: &Object) -> Answer {
        self.admit("searching for tools", None)?;
        let limit = request.get::<u32>("limit");
        if limit.is_none() && request.raw("limit").is_some() {
            return Err(Thrown::misuse("the limit must be a whole number"));
        }
        let words = text(request, "query")?;
        // Hidden tools must not use up the limit.
        let asked = limit.map(|limit| self.plan.namespaces.as_ref().map_or(limit, |_| u32::MAX));
        let mut found = self.offered(self.host.search(&words, asked).await?);
        found.truncate(limit.map_or(usize::MAX, |limit| limit as usize));
        Ok(to_json(&found))
    }

    async fn describe(&self, request: &Object) -> Answer {
        let namespace = request.text("namespace");
        self.admit("describing tools", namespace.as_deref())?;
        let tools = self.offered(self.host.tools(namespace.as_deref()).await?);
        let Some(spelt) = request.text("tool") else {
            return Ok(to_json(&tools));
        };
        let names = Vec::from_iter(tools.iter().map(|it| it.text("name").unwrap_or_default()));
        let name = tool_spelt(&spelt, names.iter().map(String::as_str));
        let index = names.iter().position(|it| Some(it.as_str()) == name);
        let missing = || format!("`{}` has no tool `{spelt}`", namespace.unwrap_or_default());
        Ok(to_json(&tools[index.ok_or_else(missing)?]))
    }
}

/// `structuredContent`; else the text, parsed if it is an object or an array; else the blocks.
fn unwrapped(result: &Object) -> Json {
    if let Some(structured) = result
        .raw("structuredContent")
        .filter(|it| it.get() != "null")
    {
        return structured.to_owned();
    }
    let blocks = content::blocks(result);
    let texts: Option<Vec<String>> = blocks.iter().map(content::text).collect();
    let Some(text) = texts.filter(|it| !it.is_empty()).map(|it| it.join("\n")) else {
        return to_json(&blocks);
    };
    let json = text.trim_start().starts_with(['{', '[']);
    let json = json.then(|| serde_json::from_str::<Box<RawValue>>(&text).ok());
    json.flatten().unwrap_or_else(|| to_json(&text))
}
