//! The tools in few tokens: as TypeScript, or as a catalog within a budget.

use mcpx_api::Types;
use mcpx_config::setting;
use mcpx_script::types::{self, Namespace, Spellings, Tool};
use mcpx_upstream::List;

use super::{Catalog, Listing, budget};
use crate::failure::Failure;

impl Listing<'_> {
    /// The tools of the servers that listed them, or only the one named.
    pub(crate) fn described(&self, only: Option<&str>) -> Vec<Namespace<'_>> {
        let listed = self.0.iter().filter_map(|(upstream, tools)| {
            let tools = tools.as_ref().ok()?.iter();
            let wanted = tools.filter(|tool| only.is_none_or(|name| tool.key == name));
            let tools = wanted.map(|tool| Tool {
                name: &tool.key,
                definition: &tool.definition,
            });
            Some(Namespace {
                name: &upstream.config.namespace,
                description: upstream.config.description.as_deref(),
                tools: tools.collect(),
            })
        });
        listed.collect()
    }
}

impl Catalog<'_> {
    pub(crate) async fn types(
        self,
        server: Option<&str>,
        tool: Option<&str>,
    ) -> Result<Types, Failure> {
        let listing = self.tool_listing(server, tool).await?;
        Ok(Types {
            text: types::global(&listing.described(tool), Spellings::Exact),
            failures: listing.failures(),
        })
    }

    pub(crate) async fn client(self, server: Option<&str>) -> Result<String, Failure> {
        let listing = self.listing(List::Tools, server).await?;
        Ok(types::client(&listing.described(None)))
    }

    pub(crate) async fn globals(self, server: Option<&str>) -> Result<String, Failure> {
        let listing = self.listing(List::Tools, server).await?;
        let tools = types::global(&listing.described(None), Spellings::All);
        Ok(format!("{}\n{tools}", mcpx_script::GLOBALS))
    }

    pub(crate) async fn summary(self, budget: Option<u32>) -> Result<mcpx_api::Catalog, Failure> {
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
