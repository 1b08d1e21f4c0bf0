//! An OAuth authorization server on the MCP server's own port, and the guard in front of that.

mod grants;
mod jwt;
mod settings;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};

use serde_json::{Value, json};

pub use self::settings::{OAuth, OAuthClient};
use crate::http::Request;

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const ISSUER_METADATA: &str = "/.well-known/oauth-authorization-server";
const AT_ROOT: [&str; 4] = ["/register", "/authorize", "/token", "/revoke"];

pub(crate) type Form = BTreeMap<String, String>;

pub(crate) struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Answer {
    fn json(status: u16, body: Value) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.to_string(),
        }
    }

    fn error(status: u16, code: &str, why: &str) -> Self {
        Self::json(status, json!({"error": code, "error_description": why}))
    }

    fn with(mut self, name: &'static str, value: String) -> Self {
        self.headers.push((name, value));
        self
    }
}

pub(crate) struct Authority(Mutex<State>);

#[derive(Default)]
struct State {
    settings: OAuth,
    origin: String,
    resource: String,
    /// Each with the one address that it registered.
    registered: HashMap<String, (OAuthClient, String)>,
    /// The request that led to each.
    codes: HashMap<String, Form>,
    access_tokens: HashMap<String, Grant>,
    refresh_tokens: HashMap<String, Grant>,
    /// The `jti` of every assertion and proof.
    used: HashSet<String>,
    counts: HashMap<&'static str, usize>,
}

#[derive(Clone)]
struct Grant {
    client: String,
    scope: String,
    /// The public key that its tokens are bound to.
    key: Option<Vec<u8>>,
}

/// The last part of the path of one of the authorization server's endpoints, and the parameters.
pub(crate) fn endpoint(request: &Request) -> Option<(&str, Form)> {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let name = match path.strip_prefix("/oauth/") {
        _ if path.contains("/.well-known/") => "metadata",
        Some(rest) => rest.rsplit('/').next()?,
        None => AT_ROOT.contains(&path).then(|| &path[1..])?,
    };
    if name == "register" {
        return Some((name, members(&request.body)));
    }
    let is_form = request.names("content-type", "x-www-form-urlencoded");
    let form = if is_form {
        &request.body[..]
    } else {
        query.as_bytes()
    };
    Some((name, serde_urlencoded::from_bytes(form).unwrap_or_default()))
}

/// Those of a JSON object. What is no string stays JSON.
fn members(body: &[u8]) -> Form {
    let object: BTreeMap<String, Value> = serde_json::from_slice(body).unwrap_or_default();
    let as_text = |(name, value)| match value {
        Value::String(text) => (name, text),
        other => (name, other.to_string()),
    };
    object.into_iter().map(as_text).collect()
}

impl Authority {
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

    pub(crate) fn answer(&self, endpoint: &str, form: &Form, request: &Request) -> Answer {
        let mut state = self.state();
        let is_own = (request.path).starts_with(&format!("{}/{endpoint}", state.issuer_path()));
        let outcome = match endpoint {
            "metadata" => state.metadata(&request.path),
            "control" => state.control(&request.body),
            "register" if is_own => state.register(&request.body),
            "authorize" if is_own => state.authorize(form),
            "token" if is_own => state.token(form, request),
            "revoke" if is_own => state.revoke(form, request),
            _ => Err(Answer::error(404, "not_found", "there is no such endpoint")),
        };
        outcome.unwrap_or_else(|refusal| refusal)
    }

    /// Lets a request through to the MCP server, or challenges it.
    pub(crate) fn admit(&self, request: &Request) -> Result<(), Answer> {
        let mut state = self.state();
        let Err((status, error, scope)) = state.check(request) else {
            return Ok(());
        };
        let presented = request.header("authorization").unwrap_or_default();
        let message = json!({"code": -32001, "message": format!("{error}: {presented}")});
        let answer = Answer::json(
            status,
            json!({"jsonrpc": "2.0", "id": null, "error": message}),
        );
        if state.settings.no_challenge {
            return Err(answer);
        }
        let scheme = if state.settings.dpop {
            "DPoP"
        } else {
            "Bearer"
        };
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
        let mut answer = answer.with("WWW-Authenticate", challenge);
        answer
            .headers
            .extend(state.nonce("server").map(|it| ("DPoP-Nonce", it)));
        Err(answer)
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

    /// Such as `access-token-0001`, which a script can know beforehand.
    fn next(&mut self, kind: &'static str) -> String {
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        format!("{kind}-{count:04}")
    }

    fn nonce(&self, whose: &str) -> Option<String> {
        (self.settings.nonce.as_ref()).map(|nonce| format!("{whose}-{nonce}"))
    }

    fn metadata(&self, path: &str) -> Result<Answer, Answer> {
        let (settings, issuer) = (&self.settings, self.issuer());
        if let Some(document) = settings.documents.get(path) {
            return Ok(Answer::json(200, document.clone()));
        }
        let is_at = |paths: &Option<Vec<String>>, usual: &str| match paths {
            Some(paths) => paths.iter().any(|it| it == path),
            None => usual == path,
        };
        let usual = format!("{ISSUER_METADATA}{}", self.issuer_path());
        let (mut document, changes) = if is_at(&settings.resource_metadata_at, RESOURCE_METADATA) {
            let document = json!({"resource": self.resource, "authorization_servers": [issuer]});
            (document, &settings.resource_metadata)
        } else if is_at(&settings.metadata_at, &usual) {
            let document = json!({
                "issuer": issuer,
                "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"),
                "registration_endpoint": format!("{issuer}/register"),
                "revocation_endpoint": format!("{issuer}/revoke"),
                "code_challenge_methods_supported": ["S256"],
                "authorization_response_iss_parameter_supported": true,
            });
            (document, &settings.metadata)
        } else {
            return Err(Answer::error(404, "not_found", "there is no such document"));
        };
        let members = document.as_object_mut().expect("it is an object");
        members.extend(changes.clone());
        members.retain(|_, value| !value.is_null());
        Ok(Answer::json(200, document))
    }

    /// Changes settings, and with `expire` drops all of the `access` or `refresh` tokens.
    fn control(&mut self, body: &[u8]) -> Result<Answer, Answer> {
        let invalid =
            |error: serde_json::Error| Answer::error(400, "invalid_request", &error.to_string());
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
        Ok(Answer::json(200, json!({})))
    }

    /// A refusal is a status, an error code and the scope that is needed.
    fn check(&mut self, request: &Request) -> Result<(), (u16, &'static str, String)> {
        let basic_scope = self.settings.scope.clone();
        let refused = |error| (401, error, basic_scope.clone());
        let header = request.header("authorization").ok_or_else(|| refused(""))?;
        let (scheme, token) = header.split_once(' ').unwrap_or_default();
        let grant = self.access_tokens.get(token).cloned();
        let grant = grant.filter(|_| !self.settings.refuses_tokens);
        let grant = grant.ok_or_else(|| refused("invalid_token"))?;
        if scheme
            != if grant.key.is_some() {
                "DPoP"
            } else {
                "Bearer"
            }
        {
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
        let is_granted = |scope: &str| grant.scope.split(' ').any(|it| it == scope);
        if !needed.split_whitespace().all(is_granted) {
            return Err((403, "insufficient_scope", needed.clone()));
        }
        Ok(())
    }
}
