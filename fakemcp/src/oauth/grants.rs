//! The endpoints that register clients, and that give and take back codes and tokens.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::jwt::hash;
use super::{Answer, Form, Grant, OAuthClient, State};
use crate::http::Request;

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

fn field<'a>(form: &'a Form, name: &str) -> &'a str {
    form.get(name).map_or("", String::as_str)
}

fn require(holds: bool, code: &str, why: &str) -> Result<(), Answer> {
    holds
        .then_some(())
        .ok_or_else(|| Answer::error(400, code, why))
}

/// The id and the secret in a `Basic` header, each of which is form-encoded.
fn basic(request: &Request) -> Option<(String, String)> {
    let encoded = request.header("authorization")?.strip_prefix("Basic ")?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let mut pairs: Vec<(String, String)> =
        serde_urlencoded::from_str(&pair.replacen(':', "=", 1)).ok()?;
    pairs.pop()
}

impl State {
    fn client(&self, id: &str) -> Result<OAuthClient, Answer> {
        let known = (self.settings.clients.get(id)).or(self.registered.get(id).map(|it| &it.0));
        (known.cloned()).ok_or_else(|| Answer::error(401, "invalid_client", "it is not known"))
    }

    pub(super) fn register(&mut self, body: &[u8]) -> Result<Answer, Answer> {
        if let Some(code) = &self.settings.registration_error {
            return Err(Answer::error(400, code, "no such client is taken here"));
        }
        let mut wish: Value = serde_json::from_slice(body).unwrap_or_default();
        let address = wish["redirect_uris"][0]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        require(!address.is_empty(), "invalid_redirect_uri", "there is none")?;
        let (id, secret) = (self.next("client"), self.next("client-secret"));
        wish["client_id"] = id.clone().into();
        wish["client_secret"] = secret.clone().into();
        wish["token_endpoint_auth_method"] = "client_secret_post".into();
        let client = OAuthClient {
            secret: Some(secret),
            public_key: None,
        };
        self.registered.insert(id, (client, address));
        Ok(Answer::json(201, wish))
    }

    /// The user agrees at once.
    pub(super) fn authorize(&mut self, form: &Form) -> Result<Answer, Answer> {
        let (id, address) = (field(form, "client_id"), field(form, "redirect_uri"));
        self.client(id)?;
        let is_own = self.registered.get(id).is_none_or(|it| it.1 == address);
        require(
            is_own && address.starts_with("http://127.0.0.1:"),
            "invalid_request",
            "redirect_uri",
        )?;
        require(
            field(form, "response_type") == "code",
            "invalid_request",
            "response_type",
        )?;
        require(
            field(form, "code_challenge_method") == "S256",
            "invalid_request",
            "PKCE",
        )?;
        require(
            field(form, "resource") == self.resource,
            "invalid_target",
            "resource",
        )?;
        let (code, issuer) = (self.next("authorization-code"), self.issuer());
        let answer = [
            ("code", &*code),
            ("state", field(form, "state")),
            ("iss", &*issuer),
        ];
        let query = serde_urlencoded::to_string(answer).expect("they are pairs of text");
        self.codes.insert(code, form.clone());
        Ok(Answer::json(302, json!({})).with("Location", format!("{address}?{query}")))
    }

    /// Gives the client's id, and whether it has proved it.
    fn authenticate(&mut self, form: &Form, request: &Request) -> Result<(String, bool), Answer> {
        let posted = || {
            (
                field(form, "client_id").into(),
                field(form, "client_secret").into(),
            )
        };
        let (id, secret) = basic(request).unwrap_or_else(posted);
        let client = self.client(&id)?;
        let is_right = match (&client.secret, &client.public_key) {
            (Some(own), _) => *own == secret,
            (None, Some(key)) => {
                field(form, "client_assertion_type") == ASSERTION_TYPE
                    && self.is_asserted(&id, key, field(form, "client_assertion"))
            }
            (None, None) => return Ok((id, false)),
        };
        (is_right.then_some((id, true)))
            .ok_or_else(|| Answer::error(401, "invalid_client", "its credentials are wrong"))
    }

    pub(super) fn token(&mut self, form: &Form, request: &Request) -> Result<Answer, Answer> {
        if let Some(status) = self.settings.token_status {
            let all = format!(
                "{form:?} {:?} {:?}",
                request.header("authorization"),
                basic(request)
            );
            return Err(Answer::error(status, "server_error", &all));
        }
        if let Some(elsewhere) = self.settings.token_redirect.clone() {
            return Err(Answer::json(307, json!({})).with("Location", elsewhere));
        }
        let (client, is_proved) = self.authenticate(form, request)?;
        let key = (self.settings.dpop).then(|| self.verify_proof(request, "issuer", None));
        let key = key.transpose().map_err(|code| {
            let nonce = self.nonce("issuer").unwrap_or_default();
            Answer::error(400, code, "the proof will not do").with("DPoP-Nonce", nonce)
        })?;
        require(
            field(form, "resource") == self.resource,
            "invalid_target",
            "resource",
        )?;
        let kind = field(form, "grant_type");
        let scope = match kind {
            "authorization_code" => {
                let asked = self.codes.remove(field(form, "code")).unwrap_or_default();
                let is_right = field(&asked, "client_id") == client
                    && field(&asked, "redirect_uri") == field(form, "redirect_uri")
                    && field(&asked, "code_challenge") == hash(field(form, "code_verifier"));
                require(
                    is_right,
                    "invalid_grant",
                    "the code, its address or its verifier",
                )?;
                field(&asked, "scope").to_owned()
            }
            "refresh_token" => {
                let token = field(form, "refresh_token");
                let old = self.refresh_tokens.remove(token);
                let old = old.filter(|old| old.client == client && old.key == key);
                let why = format!("{token} is spent or unknown");
                (old.ok_or_else(|| Answer::error(400, "invalid_grant", &why))?).scope
            }
            _ => {
                require(
                    kind == "client_credentials" && is_proved,
                    "unauthorized_client",
                    kind,
                )?;
                field(form, "scope").to_owned()
            }
        };
        Ok(self.issue(Grant { client, scope, key }, kind != "client_credentials"))
    }

    fn issue(&mut self, grant: Grant, is_renewable: bool) -> Answer {
        let token = self.next("access-token");
        let kind = if grant.key.is_some() {
            "DPoP"
        } else {
            "Bearer"
        };
        let mut answer = json!({"access_token": token, "token_type": kind, "expires_in": 3600, "scope": grant.scope});
        if is_renewable {
            let token = self.next("refresh-token");
            answer["refresh_token"] = token.clone().into();
            self.refresh_tokens.insert(token, grant.clone());
        }
        self.access_tokens.insert(token, grant);
        for (key, value) in &self.settings.token_answer {
            answer[key] = value.clone();
        }
        Answer::json(200, answer)
    }

    pub(super) fn revoke(&mut self, form: &Form, request: &Request) -> Result<Answer, Answer> {
        self.authenticate(form, request)?;
        self.refresh_tokens.remove(field(form, "token"));
        self.access_tokens.remove(field(form, "token"));
        Ok(Answer::json(200, json!({})))
    }
}
