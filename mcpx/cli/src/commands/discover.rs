//! Commands that list what servers offer.

use mcpx_api::{
    CatalogQuery, Failure, Namespace, Nothing, SearchQuery, ServerFilter, ToolFilter, Tools,
    TypesQuery, ops,
};
use mcpx_wire::Object;

use super::App;
use crate::error::Result;
use crate::output::{self, count, summary};

pub(super) const NO_SERVERS: &str =
    "No servers. Add one with `mcpx servers add NAME -- COMMAND...`.";

impl App {
    pub(super) fn ls(&self, server: Option<String>) -> Result {
        if server.is_none() {
            let found = self.ask::<ops::ListNamespaces>(&ServerFilter { server })?;
            return self.show_namespaces(&found.namespaces, self.why_none(&found.namespaces));
        }
        self.show_tools(
            &self.ask::<ops::ListTools>(&ToolFilter {
                server,
                ..ToolFilter::default()
            })?,
            "No tools.",
        )
    }

    pub(super) fn refresh(&self, server: Option<String>) -> Result {
        let found = self.ask::<ops::Refresh>(&ServerFilter { server })?;
        self.show_namespaces(&found.namespaces, self.why_none(&found.namespaces))
    }

    /// What to say if `selected`, a row for each server that the caller sees, is empty.
    pub(super) fn why_none<T>(&self, selected: &[T]) -> &'static str {
        let configured = || self.ask::<ops::ListServers>(&Nothing {});
        if selected.is_empty() && configured().is_ok_and(|all| !all.servers.is_empty()) {
            "Each server is disabled or outside the profiles; `mcpx servers list` shows them."
        } else {
            NO_SERVERS
        }
    }

    pub(super) fn search(&self, words: &[String]) -> Result {
        let query = SearchQuery {
            q: words.join(" "),
            limit: None,
        };
        self.show_tools(&self.ask::<ops::Search>(&query)?, "No tool matches.")
    }

    pub(super) fn types(&self, target: Option<&str>) -> Result {
        let (server, tool) = match target.and_then(|target| target.split_once('.')) {
            Some((server, tool)) => (Some(server), Some(tool.to_owned())),
            None => (target, None),
        };
        let server = server.map(str::to_owned);
        let types = self.ask::<ops::GetTypes>(&TypesQuery { server, tool })?;
        warn_of(&types.failures);
        self.format.show(&types, |types| output::inert(&types.text))
    }

    pub(super) fn client(&self, server: Option<String>) -> Result {
        let filter = ServerFilter { server };
        // The module itself cannot say which servers it lacks.
        warn_of_namespaces(&self.ask::<ops::ListNamespaces>(&filter)?.namespaces);
        let source = (self.local.connect()?).body::<ops::GetClient>(&[], &filter)?;
        self.format
            .document(String::from_utf8_lossy(&source).into_owned())
    }

    pub(super) fn catalog(&self) -> Result {
        let catalog = self.ask::<ops::GetCatalog>(&CatalogQuery::default())?;
        warn_of(&catalog.failures);
        if catalog.shown < catalog.total {
            let (shown, total) = (catalog.shown, count(catalog.total, "tool"));
            output::note(format!(
                "The budget holds {shown} of {total}. Raise --budget, or use `mcpx search`."
            ));
        }
        self.format
            .show(&catalog, |catalog| output::inert(&catalog.text))
    }

    pub(super) fn list_prompts(&self, server: Option<String>) -> Result {
        let found = self.ask::<ops::ListPrompts>(&ServerFilter { server })?;
        self.show_items(&found.prompts, &found.failures, "No prompts.", |prompt| {
            let arguments: Vec<Object> = prompt.get("arguments").unwrap_or_default();
            let argument = |argument: &Object| {
                (
                    text(argument, "name"),
                    argument.get("required") == Some(true),
                )
            };
            signature(prompt, arguments.iter().map(argument))
        })
    }

    pub(super) fn list_resources(&self, server: Option<String>, templates: bool) -> Result {
        let filter = ServerFilter { server };
        let (items, failures, key) = if templates {
            let found = self.ask::<ops::ListTemplates>(&filter)?;
            (found.resource_templates, found.failures, "uriTemplate")
        } else {
            let found = self.ask::<ops::ListResources>(&filter)?;
            (found.resources, found.failures, "uri")
        };
        self.show_items(&items, &failures, "No resources.", |item| {
            mcpx_api::resource_uri(&text(item, "namespace"), &text(item, key))
        })
    }

    pub(super) fn show_namespaces(&self, namespaces: &[Namespace], if_empty: &str) -> Result {
        warn_of_namespaces(namespaces);
        self.format.list(namespaces, if_empty, |row| {
            let tools = if row.error.is_some() {
                "failed".to_owned()
            } else {
                count(row.tools, "tool")
            };
            [
                row.namespace.clone(),
                tools,
                summary(row.description.as_deref().unwrap_or_default()),
            ]
        })
    }

    pub(super) fn show_tools(&self, found: &Tools, if_empty: &str) -> Result {
        self.show_items(&found.tools, &found.failures, if_empty, |tool| {
            let schema: Object = tool.get("inputSchema").unwrap_or_default();
            let required: Vec<String> = schema.get("required").unwrap_or_default();
            let properties: Object = schema.get("properties").unwrap_or_default();
            signature(
                tool,
                properties
                    .keys()
                    .map(|name| (name.clone(), required.contains(name))),
            )
        })
    }

    fn show_items(
        &self,
        items: &[Object],
        failures: &[Failure],
        if_empty: &str,
        label: impl Fn(&Object) -> String,
    ) -> Result {
        warn_of(failures);
        // One cell, since one long label would otherwise pad every line.
        self.format.list(items, if_empty, |item| {
            [format!(
                "{}  {}",
                label(item),
                summary(&text(item, "description"))
            )]
        })
    }
}

fn warn_of(failures: &[Failure]) {
    for failure in failures {
        output::warn(&failure.error);
    }
}

fn warn_of_namespaces(namespaces: &[Namespace]) {
    let errors = namespaces.iter().filter_map(|row| row.error.as_ref());
    errors.for_each(output::warn_once);
}

fn text(item: &Object, key: &str) -> String {
    item.text(key).unwrap_or_default()
}

/// `ns.name(needed, optional?)`.
fn signature(item: &Object, arguments: impl Iterator<Item = (String, bool)>) -> String {
    let arguments =
        arguments.map(|(name, is_required)| if is_required { name } else { name + "?" });
    let arguments = arguments.collect::<Vec<_>>().join(", ");
    format!(
        "{}.{}({arguments})",
        text(item, "namespace"),
        text(item, "name")
    )
}
