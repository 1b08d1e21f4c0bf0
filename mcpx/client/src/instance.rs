//! One running copy of a server, past its handshake, and how a call is made on it.

use std::sync::Arc;

use mcpx_wire::headers::{self, HeaderParam};
use mcpx_wire::{Level, Method, Object, Question, Revision, Role, RpcError, meta, method};
use tokio::sync::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::call::Call;
use crate::connection::{Connection, RequestOptions};
use crate::deadline::until;
use crate::era::EraFile;
use crate::error::Error;
use crate::handshake::Connected;
use crate::link::Link;
use crate::list::{Item, List, ListCache};
use crate::roots::Roots;
use crate::subscriptions::{self, Subscriptions, WatchedUris};
use crate::task::Task;

/// What a server declares, and its instructions.
#[derive(Clone)]
pub struct ServerInfo {
    pub capabilities: Object,
    pub instructions: Option<String>,
}

/// A running server that is ready for calls.
pub struct Instance {
    pub connection: Arc<Connection>,
    pub link: Link,
    pub server_info: ServerInfo,
    pub subscriptions: Arc<Subscriptions>,
    pub(crate) era_file: Option<EraFile>,
    /// Whether the client must ask for a task where a tool requires one.
    takes_task_requests: bool,
    /// The most verbose level that any caller has wanted of a legacy server.
    log_level: Mutex<Option<Level>>,
    _listeners: (AbortOnDropHandle<()>, Option<AbortOnDropHandle<()>>),
}

impl Instance {
    pub async fn new(
        connected: Connected,
        wanted: &WatchedUris,
        deadline: Option<Instant>,
    ) -> Self {
        let (connection, answer) = (connected.connection, connected.answer);
        let capabilities: Object = answer.get("capabilities").unwrap_or_default();
        let lists = subscriptions::follow_lists(&connection, &capabilities).await;
        let (subscriptions, following) = Subscriptions::follow(connection.clone(), wanted);
        // Watches are renewed before the first call, whose updates they would otherwise miss.
        until(deadline, subscriptions.catch_up(&[])).await;
        let secrets = &connection.context.secrets;
        let answer = secrets.mask_listed(answer, "capabilities");
        let mut path = ["tasks", "requests", "tools", "call"].into_iter();
        let task_calls = path.try_fold(capabilities.clone(), |parent: Object, key| parent.get(key));
        Self {
            takes_task_requests: task_calls.is_some()
                && connection.revision() == Revision::V2025_11_25,
            connection,
            link: connected.link,
            era_file: connected.era_file,
            server_info: ServerInfo {
                capabilities,
                instructions: answer.text("instructions"),
            },
            subscriptions,
            log_level: Mutex::default(),
            _listeners: (following, lists),
        }
    }

    pub fn cache(&self) -> &ListCache {
        &self.connection.context.cache
    }

    pub fn roots(&self) -> &Roots {
        &self.connection.context.roots
    }

    /// Whether the list is the server's data, as resources are, and not part of its schema.
    pub fn is_data(&self, list: List) -> bool {
        let offered = &self.server_info.capabilities;
        list == List::Resources && offered.raw(list.capability()).is_some()
    }

    pub fn mirrors_headers(&self) -> bool {
        self.connection.is_streamable && self.connection.revision().is_modern()
    }

    pub fn needs_tool_definitions(&self) -> bool {
        self.mirrors_headers() || self.takes_task_requests
    }

    /// Makes a call, and follows any task that it becomes. `tool` is the tool that is called, if
    /// `needs_tool_definitions`.
    pub async fn call(
        &self,
        method: &Method,
        mut params: Object,
        call: &Arc<Call>,
        tool: Option<&Item>,
    ) -> Result<Object, Error> {
        let connection = &self.connection;
        self.lower_log_level(call.caller.log_level).await?;
        let registered = connection.register(call);
        if call.token.is_some() {
            params = meta::with(params, meta::PROGRESS_TOKEN, &registered.token);
        }
        // A caller's wish for a task is addressed to the gateway.
        params.take("task");
        if self.takes_task_requests && tool.is_some_and(|tool| tool.requires_task) {
            params.set("task", &Object::new());
        }
        let mirrored = tool.filter(|_| self.mirrors_headers());
        let options = RequestOptions {
            caller: Some(&call.caller),
            call: Some(call.clone()),
            headers: mirrored.map_or_else(Vec::new, |tool| mirror(&tool.definition, &params)),
            acknowledged: None,
        };
        // Made before the request that may create the task, so that none slips through.
        let task = Task {
            connection,
            call,
            is_running: true,
        };
        let first = connection.request(method, params, options).await;
        if let Err(Error::Rejected(error)) = &first
            && error.code() == Some(RpcError::UNSUPPORTED_VERSION)
            && connection.revision().is_modern()
        {
            // Another server has taken its place, and needs a new probe.
            connection.retire();
        }
        let result = task.finish(first?).await?;
        let secrets = &connection.context.secrets;
        Ok(self.note_questions(match *method {
            // Like a list, suggestions are for whoever may see the server.
            method::COMPLETE => secrets.mask_listed(result, "resultType"),
            _ => secrets.mask_failure(result),
        }))
    }

    /// Records the questions of an `input_required` result, which are how 2026-07-28 sends those
    /// methods.
    fn note_questions(&self, result: Object) -> Object {
        if result.get::<&str>("resultType") != Some("input_required") {
            return result;
        }
        result.map("inputRequests", |mut requests| {
            for key in requests.keys().cloned().collect::<Vec<_>>() {
                let question = requests.get(&key);
                let question = question.and_then(|request| Question::from_input_request(&request));
                let take =
                    |Question { method, .. }| method.perform(Role::Client, Revision::MODERN, || ());
                if question.map(take) == Some(None) {
                    requests.take(&key);
                }
            }
            requests
        })
    }

    async fn lower_log_level(&self, wanted: Option<Level>) -> Result<(), Error> {
        let has_levels = method::SET_LEVEL.is_in(self.connection.revision())
            && self.server_info.capabilities.raw("logging").is_some();
        let Some(wanted) = wanted.filter(|_| has_levels) else {
            return Ok(());
        };
        let mut level = self.log_level.lock().await;
        if level.is_none_or(|level| wanted < level) {
            // Set first, so that a server that never answers holds up one call only.
            let before = level.replace(wanted);
            let params = Object::new().with("level", &wanted);
            let (connection, options) = (&self.connection, RequestOptions::default());
            let request = connection.request(&method::SET_LEVEL, params, options);
            if let Err(error) = request.await
                && !matches!(error, Error::Rejected(_) | Error::Malformed(_))
            {
                *level = before;
                return Err(error);
            }
        }
        Ok(())
    }
}

fn mirror(tool: &Object, params: &Object) -> Vec<(String, String)> {
    let marked = HeaderParam::of(tool).unwrap_or_default();
    if marked.is_empty() {
        return Vec::new();
    }
    let arguments = params.get("arguments").unwrap_or_default();
    let header = |mark: HeaderParam| {
        let value = headers::encode(&mark.value(&arguments)?);
        Some((mark.header, value))
    };
    marked.into_iter().filter_map(header).collect()
}
