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
            Shutdown, shutdown: POST "/v1/shutdown" (Nothing) -> Stopped,
                "Stop every server, then the daemon";
            GetOpenApi, openapi: GET "/v1/openapi.json" (Nothing) -> Document,
                "Give this document";
            ListNamespaces, namespaces: GET "/v1/namespaces" (ServerFilter) -> Namespaces,
                "List the namespaces, each with its number of tools";
            ListTools, tools: GET "/v1/tools" (ToolFilter) -> Tools,
                "List tools with their schemas";
            Search, search: GET "/v1/search" (SearchQuery) -> Tools,
                "Find tools by name and description, best first";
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
            ListServers, servers: GET "/v1/servers" (Nothing) -> Servers,
                "List the configured servers, starting none";
            AddServer, add_server: POST "/v1/servers" (NewServer) -> Edited,
                "Add a server to a config file";
            RemoveServer, remove_server: DELETE "/v1/servers/{name}" (Nothing) -> Edited,
                "Remove a server from the nearest config file that has it";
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

    /// The name of the parameter that ends the path, if one does.
    pub fn parameter(&self) -> Option<&'static str> {
        self.path.split_once('{')?.1.strip_suffix('}')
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
