//! The op table. Routes, the client, OpenAPI and the ledger's registry all derive from it.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::*;

/// Hands the table to the macro `$apply`.
///
/// A row is `Type, handler: METHOD "path" (Request) -> Response, Access, "summary";`.
/// The ops on questions, tasks, artifacts and records that need only `Read` reach only the token's own.
#[macro_export]
macro_rules! with_ops {
    ($apply:ident) => {
        $apply! {
            GetHealth, health: GET "/v1/health" (Nothing) -> Health, Read,
                "Check that the daemon is up; needs no token";
            GetStatus, status: GET "/v1/status" (Nothing) -> Status, Admin,
                "Get the status of the daemon and its servers, without starting any";
            Refresh, refresh: POST "/v1/refresh" (ServerFilter) -> Namespaces, Admin,
                "Refresh the cached lists of tools, prompts and resources";
            Restart, restart: POST "/v1/restart" (RestartRequest) -> Servers, Admin,
                "Stop servers and start them again";
            ReleaseSession, release_session: POST "/v1/session/release" (ReleaseRequest) -> Released, Read,
                "Stop a session's server instances after their calls end";
            Shutdown, shutdown: POST "/v1/shutdown" (Nothing) -> Stopped, Admin,
                "Stop every server, then the daemon";
            Resolve, resolve: GET "/v1/resolve" (ResolveQuery) -> Resolved, Admin,
                "Find the config files and the daemon for a directory";
            ProbeServers, probe_servers: POST "/v1/doctor" (Nothing) -> Checkup, Admin,
                "Check each server, and suggest a remedy for each failure";
            GetOpenApi, openapi: GET "/v1/openapi.json" (Nothing) -> Document, Read,
                "Get this OpenAPI document";
            ListNamespaces, namespaces: GET "/v1/namespaces" (ServerFilter) -> Namespaces, Read,
                "List the namespaces, each with its number of tools";
            ListTools, tools: GET "/v1/tools" (ToolFilter) -> Tools, Read,
                "List tools with their schemas";
            Search, search: GET "/v1/search" (SearchQuery) -> Tools, Read,
                "Find tools by name and description, best first";
            GetTypes, types: GET "/v1/types" (TypesQuery) -> Types, Read,
                "Get TypeScript declarations of tools";
            GetClient, client: GET "/v1/client.ts" (ServerFilter) -> TypeScript, Read,
                "Generate a typed client of the tools, for a program outside mcpx";
            GetGlobals, globals: GET "/v1/globals.d.ts" (ServerFilter) -> TypeScript, Read,
                "Get the declarations of a script's globals, for an editor or a type checker";
            GetCatalog, catalog: GET "/v1/catalog" (CatalogQuery) -> Catalog, Read,
                "Summarize all tools within a token budget";
            CallTool, call: POST "/v1/call" (CallRequest) -> Relayed, Call,
                "Call a tool";
            ListPrompts, prompts: GET "/v1/prompts" (ServerFilter) -> Prompts, Read,
                "List prompts";
            GetPrompt, prompt: POST "/v1/prompt" (PromptRequest) -> Relayed, Read,
                "Get a prompt's messages";
            ListResources, resources: GET "/v1/resources" (ServerFilter) -> Resources, Read,
                "List resources";
            ListTemplates, resource_templates: GET "/v1/resource-templates" (ServerFilter) -> Templates, Read,
                "List resource templates";
            ReadResource, resource: POST "/v1/resource" (ResourceRequest) -> Relayed, Read,
                "Read a resource";
            Complete, complete: POST "/v1/complete" (CompleteRequest) -> Completions, Read,
                "Suggest values for an argument of a prompt or a resource template";
            BeginAsk, begin_ask: POST "/v1/ask" (NewTask) -> Task, Call,
                "Start a call, and wait until it asks a question or ends";
            PollAsk, poll_ask: GET "/v1/ask/{id}" (Nothing) -> Task, Read,
                "Wait until a call asks a question or ends";
            AnswerAsk, answer_ask: POST "/v1/ask/{id}/answers" (Answers) -> Task, Read,
                "Answer a call's questions, and wait until it asks again or ends";
            AbandonAsk, abandon_ask: POST "/v1/ask/{id}/abandon" (Nothing) -> Task, Read,
                "Cancel a call that has not finished";
            ListQuestions, questions: GET "/v1/elicit" (Nothing) -> Questions, Read,
                "List the open questions, oldest first";
            GetQuestion, question: GET "/v1/elicit/{id}" (Nothing) -> Question, Read,
                "Get a question, open or settled";
            SettleQuestion, settle_question: POST "/v1/elicit/{id}/{action}" (Reply) -> Question, Read,
                "Accept, decline or cancel a question";
            StartTask, start_task: POST "/v1/tasks" (NewTask) -> Task, Call,
                "Start a call as a task";
            ListTasks, tasks: GET "/v1/tasks" (TaskQuery) -> Tasks, Read,
                "List tasks, newest first";
            GetTask, task: GET "/v1/tasks/{id}" (Nothing) -> Task, Read,
                "Get a task's current state";
            GetTaskResult, task_result: GET "/v1/tasks/{id}/result" (ResultQuery) -> Relayed, Read,
                "Wait for a task, and return its call's result or error";
            CancelTask, cancel_task: POST "/v1/tasks/{id}/cancel" (Nothing) -> Task, Read,
                "Cancel a task, and return its final state";
            Exec, exec: POST "/v1/exec" (ExecRequest) -> ExecAnswer, Exec,
                "Run a script, and return its result, a stream of frames or a task";
            Diagnose, diagnose: POST "/v1/diagnose" (DiagnoseRequest) -> Diagnosis, Read,
                "Check a script for problems without running it";
            ListArtifacts, artifacts: GET "/v1/artifacts" (Nothing) -> Artifacts, Read,
                "List the artifacts, newest first";
            AddArtifact, add_artifact: POST "/v1/artifacts" (NewArtifact) -> Artifact, Call,
                "Store an artifact";
            GetArtifact, artifact: GET "/v1/artifacts/{id}" (Nothing) -> ArtifactBytes, Read,
                "Download an artifact by id, or the newest with this name";
            DeleteArtifact, delete_artifact: DELETE "/v1/artifacts/{id}" (Nothing) -> Artifact, Call,
                "Delete an artifact";
            ListRecipes, recipes: GET "/v1/recipes" (RecipeQuery) -> Recipes, Read,
                "List the recipes, or those that match some words";
            GetRecipe, recipe: GET "/v1/recipes/{name}" (Nothing) -> Recipe, Read,
                "Get a recipe with its source";
            SaveRecipe, save_recipe: PUT "/v1/recipes/{name}" (NewRecipe) -> Recipe, Admin,
                "Create or replace a recipe";
            RunRecipe, run_recipe: POST "/v1/recipes/{name}/run" (RecipeRun) -> Plan, Exec,
                "Fill in a recipe's parameters, and run it if the autonomy level allows";
            FollowIntent, intent: POST "/v1/intent" (Intent) -> Plan, Exec,
                "Pick a recipe or draft a script for a prompt, and run it if the autonomy level allows";
            ListServers, servers: GET "/v1/servers" (Nothing) -> Servers, Admin,
                "List the configured servers, without starting any";
            AddServer, add_server: POST "/v1/servers" (NewServer) -> Edited, Admin,
                "Add a server to a config file";
            RemoveServer, remove_server: DELETE "/v1/servers/{name}" (Nothing) -> Edited, Admin,
                "Remove a server from the nearest config file that has it";
            SearchRegistry, search_registry: GET "/v1/registry/search" (RegistryQuery) -> RegistryServers, Admin,
                "Find servers in the MCP registry";
            GetRegistryServer, registry_server: GET "/v1/registry/server" (RegistryName) -> RegistryEntry, Admin,
                "Get a server's entry in the MCP registry";
            ListSettings, settings: GET "/v1/settings" (Nothing) -> SettingList, Admin,
                "List the settings with their values and sources";
            GetSetting, setting: GET "/v1/settings/{path}" (Nothing) -> SettingValue, Admin,
                "Get a setting";
            SetSetting, set_setting: PUT "/v1/settings/{path}" (SettingChange) -> SettingValue, Admin,
                "Change a setting in the running daemon, or in a config file";
            UnsetSetting, unset_setting: DELETE "/v1/settings/{path}" (Persist) -> SettingValue, Admin,
                "Remove a setting's runtime value, and optionally its key in a config file";
            QueryLog, log: GET "/v1/log" (LogQuery) -> Log, Read,
                "List the latest log records, oldest first";
            AddRecord, log_record: POST "/v1/log" (OutsideRecord) -> Record, Call,
                "Add an external record to the log";
            QueryLogSql, log_sql: POST "/v1/log/sql" (SqlQuery) -> SqlRows, Owner,
                "Query the log with SQLite, read-only";
            GetStats, stats: GET "/v1/stats" (StatsQuery) -> Stats, Read,
                "Get call counts and durations from the log";
            GetHistory, history: GET "/v1/catalog/history" (HistoryQuery) -> History, Read,
                "List the latest changes to tools, oldest first";
            WatchEvents, events: GET "/v1/events" (Nothing) -> DaemonEvent, Read,
                "Stream events from now on, or from after `Last-Event-ID`";
        }
    };
}

/// Who may use an op: a token of at least some [`Level`], or only the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Call,
    Exec,
    Admin,
    Owner,
}

#[derive(Debug)]
pub struct Route {
    /// The method and the path, as in `POST /v1/call`.
    pub id: &'static str,
    pub method: &'static str,
    pub path: &'static str,
    pub name: &'static str,
    pub access: Access,
    pub summary: &'static str,
}

impl Route {
    /// Whether the request is a JSON body. Otherwise it is the query string.
    pub fn has_body(&self) -> bool {
        matches!(self.method, "POST" | "PUT")
    }

    /// The name of each parameter in the path, with the number of its segment.
    pub fn parameters(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let segments = self.path.split('/').enumerate();
        segments.filter_map(|(at, part)| Some((at, part.strip_prefix('{')?.strip_suffix('}')?)))
    }
}

pub trait Op {
    const ROUTE: Route;
    type Request: Serialize + DeserializeOwned + JsonSchema;
    type Response: Serialize + DeserializeOwned + JsonSchema + Default;
}

macro_rules! define {
    ($($op:ident, $name:ident: $method:ident $path:literal ($request:ty) -> $response:ty, $access:ident, $summary:literal;)*) => {
        $(
            #[doc = $summary]
            pub struct $op;

            impl Op for $op {
                const ROUTE: Route = Route {
                    id: concat!(stringify!($method), " ", $path),
                    method: stringify!($method),
                    path: $path,
                    name: stringify!($name),
                    access: Access::$access,
                    summary: $summary,
                };
                type Request = $request;
                type Response = $response;
            }
        )*

        pub const ROUTES: &[Route] = &[$($op::ROUTE),*];
    };
}

with_ops!(define);
