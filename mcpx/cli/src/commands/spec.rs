//! `api --spec`: an API that no config declares, which the command itself calls.

use mcpx_api::Tools;
use mcpx_bridge::{Catalog, HttpApi};
use mcpx_config::{Api, Setting, Timeout, setting};
use mcpx_wire::Object;
use serde_json::{Map, Value, json};
use tokio::runtime::Runtime;

use super::{App, new_runtime};
use crate::arguments;
use crate::error::{Error, Result};
use crate::output::{self, count};
use crate::tree::{ApiStep, DeclaredCall, SpecFlags};

/// The namespace that the API's tools are listed under.
const NAMESPACE: &str = "api";

impl App {
    pub(super) fn use_spec(&self, flags: &SpecFlags, step: Option<ApiStep>) -> Result {
        let config = Api::from_flags(&declaration(flags)?, self.context.sources.directory());
        let (config, variables) = config.map_err(Error::usage)?;
        let api = HttpApi::alone(config, &variables);
        let runtime = new_runtime()?;
        let catalog = self.with_timeout(setting::POOL_START_TIMEOUT, &runtime, api.catalog());
        let outcome = catalog.and_then(|catalog| match step {
            Some(ApiStep::Call(call)) => self.call_in_spec(&api, &catalog, &runtime, &call),
            _ => self.list_spec(&catalog),
        });
        // A spec that is still being read must not hold up the exit.
        runtime.shutdown_background();
        outcome
    }

    fn with_timeout<T>(
        &self,
        setting: &Setting<Timeout>,
        runtime: &Runtime,
        work: impl Future<Output = Result<T, mcpx_client::Error>>,
    ) -> Result<T> {
        let limit = self.context.settings.get(setting);
        let done = runtime.block_on(mcpx_client::in_time(limit, work));
        done.map_err(Error::Api)
    }

    fn list_spec(&self, catalog: &Catalog) -> Result {
        catalog.warnings.iter().for_each(output::warn_once);
        if !catalog.withheld.is_empty() {
            let more = count(catalog.withheld.len(), "more operation");
            output::note(format!("--methods '*' would add {more}."));
        }
        let row = |tool: &Object| tool.clone().with("namespace", NAMESPACE);
        let tools = Tools {
            tools: catalog.tools.iter().map(row).collect(),
            failures: Vec::new(),
        };
        self.show_tools(&tools, "No tools.")
    }

    fn call_in_spec(
        &self,
        api: &HttpApi,
        catalog: &Catalog,
        runtime: &Runtime,
        call: &DeclaredCall,
    ) -> Result {
        let bare = call.tool.strip_prefix(&format!("{NAMESPACE}."));
        let find = |name: &str| {
            let mut tools = catalog.tools.iter();
            tools.find(|tool| tool.text("name").as_deref() == Some(name))
        };
        let Some(tool) = find(&call.tool).or_else(|| find(bare?)) else {
            let name = bare.unwrap_or(&call.tool);
            let withheld = catalog.withheld.iter().find(|(other, _)| other == name);
            return Err(Error::failure(match withheld {
                Some((_, method)) => format!("`{name}` needs --methods {method}"),
                None => format!("unknown tool `{name}`; `mcpx api --spec SPEC` lists them"),
            }));
        };
        let name = tool.text("name").unwrap_or_default();
        let schema = || Ok(tool.get("inputSchema").unwrap_or_default());
        let given = arguments::parse(&call.arguments, schema)?.unwrap_or_default();
        let result =
            self.with_timeout(setting::POOL_CALL_TIMEOUT, runtime, api.call(&name, &given))?;
        self.print_call(&name, &result, false)
    }
}

/// The flags as an API's declaration in a file. No error quotes a flag's value.
fn declaration(flags: &SpecFlags) -> Result<Value> {
    let mut headers = Map::new();
    for header in &flags.header {
        let pair = header.split_once([':', '=']);
        let (name, value) = pair.ok_or_else(|| Error::usage("--header must be NAME=VALUE"))?;
        headers.insert(name.trim().to_owned(), value.trim().into());
    }
    let auth = match (&flags.token, &flags.user, &flags.auth) {
        (Some(token), ..) => json!({ "type": "bearer", "token": token }),
        (_, Some(login), _) => {
            let (username, password) = login.split_once(':').unwrap_or((login, ""));
            json!({ "type": "basic", "username": username, "password": password })
        }
        (.., Some(auth)) => serde_json::from_str(auth)
            .map_err(|error| Error::usage(format!("--auth is not JSON: {error}")))?,
        _ => Value::Null,
    };
    Ok(json!({
        "name": NAMESPACE,
        "spec": flags.spec,
        "baseUrl": flags.base_url,
        "methods": Some(&flags.methods).filter(|methods| !methods.is_empty()),
        "headers": headers,
        "auth": auth,
    }))
}
