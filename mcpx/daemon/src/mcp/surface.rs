//! What an MCP caller sees of the servers, and under which names.

use std::collections::HashSet;
use std::time::Duration;

use mcpx_api::{ErrorCode, artifact_id, resource_uri, split_resource_uri};
use mcpx_config::{Declared, setting};
use mcpx_upstream::{Item, List, Upstream};
use mcpx_wire::{Object, RpcError, require_no_state};
use serde::de::DeserializeOwned;

use super::skills::Skills;
use super::{Answer, code_mode, mend};
use crate::access::Permission;
use crate::catalog::Listing;
use crate::failure::Failure;
use crate::gateway::Gateway;
use crate::names::{self, Namer};
use crate::relay::Action;

pub(super) struct Surface<'a> {
    pub(super) gateway: &'a Gateway,
    pub(super) kind: Kind,
    pub(super) upstreams: Vec<&'a Upstream>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The gateway's own tools, and every server's prompts and resources under its namespace.
    CodeMode,
    /// Every server's tools, prompts and resources under its namespace.
    Raw,
    /// Some servers under their own names. Where two have the same name, the first wins.
    PassThrough,
}

impl<'a> Surface<'a> {
    pub(super) fn of(gateway: &'a Gateway) -> Result<Self, Failure> {
        let names = gateway.caller.settings.get(setting::MCP_PASSTHROUGH);
        let (kind, upstreams) = if gateway.is_raw {
            (Kind::Raw, gateway.enabled().collect())
        } else if names.is_empty() {
            (Kind::CodeMode, gateway.enabled().collect())
        } else {
            let named = names.iter().map(|name| gateway.upstream(name));
            // A token is offered those that it has, and is told of no other.
            let is_hidden = |refusal: &Failure| refusal.code == ErrorCode::Forbidden;
            let named = named.filter(|found| !found.as_ref().is_err_and(is_hidden));
            (Kind::PassThrough, named.collect::<Result<_, _>>()?)
        };
        Ok(Self {
            gateway,
            kind,
            upstreams,
        })
    }

    pub(super) fn skills(&self) -> Skills<'_> {
        Skills {
            gateway: self.gateway,
            upstreams: &self.upstreams,
            is_passthrough: self.kind == Kind::PassThrough,
        }
    }

    pub(super) async fn list(&self, list: List) -> Result<Vec<Object>, Failure> {
        if (self.kind, list) == (Kind::CodeMode, List::Tools) {
            return Ok(code_mode::definitions(self.gateway));
        }
        let listing = self.gather(list).await;
        // MCP has no way to report a failure beside a list, so it shows only when all have failed.
        if let (Kind::PassThrough, Some((_, Err(failure)))) = (self.kind, listing.0.first())
            && listing.0.iter().all(|(_, items)| items.is_err())
        {
            return Err(failure.clone());
        }
        let (mut taken, mut namer) = (HashSet::new(), self.namer(list).await);
        let offered = listing.items().filter_map(|(upstream, item)| {
            let key = self.offered_key(namer.as_mut(), upstream, item);
            let mut definition = mend::item(list, item.definition.clone()).with(list.key(), &key);
            // Real APIs depart from their specs, and a host discards a result that does.
            if upstream.config.declared == Some(Declared::Api) {
                definition = mend::without_promise(definition);
            }
            // MCP requires a name of a resource too, which some servers leave out.
            if definition.text("name").is_none() {
                definition.set("name", &item.key);
            }
            taken.insert(key).then_some(definition)
        });
        Ok(offered.collect())
    }

    /// How long a list that was just given stays fresh, and whether it may be shared.
    pub(super) fn freshness(&self, list: List) -> Option<(Duration, bool)> {
        if (self.kind, list) == (Kind::CodeMode, List::Tools) {
            return None;
        }
        let (servers, caller) = (self.upstreams.iter(), &self.gateway.caller);
        let each = servers.map(|server| server.freshness(list, caller));
        each.map(Option::unwrap_or_default)
            .reduce(|least, next| (least.0.min(next.0), least.1 && next.1))
    }

    /// The definition of the tool that is offered as `name`, for which only its server is asked.
    pub(super) async fn tool(&self, name: &str) -> Result<Object, Failure> {
        let unknown = || Failure::not_found(format!("unknown tool `{name}`"));
        if self.kind == Kind::CodeMode {
            let mut tools = code_mode::definitions(self.gateway).into_iter();
            let found = tools.find(|tool| tool.get("name") == Some(name));
            return found.ok_or_else(unknown);
        }
        let (upstream, own) = self.owner(List::Tools, name).await?;
        let catalog = self.gateway.catalog();
        let listing = catalog.gather(List::Tools, vec![upstream]).await;
        if let [(_, Err(failure))] = &listing.0[..] {
            return Err(failure.clone());
        }
        let found = listing.items().find(|(_, tool)| tool.key == own);
        Ok(found.ok_or_else(unknown)?.1.definition.clone())
    }

    /// Checks access early, for a call that is to become a task and so is answered before it begins.
    pub(super) async fn permit_call(&self, name: &str, params: &Object) -> Result<(), Failure> {
        if self.kind == Kind::CodeMode {
            return code_mode::permit(self.gateway, name, params).await;
        }
        self.gateway.permit(Permission::Call)?;
        let (upstream, own) = self.owner(List::Tools, name).await?;
        self.gateway
            .permit(Permission::item(upstream, List::Tools, &own))
    }

    pub(super) async fn call_tool(&self, params: Object) -> Answer {
        let name = required(&params, "name")?;
        if self.kind == Kind::CodeMode {
            // Only these pass a server's round on, and so get a server's state back.
            if !code_mode::relays_a_call(&name) {
                require_no_state(&params)?;
            }
            return Ok(Box::pin(code_mode::call(self.gateway, &name, params)).await?);
        }
        self.relay_named(Action::Call, &name, params).await
    }

    pub(super) async fn get_prompt(&self, params: Object) -> Answer {
        let name = required(&params, "name")?;
        self.relay_named(Action::Prompt, &name, params).await
    }

    pub(super) async fn read_resource(&self, params: Object) -> Answer {
        let uri = required(&params, "uri")?;
        if let Some(own_file) = self.skills().read(&uri) {
            return Ok(own_file);
        }
        if self.kind != Kind::PassThrough && artifact_id(&uri).is_some() {
            let read = self.gateway.artifacts().read(&uri).await;
            return read.map_err(|failure| match failure.code {
                ErrorCode::NotFound => RpcError::new(RpcError::RESOURCE_NOT_FOUND, failure.message),
                _ => failure.into(),
            });
        }
        let (upstream, own) = self.resource(&uri).await?;
        let result = match self.relay(Action::Read, upstream, &own, params).await {
            // The gateway has the method, though a server with no resources does not.
            Err(error) if error.code() == Some(RpcError::METHOD_NOT_FOUND) => Err(unknown(&uri)),
            outcome => outcome,
        }?;
        self.skills().verify(upstream, &own, &result).await?;
        // Each part gets the kind of URI under which the caller asked.
        Ok(match self.split(&uri) {
            Some((namespace, _)) => result.map_each("contents", |part| match part.text("uri") {
                Some(own) => part.with("uri", &resource_uri(namespace, &own)),
                None => part,
            }),
            None => result,
        })
    }

    /// Completes an argument of a prompt or a resource template.
    pub(super) async fn complete(&self, params: Object) -> Answer {
        let argument: Object = params.get("argument").unwrap_or_default();
        if argument.text("name").is_none() {
            return Err(must_be("argument.name", "a string").into());
        }
        let reference: Object = params.get("ref").unwrap_or_default();
        let (upstream, key, own) = match reference.get::<&str>("type") {
            Some("ref/prompt") => {
                let name = required(&reference, "name")?;
                let (upstream, own) = self.owner(List::Prompts, &name).await?;
                let catalog = self.gateway.catalog();
                catalog.require(upstream, List::Prompts, &own).await?;
                (upstream, "name", own)
            }
            Some("ref/resource") => {
                let uri = required(&reference, "uri")?;
                let found = self.resource(&uri).await;
                let (upstream, own) = found.map_err(|e| e.with_code(RpcError::INVALID_PARAMS))?;
                (upstream, "uri", own)
            }
            _ => Err(must_be("ref.type", "ref/prompt or ref/resource"))?,
        };
        let params = params.with("ref", &reference.with(key, &own));
        Ok(self.gateway.relay().complete(upstream, params).await?)
    }

    /// The namespace and the server's own URI, if this surface gave the URI its spelling.
    fn split<'u>(&self, uri: &'u str) -> Option<(&'u str, String)> {
        split_resource_uri(uri).filter(|_| self.kind != Kind::PassThrough)
    }

    /// The server of a resource or template, and its own URI for that.
    pub(super) async fn resource(&self, uri: &str) -> Answer<(&Upstream, String)> {
        let found = match self.split(uri) {
            Some((namespace, own)) => match self.gateway.upstream(namespace) {
                Err(refusal) if refusal.code == ErrorCode::Forbidden => Err(refusal)?,
                found => found.ok().zip(Some(own)),
            },
            // On every surface, since a link in a tool's result holds its server's own URI.
            None => self.owner_of_uri(uri).await.zip(Some(uri.to_owned())),
        };
        let (upstream, own) = found.ok_or_else(|| unknown(uri))?;
        self.gateway
            .permit(Permission::WholeServer(&upstream.config.namespace))?;
        Ok((upstream, own))
    }

    /// The server of the tool or prompt that is offered as `name`, and its own name for that.
    /// If none lists it, this is the first that could, so that the error can say what it has.
    async fn owner(&self, list: List, name: &str) -> Result<(&'a Upstream, String), Failure> {
        let is_passthrough = self.kind == Kind::PassThrough;
        let mut candidates = self.upstreams.clone();
        candidates
            .retain(|server| is_passthrough || names::may_be_of(&server.config.namespace, name));
        let plainly = |upstream: &Upstream| match self.kind {
            Kind::PassThrough => Some(name),
            _ => (name.strip_prefix(&upstream.config.namespace)?).strip_prefix('_'),
        };
        let mut namer = self.namer(list).await;
        if let Some((held, own)) = namer.as_ref().and_then(|namer| namer.holder(name))
            && let Some(upstream) = candidates.iter().find(|one| one.config.namespace == held)
        {
            return Ok((*upstream, own));
        }
        if candidates.len() > 1 || (!is_passthrough && names::may_have_digest(name)) {
            for upstream in &candidates {
                let listing = self.gateway.catalog().gather(list, vec![upstream]).await;
                for (_, item) in listing.items() {
                    if self.offered_key(namer.as_mut(), upstream, item) == name {
                        return Ok((upstream, item.key.clone()));
                    }
                }
            }
        }
        for upstream in candidates {
            if let Some(own) = plainly(upstream) {
                return Ok((upstream, own.to_owned()));
            }
        }
        // None of a token's servers could have it, so it is refused whether it exists or not.
        self.gateway.permit(Permission::Server(name))?;
        Err(Failure::not_found(format!("no server offers `{name}`")))
    }

    /// The namer of a list, or `None` if its names cannot clash or are the servers' own.
    async fn namer(&self, list: List) -> Option<Namer<'a>> {
        if self.kind == Kind::PassThrough || matches!(list, List::Resources | List::Templates) {
            return None;
        }
        let daemon = &self.gateway.daemon;
        Some(Namer::new(&daemon.names, &daemon.store, self.gateway, list).await)
    }

    async fn gather(&self, list: List) -> Listing<'a> {
        let catalog = self.gateway.catalog();
        catalog.gather(list, self.upstreams.clone()).await
    }

    fn offered_key(&self, namer: Option<&mut Namer<'_>>, server: &Upstream, item: &Item) -> String {
        let namespace = &server.config.namespace;
        match namer {
            Some(namer) => namer.offer(namespace, &item.key),
            None if self.kind == Kind::PassThrough => item.key.clone(),
            None => resource_uri(namespace, &item.key),
        }
    }

    /// The server that lists the URI, or has it in a skill, or else the one whose template shares
    /// the most with it.
    async fn owner_of_uri(&self, uri: &str) -> Option<&Upstream> {
        if let [only] = self.upstreams[..] {
            return Some(only);
        }
        let resources = self.gather(List::Resources).await;
        if let Some((upstream, _)) = resources.items().find(|(_, item)| item.key == uri) {
            return Some(upstream);
        }
        if self.kind == Kind::PassThrough
            && let Some(upstream) = self.skills().owner_of(uri).await
        {
            return Some(upstream);
        }
        let templates = self.gather(List::Templates).await;
        let fitting = templates.items().filter_map(|(upstream, template)| {
            let rest = uri.strip_prefix(template.key.split('{').next()?)?;
            Some(((template.key != uri, rest.len()), upstream))
        });
        Some(fitting.min_by_key(|(distance, _)| *distance)?.1)
    }

    async fn relay(&self, action: Action, server: &Upstream, key: &str, params: Object) -> Answer {
        let relayed = self.gateway.relay().send_to(action, server, key, params);
        Ok(relayed.await?.result)
    }

    /// Relays a request for the tool or prompt that is offered as `name`.
    async fn relay_named(&self, action: Action, name: &str, params: Object) -> Answer {
        let (upstream, own) = self.owner(action.list(), name).await?;
        let result = self.relay(action, upstream, &own, params).await?;
        // A host may use a name that it has never listed.
        let namespace = &upstream.config.namespace;
        if let Some(mut namer) = self.namer(action.list()).await
            && !namer.has_saved(name, namespace, &own)
        {
            namer.offer(namespace, &own);
        }
        Ok(result)
    }
}

fn unknown(uri: &str) -> RpcError {
    let cause = format!("unknown resource `{uri}`");
    let data = Object::new().with("uri", uri);
    RpcError::new(RpcError::RESOURCE_NOT_FOUND, cause).with_data(&data)
}

pub(super) fn required(params: &Object, key: &str) -> Result<String, Failure> {
    params.text(key).ok_or_else(|| must_be(key, "a string"))
}

/// A member that must be there, and be of the kind that `T` is.
pub(super) fn member<T: DeserializeOwned>(holder: &Object, key: &str, kind: &str) -> Answer<T> {
    holder.get(key).ok_or_else(|| must_be(key, kind).into())
}

fn must_be(key: &str, kind: &str) -> Failure {
    Failure::invalid(format!("`{key}` must be {kind}"))
}
