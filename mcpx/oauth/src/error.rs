//! Why a request got no credentials, or a login failed.

use std::io;
use std::path::PathBuf;

use mcpx_http::{HttpError, TargetError};
use mcpx_secrets::Secrets;
use reqwest::StatusCode;
use rmcp::transport::AuthError;

use crate::endpoint::EndpointError;
use crate::token_store::StoreError;

pub(crate) const MAX_MESSAGE_CHARS: usize = 600;

/// Why a request could not be sent with credentials.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Target(#[from] TargetError),
    #[error("its `auth` makes no valid HTTP header")]
    InvalidHeader,
    #[error("{needed}: run `{command}`")]
    LoginNeeded { needed: String, command: String },
    #[error(transparent)]
    NoToken(#[from] LoginError),
    #[error("{source}; if that lasts, run `{command}`")]
    Refresh { source: LoginError, command: String },
    #[error(transparent)]
    Http(#[from] HttpError),
}

/// A failed step of OAuth, as it may be shown. The cause may quote a secret, so it is masked
/// whenever it is printed, and is not offered as a source.
#[derive(derive_more::Debug, thiserror::Error)]
#[debug("{self}")]
#[error("{:.MAX_MESSAGE_CHARS$}{}", secrets.mask(&cause.to_string()), cause.remedy())]
pub struct LoginError {
    pub(crate) cause: Box<FlowError>,
    pub(crate) secrets: Secrets,
}

/// A failed step of OAuth, not yet masked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FlowError {
    #[error(transparent)]
    Store(#[from] StoreError),
    /// With the command that logs out.
    #[error("{0}; `{1}` removes it")]
    UnusableLogin(#[source] StoreError, String),
    #[error(transparent)]
    Endpoint(#[from] EndpointError),
    #[error("cannot read {0}: {1}")]
    UnreadableKey(PathBuf, #[source] io::Error),
    #[error("{0} holds no unencrypted P-256 or RSA private key in PEM")]
    UnusableKey(String),
    #[error("{}", with_causes(.0))]
    Protocol(#[from] AuthError),
    #[error(transparent)]
    Interrupted(#[from] tokio::task::JoinError),
    #[error("it cannot be used: {0}")]
    Target(#[from] TargetError),
    #[error("it cannot be reached: {0}")]
    Unreachable(#[from] HttpError),
    #[error("it got no token: {0}")]
    Renewal(#[from] Error),
    #[error("it asks for no login, and names no authorization server")]
    NoIssuer,
    #[error(
        "it names the authorization server {0}, and its credentials belong to {1}; if it has \
         moved, set `auth.issuer`"
    )]
    OtherIssuer(String, String),
    #[error(
        "its metadata has an issuer mismatch: it is that of {expected}, but names {received}; if \
         you trust that, set `auth.issuer` to it"
    )]
    IssuerMismatch { expected: String, received: String },
    #[error("its metadata names the issuer in `auth.issuer`, but its `{0}` is at another origin")]
    ForeignEndpoint(&'static str),
    #[error(
        "its authorization server does not say that it supports PKCE with S256{}",
        if *lists_others { "" } else { "; if you know that it does, set `auth.assumePkce`" }
    )]
    NoPkce { lists_others: bool },
    #[error("{0} offers no device flow; log in without `--device`")]
    NoDeviceFlow(String),
    /// With the issuer, and whether it takes metadata documents.
    #[error(
        "{0} registers no clients by itself: register one there, and set `auth.clientId`, with \
         `auth.redirectPort` or `auth.redirectUri`{hint}",
        hint = if *.1 { ", or set `auth.clientMetadataUrl`" } else { "" }
    )]
    NoRegistration(String, bool),
    /// The issuer's refusal, as the browser brought it.
    #[error("{issuer} refused: {detail}")]
    Refused { issuer: String, detail: String },
    /// The issuer's answer must not be used.
    #[error("{0}")]
    Answer(String),
    #[error("{issuer} answered with HTTP {status}{detail}")]
    Denied {
        issuer: String,
        status: StatusCode,
        code: String,
        detail: String,
    },
}

impl FlowError {
    /// The key that gets round an issuer's refusal, as the end of a message.
    fn remedy(&self) -> &'static str {
        let said = match self {
            Self::Denied { detail, .. } if self.code().is_some() => detail,
            Self::Refused { detail, .. } => detail,
            Self::Protocol(AuthError::RegistrationFailed(detail)) => detail,
            _ => return "",
        };
        if said.contains("invalid_target") || said.contains("'resource'") {
            "; if it takes no `resource` parameter, set `auth.resource` to false"
        } else if said.contains("redirect_uri") {
            "; set `auth.redirectUri` to an address that it allows"
        } else {
            ""
        }
    }

    /// The OAuth error code, if the issuer gave one and was not itself at fault.
    pub(crate) fn code(&self) -> Option<&str> {
        match self {
            Self::Denied { status, code, .. } if !status.is_server_error() => Some(code),
            _ => None,
        }
    }
}

/// The error with its causes, which rmcp's own text leaves out.
fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |&cause| cause.source());
    let texts: Vec<_> = causes.map(ToString::to_string).collect();
    texts.join(": ")
}
