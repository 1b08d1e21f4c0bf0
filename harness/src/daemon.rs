//! The methods of a `World` that start its daemon and connect clients to it.

use std::ffi::OsStr;
use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::thread;

use coverage_ledger_probe::testing::setup;
use fakemcp::revision::Revision;
use serde_json::{Value, json};

use crate::client::http::Http;
use crate::client::mcp::Mcp;
use crate::layout;
use crate::run::Run;
use crate::wait::wait_for;
use crate::world::World;

/// How an MCP client reaches the gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// Streamable HTTP on `/mcp`.
    Http,
    /// HTTP+SSE, opened by a GET on `/mcp`.
    Sse,
    /// `mcpx serve`.
    Serve,
}

impl World {
    /// Starts a daemon on the current config, unless one is running, and returns its socket.
    pub fn start_daemon(&self) -> PathBuf {
        setup(|| layout::live_socket(&self.state_dir()))
            .unwrap_or_else(|| self.start_daemon_with(self.mcpx(["daemon"])))
    }

    /// Starts this run of `mcpx daemon`, with its own flags or variables, and returns its socket.
    pub fn start_daemon_with(&self, run: Run) -> PathBuf {
        setup(|| {
            let log = self.root().join("foreground.log");
            let output = File::create(&log).expect("a new file");
            // A command of the test, such as `serve`, may be starting a daemon of its own.
            let has_lost_race =
                || std::fs::read_to_string(&log).is_ok_and(|log| log.contains("already running"));
            let mut daemon = run
                .into_command()
                .stdin(Stdio::null())
                .stdout(output.try_clone().expect("a free descriptor"))
                .stderr(output)
                .spawn()
                .expect("mcpx starts");
            // The daemon is reaped at once, or it would still look alive to `kill -0` after it
            // stops.
            let reaper = thread::spawn(move || daemon.wait());
            wait_for("the daemon's socket", || {
                assert!(
                    !reaper.is_finished() || has_lost_race(),
                    "the daemon exited as it started"
                );
                layout::live_socket(&self.state_dir())
            })
        })
    }

    /// A client on the daemon's Unix socket, for `/v1` or any other path.
    pub fn http(&self) -> Http {
        Http::unix(self.start_daemon())
    }

    /// A client on the daemon's TCP port, with no token. Set `daemon.port` to
    /// [`ANY_PORT`](crate::ANY_PORT) first.
    pub fn tcp(&self) -> Http {
        self.start_daemon();
        setup(|| {
            let status = self.mcpx(["status", "--json"]).json();
            let endpoint = status["endpoint"].as_str();
            Http::tcp(endpoint.unwrap_or_else(|| panic!("the daemon has no TCP port: {status}")))
        })
    }

    /// The token that the daemon's owner presents on TCP.
    pub fn owner_token(&self) -> String {
        setup(|| layout::owner_token(&self.state_dir()).expect("the daemon wrote a token"))
    }

    /// An MCP client that declares no capabilities, past any handshake.
    pub fn client(&self, via: Via, revision: Revision) -> Mcp {
        self.client_with(via, revision, json!({}))
    }

    /// An MCP client that declares these capabilities, past any handshake.
    pub fn client_with(&self, via: Via, revision: Revision, capabilities: Value) -> Mcp {
        self.connect(via, "/mcp", &[])
            .ready_at(revision, capabilities)
    }

    /// A client like `client_with`, on the raw surface: each upstream tool is `NAMESPACE_TOOL`.
    pub fn raw_client(&self, via: Via, revision: Revision, capabilities: Value) -> Mcp {
        self.connect(via, "/mcp?codemode=false", &["--raw"])
            .ready_at(revision, capabilities)
    }

    fn connect(&self, via: Via, path: &str, flags: &[&str]) -> Mcp {
        match via {
            Via::Http => Mcp::over_http(self.http(), path),
            Via::Sse => Mcp::over_sse(self.http(), path),
            Via::Serve => Mcp::over_stdio(self.mcpx(["serve"]).args(flags).spawn()),
        }
    }

    /// An MCP client on `/mcp`, past its handshake. [`Mcp::over_http`] gives one before it.
    pub fn mcp(&self) -> Mcp {
        Mcp::over_http(self.http(), "/mcp").ready()
    }

    /// An MCP client on `mcpx serve` with these arguments, past its handshake.
    /// [`Mcp::over_stdio`] gives one before it.
    pub fn serve_with(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Mcp {
        Mcp::over_stdio(self.mcpx(["serve"]).args(args).spawn()).ready()
    }

    /// An MCP client on a plain `mcpx serve`, past its handshake.
    pub fn serve(&self) -> Mcp {
        self.serve_with([""; 0])
    }
}
