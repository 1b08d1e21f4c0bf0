//! What a caller sees of lists, recipes and events, by asking `decide` about each part.

use std::sync::Arc;

use mcpx_upstream::{Item, List, Upstream};
use mcpx_wire::{Object, Rule, rule};

use super::Context;
use crate::access::{Bearer, Owned, Permission, decide};
use crate::failure::Result;

/// Makes the `cacheScope` of each result for a token private.
pub(super) const PRIVATE_RESULTS: Rule = rule!("auth.private-results");

/// Makes a token's result private, since a shared cache would give it to one that may see less.
pub(crate) fn with_private_cache_scope(bearer: Option<&Bearer>, mut result: Object) -> Object {
    let is_shared = bearer.is_some() && result.get::<&str>("cacheScope") == Some("public");
    if PRIVATE_RESULTS.refuses(is_shared) {
        result.set("cacheScope", "private");
    }
    result
}

impl<'a> Permission<'a> {
    /// A server's tool, prompt, resource or template.
    pub(crate) fn item(upstream: &'a Upstream, list: List, key: &'a str) -> Self {
        match list {
            List::Tools => Self::Tool(&upstream.config.namespace, key),
            _ => Self::WholeServer(&upstream.config.namespace),
        }
    }
}

impl Context {
    pub(crate) fn permit(&self, permission: Permission<'_>) -> Result<()> {
        decide(self.bearer.as_deref(), permission)
            .inspect_err(|refusal| tracing::debug!(%refusal, "access denied"))
    }

    pub(crate) fn may(&self, permission: Permission<'_>) -> bool {
        decide(self.bearer.as_deref(), permission).is_ok()
    }

    /// Whether the caller may reach a thing that the token `maker` made, or else the owner.
    pub(crate) fn may_reach(&self, owned: Owned, maker: Option<&str>) -> bool {
        self.may(Permission::MadeBy(owned, maker))
    }

    pub(crate) fn has_all_tools(&self) -> bool {
        self.bearer.as_deref().is_none_or(Bearer::has_all_tools)
    }

    /// Whether the caller made it. `Permission::MadeBy` also gives the owner what any token made.
    pub(crate) fn has_made(&self, owned: Owned, maker: Option<&str>) -> bool {
        !owned.rule().refuses(maker != self.caller.token.as_deref())
    }

    /// The token to whose things a query of the store is limited, if any.
    pub(crate) fn token_filter(&self, owned: Owned) -> Option<String> {
        let token = self.caller.token.clone();
        token.filter(|_| !self.may_reach(owned, None))
    }

    /// The items that the caller may see. A list that loses none is shared, and keeps its index.
    pub(crate) fn visible(&self, upstream: &Upstream, list: List, all: Arc<[Item]>) -> Arc<[Item]> {
        let is_shown = |item: &&Item| self.may(Permission::item(upstream, list, &item.key));
        if self.has_all_tools() || all.iter().all(|item| is_shown(&item)) {
            return all;
        }
        all.iter().filter(is_shown).cloned().collect()
    }

    /// Whether the caller may use all these tools, each written `NS.TOOL` as in a script.
    pub(crate) fn may_use_all(&self, tools: &[String]) -> bool {
        tools.iter().all(|name| {
            let (namespace, tool) = name.split_once('.').unwrap_or((name, ""));
            self.may(Permission::ScriptTool(namespace, tool))
        })
    }

    /// A test of whether the caller may see an event. It holds no context, and so no old config.
    pub(crate) fn event_filter(&self) -> impl Fn(&str, &Object) -> bool + Clone + use<> {
        let bearer = self.bearer.clone();
        move |kind: &str, data: &Object| {
            let [server, tool, token] = ["server", "tool", "token"].map(|key| data.text(key));
            let [server, tool] = [server, tool].map(Option::unwrap_or_default);
            let permission = match kind {
                "gap" => return true,
                "config" => Permission::Config,
                "list" => Permission::Server(&server),
                "tool" => Permission::Tool(&server, &tool),
                _ => Permission::MadeBy(Owned::Event, token.as_deref()),
            };
            decide(bearer.as_deref(), permission).is_ok()
        }
    }
}
