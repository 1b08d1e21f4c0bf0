//! Finds out whether each server works now, and what to do if it does not.

use futures_util::future::join_all;
use mcpx_api::{Check, CheckStatus, Checkup, Nothing};
use mcpx_config::{Launch, Server};
use mcpx_upstream::{Caller, Error, List, Upstream};

use super::Answer;
use crate::gateway::Gateway;

const KIND: &str = "server";

pub(super) async fn probe_servers(gateway: Gateway, _: Nothing) -> Answer<Checkup> {
    // Forget all lists before any check, since an alias shares what its server has listed.
    gateway.upstreams.iter().for_each(Upstream::forget);
    let checks = gateway.upstreams.iter().map(async |upstream| Check {
        name: upstream.config.name.clone(),
        ..check(upstream, &gateway.caller).await
    });
    let mut checks = join_all(checks).await;
    let failed = checks.iter().filter(|check| check.has_failed());
    let failed: Vec<_> = failed.map(|check| check.name.clone()).collect();
    for (check, upstream) in checks.iter_mut().zip(&*gateway.upstreams) {
        let owner = upstream.config.shares_with.as_ref();
        if let Some(owner) = owner.filter(|owner| check.has_failed() && failed.contains(owner)) {
            *check = Check {
                name: check.name.clone(),
                ..Check::new(KIND, CheckStatus::Skip, format!("it needs `{owner}`"))
            };
        }
    }
    Ok(checks.into())
}

/// Checks one server. A running one is not restarted, since it may be in somebody's call.
async fn check(upstream: &Upstream, caller: &Caller) -> Check {
    if upstream.config.disabled {
        return Check::new(KIND, CheckStatus::Skip, "it is disabled");
    }
    let (mut status, mut found) = (CheckStatus::Ok, Vec::new());
    for list in [List::Tools, List::Prompts, List::Resources] {
        let member = list.name();
        match upstream.list(list, caller).await {
            Ok(items) if items.len() == 1 => {
                found.push(format!("1 {}", member.trim_end_matches('s')));
            }
            Ok(items) if items.is_empty() && list != List::Tools => {}
            Ok(items) => found.push(format!("{} {member}", items.len())),
            Err(Error::Rejected(error)) if list != List::Tools => {
                status = CheckStatus::Warn;
                found.push(format!("no list of {member}: {error}"));
            }
            // Its instances work, for other callers.
            Err(error @ Error::Busy(_)) => {
                return Check::new(KIND, CheckStatus::Warn, upstream.describe_error(&error));
            }
            Err(error) => {
                let remedy = remedy(&upstream.config, &error);
                return Check::failed(KIND, upstream.describe_error(&error), remedy);
            }
        }
    }
    Check::new(KIND, status, found.join(", "))
}

fn remedy(server: &Server, error: &Error) -> String {
    let (file, said) = (server.file.display(), error.to_string());
    let is_remote = matches!(server.launch, Ok(Launch::Remote(_)));
    match error {
        Error::Config(_) if let Some(name) = &server.missing_variable => {
            format!("export {name}, or name a file that sets it as `envFile` in {file}")
        }
        Error::Config(_) => format!("correct its entry in {file}"),
        Error::Login(_) => format!("run `mcpx auth login {}`", server.namespace),
        Error::Token(_) => {
            format!("check that its authorization server is up, and its `auth` in {file}")
        }
        _ if error.is_timeout() => format!(
            "if it is only slow, raise `mcpx.startTimeout` in its entry in {file}; if it is stuck, \
             run `mcpx restart {}`",
            server.namespace
        ),
        _ if is_remote && (said.contains("HTTP 401") || said.contains("HTTP 403")) => {
            format!("give it valid credentials in its entry in {file}")
        }
        _ if is_remote => format!(
            "check that it is up, that no proxy variable is in the way, and its `url` in {file}"
        ),
        Error::Start(cause) if cause.starts_with("cannot run") => launch_remedy(server),
        _ => format!(
            "run its command by hand to see why it fails, and check `args` and `env` in {file}"
        ),
    }
}

/// The remedy for a failed launch, whose error does not say whether program or directory is missing.
fn launch_remedy(server: &Server) -> String {
    let file = server.file.display();
    let program = server.launch.as_ref().ok().and_then(Launch::program);
    let command = server.written.first().map_or("", String::as_str);
    match program {
        Some(program) if !program.cwd.is_dir() => {
            let cwd = program.cwd.display();
            format!("create {cwd}, or correct `cwd` in {file}")
        }
        _ if command.starts_with('~') => {
            format!("no shell reads `command`, so write ${{HOME}} for ~ in {file}")
        }
        Some(program) if command.contains(' ') && !program.path.exists() => {
            format!(
                "`command` must name one program that exists; its arguments go in `args`, in {file}"
            )
        }
        _ => format!("install the program, or correct `command` in {file}"),
    }
}
