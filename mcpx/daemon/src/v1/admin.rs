//! The ops about the daemon itself and its config.

use futures_util::future::join_all;
use mcpx_api::*;
use mcpx_config::{ConfigFile, edit};
use mcpx_upstream::Upstream;
use mcpx_wire::blocking;

use super::Answer;
use super::path::Id;
use crate::failure::Failure;
use crate::gateway::Gateway;

pub(super) async fn health(_: Gateway, _: Nothing) -> Answer<Health> {
    let version = VERSION.to_owned();
    Ok(Health { ok: true, version })
}

pub(super) async fn status(gateway: Gateway, _: Nothing) -> Answer<Status> {
    Ok(gateway.daemon.status(&gateway.upstreams))
}

pub(super) async fn openapi(_: Gateway, _: Nothing) -> Answer<Document> {
    Ok(document())
}

pub(super) async fn shutdown(gateway: Gateway, _: Nothing) -> Answer<Stopped> {
    gateway.daemon.stop().await;
    let stopped = vec![std::process::id()];
    Ok(Stopped { stopped })
}

pub(super) async fn restart(gateway: Gateway, request: RestartRequest) -> Answer<Servers> {
    let upstreams = gateway.select(request.server.as_deref())?;
    // All stop before any starts, or an alias would stop what its target has just started.
    join_all(upstreams.iter().map(|upstream| upstream.stop())).await;
    let restarts = upstreams.into_iter().map(async |upstream| {
        if !request.lazy {
            // Its status reports a failure.
            let _ = upstream.start(&gateway.caller).await;
        }
        upstream.status()
    });
    let servers = join_all(restarts).await;
    Ok(Servers { servers })
}

/// Ends a session's hold on its instances.
pub(super) async fn release_session(gateway: Gateway, request: ReleaseRequest) -> Answer<Released> {
    let session = request.session.as_ref().or(gateway.caller.session.as_ref());
    let session =
        session.ok_or_else(|| Failure::invalid("give `session`, or the header X-Mcpx-Session"))?;
    let session = gateway.caller.pool_session(session);
    let released = gateway.daemon.pools.release(&session).await;
    Ok(Released { released })
}

pub(super) async fn servers(gateway: Gateway, _: Nothing) -> Answer<Servers> {
    let servers = gateway.upstreams.iter().map(Upstream::status).collect();
    Ok(Servers { servers })
}

pub(super) async fn add_server(gateway: Gateway, server: NewServer) -> Answer<Edited> {
    let file = own_file(&gateway, server.persist)?;
    let sources = &gateway.daemon.config.sources;
    let is_local = !(server.command.is_empty() && server.args.is_empty() && server.env.is_empty());
    let is_remote = server.url.is_some();
    if (is_remote && is_local) || (!is_remote && !server.headers.is_empty()) {
        let cause = "a server has `command`, `args` and `env`, or else `url` and `headers`";
        return Err(Failure::invalid(cause));
    }
    let command = (&*server.command, &*server.args);
    blocking::run(|| match &server.url {
        Some(url) => edit::add_remote_server(sources, &file, &server.name, url, &server.headers),
        None => edit::add_server(sources, &file, &server.name, command, &server.env, None),
    })?;
    let file = file.to_string();
    Ok(Edited { file })
}

pub(super) async fn remove_server(gateway: Gateway, Id(name): Id, _: Nothing) -> Answer<Edited> {
    let file = blocking::run(|| edit::remove_server(&gateway.daemon.config.sources, &name))?;
    let file = file.to_string();
    Ok(Edited { file })
}

/// The file for an edit, which must be one of those that this daemon serves.
pub(super) fn own_file(gateway: &Gateway, persist: Option<Place>) -> Answer<ConfigFile> {
    let sources = &gateway.daemon.config.sources;
    let file = sources.target(persist)?;
    if !sources.files.contains(&file) {
        let message = format!("{file} is not one of this daemon's config files");
        return Err(Failure::new(ErrorCode::Conflict, message));
    }
    Ok(file)
}
