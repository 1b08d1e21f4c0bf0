//! `ls`, `search`, `types`, `catalog` and `refresh`: list what servers offer.

use mcpx_api::{
    CatalogQuery, Failure, Namespace, Nothing, SearchQuery, ServerFilter, Tools, TypesQuery, ops,
};
use mcpx_wire::{Effect, Object};

use super::{App, split_target, tool_filter};
use crate::error::Result;
use crate::output::{self, count, summary};

pub(super) const NO_SERVERS: &str =
    "No servers. Add one with `mcpx servers add NAME -- COMMAND...`.";

impl App {
    pub(super) fn ls(&self, server: Option<String>) -> Result {
        if server.is_none() {
            let found = self.send::<ops::ListNamespaces>(&ServerFilter { server })?;
            return self.show_namespaces(&found.namespaces, self.empty_message(&found.namespaces));
        }
        let filter = tool_filter(server, None);
        self.show_tools(&self.send::<ops::ListTools>(&filter)?, "No tools.")
    }

    pub(super) fn refresh(&self, server: Option<String>) -> Result {
        let found = self.send::<ops::Refresh>(&ServerFilter { server })?;
        self.show_namespaces(&found.namespaces, self.empty_message(&found.namespaces))
    }

    /// The message for an empty `selected`, which has a row for each server that the caller sees.
    pub(super) fn empty_message<T>(&self, selected: &[T]) -> &'static str {
        let configured = || self.send::<ops::ListServers>(&Nothing {});
        if selected.is_empty() && configured().is_ok_and(|all| !all.servers.is_empty()) {
            "Each server is disabled or outside the profiles; `mcpx servers list` shows them."
        } else {
            NO_SERVERS
        }
    }

    pub(super) fn search(&self, words: &[String]) -> Result {
        let q = words.join(" ");
        let query = SearchQuery { q, limit: None };
        self.show_tools(&self.send::<ops::Search>(&query)?, "No tool matches.")
    }

    pub(super) fn types(&self, target: Option<String>) -> Result {
        let (server, tool) = split_target(target);
        let types = self.send::<ops::GetTypes>(&TypesQuery { server, tool })?;
        warn_failures(&types.failures);
        self.show(&types, |types| output::inert(&types.text))
    }

    pub(super) fn typed_client(&self, server: Option<String>) -> Result {
        let filter = ServerFilter { server };
        // The module itself cannot say which servers it lacks.
        warn_failed_namespaces(&self.send::<ops::ListNamespaces>(&filter)?.namespaces);
        let client = self.context.connect()?;
        let source = client.stream::<ops::GetClient>(&[], &filter)?.bytes()?;
        output::document(self.is_json, String::from_utf8_lossy(&source).into())
    }

    pub(super) fn catalog(&self) -> Result {
        let catalog = self.send::<ops::GetCatalog>(&CatalogQuery::default())?;
        warn_failures(&catalog.failures);
        if catalog.shown < catalog.total {
            let (shown, total) = (catalog.shown, count(catalog.total, "tool"));
            output::note(format!(
                "The budget holds {shown} of {total}. Raise --budget, or use `mcpx search`."
            ));
        }
        self.show(&catalog, |catalog| output::inert(&catalog.text))
    }

    pub(super) fn list_prompts(&self, server: Option<String>) -> Result {
        let found = self.send::<ops::ListPrompts>(&ServerFilter { server })?;
        self.show_items(&found.prompts, &found.failures, "No prompts.", |prompt| {
            let arguments: Vec<Object> = prompt.get("arguments").unwrap_or_default();
            let arguments = arguments.iter().map(|argument| {
                let is_required = argument.get("required") == Some(true);
                (text(argument, "name"), is_required)
            });
            signature(prompt, arguments)
        })
    }

    pub(super) fn list_resources(&self, server: Option<String>, templates: bool) -> Result {
        let filter = ServerFilter { server };
        let (items, failures, key) = if templates {
            let found = self.send::<ops::ListTemplates>(&filter)?;
            (found.resource_templates, found.failures, "uriTemplate")
        } else {
            let found = self.send::<ops::ListResources>(&filter)?;
            (found.resources, found.failures, "uri")
        };
        self.show_items(&items, &failures, "No resources.", |item| {
            mcpx_api::resource_uri(&text(item, "namespace"), &text(item, key))
        })
    }

    pub(super) fn show_namespaces(&self, namespaces: &[Namespace], if_empty: &str) -> Result {
        warn_failed_namespaces(namespaces);
        self.list(namespaces, if_empty, |row| {
            let tools = match row.error {
                Some(_) => "failed".to_owned(),
                None => count(row.tools, "tool"),
            };
            let description = summary(row.description.as_deref().unwrap_or_default());
            [row.namespace.clone(), tools, description]
        })
    }

    pub(super) fn show_tools(&self, found: &Tools, if_empty: &str) -> Result {
        self.show_items(&found.tools, &found.failures, if_empty, |tool| {
            let schema: Object = tool.get("inputSchema").unwrap_or_default();
            let required: Vec<String> = schema.get("required").unwrap_or_default();
            let properties: Object = schema.get("properties").unwrap_or_default();
            let argument = |name: &String| (name.clone(), required.contains(name));
            signature(tool, properties.keys().map(argument)) + Effect::of(tool).mark()
        })
    }

    fn show_items(
        &self,
        items: &[Object],
        failures: &[Failure],
        if_empty: &str,
        label: impl Fn(&Object) -> String,
    ) -> Result {
        warn_failures(failures);
        // One cell, since one long label would otherwise pad every line.
        self.list(items, if_empty, |item| {
            let description = summary(&text(item, "description"));
            [format!("{}  {description}", label(item))]
        })
    }
}

pub(super) fn warn_failures(failures: &[Failure]) {
    for failure in failures {
        output::warn(&failure.error);
    }
}

fn warn_failed_namespaces(namespaces: &[Namespace]) {
    let errors = namespaces.iter().filter_map(|row| row.error.as_ref());
    errors.for_each(output::warn_once);
}

fn text(item: &Object, key: &str) -> String {
    item.text(key).unwrap_or_default()
}

/// A tool or prompt as `ns.name(required, optional?)`.
fn signature(item: &Object, arguments: impl Iterator<Item = (String, bool)>) -> String {
    let arguments =
        arguments.map(|(name, is_required)| if is_required { name } else { name + "?" });
    let arguments = output::join(arguments, ", ");
    let (namespace, name) = (text(item, "namespace"), text(item, "name"));
    format!("{namespace}.{name}({arguments})")
}
