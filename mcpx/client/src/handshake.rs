//! Reaches a server, and finds the era and the transport that it speaks.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use mcpx_config::{Launch, Protocol, Timeout, Transport};
use mcpx_wire::{Object, Revision, RpcError, method};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use self::AttemptError::{Failed, NeedsReconnect};
use self::FirstRequest::{Initialize, Probe};
use crate::connection::{Connection, ConnectionContext, ConnectionEvent, RequestOptions};
use crate::deadline::until;
use crate::era::{Era, EraFile};
use crate::error::Error;
use crate::link::{Link, TransportEnds};

/// How long `server/discover` goes unanswered before `initialize` is tried beside it.
const PROBE_WAIT: Duration = Duration::from_millis(750);
/// The same wait for a server that was modern last time. It is cut to half of its start limit if
/// that is less.
const LONG_PROBE_WAIT: Duration = Duration::from_secs(15);
/// How long the second answer is awaited. A server that has both requests may answer them in either
/// order.
const REORDER_WAIT: Duration = Duration::from_millis(100);

/// A connection whose handshake has succeeded.
pub struct Connected {
    pub connection: Arc<Connection>,
    pub link: Link,
    /// The result of `initialize` or `server/discover`.
    pub answer: Object,
    /// The record of its era, unless the config chooses that.
    pub(crate) era_file: Option<EraFile>,
}

/// The start of one instance, which may take several attempts.
pub struct Handshake<'a> {
    pub protocol: Protocol,
    pub launch: &'a Launch,
    pub context: ConnectionContext,
    /// Starts a transport. Each attempt gets a new one.
    pub connect: &'a (dyn Fn(TransportEnds) -> Result<Link, Error> + Sync),
    /// The directory in which each server's era is remembered.
    pub eras: &'a Path,
    /// A flag that becomes true when the daemon stops. Each transport holds a receiver until it has
    /// ended.
    pub shutdown: &'a watch::Sender<bool>,
    /// The era to try first, in place of the server's newest.
    pub preferred: Option<Era>,
    /// A token that is cancelled if the server is stopped meanwhile.
    pub cancelled: &'a CancellationToken,
    pub limit: Timeout,
    pub deadline: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FirstRequest {
    Initialize,
    Probe(Duration),
}

#[derive(Debug, thiserror::Error)]
enum AttemptError {
    /// The server is modern, but an `initialize` may have bound this connection to the old era.
    #[error("a modern server has seen `initialize`")]
    NeedsReconnect,
    #[error(transparent)]
    Failed(#[from] Error),
}

impl Handshake<'_> {
    pub async fn run(&self) -> Result<Connected, Error> {
        let era_file = EraFile::of(self.eras, self.launch);
        let transport = match self.launch {
            Launch::Remote(remote) => remote.transport,
            _ => None,
        };
        let connected = match self.try_transport(transport, &era_file).await {
            Err(refusal @ Error::Status(400 | 404 | 405, _)) if transport.is_none() => {
                let older = self.try_transport(Some(Transport::Sse), &era_file).await;
                older.map_err(|error| match error {
                    // It does seem to be a server of the older kind, so that failure is the cause.
                    Error::Start(_) | Error::StartTimeout(_) | Error::Status(401 | 403, _) => error,
                    Error::Login(_) | Error::Token(_) => error,
                    _ => refusal,
                })
            }
            connected => connected,
        };
        let connected = connected.map(|connected| Connected {
            era_file: (self.protocol == Protocol::Modern).then_some(era_file),
            ..connected
        });
        connected.map_err(|error| match error {
            Error::Disconnected(cause) | Error::Malformed(cause) => Error::Start(cause),
            Error::Config(_) | Error::Start(_) | Error::StartTimeout(_) => error,
            Error::Login(_) | Error::Token(_) => error,
            error => Error::Start(format!("it {error}")),
        })
    }

    async fn try_transport(
        &self,
        transport: Option<Transport>,
        era_file: &EraFile,
    ) -> Result<Connected, Error> {
        let may_probe = self.protocol != Protocol::Legacy;
        let is_chosen = !may_probe || self.preferred == Some(Era::Legacy);
        let long_wait = (self.limit.length() / 2).clamp(PROBE_WAIT, LONG_PROBE_WAIT);
        let mut first_request = match era_file.read() {
            _ if is_chosen => Initialize,
            Some(Era::Legacy) => Initialize,
            Some(Era::Modern) => Probe(long_wait),
            None => Probe(PROBE_WAIT),
        };
        let mut outcome = self.attempt(transport, first_request).await;
        let second = match (&outcome, first_request) {
            (Err(Failed(error)), _) if error.is_timeout() => None,
            (Err(Failed(Error::Login(_) | Error::Token(_))), _) => None,
            (Err(Failed(Error::Disconnected(_))), Probe(_)) => Some(Initialize),
            (Err(_), Initialize) if may_probe => Some(Probe(PROBE_WAIT)),
            _ => None,
        };
        if let Some(second) = second {
            (first_request, outcome) = (second, self.attempt(transport, second).await);
        }
        let remember = |era| {
            if let Err(error) = era_file.remember(era) {
                let message = format!("its era was not remembered: {error}");
                (self.context.on_event)(ConnectionEvent::Warning(message));
            }
        };
        if let Err(NeedsReconnect) = outcome {
            remember(Era::Modern);
            outcome = self.attempt(transport, Probe(Duration::MAX)).await;
        }
        match outcome {
            Ok(connected) => {
                // A handshake by choice says nothing of what else the server speaks.
                if !is_chosen || first_request != Initialize {
                    remember(Era::of(connected.connection.revision()));
                }
                Ok(connected)
            }
            Err(Failed(error)) => {
                // A modern server may ignore `initialize`.
                if first_request == Initialize && !is_chosen && error.is_timeout() {
                    era_file.forget();
                }
                Err(error)
            }
            Err(NeedsReconnect) => unreachable!("that probe sends no `initialize`"),
        }
    }

    async fn attempt(
        &self,
        transport: Option<Transport>,
        first_request: FirstRequest,
    ) -> Result<Connected, AttemptError> {
        let (connection, link) = self.open(transport)?;
        let negotiation = async {
            match first_request {
                Initialize => Ok((Era::Legacy, initialize(&connection).await?)),
                Probe(wait) => probe(&connection, wait).await,
            }
        };
        let negotiation = self.cancelled.run_until_cancelled(negotiation);
        let outcome = until(self.deadline, negotiation).await;
        let failure = match outcome.map(|outcome| outcome.ok_or_else(stopped)?) {
            Some(Ok((era, answer))) => {
                complete_handshake(&connection, era, &answer);
                let revision = connection.revision().name();
                tracing::debug!(
                    ?first_request,
                    ?transport,
                    revision,
                    "the handshake succeeded"
                );
                return Ok(Connected {
                    connection,
                    link,
                    answer,
                    era_file: None,
                });
            }
            None => {
                tracing::debug!(?first_request, ?transport, "the handshake timed out");
                let cause = format!("its handshake timed out after {}", self.limit);
                return Err(Error::StartTimeout(link.explain(&cause)).into());
            }
            Some(Err(Failed(error @ (Error::Rejected(_) | Error::Malformed(_))))) => {
                Error::Start(link.explain(&format!("it {error}"))).into()
            }
            Some(Err(failure)) => failure,
        };
        let cause = self.context.secrets.mask(&failure.to_string());
        tracing::debug!(?first_request, ?transport, cause, "the handshake failed");
        // Many servers cannot run beside a copy of themselves.
        until(self.deadline, link.stop()).await;
        Err(failure)
    }

    fn open(&self, transport: Option<Transport>) -> Result<(Arc<Connection>, Link), Error> {
        let shutdown = self.shutdown.subscribe();
        if *shutdown.borrow() {
            return Err(Error::Start("the daemon is stopping".to_owned()));
        }
        if self.cancelled.is_cancelled() {
            return Err(stopped());
        }
        let is_streamable =
            matches!(self.launch, Launch::Remote(_)) && transport != Some(Transport::Sse);
        let (connection, outgoing) = Connection::new(self.context.clone(), is_streamable);
        let link = (self.connect)(TransportEnds {
            connection: connection.clone(),
            outgoing,
            shutdown,
        })?;
        Ok((connection, link))
    }
}

fn stopped() -> Error {
    Error::Start("it was stopped".to_owned())
}

fn complete_handshake(connection: &Connection, era: Era, answer: &Object) {
    let offered = answer.get("capabilities").unwrap_or_default();
    if era == Era::Modern {
        return connection.set_negotiated(Revision::MODERN, offered);
    }
    let named = answer.get("protocolVersion");
    let revision = named.and_then(Revision::parse_legacy);
    connection.set_negotiated(revision.unwrap_or(Revision::PREFERRED), offered);
    connection.notify(&method::INITIALIZED, Object::new());
}

async fn initialize(connection: &Arc<Connection>) -> Result<Object, Error> {
    let client = json!({ "name": "mcpx", "version": mcpx_api::VERSION });
    let offer = |revision: Revision| {
        let hello = Object::new()
            .with("protocolVersion", revision.name())
            .with("capabilities", &connection.context.declared)
            .with("clientInfo", &client);
        connection.initialize(hello)
    };
    let refusal = match offer(Revision::PREFERRED).await {
        Err(Error::Rejected(refusal)) => refusal,
        answer => return answer,
    };
    // A server may list the revisions that it has, in place of choosing one.
    let names: Vec<String> = refusal.data().get("supported").unwrap_or_default();
    let known = names.iter().filter_map(|name| Revision::parse_legacy(name));
    match known.max().filter(|older| *older < Revision::PREFERRED) {
        Some(older) => offer(older).await,
        None => Err(Error::Rejected(refusal)),
    }
}

/// Finds the era with `server/discover`. Silence may be a legacy server that ignores the probe, or
/// any server that is slow to start. So the probe stays open beside `initialize`, and the answers
/// decide.
async fn probe(
    connection: &Arc<Connection>,
    wait: Duration,
) -> Result<(Era, Object), AttemptError> {
    let mut discovery = pin!(discover(connection));
    let mut handshake = pin!(initialize(connection));
    if let Ok(found) = timeout(wait, &mut discovery).await {
        return Ok(match found? {
            Some(answer) => (Era::Modern, answer),
            None => (Era::Legacy, handshake.await?),
        });
    }
    tracing::debug!("`server/discover` is unanswered, so `initialize` is tried beside it");
    let (found, initialized) = tokio::select! {
        biased;
        found = &mut discovery => match found? {
            Some(found) => (Some(found), timeout(PROBE_WAIT, handshake).await.ok()),
            None => return Ok((Era::Legacy, handshake.await?)),
        },
        initialized = &mut handshake => match initialized {
            Ok(answer) => match timeout(REORDER_WAIT, discovery).await {
                Ok(Ok(Some(_))) => return Err(NeedsReconnect),
                _ => return Ok((Era::Legacy, answer)),
            },
            Err(error) => (discovery.await?, Some(Err(error))),
        },
    };
    match (found, initialized) {
        (Some(answer), Some(Err(Error::Rejected(_)))) => Ok((Era::Modern, answer)),
        (None, Some(Err(error))) => Err(error.into()),
        _ => Err(NeedsReconnect),
    }
}

/// The result of `server/discover`, or `None` if the server wants `initialize`.
async fn discover(connection: &Arc<Connection>) -> Result<Option<Object>, Error> {
    let ask = || connection.request(&method::DISCOVER, Object::new(), RequestOptions::default());
    let offered = |answer: &Result<Object, Error>| -> Vec<String> {
        let versions = match answer {
            Ok(result) => result.get("supportedVersions"),
            Err(Error::Rejected(error)) if error.code() == Some(RpcError::UNSUPPORTED_VERSION) => {
                error.data().get("supported")
            }
            Err(_) => None,
        };
        versions.unwrap_or_default()
    };
    let is_modern = |version: &String| version == Revision::MODERN.name();
    let mut answer = ask().await;
    if answer.is_err() && offered(&answer).iter().any(is_modern) {
        answer = ask().await;
    }
    let versions = offered(&answer);
    let is_known = |name: &String| Revision::named(name).is_some();
    match answer {
        Err(error @ (Error::Disconnected(_) | Error::Login(_) | Error::Token(_))) => Err(error),
        answer if versions.iter().any(is_modern) => answer.map(Some),
        _ if versions.is_empty() || versions.iter().any(is_known) => Ok(None),
        _ => Err(Error::Start(format!(
            "it speaks only the unknown MCP revisions {}",
            versions.join(", ")
        ))),
    }
}
