//! What every handler is given: the daemon, its config of the moment, and the caller.

use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use mcpx_api::{SETTINGS_HEADER, WARNING_HEADER};
use mcpx_config::{Definition, Scope, Settings, Source};
use mcpx_upstream::{Busy, Caller, Upstream};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value};

use crate::access::{self, Bearer, Need, decide};
use crate::arrival;
use crate::failure::Failure;
use crate::http::header;
use crate::identity;
use crate::live_config::Snapshot;
use crate::observe::Lineage;
use crate::server::Daemon;
use crate::waiting::Job;

const ESCAPED_IN_HEADERS: &AsciiSet = &CONTROLS.add(b'%');
/// Clients limit how many headers they take. `status` has every warning.
const MAX_WARNING_HEADERS: usize = 10;

#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) daemon: Arc<Daemon>,
    pub(crate) upstreams: Arc<[Upstream]>,
    pub(crate) warnings: Vec<String>,
    untrusted: Arc<[String]>,
    /// The only namespaces that it finds, or `None` for all.
    offered: Option<Arc<[String]>>,
    pub(crate) caller: Caller,
    /// `None` for the owner.
    pub(crate) bearer: Option<Arc<Bearer>>,
    /// The first and the second parameter of the path, for a route that takes them.
    pub(crate) subject: String,
    /// Whether an MCP caller asked for the raw surface.
    pub(crate) is_raw: bool,
    pub(crate) action: String,
    /// The job that this is the work of.
    pub(crate) job: Option<Arc<Job>>,
    pub(crate) lineage: Lineage,
    /// The header `Accept`.
    pub(crate) accept: String,
    /// Whether its calls are a script's, and so none gives the result of the job.
    pub(crate) is_script: bool,
    _busy: Arc<Busy>,
}

/// A context that is put aside for long. It keeps neither the daemon busy nor a config alive.
pub(crate) struct Dormant {
    daemon: Arc<Daemon>,
    caller: Caller,
    bearer: Option<Arc<Bearer>>,
    is_raw: bool,
}

impl Dormant {
    /// The same caller, under the config of the moment.
    pub(crate) fn wake(&self) -> Context {
        let mut config = self
            .daemon
            .config
            .current_for(&self.caller.environment, false);
        let held = &self.caller.settings;
        for (setting, value) in held.given() {
            if held.show(setting).1 == Source::Request {
                let _ = config.settings.set(setting, value, Source::Request);
            }
        }
        let caller = Caller {
            settings: config.settings.clone(),
            ..self.caller.clone()
        };
        Context {
            is_raw: self.is_raw,
            ..Context::of(self.daemon.clone(), config, caller, self.bearer.clone())
        }
    }
}

impl Context {
    pub(crate) async fn new(daemon: Arc<Daemon>, head: &Parts) -> Result<Self, Failure> {
        let (headers, bearer) = (&head.headers, access::bearer_of(head));
        let (environment, mut config) = arrival::read(&daemon, head).await?;
        if let Some(text) = header(headers, SETTINGS_HEADER) {
            apply_settings(text, &mut config.settings, bearer.as_deref())?;
        }
        let mut caller =
            identity::caller(headers, &config, bearer.as_deref()).map_err(Failure::invalid)?;
        caller.environment = environment;
        Ok(Self {
            lineage: Lineage::of(headers),
            accept: header(headers, "accept").unwrap_or_default().to_owned(),
            ..Self::of(daemon, config, caller, bearer)
        })
    }

    /// For what the daemon does by itself.
    pub(crate) fn own(daemon: Arc<Daemon>) -> Self {
        let config = daemon.config.current();
        let caller = Caller::new(config.settings.clone(), None);
        Self::of(daemon, config, caller, None)
    }

    fn of(
        daemon: Arc<Daemon>,
        config: Snapshot,
        caller: Caller,
        bearer: Option<Arc<Bearer>>,
    ) -> Self {
        Self {
            _busy: Arc::new(daemon.activity.begin()),
            daemon,
            upstreams: config.upstreams,
            warnings: config.warnings,
            untrusted: config.untrusted,
            offered: None,
            caller,
            bearer,
            subject: String::new(),
            action: String::new(),
            job: None,
            lineage: Lineage::default(),
            accept: String::new(),
            is_script: false,
            is_raw: false,
        }
    }

    /// The same caller, with only the servers that a run under `ns` is offered.
    pub(crate) fn offering(&self, ns: Option<&[String]>) -> Self {
        Self {
            offered: ns.map(Arc::from),
            ..self.clone()
        }
    }

    pub(crate) fn dormant(&self) -> Dormant {
        Dormant {
            daemon: self.daemon.clone(),
            caller: Caller {
                events: None,
                ..self.caller.clone()
            },
            bearer: self.bearer.clone(),
            is_raw: self.is_raw,
        }
    }

    pub(crate) fn warning_headers(&self) -> HeaderMap {
        let encode = |warning: &String| {
            let encoded = utf8_percent_encode(warning, ESCAPED_IN_HEADERS).to_string();
            let value = HeaderValue::try_from(encoded).expect("it is printable ASCII");
            (HeaderName::from_static(WARNING_HEADER), value)
        };
        self.warnings
            .iter()
            .chain(&self.daemon.store.trouble())
            .filter(|_| self.may(Need::Config))
            .take(MAX_WARNING_HEADERS)
            .map(encode)
            .collect()
    }

    /// The servers that the caller's token may know of, and that are on offer.
    fn known(&self) -> impl Iterator<Item = &Upstream> {
        self.upstreams.iter().filter(|it| {
            let namespace = &it.config.namespace;
            (self.offered.as_ref()).is_none_or(|names| names.contains(namespace))
                && self.may(Need::Server(namespace))
        })
    }

    /// Those of them that are not disabled, and that the caller's profiles select.
    pub(crate) fn enabled(&self) -> impl Iterator<Item = &Upstream> {
        self.known().filter(|Upstream { config, .. }| {
            !config.disabled && !identity::is_hidden_from(&self.caller, config)
        })
    }

    /// The server with this namespace or, failing that, this name.
    pub(crate) fn upstream(&self, name: &str) -> Result<&Upstream, Failure> {
        let all = || self.known();
        let by_namespace = all().find(|it| !it.config.disabled && it.config.namespace == name);
        match by_namespace.or_else(|| all().find(|it| it.config.name == name)) {
            Some(found) if identity::is_hidden_from(&self.caller, &found.config) => {
                Err(Failure::not_found(identity::how_to_select(&found.config)))
            }
            Some(found) => Ok(found),
            None => {
                self.permit(Need::Server(name))?;
                if self.untrusted.iter().any(|it| it == name) {
                    return Err(Failure::not_found(format!(
                        "server `{name}` belongs to a project's file that is not trusted; \
                         its user can review and allow it with `mcpx trust`"
                    )));
                }
                let known = self.enabled().map(|upstream| &*upstream.config.namespace);
                Err(Failure::not_found(format!(
                    "unknown server `{name}`; {}",
                    crate::search::hint(name, known)
                )))
            }
        }
    }

    /// The named server, or else all that are enabled.
    pub(crate) fn select(&self, name: Option<&str>) -> Result<Vec<&Upstream>, Failure> {
        match name {
            Some(name) => Ok(vec![self.upstream(name)?]),
            None => Ok(self.enabled().collect()),
        }
    }
}

/// A setting of the whole daemon may be sent too, but only with the value that it has, so that
/// what a caller asks for is never silently dropped.
fn apply_settings(
    text: &str,
    settings: &mut Settings,
    bearer: Option<&Bearer>,
) -> Result<(), Failure> {
    let given: Map<String, Value> = serde_json::from_str(text).map_err(|error| {
        Failure::invalid(format!("X-Mcpx-Settings must be a JSON object: {error}"))
    })?;
    for (key, value) in &given {
        let setting = Definition::find(key).map_err(Failure::invalid)?;
        if !setting.scope.reaches_daemon() {
            setting.check_runtime().map_err(Failure::invalid)?;
        }
        let checked = setting.accept(value).map_err(Failure::invalid)?;
        decide(bearer, Need::Setting(setting, &checked, settings))?;
        let taken = match setting.scope {
            Scope::Call => settings
                .set(setting, value, Source::Request)
                .map_err(|it| it.to_string()),
            _ if settings.has(setting, &checked) => Ok(()),
            _ => Err(setting.describe_mismatch(&settings.show(setting).0)),
        };
        taken.map_err(Failure::invalid)?;
    }
    Ok(())
}
