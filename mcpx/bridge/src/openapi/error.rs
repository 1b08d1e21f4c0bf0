//! Why a spec, one of its operations, or a request to an API cannot be used.

use mcpx_config::yaml::{YamlError, name_depth_limit};
use mcpx_http::HttpError;
use mcpx_oauth::endpoint::EndpointError;
use reqwest::StatusCode;
use serde_json::Value;
use tokio::task::JoinError;

use crate::tool::ArgumentError;

pub(super) type Result<T, E = OperationError> = std::result::Result<T, E>;

/// Why a spec gives no tools.
#[derive(Debug, thiserror::Error)]
pub(super) enum SpecError {
    #[error("its `spec` is not a URL: {0}")]
    NotUrl(#[from] url::ParseError),
    #[error("its spec {0} {1}")]
    File(String, #[source] FileError),
    #[error("its `auth` names the scheme `{0}`, and those of its spec are {1:?}")]
    UnknownScheme(String, Vec<String>),
    #[error(transparent)]
    Interrupted(#[from] JoinError),
}

/// Why one file of a spec cannot be used. The text reads on from the file's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum FileError {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] RequestError),
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
    #[error("cannot be read: {0}")]
    Interrupted(#[from] JoinError),
    #[error("is not valid JSON: {}", name_depth_limit(.0))]
    Json(#[from] serde_json::Error),
    #[error("is not valid YAML: {0}")]
    Yaml(#[from] YamlError),
    #[error("is past the limit of {0} files")]
    TooMany(usize),
    #[error("has neither an `openapi` nor a `swagger` version")]
    NoVersion,
    #[error("has version {0}, not OpenAPI 3 or Swagger 2")]
    Version(String),
    #[error("has no `paths`")]
    NoPaths,
}

/// Why an operation is left out.
#[derive(Debug, thiserror::Error)]
pub(super) enum OperationError {
    #[error("the reference `{0}` leads nowhere")]
    Dangling(String),
    #[error("the reference {0} leads in a circle, or through more than {1} references")]
    Circle(Value, usize),
    #[error("it is not an object")]
    NotAnObject,
    #[error("mcpx does not send the methods of `additionalOperations`")]
    UnknownMethod,
    #[error("its parameter `{0}` has no valid `in`")]
    UnplacedParameter(String),
    #[error("a parameter has no `name`")]
    NamelessParameter,
}

/// Why a request was not made, or gave no usable response.
#[derive(Debug, thiserror::Error)]
pub(super) enum RequestError {
    #[error(transparent)]
    Argument(#[from] ArgumentError),
    #[error("its spec names no server, so give it a valid `baseUrl`")]
    NoServer,
    #[error("`{0}` with that value is not a valid HTTP header")]
    Header(String),
    #[error(transparent)]
    Http(#[from] HttpError),
    #[error("the request to {0} failed: {1}")]
    Send(String, #[source] HttpError),
    #[error("it redirects more than {0} times")]
    Redirects(usize),
    #[error("it is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("its response, HTTP {status}, has the encoding `{coding}`, which was not asked for")]
    Encoding { status: StatusCode, coding: String },
    #[error("its response, HTTP {0}, was not read: {1}")]
    Unread(StatusCode, #[source] Box<Self>),
    #[error("HTTP {0}{1}")]
    Status(StatusCode, String),
    #[error("got no token: {0}")]
    NoToken(#[source] Box<Self>),
    #[error("its spec has no `tokenUrl` for client credentials")]
    NoTokenUrl,
    #[error(transparent)]
    TokenEndpoint(#[from] EndpointError),
}
