//! The gateway against programs that others wrote. `.ci/install-full` installs them.

mod conformance;
mod everything;
mod official;
mod plugin;
mod raw_surface;
mod readme;
mod runtimes;
mod sweep;
mod typecheck;
mod types;
mod typescript_sdk;
mod verdicts;

use std::env;
use std::path::{Path, PathBuf};

use mcpx_harness::{ANY_PORT, Run, World, setup};

/// Read at run time, since an archive of tests may run on another machine than built it.
fn in_repository(path: &str) -> PathBuf {
    Path::new(&env::var_os("CARGO_MANIFEST_DIR").expect("cargo names the package's directory"))
        .join(path)
}

fn installed(path: &str) -> PathBuf {
    let path = in_repository("target/full").join(path);
    setup(|| {
        assert!(
            path.exists(),
            "{} is missing: run .ci/install-full",
            path.display()
        )
    });
    path
}

fn node_path() -> PathBuf {
    installed("node/bin/node")
}

/// A file of one of the official npm packages.
fn official(path: &str) -> PathBuf {
    installed(&format!("node_modules/@modelcontextprotocol/{path}"))
}

/// One of our own scripts.
fn script(name: &str) -> PathBuf {
    in_repository("tests/e2e/full/node").join(name)
}

/// A run of a Node program, which can listen on loopback only.
fn node(world: &World, program: &Path) -> Run {
    world
        .run(node_path())
        .env("NODE_PATH", installed("node_modules"))
        .args(["--require".as_ref(), &*script("loopback.js"), program])
}

/// Starts the daemon on a loopback port that needs no token, and gives the URL of `/mcp`.
fn open_endpoint(world: &World) -> String {
    let tcp = world
        .set("daemon.port", ANY_PORT)
        .set("auth.mode", "off")
        .tcp();
    format!("http://{}/mcp", tcp.host())
}
