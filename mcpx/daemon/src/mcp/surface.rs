//! What an MCP caller sees of the servers, and under which names.

use std::collections::HashSet;

use mcpx_api::{resource_uri, split_resource_uri};
use mcpx_config::setting;
use mcpx_upstream::{Item, List, Upstream};
use mcpx_wire::{Object, RpcError};

use super::code_mode;
use crate::catalog::Listing;
use crate::context::Context;
use crate::failure::Failure;
use crate::relay::Action;

pub(super) struct Surface<'a> {
    context: &'a Context,
    kind: Kind,
    upstreams: Vec<&'a Upstream>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The gateway's own tools, and every server's prompts and resources under its namespace.
    CodeMode,
    /// Some servers under their own names. Where two have the same name, the first wins.
    PassThrough,
}

impl<'a> Surface<'a> {
    pub(super) fn of(context: &'a Context) -> Result<Self, Failure> {
        let names = context.caller.settings.names(setting::MCP_PASSTHROUGH);
        let (kind, upstreams) = if names.is_empty() {
            (Kind::CodeMode, context.enabled().collect())
        } else {
            let named = names.iter().map(|name| context.upstream(name));
            (Kind::PassThrough, named.collect::<Result<_, _>>()?)
        };
        Ok(Self {
            context,
            kind,
            upstreams,
        })
    }

    pub(super) fn instructions(&self) -> Option<&'static str> {
        (self.kind == Kind::CodeMode).then_some(code_mode::INSTRUCTIONS)
    }

    pub(super) async fn list(&self, list: List) -> Result<Vec<Object>, Failure> {
        if (self.kind, list) == (Kind::CodeMode, List::Tools) {
            return Ok(code_mode::definitions());
        }
        let listing = self.gather(list).await;
        // MCP has no way to report a failure beside a list, so it shows only when all have failed.
        if let (Kind::PassThrough, Some((_, Err(failure)))) = (self.kind, listing.0.first())
            && listing.0.iter().all(|(_, items)| items.is_err())
        {
            return Err(failure.clone());
        }
        let mut taken = HashSet::new();
        let offered = listing.items().filter_map(|(upstream, item)| {
            let key = self.offered_key(list, upstream, item);
            let definition = item.definition.clone().with(list.key(), &key);
            taken.insert(key).then_some(definition)
        });
        Ok(offered.collect())
    }

    pub(super) async fn call_tool(&self, params: Object) -> Result<Object, RpcError> {
        let name = required(&params, "name")?;
        Ok(match self.kind {
            Kind::CodeMode => code_mode::call(self.context, &name, params).await?,
            Kind::PassThrough => self.relay_named(Action::Call, &name, params).await?,
        })
    }

    pub(super) async fn get_prompt(&self, params: Object) -> Result<Object, RpcError> {
        let name = required(&params, "name")?;
        Ok(self.relay_named(Action::Prompt, &name, params).await?)
    }

    pub(super) async fn read_resource(&self, params: Object) -> Result<Object, RpcError> {
        let uri = required(&params, "uri")?;
        let unknown = || {
            RpcError::new(
                RpcError::RESOURCE_NOT_FOUND,
                format!("unknown resource `{uri}`"),
            )
        };
        if let (Kind::CodeMode, Some((namespace, own_uri))) = (self.kind, split_resource_uri(&uri))
        {
            let upstream = self.context.upstream(namespace).map_err(|_| unknown())?;
            let result = self.relay(Action::Read, upstream, own_uri, params).await?;
            return Ok(qualify_contents(result, namespace));
        }
        // In code mode too, since a link in a tool's result holds its server's own URI.
        let upstream = self.owner_of_uri(&uri).await.ok_or_else(unknown)?;
        Ok(self.relay(Action::Read, upstream, &uri, params).await?)
    }

    async fn gather(&self, list: List) -> Listing<'a> {
        self.context.gather(list, self.upstreams.clone()).await
    }

    fn offered_key(&self, list: List, upstream: &Upstream, item: &Item) -> String {
        let namespace = &upstream.config.namespace;
        match (self.kind, list) {
            (Kind::PassThrough, _) => item.key.clone(),
            (_, List::Tools | List::Prompts) => format!("{namespace}_{}", item.key),
            (_, List::Resources | List::Templates) => resource_uri(namespace, &item.key),
        }
    }

    /// The server's own name for what is offered as `name`, if it could be that server's.
    fn own_name<'n>(&self, upstream: &Upstream, name: &'n str) -> Option<&'n str> {
        match self.kind {
            Kind::PassThrough => Some(name),
            Kind::CodeMode => name
                .strip_prefix(&upstream.config.namespace)?
                .strip_prefix('_'),
        }
    }

    async fn relay_named(
        &self,
        action: Action,
        name: &str,
        params: Object,
    ) -> Result<Object, Failure> {
        let candidates: Vec<_> = (self.upstreams.iter())
            .filter_map(|upstream| Some((*upstream, self.own_name(upstream, name)?)))
            .collect();
        let mut owner = candidates
            .first()
            .ok_or_else(|| Failure::not_found(format!("no server offers `{name}`")))?;
        if candidates.len() > 1 {
            for candidate @ (upstream, key) in &candidates {
                let items = upstream
                    .list_unless_failing(action.list(), &self.context.caller)
                    .await;
                if items.is_ok_and(|items| items.iter().any(|item| item.key == *key)) {
                    owner = candidate;
                    break;
                }
            }
        }
        self.relay(action, owner.0, owner.1, params).await
    }

    /// The server that lists the URI, or else the one whose template shares the most with it.
    async fn owner_of_uri(&self, uri: &str) -> Option<&'a Upstream> {
        if let [only] = self.upstreams[..] {
            return Some(only);
        }
        let resources = self.gather(List::Resources).await;
        if let Some((upstream, _)) = resources.items().find(|(_, item)| item.key == uri) {
            return Some(upstream);
        }
        let templates = self.gather(List::Templates).await;
        let fitting = templates.items().filter_map(|(upstream, template)| {
            let fixed = template.key.split('{').next()?;
            Some((uri.strip_prefix(fixed)?.len(), upstream))
        });
        Some(fitting.min_by_key(|(rest, _)| *rest)?.1)
    }

    async fn relay(
        &self,
        action: Action,
        upstream: &Upstream,
        key: &str,
        params: Object,
    ) -> Result<Object, Failure> {
        let relayed = self.context.relay_to(action, upstream, key, params);
        Ok(relayed.await?.result)
    }
}

fn required(params: &Object, key: &str) -> Result<String, Failure> {
    params
        .text(key)
        .ok_or_else(|| Failure::invalid(format!("`{key}` must be a string")))
}

/// Gives each part of a resource the URI under which the caller can ask for it.
fn qualify_contents(result: Object, namespace: &str) -> Object {
    let Some(mut contents) = result.get::<Vec<Object>>("contents") else {
        return result;
    };
    for part in &mut contents {
        if let Some(uri) = part.text("uri") {
            part.set("uri", &resource_uri(namespace, &uri));
        }
    }
    result.with("contents", &contents)
}
