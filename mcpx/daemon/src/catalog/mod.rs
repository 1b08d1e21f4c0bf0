//! What the servers offer, gathered so that one that fails hides no other.

mod budget;
mod hits;
mod instructions;

use std::sync::Arc;

use futures_util::future::join_all;
use mcpx_api::{Namespace, Tools, Types};
use mcpx_config::setting;
use mcpx_script::types::{self, Spellings, Tool};
use mcpx_upstream::{Item, List, Upstream};
use mcpx_wire::{Object, Rule, rule};

pub(crate) use self::instructions::{MAX_INSTRUCTIONS_BYTES, roster};
use crate::access::Permission;
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::search::{Indexes, Query, hint};

/// A server is asked only about a tool or a prompt that it lists.
pub(crate) const LISTED_ONLY: Rule = rule!("calls.listed-only");

/// One list of each of several servers.
pub(crate) struct Listing<'a>(pub(crate) Vec<(&'a Upstream, Fetched)>);

type Fetched = Result<Arc<[Item]>>;

impl<'a> Listing<'a> {
    pub(crate) fn items(&self) -> impl Iterator<Item = (&'a Upstream, &Item)> {
        self.0.iter().flat_map(|(upstream, items)| {
            let items = items.as_deref().unwrap_or_default();
            items.iter().map(|item| (*upstream, item))
        })
    }

    pub(crate) fn rows(&self) -> Vec<Object> {
        self.items().map(row).collect()
    }

    /// The tools of the servers that listed them, or only the one named.
    pub(crate) fn described(&self, only: Option<&str>) -> Vec<types::Namespace<'_>> {
        let listed = self.0.iter().filter_map(|(upstream, tools)| {
            let tools = tools.as_ref().ok()?.iter();
            let wanted = tools.filter(|tool| only.is_none_or(|name| tool.key == name));
            let tools = wanted.map(|tool| Tool {
                name: &tool.key,
                definition: &tool.definition,
            });
            Some(types::Namespace {
                name: &upstream.config.namespace,
                description: upstream.config.description.as_deref(),
                tools: tools.collect(),
            })
        });
        listed.collect()
    }

    /// The tools that best match a query, each with its namespace.
    fn best(&self, query: &Query<'_>, indexes: &Indexes, limit: u32) -> Vec<(&str, &Item)> {
        let servers = self.0.iter().filter_map(|(upstream, tools)| {
            Some((&*upstream.config.namespace, tools.as_ref().ok()?))
        });
        query.best(&servers.collect::<Vec<_>>(), indexes, limit as usize)
    }

    pub(crate) fn failures(&self) -> Vec<mcpx_api::Failure> {
        let failures = self.0.iter().filter_map(|(upstream, items)| {
            Some(mcpx_api::Failure {
                server: upstream.config.name.clone(),
                error: items.as_ref().err()?.message.clone(),
            })
        });
        failures.collect()
    }
}

fn query(words: &str) -> Result<Query<'_>> {
    Query::new(words).ok_or_else(|| Failure::invalid("a search needs a word to look for"))
}

fn row((upstream, item): (&Upstream, &Item)) -> Object {
    row_in((&upstream.config.namespace, item))
}

fn row_in((namespace, item): (&str, &Item)) -> Object {
    item.definition.clone().with("namespace", namespace)
}

/// The tools, prompts and resources that one caller can see.
#[derive(Clone, Copy)]
pub(crate) struct Catalog<'a> {
    pub(crate) context: &'a Context,
    pub(crate) indexes: &'a Indexes,
}

impl<'a> Catalog<'a> {
    pub(crate) async fn gather(self, list: List, upstreams: Vec<&'a Upstream>) -> Listing<'a> {
        let fetches = upstreams.into_iter().map(|upstream| async move {
            let caller = &self.context.caller;
            let items = upstream.list_unless_failing(list, caller).await;
            let items = items.map(|all| self.context.visible(upstream, list, all));
            (upstream, items.map_err(Failure::of(upstream)))
        });
        Listing(join_all(fetches).await)
    }

    /// The list of all servers, or of the named one, whose failure is then the request's.
    pub(crate) async fn listing(self, list: List, server: Option<&str>) -> Result<Listing<'a>> {
        let Some(name) = server else {
            return Ok(self.gather(list, self.context.enabled().collect()).await);
        };
        let upstream = self.context.upstream(name)?;
        let items = self.fetch(upstream, list).await?;
        Ok(Listing(vec![(upstream, Ok(items))]))
    }

    /// The items of one server's list that the caller may see.
    async fn fetch(self, upstream: &Upstream, list: List) -> Fetched {
        let items = upstream.list(list, &self.context.caller).await;
        let items = items.map_err(Failure::of(upstream))?;
        Ok(self.context.visible(upstream, list, items))
    }

    /// Fails unless the server has this tool or prompt.
    pub(crate) async fn require(self, upstream: &Upstream, list: List, name: &str) -> Result<()> {
        let context = self.context;
        context.permit(Permission::item(upstream, list, name))?;
        let is_listed = upstream.offers(list, name, &context.caller).await;
        if !LISTED_ONLY.refuses(!is_listed.map_err(Failure::of(upstream))?) {
            return Ok(());
        }
        let items = self.fetch(upstream, list).await?;
        let kind = list.name().trim_end_matches('s');
        let hint = hint(name, items.iter().map(|item| &*item.key));
        let namespace = &upstream.config.namespace;
        let cause = format!("unknown {kind} `{namespace}.{name}`; {hint}");
        Err(Failure::not_found(cause))
    }

    pub(crate) async fn namespaces(self, server: Option<&str>) -> Result<Vec<Namespace>> {
        let listing = self.listing(List::Tools, server).await?;
        let rows = listing.0.into_iter().map(|(upstream, tools)| Namespace {
            namespace: upstream.config.namespace.clone(),
            server: upstream.config.name.clone(),
            description: upstream.config.description.clone(),
            tools: tools.as_ref().map_or(0, |tools| tools.len()),
            error: tools.err().map(|failure| failure.message),
        });
        Ok(rows.collect())
    }

    /// As `listing` of tools, but fails unless the server has `tool`.
    async fn tool_listing(self, server: Option<&str>, tool: Option<&str>) -> Result<Listing<'a>> {
        if let Some(tool) = tool {
            let server = server.ok_or_else(|| Failure::invalid("`tool` needs `server`"))?;
            self.require(self.context.upstream(server)?, List::Tools, tool)
                .await?;
        }
        self.listing(List::Tools, server).await
    }

    pub(crate) async fn tools(self, server: Option<&str>, tool: Option<&str>) -> Result<Tools> {
        let listing = self.tool_listing(server, tool).await?;
        let is_wanted = |item: &Item| tool.is_none_or(|name| item.key == name);
        let wanted = listing.items().filter(|(_, item)| is_wanted(item));
        Ok(Tools {
            tools: wanted.map(row).collect(),
            failures: listing.failures(),
        })
    }

    pub(crate) async fn search(self, words: &str, limit: Option<u32>) -> Result<Tools> {
        let (query, settings) = (query(words)?, &self.context.caller.settings);
        let limit = limit.unwrap_or_else(|| settings.get(setting::SEARCH_LIMIT));
        let listing = self.listing(List::Tools, None).await?;
        let best = listing.best(&query, self.indexes, limit);
        Ok(Tools {
            tools: best.into_iter().map(row_in).collect(),
            failures: listing.failures(),
        })
    }

    /// As `search`, in the few lines that a model needs to make a call.
    pub(crate) async fn hits(self, words: &str, limit: Option<u32>) -> Result<String> {
        let (query, settings) = (query(words)?, &self.context.caller.settings);
        let few = hits::DEFAULT_COUNT.min(settings.get(setting::SEARCH_LIMIT));
        let listing = self.listing(List::Tools, None).await?;
        let best = listing.best(&query, self.indexes, limit.unwrap_or(few).max(1));
        let first = best.first().map(|(name, _)| self.context.upstream(name));
        let instructions = first
            .transpose()?
            .and_then(|first| self.instructions(first));
        let failures = listing.failures();
        Ok(hits::describe(&best, instructions.as_deref(), &failures))
    }

    /// A server's instructions for a model, bounded and marked as the server's words.
    pub(crate) fn quotation(self, upstream: &Upstream) -> Option<String> {
        let (namespace, text) = (&upstream.config.namespace, self.instructions(upstream)?);
        Some(instructions::quote(
            namespace,
            &text,
            MAX_INSTRUCTIONS_BYTES,
        ))
    }

    fn instructions(self, upstream: &Upstream) -> Option<String> {
        let text = upstream.instructions(&self.context.caller)?;
        let permission = Permission::WholeServer(&upstream.config.namespace);
        self.context.may(permission).then_some(text)
    }

    pub(crate) async fn types(self, server: Option<&str>, tool: Option<&str>) -> Result<Types> {
        let listing = self.tool_listing(server, tool).await?;
        Ok(Types {
            text: types::global(&listing.described(tool), Spellings::Exact),
            failures: listing.failures(),
        })
    }

    pub(crate) async fn client(self, server: Option<&str>) -> Result<String> {
        let listing = self.listing(List::Tools, server).await?;
        Ok(types::client(&listing.described(None)))
    }

    pub(crate) async fn globals(self, server: Option<&str>) -> Result<String> {
        let listing = self.listing(List::Tools, server).await?;
        let tools = types::global(&listing.described(None), Spellings::All);
        Ok(format!("{}\n{tools}", mcpx_script::GLOBALS))
    }

    pub(crate) async fn summary(self, budget: Option<u32>) -> Result<mcpx_api::Catalog> {
        let budget =
            budget.unwrap_or_else(|| self.context.caller.settings.get(setting::CATALOG_BUDGET));
        let listing = self.listing(List::Tools, None).await?;
        let fitted = budget::fit(&listing.described(None), budget as usize);
        Ok(mcpx_api::Catalog {
            tokens: budget::tokens_in(&fitted.text),
            text: fitted.text,
            shown: fitted.shown,
            total: listing.items().count(),
            failures: listing.failures(),
        })
    }
}
