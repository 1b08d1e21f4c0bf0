//! The credentials of a server or an API, with their variables expanded.

use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Auth {
    Bearer { token: String },
    Basic { username: String, password: String },
    Header { name: String, value: String },
    OAuth(Box<OAuth>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_metadata_url: Option<String>,
    /// The only authorization server to deal with.
    pub issuer: Option<String>,
    /// The scopes to ask for, in place of those that the server suggests.
    pub scopes: Option<Vec<String>>,
    pub redirect_port: Option<u16>,
    /// The redirect address as it is registered, in place of the usual one.
    pub redirect_uri: Option<String>,
    /// Whether requests leave out RFC 8707's `resource`.
    pub omits_resource: bool,
    /// More parameters for the request that begins a login.
    pub params: Vec<(String, String)>,
    /// The user vouches that an issuer which lists no PKCE methods has `S256`.
    pub assumes_pkce: bool,
    /// Whether the client uses the client credentials grant, and so needs no user.
    pub is_machine: bool,
    pub private_key: Option<PrivateKey>,
    pub key_id: Option<String>,
    /// Whether tokens are bound to a key. `None` leaves that to the server.
    pub dpop: Option<bool>,
}

/// A client's signing key, in PEM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PrivateKey {
    Text(String),
    File(PathBuf),
}

impl PrivateKey {
    /// Its text or its path, by which stored logins and caches tell one key from another.
    pub fn identity(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::File(path) => path.display().to_string(),
        }
    }
}

impl Auth {
    /// The credential's `type`, as a config file writes it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Bearer { .. } => "bearer",
            Self::Basic { .. } => "basic",
            Self::Header { .. } => "header",
            Self::OAuth(_) => "oauth",
        }
    }
}
