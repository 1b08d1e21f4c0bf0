//! The op table. Routes, the client, OpenAPI and the ledger's registry all derive from it.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::*;

/// Hands the table to the macro `$apply`.
///
/// A row is `Type, handler: METHOD "path" (Request) -> Response, "summary";`.
#[macro_export]
macro_rules! with_ops {
    ($apply:ident) => {
        $apply! {
            GetHealth, health: GET "/v1/health" (Nothing) -> Health,
                "Say that the daemon is up; needs no token";
            GetStatus, status: GET "/v1/status" (Nothing) -> Status,
                "Describe the daemon and its servers, starting none";
            Refresh, refresh: POST "/v1/refresh" (ServerFilter) -> Namespaces,
                "Ask servers afresh what they offer";
            Restart, restart: POST "/v1/restart" (RestartRequest) -> Servers,
                "Stop servers and start them again";
            ReleaseSession, release_session: POST "/v1/session/release" (ReleaseRequest) -> Released,
                "Stop a session's instances, each once its calls have ended";
            Shutdown, shutdown: POST "/v1/shutdown" (Nothing) -> Stopped,
                "Stop every server, then the daemon";
            Resolve, resolve: GET "/v1/resolve" (ResolveQuery) -> Resolved,
                "Say which config files and which daemon govern a directory";
            ProbeServers, probe_servers: POST "/v1/doctor" (Nothing) -> Checkup,
                "Start or contact each server, and give a remedy for each that fails";
            GetOpenApi, openapi: GET "/v1/openapi.json" (Nothing) -> Document,
                "Give this document";
            ListNamespaces, namespaces: GET "/v1/namespaces" (ServerFilter) -> Namespaces,
                "List the namespaces, each with its number of tools";
            ListTools, tools: GET "/v1/tools" (ToolFilter) -> Tools,
                "List tools with their schemas";
            Search, search: GET "/v1/search" (SearchQuery) -> Tools,
                "Find tools by name and description, best first";
            GetTypes, types: GET "/v1/types" (TypesQuery) -> Types,
                "Declare tools in TypeScript";
            GetClient, client: GET "/v1/client.ts" (ServerFilter) -> TypeScript,
                "Give a typed client of the tools, for a program that runs outside mcpx";
            GetGlobals, globals: GET "/v1/globals.d.ts" (ServerFilter) -> TypeScript,
                "Declare all that a script has, for an editor or a type checker";
            GetCatalog, catalog: GET "/v1/catalog" (CatalogQuery) -> Catalog,
                "Say as much of all tools as fits in a number of tokens";
            CallTool, call: POST "/v1/call" (CallRequest) -> Relayed,
                "Call a tool";
            ListPrompts, prompts: GET "/v1/prompts" (ServerFilter) -> Prompts,
                "List prompts";
            GetPrompt, prompt: POST "/v1/prompt" (PromptRequest) -> Relayed,
                "Get a prompt's messages";
            ListResources, resources: GET "/v1/resources" (ServerFilter) -> Resources,
                "List resources";
            ListTemplates, resource_templates: GET "/v1/resource-templates" (ServerFilter) -> Templates,
                "List resource templates";
            ReadResource, resource: POST "/v1/resource" (ResourceRequest) -> Relayed,
                "Read a resource";
            Complete, complete: POST "/v1/complete" (CompleteRequest) -> Completions,
                "Suggest values for an argument of a prompt or a resource template";
            BeginAsk, begin_ask: POST "/v1/ask" (NewTask) -> Task,
                "Begin a call, and wait for its first question or its end";
            PollAsk, poll_ask: GET "/v1/ask/{id}" (Nothing) -> Task,
                "Wait for a call's next question or its end";
            AnswerAsk, answer_ask: POST "/v1/ask/{id}/answers" (Answers) -> Task,
                "Answer a call's questions, and wait for the next or its end";
            AbandonAsk, abandon_ask: POST "/v1/ask/{id}/abandon" (Nothing) -> Task,
                "Cancel a call that has not finished";
            ListQuestions, questions: GET "/v1/elicit" (Nothing) -> Questions,
                "List the open questions, oldest first";
            GetQuestion, question: GET "/v1/elicit/{id}" (Nothing) -> Question,
                "Give one question, open or not";
            SettleQuestion, settle_question: POST "/v1/elicit/{id}/{action}" (Reply) -> Question,
                "Accept, decline or cancel a question";
            StartTask, start_task: POST "/v1/tasks" (NewTask) -> Task,
                "Start a call as a task";
            ListTasks, tasks: GET "/v1/tasks" (TaskQuery) -> Tasks,
                "List tasks, newest first";
            GetTask, task: GET "/v1/tasks/{id}" (Nothing) -> Task,
                "Give a task as it is now";
            GetTaskResult, task_result: GET "/v1/tasks/{id}/result" (ResultQuery) -> Relayed,
                "Wait for a task, and answer as its call would have";
            CancelTask, cancel_task: POST "/v1/tasks/{id}/cancel" (Nothing) -> Task,
                "Stop a task, and give the end that it reached";
            Exec, exec: POST "/v1/exec" (ExecRequest) -> ExecAnswer,
                "Run a script: whole, as a stream of frames, or as a task";
            Diagnose, diagnose: POST "/v1/diagnose" (DiagnoseRequest) -> Diagnosis,
                "Find what is wrong with a script, without running it";
            ListArtifacts, artifacts: GET "/v1/artifacts" (Nothing) -> Artifacts,
                "List the artifacts, newest first";
            AddArtifact, add_artifact: POST "/v1/artifacts" (NewArtifact) -> Artifact,
                "Store an artifact";
            GetArtifact, artifact: GET "/v1/artifacts/{id}" (Nothing) -> ArtifactBytes,
                "Give the bytes of an artifact, or of the newest with this name";
            DeleteArtifact, delete_artifact: DELETE "/v1/artifacts/{id}" (Nothing) -> Artifact,
                "Delete an artifact";
            ListRecipes, recipes: GET "/v1/recipes" (RecipeQuery) -> Recipes,
                "List the recipes, or those that match some words";
            GetRecipe, recipe: GET "/v1/recipes/{name}" (Nothing) -> Recipe,
                "Give a recipe with its source";
            SaveRecipe, save_recipe: PUT "/v1/recipes/{name}" (NewRecipe) -> Recipe,
                "Save a recipe, in place of any of that name";
            RunRecipe, run_recipe: POST "/v1/recipes/{name}/run" (RecipeRun) -> Plan,
                "Fill a recipe's holes, and run it if autonomy allows";
            FollowIntent, intent: POST "/v1/intent" (Intent) -> Plan,
                "Pick a recipe for some words or draft a script, and go as far as autonomy allows";
            ListServers, servers: GET "/v1/servers" (Nothing) -> Servers,
                "List the configured servers, starting none";
            AddServer, add_server: POST "/v1/servers" (NewServer) -> Edited,
                "Add a server to a config file";
            RemoveServer, remove_server: DELETE "/v1/servers/{name}" (Nothing) -> Edited,
                "Remove a server from the nearest config file that has it";
            SearchRegistry, search_registry: GET "/v1/registry/search" (RegistryQuery) -> RegistryServers,
                "Find servers in the MCP registry";
            GetRegistryServer, registry_server: GET "/v1/registry/server" (RegistryName) -> RegistryEntry,
                "Give one server of the MCP registry";
            ListSettings, settings: GET "/v1/settings" (Nothing) -> SettingList,
                "List the settings with their values and sources";
            GetSetting, setting: GET "/v1/settings/{path}" (Nothing) -> SettingValue,
                "Give one setting";
            SetSetting, set_setting: PUT "/v1/settings/{path}" (SettingChange) -> SettingValue,
                "Change a setting in the running daemon, or in a config file";
            UnsetSetting, unset_setting: DELETE "/v1/settings/{path}" (Persist) -> SettingValue,
                "Drop a setting's runtime value, and optionally its key in a config file";
            QueryLog, log: GET "/v1/log" (LogQuery) -> Log,
                "Give the latest records of the log, oldest first";
            AddRecord, log_record: POST "/v1/log" (OutsideRecord) -> Record,
                "Add a record from outside to the log";
            QueryLogSql, log_sql: POST "/v1/log/sql" (SqlQuery) -> SqlRows,
                "Query the log with SQLite, read-only";
            GetStats, stats: GET "/v1/stats" (StatsQuery) -> Stats,
                "Count and time the calls in the log";
            GetHistory, history: GET "/v1/catalog/history" (HistoryQuery) -> History,
                "Give the latest changes to tools, oldest first";
            WatchEvents, events: GET "/v1/events" (Nothing) -> DaemonEvent,
                "Stream what happens from now on, or from after `Last-Event-ID`";
        }
    };
}

#[derive(Debug)]
pub struct Route {
    /// `POST /v1/call`.
    pub id: &'static str,
    pub method: &'static str,
    pub path: &'static str,
    pub name: &'static str,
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
        segments.filter_map(|(place, it)| Some((place, it.strip_prefix('{')?.strip_suffix('}')?)))
    }
}

pub trait Op {
    const ROUTE: Route;
    type Request: Serialize + DeserializeOwned + JsonSchema;
    type Response: Serialize + DeserializeOwned + JsonSchema + Default;
}

macro_rules! define {
    ($($op:ident, $name:ident: $method:ident $path:literal ($request:ty) -> $response:ty, $summary:literal;)*) => {
        $(
            #[doc = $summary]
            pub struct $op;

            impl Op for $op {
                const ROUTE: Route = Route {
                    id: concat!(stringify!($method), " ", $path),
                    method: stringify!($method),
                    path: $path,
                    name: stringify!($name),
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
