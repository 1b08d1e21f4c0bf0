//! The daemon's life: it takes its lock, listens, tidies up while it runs, and stops.

use std::fs::{self, File, Permissions, TryLockError};
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use mcpx_api::Status;
use mcpx_config::tokens::Tokens;
use mcpx_config::{AuthMode, DaemonFiles, Settings, Sources, StateDir, Timeout, setting};
use mcpx_store::Store;
use mcpx_upstream::Pools;
use tokio::net::{TcpListener, UnixListener};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::debug;
use tracing_subscriber::prelude::*;

use crate::access::{self, Authenticator, OFF_ONLY_ON_LOOPBACK, Peer, Policy, Port};
use crate::busy_poll::BusyPoll;
use crate::config::LiveConfig;
use crate::daemon::Daemon;
use crate::directories::ServedDirectories;
use crate::front::Front;
use crate::jobs::Jobs;
use crate::mcp::Sessions;
use crate::scripts::Scripts;
use crate::{background, connections, mcp, v1};

/// The variable that marks a daemon started by a command, which another can start again.
pub const ON_DEMAND_VARIABLE: &str = "MCPX_ON_DEMAND";
/// The wait for a stopping daemon's lock, well over the time that it gives its servers.
const PREDECESSOR_WAIT: Duration = Duration::from_secs(10);
/// The time that the last answers get to reach their callers.
const DRAIN_WAIT: Duration = Duration::from_secs(1);
const UNATTRIBUTED_BACKLOG: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] mcpx_config::Error),
    #[error("a daemon for this config is already running; `mcpx stop` ends it")]
    AlreadyRunning,
    #[error("auth.mode can be off only on a loopback address, and daemon.address is {0}")]
    OpenBeyondLoopback(IpAddr),
    #[error(
        "cannot listen on {0}: the port is in use. Each set of config files has its own daemon, so \
         give each its own daemon.port, or end the others with `mcpx stop --all`"
    )]
    PortTaken(SocketAddr),
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
}

fn cannot(action: impl Into<String>) -> impl FnOnce(io::Error) -> StartError {
    |cause| StartError::Io {
        action: action.into(),
        cause,
    }
}

/// Serves until it is told to stop, and calls `on_ready` once callers can connect.
pub fn run(
    sources: Sources,
    given: Settings,
    state: &StateDir,
    on_ready: impl FnOnce(&Status),
) -> Result<(), StartError> {
    // The command may have installed a subscriber already, with this layer in it.
    let subscriber = tracing_subscriber::registry().with(crate::trace::trace_layer());
    let _ = subscriber.try_init();
    let runtime = crate::threads::runtime().map_err(cannot("start threads"))?;
    let files = state.daemon_for(&sources)?;
    let store = Store::new(state.database(), files.id.clone());
    if env::var_os(ON_DEMAND_VARIABLE).is_some() {
        mcpx_store::limit_stderr(files.log());
    }
    let (unattributed, asks) = tokio::sync::mpsc::channel(UNATTRIBUTED_BACKLOG);
    let pools = Pools::new(store.clone(), unattributed, state);
    let config = LiveConfig::load(sources, given, state, pools.clone(), store.clone())?;
    let config = Arc::new(config);
    let _life = take_life_lock(&files)?;
    crate::open_files::raise_limit();
    let _process = files.announce_process()?;

    let served = runtime.block_on(async {
        let signalled = stop_signal().map_err(cannot("watch for signals"))?;
        let tcp = bind_tcp(&config.current().settings, state).await?;
        let (socket, socket_inode) =
            bind_socket(&files).map_err(cannot(format!("listen on {}", files.socket.display())))?;
        let has_token = matches!(&tcp, Some((.., policy)) if policy.token.is_some());
        let endpoint = tcp.as_ref().map(|(_, at, _)| format!("http://{at}"));
        let scripts = Arc::new(Scripts {
            config,
            state: state.clone(),
            store: store.clone(),
            pools: pools.clone(),
            jobs: Jobs::new(store.clone(), &files.id),
            indexes: Arc::default(),
            allowances: Arc::default(),
            permits: Default::default(),
        });
        let daemon = Arc::new(Daemon {
            config: scripts.config.clone(),
            jobs: scripts.jobs.clone(),
            indexes: scripts.indexes.clone(),
            allowances: scripts.allowances.clone(),
            scripts,
            store,
            environments: Default::default(),
            skills: Default::default(),
            names: Default::default(),
            activity: Default::default(),
            files,
            socket_inode,
            endpoint,
            token_file: has_token.then(|| state.token().display().to_string()),
            pools,
            stopping: watch::Sender::new(false),
        });

        background::start(&daemon, asks);
        let directories = Arc::new(ServedDirectories::of(&daemon.config.sources));
        let sessions = Arc::<Sessions>::default();
        let routes =
            v1::routes(daemon.clone()).merge(mcp::routes(daemon.clone(), sessions.clone()));
        let busy_poll = BusyPoll::start();
        let front = |policy| {
            let authenticator = Authenticator {
                policy,
                tokens: Tokens::of(state),
                store: daemon.store.clone(),
            };
            Arc::new(Front {
                authenticator,
                daemon: daemon.clone(),
                sessions: sessions.clone(),
                routes: routes.clone(),
                directories: directories.clone(),
                busy_poll: busy_poll.clone(),
            })
        };
        let mut listeners = JoinSet::new();
        if let Some((listener, _, policy)) = tcp {
            let (port, front) = (Port::new(listener), front(policy));
            listeners.spawn(connections::serve(port, Peer::on_port, front));
        }
        let front = front(Policy::default());
        listeners.spawn(connections::serve(socket, Peer::on_socket, front));
        let socket = &daemon.files.socket;
        debug!(?socket, daemon.endpoint, "the daemon is listening");
        on_ready(&daemon.status(&daemon.config.current().upstreams));

        let unused = tidy_until_idle(&daemon, &sessions, &directories);
        tokio::select! {
            () = signalled => debug!("the daemon stops on a signal"),
            () = daemon.until_stopping() => debug!("the daemon stops on request"),
            () = unused => debug!("the daemon stops, since it is unused"),
        }
        daemon.stop().await;
        let _ = tokio::time::timeout(DRAIN_WAIT, listeners.join_all()).await;
        daemon.store.flush().await;
        Ok(())
    });
    // A thread may wait for a disk that never answers.
    runtime.shutdown_timeout(DRAIN_WAIT);
    served
}

/// Closes vanished sessions, and returns once the daemon is unused.
async fn tidy_until_idle(daemon: &Daemon, sessions: &Sessions, directories: &ServedDirectories) {
    let mut reloads = daemon.config.reloads();
    while daemon.owns_socket() {
        let config = daemon.config.current();
        let idle_exit = config.settings.get(setting::DAEMON_IDLE_EXIT);
        // No TCP caller could start the daemon again.
        if daemon.endpoint.is_none() && is_unused(daemon, directories, idle_exit) {
            return;
        }
        let pause = idle_exit.duration().unwrap_or(Duration::MAX);
        sessions.close_vanished(config.settings.get(setting::DAEMON_LEASE_TTL));
        // A snapshot would keep the servers of an old config running.
        drop(config);
        let pause = (pause / 4).clamp(Duration::from_millis(10), Duration::from_secs(1));
        let _ = tokio::time::timeout(pause, reloads.changed()).await;
    }
}

fn is_unused(daemon: &Daemon, directories: &ServedDirectories, idle_exit: Timeout) -> bool {
    let moment = "1ms".parse().expect("it is a duration");
    daemon.activity.has_been_idle_for(idle_exit)
        || (env::var_os(ON_DEMAND_VARIABLE).is_some()
            && directories.has_left(&daemon.config.sources)
            && daemon.activity.has_been_idle_for(moment))
}

/// Waits for a daemon that holds the lock but does not answer, since it is on its way out.
#[expect(
    clippy::disallowed_methods,
    reason = "it runs before any caller is served"
)]
fn take_life_lock(files: &DaemonFiles) -> Result<File, StartError> {
    let lock = files.life_lock()?;
    let began = Instant::now();
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(cause)) => {
                return Err(cannot("lock the state directory")(cause));
            }
            Err(TryLockError::WouldBlock) => {}
        }
        if UnixStream::connect(&files.socket).is_ok() || began.elapsed() > PREDECESSOR_WAIT {
            return Err(StartError::AlreadyRunning);
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// Binds the socket, and returns it with the inode of its file.
#[expect(
    clippy::disallowed_methods,
    reason = "it runs before any caller is served"
)]
fn bind_socket(files: &DaemonFiles) -> io::Result<(UnixListener, u64)> {
    // With the lock held, any socket here is that of a daemon that was killed.
    let _ = fs::remove_file(&files.socket);
    let listener = UnixListener::bind(&files.socket)?;
    fs::set_permissions(&files.socket, Permissions::from_mode(0o600))?;
    Ok((listener, fs::metadata(&files.socket)?.ino()))
}

/// The TCP listener, the address that it got, and what its callers must bring.
type Tcp = (TcpListener, SocketAddr, Policy);

/// Whether a daemon with these settings could listen, once the one on `freed_port` has ended.
pub fn check_tcp(settings: &Settings, freed_port: Option<u16>) -> Result<(), StartError> {
    let (ip, _) = tcp_options(settings)?;
    let Some(port) = settings.get(setting::DAEMON_PORT) else {
        return Ok(());
    };
    let wanted = SocketAddr::new(ip, if Some(port) == freed_port { 0 } else { port });
    let bound = std::net::TcpListener::bind(wanted);
    bound.map(drop).map_err(cannot_listen(wanted))
}

fn cannot_listen(wanted: SocketAddr) -> impl FnOnce(io::Error) -> StartError {
    move |cause| match cause.kind() {
        io::ErrorKind::AddrInUse => StartError::PortTaken(wanted),
        _ => cannot(format!("listen on {wanted}"))(cause),
    }
}

/// The address, and whether its callers need a token.
fn tcp_options(settings: &Settings) -> Result<(IpAddr, bool), StartError> {
    let ip = settings.get(setting::DAEMON_ADDRESS);
    let needs_token = settings.get(setting::AUTH_MODE) == AuthMode::Token;
    if OFF_ONLY_ON_LOOPBACK.refuses(!needs_token && !ip.is_loopback()) {
        return Err(StartError::OpenBeyondLoopback(ip));
    }
    Ok((ip, needs_token))
}

async fn bind_tcp(settings: &Settings, state: &StateDir) -> Result<Option<Tcp>, StartError> {
    let (ip, needs_token) = tcp_options(settings)?;
    let Some(port) = settings.get(setting::DAEMON_PORT) else {
        return Ok(None);
    };
    let file = state.token();
    let token = needs_token.then(|| access::owner_token(&file)).transpose();
    let token = token.map_err(cannot(format!("use {}", file.display())))?;
    let wanted = SocketAddr::new(ip, port);
    let bound = TcpListener::bind(wanted).await;
    let listener = bound.map_err(cannot_listen(wanted))?;
    let address = listener.local_addr().map_err(cannot_listen(wanted))?;
    let policy = Policy {
        token,
        needs_local_host: ip.is_loopback(),
    };
    Ok(Some((listener, address, policy)))
}

fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
