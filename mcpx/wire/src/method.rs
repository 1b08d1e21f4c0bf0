//! The table of MCP methods. Nothing outside it is sent or served.

use coverage_ledger_probe as probe;
use serde_json::value::RawValue;

use crate::{Json, Revision};

/// The gateway is a server to its callers, and a client to its upstreams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Server,
    Client,
}

impl Role {
    const fn facet(self, revision: Revision) -> &'static str {
        match (self, revision) {
            (Self::Server, Revision::V2025_11_25) => "server/2025-11-25",
            (Self::Client, Revision::V2025_11_25) => "client/2025-11-25",
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Method {
    pub name: &'static str,
    /// The roles in which the gateway sends or acts on it.
    roles: &'static [Role],
    /// The least result that its schema allows.
    empty: &'static str,
}

const BOTH: &[Role] = &[Role::Server, Role::Client];
const CLIENT: &[Role] = &[Role::Client];

macro_rules! methods {
    ($($constant:ident = $name:literal, $roles:ident, $empty:literal;)*) => {
        $(pub const $constant: Method = Method { name: $name, roles: $roles, empty: $empty };)*
        pub const ALL: &[Method] = &[$($constant),*];
    };
}

methods! {
    INITIALIZE = "initialize", BOTH,
        r#"{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"","version":""}}"#;
    PING = "ping", BOTH, "{}";
    TOOLS_LIST = "tools/list", BOTH, r#"{"tools":[]}"#;
    TOOLS_CALL = "tools/call", BOTH, r#"{"content":[]}"#;
    PROMPTS_LIST = "prompts/list", BOTH, r#"{"prompts":[]}"#;
    PROMPTS_GET = "prompts/get", BOTH, r#"{"messages":[]}"#;
    RESOURCES_LIST = "resources/list", BOTH, r#"{"resources":[]}"#;
    TEMPLATES_LIST = "resources/templates/list", BOTH, r#"{"resourceTemplates":[]}"#;
    RESOURCES_READ = "resources/read", BOTH, r#"{"contents":[]}"#;
    INITIALIZED = "notifications/initialized", CLIENT, "{}";
    CANCELLED = "notifications/cancelled", BOTH, "{}";
    PROGRESS = "notifications/progress", BOTH, "{}";
    TOOLS_CHANGED = "notifications/tools/list_changed", CLIENT, "{}";
    PROMPTS_CHANGED = "notifications/prompts/list_changed", CLIENT, "{}";
    RESOURCES_CHANGED = "notifications/resources/list_changed", CLIENT, "{}";
}

impl Method {
    pub fn find(name: &str, role: Role) -> Option<&'static Self> {
        ALL.iter()
            .find(|method| method.name == name && method.roles.contains(&role))
    }

    fn empty_result(&self) -> Json {
        RawValue::from_string(self.empty.to_owned()).expect("the table holds JSON")
    }

    fn entry(&self, role: Role, revision: Revision) -> probe::Entry<'static> {
        probe::entry("mcp", self.name).facet(role.facet(revision))
    }

    /// Runs `act`, which sends or handles a message that has no result to report.
    pub fn perform<T>(&self, role: Role, revision: Revision, act: impl FnOnce() -> T) -> Option<T> {
        let entry = self.entry(role, revision);
        (!entry.is_hollow()).then(|| {
            entry.exercised();
            act()
        })
    }

    /// Runs `exchange`, which sends or handles a request.
    pub async fn exchange<Error>(
        &self,
        role: Role,
        revision: Revision,
        exchange: impl Future<Output = Result<Json, Error>>,
    ) -> Result<Json, Error> {
        let entry = self.entry(role, revision);
        if entry.is_hollow() {
            return Ok(self.empty_result());
        }
        let outcome = exchange.await;
        entry.outcome(outcome.is_ok());
        outcome
    }

    pub fn declaration(&self) -> probe::Declaration {
        let facets = |role: &Role| Revision::ALL.map(|revision| role.facet(revision));
        probe::Declaration::new("mcp", self.name).facets(self.roles.iter().flat_map(facets))
    }
}
