//! The ops about the daemon itself and its config.

use axum::http::StatusCode;
use futures_util::future::join_all;
use mcpx_api::*;
use mcpx_config::{ConfigFile, edit};
use mcpx_upstream::Upstream;
use mcpx_wire::blocking;

use super::Answer;
use crate::context::Context;
use crate::failure::Failure;

pub(super) async fn health(_: Context, _: Nothing) -> Answer<Health> {
    Ok(Health {
        ok: true,
        version: VERSION.to_owned(),
    })
}

pub(super) async fn status(context: Context, _: Nothing) -> Answer<Status> {
    Ok(context.daemon.status(&context.upstreams))
}

pub(super) async fn openapi(_: Context, _: Nothing) -> Answer<Document> {
    Ok(document())
}

pub(super) async fn shutdown(context: Context, _: Nothing) -> Answer<Stopped> {
    context.daemon.stop().await;
    Ok(Stopped {
        stopped: vec![std::process::id()],
    })
}

pub(super) async fn restart(context: Context, request: RestartRequest) -> Answer<Servers> {
    let upstreams = context.select(request.server.as_deref())?;
    // All stop before any starts, or an alias would stop what its target has just started.
    join_all(upstreams.iter().map(|upstream| upstream.stop())).await;
    let restarts = upstreams.into_iter().map(async |upstream| {
        if !request.lazy {
            // Its status reports a failure.
            let _ = upstream.start(&context.caller).await;
        }
        upstream.status()
    });
    Ok(Servers {
        servers: join_all(restarts).await,
    })
}

pub(super) async fn servers(context: Context, _: Nothing) -> Answer<Servers> {
    Ok(Servers {
        servers: context.upstreams.iter().map(Upstream::status).collect(),
    })
}

pub(super) async fn add_server(context: Context, server: NewServer) -> Answer<Edited> {
    let file = own_file(&context, server.persist)?;
    let sources = &context.daemon.config.sources;
    let is_local = !(server.command.is_empty() && server.args.is_empty() && server.env.is_empty());
    match &server.url {
        Some(url) if !is_local => {
            blocking::run(|| {
                edit::add_remote_server(sources, &file, &server.name, url, &server.headers)
            })?;
        }
        None if server.headers.is_empty() => {
            let command = (&*server.command, &*server.args);
            blocking::run(|| {
                edit::add_server(sources, &file, &server.name, command, &server.env, None)
            })?;
        }
        _ => {
            return Err(Failure::invalid(
                "a server has `command`, `args` and `env`, or else `url` and `headers`",
            ));
        }
    }
    Ok(Edited {
        file: file.to_string(),
    })
}

pub(super) async fn remove_server(context: Context, _: Nothing) -> Answer<Edited> {
    let file =
        blocking::run(|| edit::remove_server(&context.daemon.config.sources, &context.subject))?;
    Ok(Edited {
        file: file.to_string(),
    })
}

/// A daemon serves one set of files, so it could never act on a file that it added.
pub(super) fn own_file(context: &Context, persist: Option<Place>) -> Answer<ConfigFile> {
    let sources = &context.daemon.config.sources;
    let file = sources.target(persist.map(place))?;
    if !sources.files.contains(&file) {
        let message = format!("{file} is not one of this daemon's config files");
        return Err(Failure::new(StatusCode::CONFLICT, message));
    }
    Ok(file)
}

fn place(place: Place) -> mcpx_config::Place {
    match place {
        Place::User => mcpx_config::Place::User,
        Place::Project => mcpx_config::Place::Project,
    }
}
