//! Types for listing and using tools, prompts and resources.

use std::net::Ipv6Addr;

use mcpx_wire::{Json, Object};

use crate::AnyObject;

const RESOURCE_SCHEME: &str = "mcpx://";
const BRACKETS: [&str; 2] = ["[", "]"];
const ESCAPED_BRACKETS: [&str; 2] = ["%5B", "%5D"];

/// Builds `mcpx://<namespace>/<uri>`. The server's URI becomes a path, in which RFC 3986 allows
/// no bracket, so those around an IPv6 host are escaped.
pub fn resource_uri(namespace: &str, uri: &str) -> String {
    let escaped = with_host_in(uri, BRACKETS, ESCAPED_BRACKETS);
    let uri = escaped.as_deref().unwrap_or(uri);
    format!("{RESOURCE_SCHEME}{namespace}/{uri}")
}

/// Splits an `mcpx://` URI into the namespace and the server's own URI.
pub fn split_resource_uri(uri: &str) -> Option<(&str, String)> {
    let (namespace, own) = uri.strip_prefix(RESOURCE_SCHEME)?.split_once('/')?;
    let restored = with_host_in(own, ESCAPED_BRACKETS, BRACKETS);
    Some((namespace, restored.unwrap_or_else(|| own.to_owned())))
}

/// The URI with `new` around its host, if that is an IPv6 address inside `old`. No valid URI has
/// such an address inside escaped brackets, so escaping can be undone.
fn with_host_in(uri: &str, old: [&str; 2], [open, close]: [&str; 2]) -> Option<String> {
    let (scheme, rest) = uri.split_once(':')?;
    let rest = rest.strip_prefix("//")?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let (user, rest) = rest.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    // A client may change the case of an escape.
    let upper = rest.to_ascii_uppercase();
    let (host, _) = upper.strip_prefix(old[0])?.split_once(old[1])?;
    // A zone may follow the address.
    host.split('%').next()?.parse::<Ipv6Addr>().ok()?;
    let (host, rest) = rest[old[0].len()..].split_at(host.len());
    let rest = &rest[old[1].len()..];
    Some(format!("{scheme}://{user}{open}{host}{close}{rest}"))
}

shapes! {
    #[serde(deny_unknown_fields)]
    pub struct ServerFilter {
        /// A namespace or a server's name. Defaults to all servers.
        pub server: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct ToolFilter {
        /// A namespace or a server's name. Defaults to all servers.
        pub server: Option<String>,
        /// Only the tool of this name; needs `server`.
        pub tool: Option<String>,
        /// The tool is about to be called, so a failure is logged as that call's.
        #[serde(default)]
        pub for_call: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct SearchQuery {
        /// The words to look for.
        pub q: String,
        /// The most results to return. Overrides the setting `search.limit`.
        pub limit: Option<u32>,
    }

    #[serde(deny_unknown_fields)]
    pub struct TypesQuery {
        /// A namespace or a server's name. Defaults to all servers.
        pub server: Option<String>,
        /// Only the tool of this name; needs `server`.
        pub tool: Option<String>,
    }

    pub struct Types {
        /// The declaration of the global `tools`.
        pub text: String,
        pub failures: Vec<Failure>,
    }

    /// The source of a TypeScript file.
    #[schemars(extend("x-media-types" = ["text/plain"]))]
    pub struct TypeScript(String);

    #[serde(deny_unknown_fields)]
    pub struct CatalogQuery {
        /// The budget in tokens. Overrides the setting `catalog.budget`.
        pub budget: Option<u32>,
    }

    pub struct Catalog {
        pub text: String,
        /// The size of `text`, at three bytes a token.
        pub tokens: usize,
        /// How many tools `text` names.
        pub shown: usize,
        /// The total number of tools.
        pub total: usize,
        pub failures: Vec<Failure>,
    }

    pub struct Namespace {
        pub namespace: String,
        pub server: String,
        pub description: Option<String>,
        /// The number of tools in the namespace.
        pub tools: usize,
        /// Why the server cannot be used.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
    }

    pub struct Namespaces {
        pub namespaces: Vec<Namespace>,
    }

    /// A server that a listing had to leave out.
    pub struct Failure {
        pub server: String,
        pub error: String,
    }

    pub struct Tools {
        /// The definitions from the servers, each with `namespace` added.
        #[schemars(with = "Vec<AnyObject>")]
        pub tools: Vec<Object>,
        pub failures: Vec<Failure>,
    }

    pub struct Prompts {
        /// The definitions from the servers, each with `namespace` added.
        #[schemars(with = "Vec<AnyObject>")]
        pub prompts: Vec<Object>,
        pub failures: Vec<Failure>,
    }

    pub struct Resources {
        /// The definitions from the servers, each with `namespace` added.
        #[schemars(with = "Vec<AnyObject>")]
        pub resources: Vec<Object>,
        pub failures: Vec<Failure>,
    }

    pub struct Templates {
        /// The definitions from the servers, each with `namespace` added.
        #[schemars(with = "Vec<AnyObject>")]
        pub resource_templates: Vec<Object>,
        pub failures: Vec<Failure>,
    }

    #[serde(deny_unknown_fields)]
    pub struct CallRequest {
        /// A namespace or a server's name.
        pub server: String,
        pub tool: String,
        /// The tool's arguments.
        #[schemars(with = "Option<AnyObject>")]
        pub args: Option<Json>,
        /// If the server asks a question, respond 409 with a task instead of waiting.
        #[serde(default)]
        pub stop_at_question: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct PromptRequest {
        /// A namespace or a server's name.
        pub server: String,
        pub name: String,
        /// The prompt's arguments.
        #[schemars(with = "Option<AnyObject>")]
        pub args: Option<Json>,
        /// If the server asks a question, respond 409 with a task instead of waiting.
        #[serde(default)]
        pub stop_at_question: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct CompleteRequest {
        /// A namespace or a server's name.
        pub server: String,
        /// The prompt's name. Give this or `template`.
        pub prompt: Option<String>,
        /// The server's own URI template.
        pub template: Option<String>,
        /// The name of the argument to complete.
        pub argument: String,
        /// The part of the value that has been typed so far.
        #[serde(default)]
        pub value: String,
        /// The arguments that already have values.
        pub args: Option<std::collections::BTreeMap<String, String>>,
    }

    pub struct Completions {
        pub values: Vec<String>,
        /// The total number of values, if the server reports it.
        pub total: Option<u64>,
        #[serde(default)]
        pub has_more: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct ResourceRequest {
        /// A namespace or a server's name. If omitted, `uri` must be `mcpx://NAMESPACE/URI`
        /// or an artifact's.
        pub server: Option<String>,
        pub uri: String,
        /// If the server asks a question, respond 409 with a task instead of waiting.
        #[serde(default)]
        pub stop_at_question: bool,
    }

    pub struct Relayed {
        /// The server's result, unchanged.
        #[schemars(with = "AnyObject")]
        pub result: Object,
        pub duration_ms: f64,
    }
}
