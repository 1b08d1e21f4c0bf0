//! `registry`: finds servers in an MCP registry, and adds them.

use mcpx_api::{Op, RegistryEntry, RegistryName, RegistryQuery, ops};
use mcpx_config::import::{self, Candidate, registry};
use mcpx_registry::{Registry as Client, RegistryError};
use serde_json::Value;

use super::{App, new_runtime};
use crate::error::{Error, Result};
use crate::output::{self, shell_word, summary, table};
use crate::tree::{FromRegistry, Published, Registry};

impl App {
    pub(super) fn registry(&self, command: Registry) -> Result {
        match command {
            Registry::Search { words, limit } => self.search_registry(words.join(" "), limit),
            Registry::Show(published) => self.show_published(&published),
            Registry::Add(wanted) => self.add_published(&wanted),
        }
    }

    fn search_registry(&self, q: String, limit: Option<u32>) -> Result {
        let query = RegistryQuery { q, limit };
        let found = self.query_registry::<ops::SearchRegistry, _>(query, Client::search)?;
        if found.more {
            output::note("There may be more: add a word, or raise --limit.");
        }
        self.list(&found.servers, "No server's name matches.", |server| {
            let mark = match &*server.status {
                "active" => String::new(),
                status => format!("({status}) "),
            };
            let via = server.via.join(",");
            let [name, version, via] = [&*server.name, &server.version, &via].map(summary);
            [name, version, via, mark + &summary(&server.description)]
        })
    }

    fn show_published(&self, published: &Published) -> Result {
        let entry = self.look_up(published)?;
        let target = self.context.sources.here();
        self.show(&entry, |entry| {
            let server = Value::Object(entry.server.clone());
            let facts = [
                ("name", server["name"].as_str()),
                ("version", server["version"].as_str()),
                ("status", Some(&*entry.status)),
                ("description", server["description"].as_str()),
                ("repository", server["repository"]["url"].as_str()),
                ("website", server["websiteUrl"].as_str()),
            ];
            let row = |(label, fact): (&str, Option<&str>)| Some([label.into(), fact?.into()]);
            let mut rows: Vec<[String; 2]> = facts.into_iter().filter_map(row).collect();
            for (kind, way) in registry::ways(&server, registry::local_name(&server), &target) {
                rows.push([format!("via {}", summary(kind)), describe(&way)]);
                rows.extend(way.notes.into_iter().map(|note| [String::new(), note]));
            }
            table(rows)
        })
    }

    fn add_published(&self, wanted: &FromRegistry) -> Result {
        let sources = &self.context.sources;
        let target = sources.target(wanted.target.persist.map(Into::into))?;
        let entry = self.look_up(&wanted.published)?;
        let whole = &wanted.published.server;
        match &*entry.status {
            "deleted" => {
                let message = format!("the registry has deleted `{whole}`");
                return Err(Error::failure(message));
            }
            "active" => {}
            status => output::warn(format!("`{whole}` is {status}")),
        }
        let server = Value::Object(entry.server);
        let name = wanted.name.as_deref();
        let name = name.unwrap_or_else(|| registry::local_name(&server));
        let mut ways = registry::ways(&server, name, &target);
        let suits = |(kind, way): &(&str, Candidate)| {
            way.fields.is_ok() && wanted.via.as_ref().is_none_or(|via| via == kind)
        };
        let Some(chosen) = ways.iter().position(suits) else {
            let via = wanted.via.as_ref().map(|via| format!(" via {via}"));
            let offers = ways
                .iter()
                .map(|(kind, way)| format!("\n  {kind}: {}", describe(way)));
            return Err(Error::failure(format!(
                "`{whole}` has no package or URL that mcpx can use{}{}",
                via.unwrap_or_default(),
                offers.collect::<String>()
            )));
        };
        let (kind, way) = ways.swap_remove(chosen);
        output::note(format!("via {kind}: {}", describe(&way)));
        let imported = import::apply(vec![way], &target, sources, wanted.force)?;
        self.show_imported(&imported, &target)
    }

    fn look_up(&self, published: &Published) -> Result<RegistryEntry> {
        let (name, version) = match published.server.split_once('@') {
            Some((name, version)) => (name, Some(version.to_owned())),
            None => (&*published.server, None),
        };
        let name = name.to_owned();
        let wanted = RegistryName { name, version };
        self.query_registry::<ops::GetRegistryServer, _>(wanted, Client::show)
    }

    /// Asks the registry through a running daemon, which may have its own `registry.url`, or else
    /// directly. It starts no daemon, which would lack the variables that the user is about to set.
    fn query_registry<O: Op, Reply: Future<Output = Result<O::Response, RegistryError>>>(
        &self,
        request: O::Request,
        directly: impl FnOnce(Client, O::Request) -> Reply,
    ) -> Result<O::Response> {
        if let Some(daemon) = self.context.try_connect()? {
            return daemon.send::<O>(&request);
        }
        let mut settings = self.context.sources.load()?.settings;
        settings.overlay(&self.context.given);
        let registry = async { directly(Client::new(&settings)?, request).await };
        Ok(new_runtime()?.block_on(registry)?)
    }
}

/// A candidate's command line or URL, or why it cannot be used.
fn describe(way: &Candidate) -> String {
    let fields = match &way.fields {
        Ok(fields) => fields,
        Err(cause) => return format!("unusable: {cause}"),
    };
    let start = ["command", "url"].iter().flat_map(|key| fields.get(*key));
    let args = fields.get("args").and_then(Value::as_array).into_iter();
    let words = start.chain(args.flatten()).filter_map(Value::as_str);
    output::join(words.map(shell_word), " ")
}
