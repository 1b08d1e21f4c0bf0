//! Commands that find servers in an MCP registry, and add them.

use mcpx_api::{Op, RegistryEntry, RegistryName, RegistryQuery, ops};
use mcpx_config::import::{self, Candidate, registry};
use mcpx_registry::{Registry as Client, RegistryError};
use serde_json::Value;

use super::App;
use crate::error::{Error, Exit, Result};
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
        let found = self.consult::<ops::SearchRegistry, _>(query, Client::search)?;
        if found.more {
            output::note("There may be more: add a word, or raise --limit.");
        }
        (self.format).list(&found.servers, "No server's name matches.", |server| {
            let mark = match &*server.status {
                "active" => String::new(),
                status => format!("({status}) "),
            };
            [
                summary(&server.name),
                summary(&server.version),
                summary(&server.via.join(",")),
                mark + &summary(&server.description),
            ]
        })
    }

    fn show_published(&self, published: &Published) -> Result {
        let entry = self.look_up(published)?;
        let target = self.local.sources.here();
        self.format.show(&entry, |entry| {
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
        let target = self.local.sources.target(wanted.persist.map(Into::into))?;
        let entry = self.look_up(&wanted.published)?;
        let whole = &wanted.published.server;
        match &*entry.status {
            "deleted" => {
                return Err(Error::failure(format!(
                    "the registry has deleted `{whole}`"
                )));
            }
            "active" => {}
            status => output::warn(format!("`{whole}` is {status}")),
        }
        let server = Value::Object(entry.server);
        let name = (wanted.name.as_deref()).unwrap_or_else(|| registry::local_name(&server));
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
                String::from_iter(offers)
            )));
        };
        let (kind, way) = ways.swap_remove(chosen);
        output::note(format!("via {kind}: {}", describe(&way)));
        let imported = import::apply(vec![way], &target, &self.local.sources, wanted.force)?;
        self.show_imported(&imported, &target)
    }

    fn look_up(&self, published: &Published) -> Result<RegistryEntry> {
        let (name, version) = match published.server.split_once('@') {
            Some((name, version)) => (name, Some(version.to_owned())),
            None => (&*published.server, None),
        };
        let name = name.to_owned();
        self.consult::<ops::GetRegistryServer, _>(RegistryName { name, version }, Client::show)
    }

    /// A running daemon is asked, since it may hold a `registry.url` of its own. None is started:
    /// it would lack the variables that the user is about to set.
    fn consult<O: Op, Asking: Future<Output = std::result::Result<O::Response, RegistryError>>>(
        &self,
        request: O::Request,
        ask: impl FnOnce(Client, O::Request) -> Asking,
    ) -> Result<O::Response> {
        if self.local.reach()?.is_some() {
            return self.ask::<O>(&request);
        }
        let mut settings = self.local.sources.load()?.settings;
        settings.overlay(&self.local.given);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::cannot("ask the registry"))?;
        let answer = runtime.block_on(async { ask(Client::new(&settings)?, request).await });
        answer.map_err(|error| match error {
            RegistryError::Invalid(_) => Error::usage(error),
            RegistryError::Timeout(_) => Error::new(Exit::Timeout, error),
            _ => Error::failure(error),
        })
    }
}

/// Its command line or its URL, or why it is of no use.
fn describe(way: &Candidate) -> String {
    let fields = match &way.fields {
        Ok(fields) => fields,
        Err(cause) => return format!("unusable: {cause}"),
    };
    let start = ["command", "url"]
        .into_iter()
        .filter_map(|key| fields.get(key));
    let args = fields.get("args").and_then(Value::as_array).into_iter();
    let words = start.chain(args.flatten()).filter_map(Value::as_str);
    Vec::from_iter(words.map(shell_word)).join(" ")
}
