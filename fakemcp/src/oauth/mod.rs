//! An OAuth authorization server, and the MCP server's check of tokens. `http` calls both.

mod grants;
mod jwt;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::request::Request;
use crate::script::{OAuth, OAuthClient};

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const ISSUER_METADATA: &str = "/.well-known/oauth-authorization-server";
const ROOT_ENDPOINTS: [&str; 4] = ["/register", "/authorize", "/token", "/revoke"];

pub(crate) type Form = BTreeMap<String, String>;

pub(crate) struct OAuthResponse {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl OAuthResponse {
    fn json(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.to_string(),
        }
    }

    fn error(status: u16, code: &str, reason: &str) -> Self {
        Self::json(status, json!({"error": code, "error_description": reason}))
    }

    fn with(mut self, name: &'static str, value: String) -> Self {
        self.headers.push((name, value));
        self
    }
}

pub(crate) struct AuthorizationServer(Mutex<State>);

#[derive(Default)]
struct State {
    settings: OAuth,
    origin: String,
    resource: String,
    /// The dynamically registered clients by id, each with its one redirect URI.
    registered: HashMap<String, (OAuthClient, String)>,
    /// The authorization request behind each unused code.
    codes: HashMap<String, Form>,
    /// The request behind each device code that the user has yet to confirm.
    unconfirmed: HashMap<String, Form>,
    access_tokens: HashMap<String, Grant>,
    refresh_tokens: HashMap<String, Grant>,
    /// The `jti` of every assertion and proof.
    seen_jtis: HashSet<String>,
    counts: HashMap<&'static str, usize>,
}

#[derive(Clone)]
struct Grant {
    client: String,
    scope: String,
    /// The DPoP key that the grant's tokens are bound to.
    key: Option<Vec<u8>>,
}

/// The authorization scheme, which is also the `token_type`.
fn scheme(is_dpop: bool) -> &'static str {
    if is_dpop { "DPoP" } else { "Bearer" }
}

/// The name of the OAuth endpoint that a request is for, and the request's parameters.
pub(crate) fn endpoint(request: &Request) -> Option<(&str, Form)> {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let name = match path.strip_prefix("/oauth/") {
        _ if path.contains("/.well-known/") => "metadata",
        Some(rest) => rest.rsplit('/').next()?,
        None => ROOT_ENDPOINTS.contains(&path).then(|| &path[1..])?,
    };
    if name == "register" {
        return Some((name, members(&request.body)));
    }
    let is_form = request.has_media_type("content-type", "x-www-form-urlencoded");
    let form = if is_form {
        &request.body[..]
    } else {
        query.as_bytes()
    };
    Some((name, serde_urlencoded::from_bytes(form).unwrap_or_default()))
}

/// The members of a JSON object, as a form. A value that is no string stays JSON text.
fn members(body: &[u8]) -> Form {
    let object: BTreeMap<String, Value> = serde_json::from_slice(body).unwrap_or_default();
    let as_text = |(name, value)| match value {
        Value::String(text) => (name, text),
        other => (name, other.to_string()),
    };
    object.into_iter().map(as_text).collect()
}

impl AuthorizationServer {
    pub(crate) fn new(settings: OAuth, origin: String, path: &str) -> Self {
        Self(Mutex::new(State {
            resource: format!("{origin}{path}"),
            settings,
            origin,
            ..State::default()
        }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub(crate) fn gate(&self) -> Option<String> {
        self.state().settings.token_gate.clone()
    }

    pub(crate) fn handle(&self, endpoint: &str, form: &Form, request: &Request) -> OAuthResponse {
        let mut state = self.state();
        let own_path = format!("{}/{endpoint}", state.issuer_path());
        let is_own = request.path.starts_with(&own_path);
        let outcome = match endpoint {
            "metadata" => state.metadata(&request.path),
            "control" => state.control(&request.body),
            "register" if is_own => state.register(&request.body),
            "authorize" if is_own => state.authorize(form),
            "device" if is_own => state.authorize_device(form, request),
            "confirm" if is_own => state.confirm_device(form),
            "token" if is_own => state.token(form, request),
            "revoke" if is_own => state.revoke(form, request),
            _ => Err(OAuthResponse::error(
                404,
                "not_found",
                "there is no such endpoint",
            )),
        };
        outcome.unwrap_or_else(|refusal| refusal)
    }

    /// Lets a request through to the MCP server, or challenges it.
    pub(crate) fn check_access(&self, request: &Request) -> Result<(), OAuthResponse> {
        let mut state = self.state();
        let Err((status, error, scope)) = state.check(request) else {
            return Ok(());
        };
        let presented = request.header("authorization").unwrap_or_default();
        let refusal = json!({"code": -32001, "message": format!("{error}: {presented}")});
        let body = json!({"jsonrpc": "2.0", "id": null, "error": refusal});
        let mut response = OAuthResponse::json(status, body);
        if state.settings.no_challenge {
            return Err(response);
        }
        let scheme = scheme(state.settings.dpop);
        let mut challenge = match state.settings.resource_metadata_at {
            Some(_) => format!(r#"{scheme} realm="fakemcp""#),
            None => format!(
                r#"{scheme} resource_metadata="{}{RESOURCE_METADATA}""#,
                state.origin
            ),
        };
        for (name, value) in [("error", error), ("scope", &*scope)] {
            challenge.extend((!value.is_empty()).then(|| format!(r#", {name}="{value}""#)));
        }
        let challenge = state.settings.challenge.clone().unwrap_or(challenge);
        if let Some(nonce) = state.nonce("server") {
            response = response.with("DPoP-Nonce", nonce);
        }
        Err(response.with("WWW-Authenticate", challenge))
    }
}

impl State {
    fn issuer(&self) -> String {
        format!("{}{}", self.origin, self.issuer_path())
    }

    fn issuer_path(&self) -> String {
        match &*self.settings.tenant {
            "" => String::new(),
            tenant => format!("/oauth/{tenant}"),
        }
    }

    /// The next id of a kind, such as `access-token-0001`. A test can predict it.
    fn next_id(&mut self, kind: &'static str) -> String {
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        format!("{kind}-{count:04}")
    }

    fn nonce(&self, party: &str) -> Option<String> {
        Some(format!("{party}-{}", self.settings.nonce.as_ref()?))
    }

    fn metadata(&self, path: &str) -> Result<OAuthResponse, OAuthResponse> {
        let settings = &self.settings;
        let issuer = self.issuer();
        if let Some(document) = settings.documents.get(path) {
            return Ok(OAuthResponse::json(200, document.clone()));
        }
        let is_at = |paths: &Option<Vec<String>>, default_path: &str| match paths {
            Some(paths) => paths.iter().any(|served| served == path),
            None => default_path == path,
        };
        let default_path = format!("{ISSUER_METADATA}{}", self.issuer_path());
        let (mut document, changes) = if is_at(&settings.resource_metadata_at, RESOURCE_METADATA) {
            let document = json!({"resource": self.resource, "authorization_servers": [issuer]});
            (document, &settings.resource_metadata)
        } else if is_at(&settings.metadata_at, &default_path) {
            let document = json!({
                "issuer": issuer,
                "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"),
                "registration_endpoint": format!("{issuer}/register"),
                "revocation_endpoint": format!("{issuer}/revoke"),
                "device_authorization_endpoint": settings.device.then(|| format!("{issuer}/device")),
                "code_challenge_methods_supported": ["S256"],
                "authorization_response_iss_parameter_supported": true,
            });
            (document, &settings.metadata)
        } else {
            return Err(OAuthResponse::error(
                404,
                "not_found",
                "there is no such document",
            ));
        };
        let members = document.as_object_mut().expect("it is an object");
        members.extend(changes.clone());
        members.retain(|_, value| !value.is_null());
        Ok(OAuthResponse::json(200, document))
    }

    /// Changes settings, and with `expire` drops all of the `access` or `refresh` tokens.
    fn control(&mut self, body: &[u8]) -> Result<OAuthResponse, OAuthResponse> {
        let invalid = |error: serde_json::Error| {
            OAuthResponse::error(400, "invalid_request", &error.to_string())
        };
        let changes: BTreeMap<String, Value> = serde_json::from_slice(body).map_err(invalid)?;
        let mut settings = json!(self.settings);
        for (key, value) in changes {
            match (&*key, value.as_str()) {
                ("expire", Some("access")) => self.access_tokens.clear(),
                ("expire", Some("refresh")) => self.refresh_tokens.clear(),
                _ => settings[key] = value,
            }
        }
        self.settings = serde_json::from_value(settings).map_err(invalid)?;
        Ok(OAuthResponse::json(200, json!({})))
    }

    /// Checks a request's token. The error is a status, an error code and the needed scope.
    fn check(&mut self, request: &Request) -> Result<(), (u16, &'static str, String)> {
        let basic_scope = self.settings.scope.clone();
        let refused = |error| (401, error, basic_scope.clone());
        let header = request.header("authorization").ok_or_else(|| refused(""))?;
        let (presented_scheme, token) = header.split_once(' ').unwrap_or_default();
        let grant = self.access_tokens.get(token).cloned();
        let grant = grant.filter(|_| !self.settings.refuses_tokens);
        let grant = grant.ok_or_else(|| refused("invalid_token"))?;
        if presented_scheme != scheme(grant.key.is_some()) {
            return Err(refused("invalid_token"));
        }
        if grant.key.is_some() {
            let key = self.verify_proof(request, "server", Some(token));
            if Some(key.map_err(refused)?) != grant.key {
                return Err(refused("invalid_dpop_proof"));
            }
        }
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let tool = message["params"]["name"].as_str().unwrap_or_default();
        let needed = self.settings.tool_scopes.get(tool).unwrap_or(&basic_scope);
        let is_granted = |scope: &str| grant.scope.split(' ').any(|granted| granted == scope);
        if !needed.split_whitespace().all(is_granted) {
            return Err((403, "insufficient_scope", needed.clone()));
        }
        Ok(())
    }
}
