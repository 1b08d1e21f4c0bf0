//! The table of MCP methods. Nothing outside it is sent or served.

use coverage_ledger_probe as probe;
use serde_json::value::RawValue;

use crate::json::Json;
use crate::revision::Revision;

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
    about: &'static str,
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
    ($($constant:ident = $name:literal, $roles:ident, $revisions:ident, $empty:expr,
       $about:literal;)*) => {
        $(pub const $constant: Method = Method {
            name: $name, roles: $roles, revisions: $revisions, empty: $empty, about: $about,
        };)*
        pub const ALL: &[Method] = &[$($constant),*];
    };
}

methods! {
    INITIALIZE = "initialize", BOTH, LEGACY,
        r#"{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"","version":""}}"#,
        "Opens a session, and settles its revision and capabilities";
    INITIALIZED = "notifications/initialized", BOTH, LEGACY, "{}",
        "Says that the client has finished the handshake";
    DISCOVER = "server/discover", BOTH, MODERN, r#"{"supportedVersions":[],"capabilities":{}}"#,
        "Gives a server's revisions and capabilities, with no session";
    PING = "ping", BOTH, LEGACY, "{}",
        "Asks whether the other side still answers";
    CANCELLED = "notifications/cancelled", BOTH, EVERY, "{}",
        "Withdraws a request that is in flight";
    PROGRESS = "notifications/progress", BOTH, EVERY, "{}",
        "Reports how far a request has come";
    SET_LEVEL = "logging/setLevel", BOTH, LEGACY, "{}",
        "Chooses the least severe log message to be sent";
    LOG = "notifications/message", BOTH, EVERY, "{}",
        "Carries a server's log message";

    TOOLS_LIST = "tools/list", BOTH, EVERY, r#"{"tools":[]}"#,
        "Lists the tools";
    TOOLS_CALL = "tools/call", BOTH, EVERY, r#"{"content":[]}"#,
        "Calls a tool";
    PROMPTS_LIST = "prompts/list", BOTH, EVERY, r#"{"prompts":[]}"#,
        "Lists the prompts";
    PROMPTS_GET = "prompts/get", BOTH, EVERY, r#"{"messages":[]}"#,
        "Gives a prompt's messages for some arguments";
    RESOURCES_LIST = "resources/list", BOTH, EVERY, r#"{"resources":[]}"#,
        "Lists the resources";
    TEMPLATES_LIST = "resources/templates/list", BOTH, EVERY, r#"{"resourceTemplates":[]}"#,
        "Lists the templates of resources";
    RESOURCES_READ = "resources/read", BOTH, EVERY, r#"{"contents":[]}"#,
        "Gives the contents of a resource";
    COMPLETE = "completion/complete", BOTH, EVERY, r#"{"completion":{"values":[]}}"#,
        "Suggests values for an argument of a prompt or template";

    TOOLS_CHANGED = "notifications/tools/list_changed", BOTH, EVERY, "{}",
        "Says that the list of tools has changed";
    PROMPTS_CHANGED = "notifications/prompts/list_changed", BOTH, EVERY, "{}",
        "Says that the list of prompts has changed";
    RESOURCES_CHANGED = "notifications/resources/list_changed", BOTH, EVERY, "{}",
        "Says that the list of resources has changed";
    RESOURCE_UPDATED = "notifications/resources/updated", BOTH, EVERY, "{}",
        "Tells a subscriber that a resource has changed";
    SUBSCRIBE = "resources/subscribe", BOTH, LEGACY, "{}",
        "Asks to be told when a resource changes";
    UNSUBSCRIBE = "resources/unsubscribe", BOTH, LEGACY, "{}",
        "Ends a subscription to a resource";
    LISTEN = "subscriptions/listen", BOTH, MODERN, "{}",
        "Opens a stream of the changes that the client chooses";
    ACKNOWLEDGED = "notifications/subscriptions/acknowledged", BOTH, MODERN, "{}",
        "Says which changes such a stream will carry";

    ELICIT = "elicitation/create", BOTH, SINCE_06_18, r#"{"action":"cancel"}"#,
        "Asks the user to fill in a form or visit a URL";
    ELICITATION_COMPLETE = "notifications/elicitation/complete", BOTH, ONLY_11_25, "{}",
        "Says that the visit to a URL is over";
    SAMPLE = "sampling/createMessage", BOTH, EVERY,
        r#"{"role":"assistant","content":{"type":"text","text":""},"model":""}"#,
        "Asks the client's model for a message";
    ROOTS_LIST = "roots/list", BOTH, EVERY, r#"{"roots":[]}"#,
        "Asks for the directories that the client works in";
    ROOTS_CHANGED = "notifications/roots/list_changed", BOTH, LEGACY, "{}",
        "Says that the client's roots have changed";

    TASKS_GET = "tasks/get", BOTH, SINCE_11_25, EMPTY_TASK,
        "Gives the state of a task";
    TASKS_CANCEL = "tasks/cancel", BOTH, SINCE_11_25, EMPTY_TASK,
        "Cancels a task";
    TASKS_RESULT = "tasks/result", BOTH, ONLY_11_25, r#"{"content":[]}"#,
        "Waits for a task's end, and gives its result";
    TASKS_LIST = "tasks/list", SERVER, ONLY_11_25, r#"{"tasks":[]}"#,
        "Lists the caller's tasks";
    TASK_STATUS = "notifications/tasks/status", BOTH, ONLY_11_25, "{}",
        "Says that a task's status has changed";
    TASKS_UPDATE = "tasks/update", BOTH, MODERN, "{}",
        "Answers the questions of a task";
    TASK_CHANGED = "notifications/tasks", BOTH, MODERN, "{}",
        "Gives a listener the new state of a task";

    SKILLS_LIST = "skills/list", BOTH, SINCE_11_25, r#"{"skills":[]}"#,
        "Lists the skills, each with its files";
    SKILLS_GET = "skills/get", BOTH, SINCE_11_25,
        r#"{"skill":{"uri":"","frontmatter":{"name":"","description":""},"resources":[]}}"#,
        "Gives the entry of one skill";
    DIRECTORY_READ = "resources/directory/read", BOTH, SINCE_11_25, r#"{"resources":[]}"#,
        "Lists what a directory of a skill holds";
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

    /// Counts the open `exchange` as a success, however it ends. A stream that was granted has
    /// done its work, though its peer may later die.
    pub fn note_granted(&self, role: Role, revision: Revision) {
        self.entry(role, revision).exercised();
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
            return Ok(RawValue::from_string(self.empty.to_owned()).expect("the table holds JSON"));
        }
        let outcome = exchange.await;
        entry.outcome(outcome.is_ok());
        outcome
    }

    pub fn declaration(&self) -> probe::Declaration {
        let (first, last) = self.revisions;
        let revisions = &Revision::ALL[first as usize..=last as usize];
        let facets = |role: &'static Role| revisions.iter().map(|revision| role.facet(*revision));
        probe::Declaration::new("mcp", self.name)
            .help(self.about)
            .facets(self.roles.iter().flat_map(facets))
    }
}
