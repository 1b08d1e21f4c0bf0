//! A request's context: who calls, and the config of the moment. The services act on its behalf.

mod identity;
mod visibility;

use std::sync::Arc;

use axum::http::request::Parts;
use mcpx_api::TRACE_HEADER;
use mcpx_config::setting;
use mcpx_store::{NewRecord, Span, Store};
use mcpx_upstream::{Busy, Caller, Upstream};

pub(crate) use self::visibility::with_private_cache_scope;
use crate::access::{self, Bearer, Permission};
use crate::config::Snapshot;
use crate::failure::{Failure, Result};
use crate::http::{decode, header};

/// The variable in which a host's plugin names the host, for callers that do not speak MCP.
const HOST_VARIABLE: &str = "MCPX_HARNESS";

#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) caller: Caller,
    /// The bearer of the caller's token, or `None` for the owner.
    pub(crate) bearer: Option<Arc<Bearer>>,
    /// Whether an MCP caller asked for the raw surface.
    pub(crate) is_raw: bool,
    /// Whether only tools that are marked read-only may be called.
    pub(crate) only_reads: bool,
    /// Whether the request came over MCP, where no flag can be passed.
    is_mcp: bool,
    /// The trace in the log that this request's records are a part of.
    pub(crate) parent_trace: Option<String>,
    pub(crate) upstreams: Arc<[Upstream]>,
    pub(crate) warnings: Arc<[String]>,
    untrusted: Arc<[String]>,
    /// The only namespaces that the caller can find, or `None` for all.
    offered: Option<Arc<[String]>>,
    _busy: Arc<Busy>,
}

impl Context {
    pub(crate) fn new(
        config: Snapshot,
        caller: Caller,
        bearer: Option<Arc<Bearer>>,
        busy: Busy,
    ) -> Self {
        Self {
            caller,
            bearer,
            is_raw: false,
            only_reads: false,
            is_mcp: false,
            parent_trace: None,
            upstreams: config.upstreams,
            warnings: config.warnings,
            untrusted: config.untrusted,
            offered: None,
            _busy: Arc::new(busy),
        }
    }

    pub(crate) fn of_request(head: &Parts, mut config: Snapshot, busy: Busy) -> Result<Self> {
        let bearer = access::bearer_of(head);
        let caller = identity::caller(&head.headers, &mut config, bearer.as_deref())?;
        let parent = header(&head.headers, TRACE_HEADER).filter(|text| !text.is_empty());
        let mut context = Self::new(config, caller, bearer, busy);
        context.is_mcp = !head.uri.path().starts_with("/v1/");
        context.parent_trace = parent.map(decode);
        Ok(context)
    }

    /// Begins a record of the log for this caller, which counts as cancelled unless it is ended.
    pub(crate) fn record(
        &self,
        store: &Store,
        kind: &'static str,
        server: Option<&str>,
        name: &str,
    ) -> Span {
        store.span(NewRecord {
            kind,
            server: server.map(str::to_owned),
            name: Some(name.to_owned()),
            failure: Some("cancelled by its caller".to_owned()),
            ..self.blank_record()
        })
    }

    /// A record that says only who calls, and from where.
    pub(crate) fn blank_record(&self) -> NewRecord {
        let caller = &self.caller;
        let project = caller.location().map(|location| &location.worktree);
        let brought = caller.environment.brought.as_ref();
        let around = || brought?.get(HOST_VARIABLE).cloned();
        NewRecord {
            project: project.map(|path| path.to_string_lossy().into_owned()),
            host: caller.host.clone().or_else(around),
            session: caller.session.clone(),
            token: caller.token.clone(),
            parent: self.parent_trace.clone(),
            ..NewRecord::default()
        }
    }

    /// Whether an MCP caller sees the gateway's own tools in place of the servers'.
    pub(crate) fn is_code_mode(&self) -> bool {
        let passed_through = self.caller.settings.get(setting::MCP_PASSTHROUGH);
        !self.is_raw && passed_through.is_empty()
    }

    /// The same caller, with only the servers that a run under `ns` is offered.
    pub(crate) fn offering(&self, ns: Option<&[String]>) -> Self {
        let mut context = self.clone();
        context.offered = ns.map(Arc::from);
        context
    }

    /// The servers that the caller's token may know of, and that are on offer.
    fn known(&self) -> impl Iterator<Item = &Upstream> {
        self.upstreams.iter().filter(|upstream| {
            let (namespace, offered) = (&upstream.config.namespace, self.offered.as_ref());
            offered.is_none_or(|names| names.contains(namespace))
                && self.may(Permission::Server(namespace))
        })
    }

    /// The known servers that are not disabled, and that the caller's profiles select.
    pub(crate) fn enabled(&self) -> impl Iterator<Item = &Upstream> {
        self.known().filter(|Upstream { config, .. }| {
            !config.disabled && !identity::is_hidden_from(&self.caller, config)
        })
    }

    /// The namespaces of the enabled servers.
    pub(crate) fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.enabled().map(|upstream| &*upstream.config.namespace)
    }

    /// The server with this namespace or, failing that, this name.
    pub(crate) fn upstream(&self, name: &str) -> Result<&Upstream> {
        let mut usable = self.known().filter(|upstream| !upstream.config.disabled);
        let by_namespace = usable.find(|upstream| upstream.config.namespace == name);
        let by_name = || self.known().find(|upstream| upstream.config.name == name);
        if let Some(found) = by_namespace.or_else(by_name) {
            if identity::is_hidden_from(&self.caller, &found.config) {
                let cause = identity::how_to_select(&found.config, self.is_mcp);
                return Err(Failure::not_found(cause));
            }
            return Ok(found);
        }
        self.permit(Permission::Server(name))?;
        if self.untrusted.iter().any(|server| server == name) {
            return Err(Failure::not_found(format!(
                "server `{name}` belongs to a project's file that is not trusted; \
                 its user can review and allow it with `mcpx trust`"
            )));
        }
        let known = crate::search::hint(name, self.namespaces());
        let cause = format!("unknown server `{name}`; {known}");
        Err(Failure::not_found(cause))
    }

    /// The named server, or else all that are enabled.
    pub(crate) fn select(&self, name: Option<&str>) -> Result<Vec<&Upstream>> {
        match name {
            Some(name) => Ok(vec![self.upstream(name)?]),
            None => Ok(self.enabled().collect()),
        }
    }
}
