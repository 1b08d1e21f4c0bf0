//! The `oauth` part of a script.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How the authorization server behaves. `POST /oauth/control` changes it while it runs.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OAuth {
    /// The issuer is at `/oauth/TENANT`, or at the root if this is empty.
    pub tenant: String,
    /// What every request needs, between spaces.
    pub scope: String,
    /// What a tool needs in place of that.
    pub tool_scopes: BTreeMap<String, String>,
    /// Those that are known beforehand, by id. A URL stands for its metadata document.
    pub clients: BTreeMap<String, OAuthClient>,
    /// Members that replace those of the issuer's metadata. `null` removes one.
    pub metadata: Map<String, Value>,
    /// The same for the protected resource's metadata.
    pub resource_metadata: Map<String, Value>,
    /// The same for an answer with tokens.
    pub token_answer: Map<String, Value>,
    /// The paths of the issuer's metadata, in place of the usual one.
    pub metadata_at: Option<Vec<String>>,
    /// The same for the protected resource's. Challenges then point to none.
    pub resource_metadata_at: Option<Vec<String>>,
    /// Other documents, by a path that holds `/.well-known/`.
    pub documents: Map<String, Value>,
    /// The whole `WWW-Authenticate` of each refusal.
    pub challenge: Option<String>,
    /// Registration fails with this error code.
    pub registration_error: Option<String>,
    /// Tokens are bound to a key.
    pub dpop: bool,
    /// Proofs need a nonce that is made from this.
    pub nonce: Option<String>,
    /// The MCP server takes no token at all.
    pub refuses_tokens: bool,
    /// Its refusals have no `WWW-Authenticate`.
    pub no_challenge: bool,
    /// The token endpoint fails with this status, and quotes the whole request.
    pub token_status: Option<u16>,
    /// The token endpoint redirects there.
    pub token_redirect: Option<String>,
    /// The token endpoint waits for this gate.
    pub token_gate: Option<String>,
}

impl Default for OAuth {
    fn default() -> Self {
        Self {
            tenant: "main".to_owned(),
            scope: String::new(),
            tool_scopes: BTreeMap::new(),
            clients: BTreeMap::new(),
            metadata: Map::new(),
            resource_metadata: Map::new(),
            token_answer: Map::new(),
            metadata_at: None,
            resource_metadata_at: None,
            documents: Map::new(),
            challenge: None,
            registration_error: None,
            dpop: false,
            nonce: None,
            refuses_tokens: false,
            no_challenge: false,
            token_status: None,
            token_redirect: None,
            token_gate: None,
        }
    }
}

/// With neither, it is a public client.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OAuthClient {
    pub secret: Option<String>,
    /// In base64: an uncompressed P-256 point, or a PKCS #1 RSA key.
    pub public_key: Option<String>,
}
