//! Denies writes and connections on macOS, with `sandbox-exec`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

/// In a profile, the last rule that matches decides.
const BASE: &str = r#"(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|dtracehelper|ptmx|ttys[0-9]+|fd/[0-9]+)$"))
(deny network-bind network-outbound)
"#;
const HOST_NETWORK: &str =
    "(allow network-bind (local ip))\n(allow network-outbound (remote ip))\n";

/// The command that runs `program`, with the arguments still to come. Paths are passed as
/// parameters, so that none can be read as a rule.
pub(super) fn command(program: &OsStr, writable: &[PathBuf], has_host_network: bool) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = BASE.to_owned();
    if has_host_network {
        profile += HOST_NETWORK;
    }
    for (index, path) in writable.iter().enumerate() {
        let below = format!("(subpath (param \"PATH{index}\"))");
        profile += &format!(
            "(allow file-write* {below})\n(allow network-bind (local unix-socket {below}))\n\
             (allow network-outbound (remote unix-socket {below}))\n"
        );
        let name = format!("PATH{index}");
        command
            .arg("-D")
            .arg(assignment(name.as_ref(), path.as_ref()));
    }
    // macOS drops the loader's variables on the way through a system program, so `env` sets them again.
    let loader = env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"DYLD_"));
    command.args(["-p", &profile, "/usr/bin/env"]);
    command.args(loader.map(|(name, value)| assignment(&name, &value)));
    command.arg(program);
    command
}

fn assignment(name: &OsStr, value: &OsStr) -> OsString {
    [name, value].join(OsStr::new("="))
}
