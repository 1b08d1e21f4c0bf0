//! What each method that a caller may send does.

use std::sync::Arc;

use futures_util::future::join_all;
use mcpx_upstream::List;
use mcpx_wire::{Method, Object, Revision, Role, RpcError, meta, method};
use serde_json::json;

use super::changes::Changes;
use super::feed::notification;
use super::inbound::Receiver;
use super::session::Session;
use super::surface::{Kind, Surface, member, required};
use super::{Answer, code_mode, envelope, jobs, skills};
use crate::access::Permission;
use crate::catalog::{MAX_INSTRUCTIONS_BYTES, roster};
use crate::failure::Failure;
use crate::gateway::Gateway;

/// The items in a page: many, because some hosts read only the first page.
const PAGE_SIZE: usize = 1000;

pub(super) async fn handle(receiver: Receiver, method: &'static Method, params: Object) -> Answer {
    let (gateway, session) = (receiver.gateway, receiver.session);
    if let method::TOOLS_CALL | method::PROMPTS_GET | method::RESOURCES_READ = *method {
        return jobs::run(gateway, method, params).await;
    }
    let surface = Surface::of(&gateway)?;
    if let Some(list) = List::ALL.into_iter().find(|list| list.method() == method) {
        return Ok(page(&surface, list, &params).await?);
    }
    let session = || {
        let cause = format!("`{}` needs a session; send `initialize`", method.name);
        let missing = || RpcError::new(RpcError::INVALID_REQUEST, cause);
        session.as_ref().ok_or_else(missing)
    };
    match *method {
        method::INITIALIZE => {
            watch_for(session()?, &gateway);
            let identity = json!({ "name": "mcpx", "version": mcpx_api::VERSION });
            let (info, revision) = (server_info(&surface).await, gateway.caller.revision);
            let info = info.with("protocolVersion", revision.name());
            Ok(info.with("serverInfo", &identity))
        }
        method::DISCOVER => {
            let info = server_info(&surface).await;
            Ok(info.with("supportedVersions", &envelope::supported()))
        }
        method::SET_LEVEL => {
            let level = member(&params, "level", "a log level, from debug to emergency")?;
            session()?.set_log_level(level);
            Ok(Object::new())
        }
        method::SUBSCRIBE => {
            let uri = required(&params, "uri")?;
            session()?.subscriptions.add(&surface, &uri).await?;
            Ok(Object::new())
        }
        method::UNSUBSCRIBE => {
            session()?.subscriptions.remove(&required(&params, "uri")?);
            Ok(Object::new())
        }
        method::COMPLETE => surface.complete(params).await,
        method::SKILLS_LIST | method::SKILLS_GET | method::DIRECTORY_READ => {
            surface.skills().handle(method, params).await
        }
        _ if method.name.starts_with("tasks/") => {
            let answer = jobs::tasks(&gateway, method, params).await;
            // What a caller is told of a task must outlive a crash.
            gateway.daemon.store.settle().await;
            answer
        }
        _ => Err(RpcError::method_not_found(method.name)),
    }
}

async fn page(surface: &Surface<'_>, list: List, params: &Object) -> Result<Object, Failure> {
    let start = match params.raw("cursor").filter(|cursor| cursor.get() != "null") {
        None => 0,
        Some(_) => params
            .text("cursor")
            .and_then(|cursor| cursor.strip_prefix("from-")?.parse().ok())
            .ok_or_else(|| Failure::invalid("the cursor is not one that mcpx gave"))?,
    };
    let items = surface.list(list).await?;
    let (count, revision) = (items.len(), surface.gateway.caller.revision);
    let items = items.into_iter().skip(start).take(PAGE_SIZE);
    let offered = |item| match list {
        List::Tools => jobs::tool_for(revision, item),
        _ => item,
    };
    let items: Vec<_> = items.map(offered).collect();
    let mut page = Object::new().with(list.name(), &items);
    if count.saturating_sub(start) > PAGE_SIZE {
        page.set("nextCursor", &format!("from-{}", start + PAGE_SIZE));
    }
    if revision.is_modern()
        && let Some((ttl, is_public)) = surface.freshness(list)
    {
        page.set("ttlMs", &ttl.as_millis());
        // All pages must have one scope, and a server may change its own between two of them.
        let is_public = is_public && start == 0 && count <= PAGE_SIZE;
        page.set("cacheScope", if is_public { "public" } else { "private" });
    }
    Ok(page)
}

/// The capabilities and the instructions. Only pass-through starts servers for them.
async fn server_info(surface: &Surface<'_>) -> Object {
    let caller = &surface.gateway.caller;
    let (mut can_subscribe, mut instructions) = (true, Vec::new());
    match surface.kind {
        Kind::CodeMode => {
            let own = format!("{} {}\n", code_mode::INSTRUCTIONS, skills::POINTER);
            let room = MAX_INSTRUCTIONS_BYTES - own.len();
            instructions.push(own + &roster(&surface.upstreams, room));
        }
        Kind::Raw => {
            let catalog = surface.gateway.catalog();
            let quotations = surface.upstreams.iter();
            instructions.extend(quotations.filter_map(|upstream| catalog.quotation(upstream)));
        }
        Kind::PassThrough => {
            let whole = surface.upstreams.iter().filter(|upstream| {
                let permission = Permission::WholeServer(&upstream.config.namespace);
                surface.gateway.may(permission)
            });
            let asked: Vec<_> = whole.map(|server| server.server_info(caller)).collect();
            // A server that is down now may turn out to support subscriptions.
            can_subscribe = false;
            for info in join_all(asked).await {
                can_subscribe |= info.as_ref().map_or(true, |own| {
                    let resources: Object = own.capabilities.get("resources").unwrap_or_default();
                    resources.get("subscribe") == Some(true)
                });
                instructions.extend(info.ok().and_then(|own| own.instructions));
            }
        }
    }
    let changing = Object::new().with("listChanged", &true);
    let mut capabilities = Object::new()
        .with("tools", &changing)
        .with("prompts", &changing)
        .with("resources", &changing.with("subscribe", &can_subscribe))
        .with("logging", &Object::new());
    if caller.revision >= Revision::V2025_03_26 {
        capabilities.set("completions", &Object::new());
    }
    if method::SKILLS_LIST.is_in(caller.revision)
        && let Some(settings) = surface.skills().extension().await
    {
        let extensions = Object::new().with(meta::SKILLS_EXTENSION, &settings);
        capabilities.set("extensions", &extensions);
    }
    let capabilities = jobs::capabilities(caller.revision, capabilities);
    let mut result = Object::new().with("capabilities", &capabilities);
    if !instructions.is_empty() {
        result.set("instructions", &instructions.join("\n\n"));
    }
    result
}

/// Tells a session of changes from now on, if it has a stream for them.
pub(super) fn watch_for(session: &Arc<Session>, gateway: &Gateway) {
    if !session.has_stream() {
        return;
    }
    let mut changes = Changes::watch(gateway, session.subscriptions.clone());
    let (listener, revision) = (session.clone(), gateway.caller.revision);
    if session.is_resumed {
        session.set_initialized();
        changes.assume_all_changed();
    }
    session.watch(async move {
        loop {
            let (method, params) = changes.next().await;
            // An update was asked for. Nothing else may come before the handshake has ended.
            if (*method == method::RESOURCE_UPDATED || listener.is_initialized())
                && let Some(message) = notification(method, revision, params)
            {
                listener.send(message).await;
            }
        }
    });
}

/// The one place where the gateway acts on a caller's notification.
pub(super) fn handle_notification(
    gateway: &Gateway,
    session: &Session,
    name: &str,
    params: &Object,
) {
    // Both eras can share a channel, and a cancellation belongs to that of its request.
    let request = params.raw("requestId");
    let revision = request.and_then(|id| session.revision_of(id));
    let revision = revision.unwrap_or(gateway.caller.revision);
    let Some(method) = Method::find(name, Role::Server, revision) else {
        return;
    };
    match (method, request) {
        (&method::CANCELLED, Some(id)) => {
            method.perform(Role::Server, revision, || session.cancel(id))
        }
        (&method::INITIALIZED, _) => {
            method.perform(Role::Server, revision, || session.set_initialized())
        }
        (&method::ROOTS_CHANGED, _) => method.perform(Role::Server, revision, || {
            for upstream in Surface::of(gateway).iter().flat_map(|s| &s.upstreams) {
                upstream.roots_changed(&gateway.caller);
            }
        }),
        _ => None,
    };
}
