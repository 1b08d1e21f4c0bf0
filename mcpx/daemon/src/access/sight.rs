//! What a caller sees of lists, recipes and events, by asking `decide` about each part.

use std::sync::Arc;

use mcpx_upstream::{Item, List, Upstream};
use mcpx_wire::{Object, Rule};

use super::{Bearer, Need, Thing, decide};
use crate::context::Context;
use crate::failure::Failure;

/// Makes the `cacheScope` of each result for a token private.
pub(super) const PRIVATE_RESULTS: Rule = Rule("auth.private-results");

/// A shared cache would give what one token may see to another, whose sight differs.
pub(crate) fn unshared(bearer: Option<&Bearer>, mut result: Object) -> Object {
    let is_shared = bearer.is_some() && result.get::<&str>("cacheScope") == Some("public");
    if PRIVATE_RESULTS.refuses(is_shared) {
        result.set("cacheScope", "private");
    }
    result
}

impl<'a> Need<'a> {
    /// A server's tool, prompt, resource or template.
    pub(crate) fn item(upstream: &'a Upstream, list: List, key: &'a str) -> Self {
        match list {
            List::Tools => Self::Tool(&upstream.config.namespace, key),
            _ => Self::WholeServer(&upstream.config.namespace),
        }
    }
}

impl Context {
    pub(crate) fn permit(&self, need: Need<'_>) -> Result<(), Failure> {
        decide(self.bearer.as_deref(), need)
    }

    pub(crate) fn may(&self, need: Need<'_>) -> bool {
        self.permit(need).is_ok()
    }

    pub(crate) fn has_all_tools(&self) -> bool {
        self.bearer.as_deref().is_none_or(Bearer::has_all_tools)
    }

    /// Stricter than `Need::Made`, which lets the owner have what any token made.
    pub(crate) fn has_made(&self, thing: Thing, maker: Option<&str>) -> bool {
        !thing.rule().refuses(maker != self.caller.token.as_deref())
    }

    /// For a query of the store: the token to whose things it must keep, if any.
    pub(crate) fn keeps_to(&self, thing: Thing) -> Option<String> {
        (self.caller.token.clone()).filter(|_| !self.may(Need::Made(thing, None)))
    }

    /// A list that loses nothing stays the same list, and so keeps its search index.
    pub(crate) fn visible(&self, upstream: &Upstream, list: List, all: Arc<[Item]>) -> Arc<[Item]> {
        let is_shown = |item: &&Item| self.may(Need::item(upstream, list, &item.key));
        if self.has_all_tools() || all.iter().all(|item| is_shown(&item)) {
            return all;
        }
        all.iter().filter(is_shown).cloned().collect()
    }

    /// `tools` are written `NS.TOOL`, as a script spells them.
    pub(crate) fn may_use_all(&self, tools: &[String]) -> bool {
        let mut parts = tools
            .iter()
            .map(|it| it.split_once('.').unwrap_or((it, "")));
        parts.all(|(namespace, tool)| self.may(Need::SpeltTool(namespace, tool)))
    }

    /// Holds no context, since a stream must not keep the servers of an old config running.
    pub(crate) fn event_filter(&self) -> impl Fn(&str, &Object) -> bool + Clone + use<> {
        let bearer = self.bearer.clone();
        move |kind: &str, data: &Object| {
            let [server, tool, token] = ["server", "tool", "token"].map(|key| data.text(key));
            let [server, tool] = [server, tool].map(Option::unwrap_or_default);
            let need = match kind {
                "gap" => return true,
                "config" => Need::Config,
                "list" => Need::Server(&server),
                "tool" => Need::Tool(&server, &tool),
                _ => Need::Made(Thing::Event, token.as_deref()),
            };
            decide(bearer.as_deref(), need).is_ok()
        }
    }
}
