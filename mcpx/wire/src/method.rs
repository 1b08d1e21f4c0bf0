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
    fn facet(self, revision: Revision) -> &'static str {
        macro_rules! facets {
            ($($date:literal)*) => { [$([concat!("server/", $date), concat!("client/", $date)]),*] };
        }
        let facets = facets!("2024-11-05" "2025-03-26" "2025-06-18" "2025-11-25" "2026-07-28");
        facets[revision as usize][self as usize]
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Method {
    pub name: &'static str,
    /// The roles in which the gateway sends or acts on it.
    roles: &'static [Role],
    /// The first and the last revision that have it.
    revisions: (Revision, Revision),
    /// The least result that its schema allows.
    empty: &'static str,
}

const BOTH: &[Role] = &[Role::Server, Role::Client];
/// The gateway knows the tasks that it has started, so it never asks a server to list them.
const SERVER: &[Role] = &[Role::Server];

const EVERY: (Revision, Revision) = (Revision::V2024_11_05, Revision::MODERN);
const LEGACY: (Revision, Revision) = (Revision::V2024_11_05, Revision::V2025_11_25);
const MODERN: (Revision, Revision) = (Revision::MODERN, Revision::MODERN);
const SINCE_06_18: (Revision, Revision) = (Revision::V2025_06_18, Revision::MODERN);
const SINCE_11_25: (Revision, Revision) = (Revision::V2025_11_25, Revision::MODERN);
const ONLY_11_25: (Revision, Revision) = (Revision::V2025_11_25, Revision::V2025_11_25);

const EMPTY_TASK: &str = r#"{"taskId":"","status":"cancelled","createdAt":"1970-01-01T00:00:00Z",
    "lastUpdatedAt":"1970-01-01T00:00:00Z","ttl":null,"ttlMs":null}"#;

macro_rules! methods {
    ($($constant:ident = $name:literal, $roles:ident, $revisions:ident, $empty:expr;)*) => {
        $(pub const $constant: Method =
            Method { name: $name, roles: $roles, revisions: $revisions, empty: $empty };)*
        pub const ALL: &[Method] = &[$($constant),*];
    };
}

methods! {
    INITIALIZE = "initialize", BOTH, LEGACY,
        r#"{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"","version":""}}"#;
    INITIALIZED = "notifications/initialized", BOTH, LEGACY, "{}";
    DISCOVER = "server/discover", BOTH, MODERN, r#"{"supportedVersions":[],"capabilities":{}}"#;
    PING = "ping", BOTH, LEGACY, "{}";
    CANCELLED = "notifications/cancelled", BOTH, EVERY, "{}";
    PROGRESS = "notifications/progress", BOTH, EVERY, "{}";
    SET_LEVEL = "logging/setLevel", BOTH, LEGACY, "{}";
    LOG = "notifications/message", BOTH, EVERY, "{}";

    TOOLS_LIST = "tools/list", BOTH, EVERY, r#"{"tools":[]}"#;
    TOOLS_CALL = "tools/call", BOTH, EVERY, r#"{"content":[]}"#;
    PROMPTS_LIST = "prompts/list", BOTH, EVERY, r#"{"prompts":[]}"#;
    PROMPTS_GET = "prompts/get", BOTH, EVERY, r#"{"messages":[]}"#;
    RESOURCES_LIST = "resources/list", BOTH, EVERY, r#"{"resources":[]}"#;
    TEMPLATES_LIST = "resources/templates/list", BOTH, EVERY, r#"{"resourceTemplates":[]}"#;
    RESOURCES_READ = "resources/read", BOTH, EVERY, r#"{"contents":[]}"#;
    COMPLETE = "completion/complete", BOTH, EVERY, r#"{"completion":{"values":[]}}"#;

    TOOLS_CHANGED = "notifications/tools/list_changed", BOTH, EVERY, "{}";
    PROMPTS_CHANGED = "notifications/prompts/list_changed", BOTH, EVERY, "{}";
    RESOURCES_CHANGED = "notifications/resources/list_changed", BOTH, EVERY, "{}";
    RESOURCE_UPDATED = "notifications/resources/updated", BOTH, EVERY, "{}";
    SUBSCRIBE = "resources/subscribe", BOTH, LEGACY, "{}";
    UNSUBSCRIBE = "resources/unsubscribe", BOTH, LEGACY, "{}";
    LISTEN = "subscriptions/listen", BOTH, MODERN, "{}";
    ACKNOWLEDGED = "notifications/subscriptions/acknowledged", BOTH, MODERN, "{}";

    ELICIT = "elicitation/create", BOTH, SINCE_06_18, r#"{"action":"cancel"}"#;
    ELICITATION_COMPLETE = "notifications/elicitation/complete", BOTH, ONLY_11_25, "{}";
    SAMPLE = "sampling/createMessage", BOTH, EVERY,
        r#"{"role":"assistant","content":{"type":"text","text":""},"model":""}"#;
    ROOTS_LIST = "roots/list", BOTH, EVERY, r#"{"roots":[]}"#;
    ROOTS_CHANGED = "notifications/roots/list_changed", BOTH, LEGACY, "{}";

    TASKS_GET = "tasks/get", BOTH, SINCE_11_25, EMPTY_TASK;
    TASKS_CANCEL = "tasks/cancel", BOTH, SINCE_11_25, EMPTY_TASK;
    TASKS_RESULT = "tasks/result", BOTH, ONLY_11_25, r#"{"content":[]}"#;
    TASKS_LIST = "tasks/list", SERVER, ONLY_11_25, r#"{"tasks":[]}"#;
    TASK_STATUS = "notifications/tasks/status", BOTH, ONLY_11_25, "{}";
    TASKS_UPDATE = "tasks/update", BOTH, MODERN, "{}";
    TASK_CHANGED = "notifications/tasks", BOTH, MODERN, "{}";

    SKILLS_LIST = "skills/list", BOTH, SINCE_11_25, r#"{"skills":[]}"#;
    SKILLS_GET = "skills/get", BOTH, SINCE_11_25,
        r#"{"skill":{"uri":"","frontmatter":{"name":"","description":""},"resources":[]}}"#;
    DIRECTORY_READ = "resources/directory/read", BOTH, SINCE_11_25, r#"{"resources":[]}"#;
}

impl Method {
    pub fn find(name: &str, role: Role, revision: Revision) -> Option<&'static Self> {
        let method = ALL.iter().find(|method| method.name == name)?;
        (method.roles.contains(&role) && method.is_in(revision)).then_some(method)
    }

    pub fn is_in(&self, revision: Revision) -> bool {
        let (first, last) = self.revisions;
        (first..=last).contains(&revision)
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
        let revisions = || {
            Revision::ALL
                .into_iter()
                .filter(|revision| self.is_in(*revision))
        };
        let facets = |role: &'static Role| revisions().map(|revision| role.facet(revision));
        probe::Declaration::new("mcp", self.name).facets(self.roles.iter().flat_map(facets))
    }
}
