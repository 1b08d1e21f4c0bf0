//! Reaches a server, and finds the era and the transport that it speaks.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use mcpx_config::{Launch, Program, Protocol, Server, Timeout, Transport};
use mcpx_wire::{Object, Revision, RpcError, method};
use serde_json::json;
use tokio::time::{Instant, timeout};

use crate::auth::Authorizer;
use crate::bridge::{Bridge, HttpApi};
use crate::connection::{Connection, Extras, Surroundings};
use crate::era::{Era, Memory};
use crate::link::Link;
use crate::{Error, http, stdio, until};

/// How long `server/discover` goes unanswered before `initialize` is tried beside it.
const PATIENCE: Duration = Duration::from_millis(750);
/// For a server that was modern last time, or half of its start limit if that is less.
const LONG_PATIENCE: Duration = Duration::from_secs(15);
/// A server that has both requests may answer them in either order.
const OVERTAKING: Duration = Duration::from_millis(100);

pub(crate) struct Greeted {
    pub(crate) connection: Arc<Connection>,
    pub(crate) link: Link,
    /// The result of `initialize` or `server/discover`.
    pub(crate) answer: Object,
}

pub(crate) struct Handshake<'a> {
    pub(crate) config: &'a Server,
    pub(crate) launch: &'a Launch,
    /// What a program gets besides its own variables, from the caller that starts it.
    pub(crate) base_variables: Vec<(String, String)>,
    pub(crate) around: Surroundings,
    /// A remote server has one.
    pub(crate) authorizer: Option<Authorizer>,
    /// The era to try first, in place of the server's newest.
    pub(crate) preferred: Option<Era>,
    /// Becomes true if the server is stopped meanwhile.
    pub(crate) called_off: tokio::sync::watch::Receiver<bool>,
    pub(crate) limit: Timeout,
    pub(crate) deadline: Option<Instant>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    Initialize,
    Probe(Duration),
}

enum Setback {
    /// The server is modern, but an `initialize` may have bound this connection to the old era.
    Spoiled,
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Handshake<'_> {
    pub(crate) async fn run(&self) -> Result<Greeted, Error> {
        crate::life::logging_start(&self.around, self.greet()).await
    }

    async fn greet(&self) -> Result<Greeted, Error> {
        let memory = Memory::of(&self.around.pools.eras, self.launch);
        let transport = match self.launch {
            Launch::Remote(remote) => remote.transport,
            _ => None,
        };
        let greeted = match self.over(transport, &memory).await {
            Err(refusal @ Error::Status(400 | 404 | 405, _)) if transport.is_none() => {
                let older = self.over(Some(Transport::Sse), &memory).await;
                older.map_err(|error| match error {
                    // It does seem to be a server of the older kind, so that failure is the cause.
                    Error::Start(_) | Error::SlowStart(_) | Error::Status(401 | 403, _) => error,
                    Error::Login(_) | Error::Token(_) => error,
                    _ => refusal,
                })
            }
            greeted => greeted,
        };
        greeted.map_err(|error| match error {
            Error::Gone(cause) | Error::Malformed(cause) => Error::Start(cause),
            Error::Config(_) | Error::Start(_) | Error::SlowStart(_) => error,
            Error::Login(_) | Error::Token(_) => error,
            error => Error::Start(format!("it {error}")),
        })
    }

    async fn over(&self, transport: Option<Transport>, memory: &Memory) -> Result<Greeted, Error> {
        let may_probe = self.config.protocol != Protocol::Legacy;
        let is_chosen = !may_probe || self.preferred == Some(Era::Legacy);
        let half = self.limit.duration().map_or(LONG_PATIENCE, |it| it / 2);
        let patient = Opening::Probe(half.clamp(PATIENCE, LONG_PATIENCE));
        let first = match memory.recall() {
            _ if is_chosen => Opening::Initialize,
            Some(Era::Legacy) => Opening::Initialize,
            Some(Era::Modern) => patient,
            None => Opening::Probe(PATIENCE),
        };
        let mut opening = first;
        let mut outcome = self.attempt(transport, first).await;
        let second = match (&outcome, first) {
            (Err(Setback::Failed(error)), _) if error.is_timeout() => None,
            (Err(Setback::Failed(Error::Login(_) | Error::Token(_))), _) => None,
            (Err(Setback::Failed(Error::Gone(_))), Opening::Probe(_)) => Some(Opening::Initialize),
            (Err(_), Opening::Initialize) if may_probe => Some(Opening::Probe(PATIENCE)),
            _ => None,
        };
        if let Some(second) = second {
            (opening, outcome) = (second, self.attempt(transport, second).await);
        }
        let keep = |era| {
            if let Err(error) = memory.keep(era) {
                let message = format!("its era was not remembered: {error}");
                let around = &self.around;
                around.pools.store.warn(Some(&around.server), &message);
            }
        };
        if let Err(Setback::Spoiled) = outcome {
            keep(Era::Modern);
            outcome = self.attempt(transport, Opening::Probe(Duration::MAX)).await;
        }
        match outcome {
            Ok(greeted) => {
                // A handshake by choice says nothing of what else the server speaks.
                if !is_chosen || opening != Opening::Initialize {
                    keep(Era::of(greeted.connection.revision()));
                }
                Ok(greeted)
            }
            Err(Setback::Failed(error)) => {
                // A modern server may ignore `initialize`.
                if opening == Opening::Initialize && !is_chosen && error.is_timeout() {
                    memory.forget();
                }
                Err(error)
            }
            Err(Setback::Spoiled) => unreachable!("endless patience sends no `initialize`"),
        }
    }

    async fn attempt(
        &self,
        transport: Option<Transport>,
        opening: Opening,
    ) -> Result<Greeted, Setback> {
        let (connection, link) = self.open(transport)?;
        let greeting = async {
            match opening {
                Opening::Initialize => Ok((Era::Legacy, initialize(&connection).await?)),
                Opening::Probe(patience) => probe(&connection, patience).await,
            }
        };
        let mut called_off = self.called_off.clone();
        let greeting = async {
            tokio::select! {
                greeted = greeting => greeted,
                _ = called_off.wait_for(|it| *it) => Err(stopped().into()),
            }
        };
        let setback = match until(self.deadline, greeting).await {
            Some(Ok((era, answer))) => {
                conclude(&connection, era, &answer);
                return Ok(Greeted {
                    connection,
                    link,
                    answer,
                });
            }
            None => {
                let cause = format!("its handshake timed out after {}", self.limit);
                return Err(Error::SlowStart(link.explain(&cause)).into());
            }
            Some(Err(Setback::Failed(error @ (Error::Rejected(_) | Error::Malformed(_))))) => {
                Error::Start(link.explain(&format!("it {error}"))).into()
            }
            Some(Err(setback)) => setback,
        };
        // Many servers cannot run beside a copy of themselves.
        until(self.deadline, link.stop()).await;
        Err(setback)
    }

    fn open(&self, transport: Option<Transport>) -> Result<(Arc<Connection>, Link), Error> {
        let shutdown = self.around.pools.shutdown.subscribe();
        if *shutdown.borrow() {
            return Err(Error::Start("the daemon is stopping".to_owned()));
        }
        if *self.called_off.borrow() {
            return Err(stopped());
        }
        let is_streamable =
            matches!(self.launch, Launch::Remote(_)) && transport != Some(Transport::Sse);
        let (connection, outgoing) = Connection::new(self.around.clone(), is_streamable);
        let link = match self.launch {
            Launch::Remote(remote) => {
                let authorizer = self.authorizer.clone().expect("its pool has made one");
                http::open(remote, authorizer, connection.clone(), outgoing, shutdown)?
            }
            Launch::Program(program) => stdio::spawn(
                &self.prepare(program)?,
                connection.clone(),
                outgoing,
                shutdown,
            )
            .map_err(|error| {
                let (command, cwd) = (&self.config.written[0], program.cwd.display());
                Error::Start(format!("cannot run `{command}` in {cwd}: {error}"))
            })?,
            Launch::Api(api) => {
                let api = HttpApi::new(*api.clone(), self.around.secrets.clone());
                Bridge::Api(api.into()).open(connection.clone(), outgoing, shutdown)
            }
            Launch::Adapter(adapter) => {
                let mut adapter = adapter.clone();
                adapter.program = self.prepare(&adapter.program)?;
                Bridge::Adapter(adapter).open(connection.clone(), outgoing, shutdown)
            }
        };
        Ok((connection, link))
    }

    /// The program with all its variables, once its directory is there if that is mcpx's to make.
    fn prepare(&self, program: &Program) -> Result<Program, Error> {
        if program.cwd.starts_with(&self.around.pools.work) {
            let created = DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&program.cwd);
            let cwd = program.cwd.display();
            created.map_err(|error| Error::Start(format!("cannot create {cwd}: {error}")))?;
        }
        Ok(Program {
            env: [&self.base_variables[..], &program.env].concat(),
            ..program.clone()
        })
    }
}

fn stopped() -> Error {
    Error::Start("it was stopped".to_owned())
}

fn conclude(connection: &Connection, era: Era, answer: &Object) {
    let offered = answer.get("capabilities").unwrap_or_default();
    if era == Era::Modern {
        return connection.settle_on(Revision::MODERN, offered);
    }
    let revision = answer
        .get("protocolVersion")
        .and_then(Revision::parse_legacy);
    connection.settle_on(revision.unwrap_or(Revision::PREFERRED), offered);
    connection.notify(&method::INITIALIZED, Object::new());
}

async fn initialize(connection: &Arc<Connection>) -> Result<Object, Error> {
    let client = json!({ "name": "mcpx", "version": mcpx_api::VERSION });
    let offer = |revision: Revision| {
        let hello = Object::new()
            .with("protocolVersion", revision.as_str())
            .with("capabilities", &connection.around.declared)
            .with("clientInfo", &client);
        connection.initialize(hello)
    };
    let refusal = match offer(Revision::PREFERRED).await {
        Err(Error::Rejected(refusal)) => refusal,
        answer => return answer,
    };
    // A server may list the revisions that it has, in place of choosing one.
    let supported: Vec<String> = refusal.data().get("supported").unwrap_or_default();
    let known = supported.iter().filter_map(|it| Revision::parse_legacy(it));
    match known.max().filter(|it| *it < Revision::PREFERRED) {
        Some(older) => offer(older).await,
        None => Err(Error::Rejected(refusal)),
    }
}

/// Silence may be a legacy server that ignores the probe, or any server that is slow to start. So
/// the probe stays open beside `initialize`, and the answers decide.
async fn probe(connection: &Arc<Connection>, patience: Duration) -> Result<(Era, Object), Setback> {
    let mut discovery = pin!(discover(connection));
    let mut handshake = pin!(initialize(connection));
    if let Ok(found) = timeout(patience, &mut discovery).await {
        return Ok(match found? {
            Some(answer) => (Era::Modern, answer),
            None => (Era::Legacy, handshake.await?),
        });
    }
    let (found, shaken) = tokio::select! {
        biased;
        found = &mut discovery => match found? {
            Some(found) => (Some(found), timeout(PATIENCE, handshake).await.ok()),
            None => return Ok((Era::Legacy, handshake.await?)),
        },
        shaken = &mut handshake => match shaken {
            Ok(answer) => match timeout(OVERTAKING, discovery).await {
                Ok(Ok(Some(_))) => return Err(Setback::Spoiled),
                _ => return Ok((Era::Legacy, answer)),
            },
            Err(error) => (discovery.await?, Some(Err(error))),
        },
    };
    match (found, shaken) {
        (Some(answer), Some(Err(Error::Rejected(_)))) => Ok((Era::Modern, answer)),
        (None, Some(Err(error))) => Err(error.into()),
        _ => Err(Setback::Spoiled),
    }
}

/// `None` if the server wants a handshake.
async fn discover(connection: &Arc<Connection>) -> Result<Option<Object>, Error> {
    let ask = || connection.request(&method::DISCOVER, Object::new(), Extras::default());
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
    let is_modern = |version: &String| version == Revision::MODERN.as_str();
    let mut answer = ask().await;
    if answer.is_err() && offered(&answer).iter().any(is_modern) {
        answer = ask().await;
    }
    let versions = offered(&answer);
    match answer {
        Err(error @ (Error::Gone(_) | Error::Login(_) | Error::Token(_))) => Err(error),
        answer if versions.iter().any(is_modern) => answer.map(Some),
        _ if versions.is_empty() || versions.iter().any(|it| Revision::parse(it).is_some()) => {
            Ok(None)
        }
        _ => Err(Error::Start(format!(
            "it speaks only the unknown MCP revisions {}",
            versions.join(", ")
        ))),
    }
}
