//! The `oauth` part of a script.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How the authorization server behaves. `POST /oauth/control` changes it while it runs.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OAuth {
    /// The issuer is at `/oauth/TENANT`, or at the root if this is empty. A file's default is
    /// `main`.
    #[serde(default = "default_tenant")]
    pub tenant: String,
    /// The scopes that every request needs, separated by spaces.
    pub scope: String,
    /// The scopes that a tool needs in place of `scope`, by the tool's name.
    pub tool_scopes: BTreeMap<String, String>,
    /// The pre-registered clients, by id. A URL stands for its metadata document.
    pub clients: BTreeMap<String, OAuthClient>,
    /// Members that replace those of the issuer's metadata. `null` removes one.
    pub metadata: Map<String, Value>,
    /// Members that replace those of the protected resource's metadata. `null` removes one.
    pub resource_metadata: Map<String, Value>,
    /// Members that replace those of a token response.
    pub token_answer: Map<String, Value>,
    /// The paths of the issuer's metadata, in place of the usual one.
    pub metadata_at: Option<Vec<String>>,
    /// The paths of the protected resource's metadata. Challenges then point to none.
    pub resource_metadata_at: Option<Vec<String>>,
    /// Other documents, by a path that holds `/.well-known/`.
    pub documents: Map<String, Value>,
    /// The whole `WWW-Authenticate` of each refusal.
    pub challenge: Option<String>,
    /// Registration fails with this error code.
    pub registration_error: Option<String>,
    /// The issuer offers the device flow.
    pub device: bool,
    /// Requests need no `resource`.
    pub ignores_resource: bool,
    /// Tokens are bound to a DPoP key.
    pub dpop: bool,
    /// DPoP proofs need a nonce that is made from this text.
    pub nonce: Option<String>,
    /// The MCP server rejects every token.
    pub refuses_tokens: bool,
    /// The MCP server's refusals have no `WWW-Authenticate`.
    pub no_challenge: bool,
    /// The token endpoint fails with this status, and quotes the whole request.
    pub token_status: Option<u16>,
    /// The token endpoint redirects to this URL.
    pub token_redirect: Option<String>,
    /// The token endpoint waits for this gate.
    pub token_gate: Option<String>,
}

fn default_tenant() -> String {
    "main".to_owned()
}

/// An OAuth client's credentials. A public client has none.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OAuthClient {
    pub secret: Option<String>,
    /// The key for assertions, in base64: an uncompressed P-256 point, or a PKCS #1 RSA key.
    pub public_key: Option<String>,
}
