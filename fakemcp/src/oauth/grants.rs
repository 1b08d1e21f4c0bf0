//! The registration, authorization, device, token and revocation endpoints.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::jwt::hash;
use super::{Form, Grant, OAuthResponse, State, scheme};
use crate::request::Request;
use crate::script::OAuthClient;

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

fn field<'a>(form: &'a Form, name: &str) -> &'a str {
    form.get(name).map_or("", String::as_str)
}

/// Fails with status 400 and this OAuth error code, unless the condition holds.
fn require(condition: bool, code: &str, description: &str) -> Result<(), OAuthResponse> {
    if !condition {
        return Err(OAuthResponse::error(400, code, description));
    }
    Ok(())
}

/// Requires that a parameter has this value, and names the parameter if it has not.
fn require_field(form: &Form, name: &str, value: &str, code: &str) -> Result<(), OAuthResponse> {
    require(field(form, name) == value, code, name)
}

/// The id and the secret in a `Basic` header, each of which is form-encoded.
fn basic_credentials(request: &Request) -> Option<(String, String)> {
    let encoded = request.header("authorization")?.strip_prefix("Basic ")?;
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let mut pairs: Vec<(String, String)> =
        serde_urlencoded::from_str(&pair.replacen(':', "=", 1)).ok()?;
    pairs.pop()
}

impl State {
    fn client(&self, id: &str) -> Result<OAuthClient, OAuthResponse> {
        let registered = self.registered.get(id).map(|(client, _)| client);
        let known = self.settings.clients.get(id).or(registered).cloned();
        known.ok_or_else(|| OAuthResponse::error(401, "invalid_client", "it is not known"))
    }

    pub(super) fn register(&mut self, body: &[u8]) -> Result<OAuthResponse, OAuthResponse> {
        if let Some(code) = &self.settings.registration_error {
            return Err(OAuthResponse::error(
                400,
                code,
                "no such client is taken here",
            ));
        }
        let mut metadata: Value = serde_json::from_slice(body).unwrap_or_default();
        let redirect_uri = metadata["redirect_uris"][0].as_str();
        let redirect_uri = redirect_uri.unwrap_or_default().to_owned();
        require(
            !redirect_uri.is_empty() || metadata["grant_types"][0] == DEVICE_GRANT,
            "invalid_redirect_uri",
            "there is none",
        )?;
        let id = self.next_id("client");
        let secret = self.next_id("client-secret");
        metadata["client_id"] = id.clone().into();
        metadata["client_secret"] = secret.clone().into();
        metadata["token_endpoint_auth_method"] = "client_secret_post".into();
        let client = OAuthClient {
            secret: Some(secret),
            public_key: None,
        };
        self.registered.insert(id, (client, redirect_uri));
        Ok(OAuthResponse::json(201, metadata))
    }

    /// Handles an authorization request, as if the user consented at once.
    pub(super) fn authorize(&mut self, form: &Form) -> Result<OAuthResponse, OAuthResponse> {
        let id = field(form, "client_id");
        let redirect_uri = field(form, "redirect_uri");
        self.client(id)?;
        let registered = self.registered.get(id);
        let is_allowed = registered.is_none_or(|(_, uri)| uri == redirect_uri)
            && ["http://127.0.0.1:", "http://localhost:", "https://"]
                .iter()
                .any(|start| redirect_uri.starts_with(start));
        require(is_allowed, "invalid_request", "redirect_uri")?;
        require_field(form, "response_type", "code", "invalid_request")?;
        let has_pkce = field(form, "code_challenge_method") == "S256";
        require(has_pkce, "invalid_request", "PKCE")?;
        self.require_resource(form)?;
        let code = self.next_id("authorization-code");
        let issuer = self.issuer();
        let response = [
            ("code", &*code),
            ("state", field(form, "state")),
            ("iss", &*issuer),
        ];
        let query = serde_urlencoded::to_string(response).expect("they are pairs of text");
        self.codes.insert(code, form.clone());
        Ok(OAuthResponse::json(302, json!({})).with("Location", format!("{redirect_uri}?{query}")))
    }

    fn require_resource(&self, form: &Form) -> Result<(), OAuthResponse> {
        let is_named = field(form, "resource") == self.resource;
        require(
            is_named || self.settings.ignores_resource,
            "invalid_target",
            "resource",
        )
    }

    /// Begins a device flow. Its user's code is its device code in capitals.
    pub(super) fn authorize_device(
        &mut self,
        form: &Form,
        request: &Request,
    ) -> Result<OAuthResponse, OAuthResponse> {
        self.authenticate(form, request)?;
        self.require_resource(form)?;
        let code = self.next_id("device-code");
        self.unconfirmed.insert(code.clone(), form.clone());
        let answer = json!({
            "device_code": code,
            "user_code": code.to_uppercase(),
            "verification_uri": format!("{}/confirm", self.issuer()),
            "expires_in": 600,
            "interval": 0,
        });
        Ok(OAuthResponse::json(200, answer))
    }

    /// Takes the user's code, with consent unless there is a parameter `deny`.
    pub(super) fn confirm_device(&mut self, form: &Form) -> Result<OAuthResponse, OAuthResponse> {
        let code = field(form, "user_code").to_lowercase();
        let unknown = OAuthResponse::error(400, "invalid_request", "user_code");
        let begun = self.unconfirmed.remove(&code).ok_or(unknown)?;
        if !form.contains_key("deny") {
            self.codes.insert(code, begun);
        }
        Ok(OAuthResponse::json(200, json!({})))
    }

    /// Returns the client's id, and whether the client authenticated.
    fn authenticate(
        &mut self,
        form: &Form,
        request: &Request,
    ) -> Result<(String, bool), OAuthResponse> {
        let posted = ["client_id", "client_secret"].map(|name| field(form, name).to_owned());
        let (id, secret) = basic_credentials(request).unwrap_or(posted.into());
        let client = self.client(&id)?;
        let is_valid = match (&client.secret, &client.public_key) {
            (Some(own), _) => *own == secret,
            (None, Some(key)) => {
                field(form, "client_assertion_type") == ASSERTION_TYPE
                    && self.verify_assertion(&id, key, field(form, "client_assertion"))
            }
            (None, None) => return Ok((id, false)),
        };
        let refusal = OAuthResponse::error(401, "invalid_client", "its credentials are wrong");
        is_valid.then_some((id, true)).ok_or(refusal)
    }

    pub(super) fn token(
        &mut self,
        form: &Form,
        request: &Request,
    ) -> Result<OAuthResponse, OAuthResponse> {
        if let Some(status) = self.settings.token_status {
            let authorization = request.header("authorization");
            let quoted = format!(
                "{form:?} {authorization:?} {:?}",
                basic_credentials(request)
            );
            return Err(OAuthResponse::error(status, "server_error", &quoted));
        }
        if let Some(location) = self.settings.token_redirect.clone() {
            return Err(OAuthResponse::json(307, json!({})).with("Location", location));
        }
        let (client, is_authenticated) = self.authenticate(form, request)?;
        let needs_proof = self.settings.dpop;
        let key = needs_proof.then(|| self.verify_proof(request, "issuer", None));
        let key = key.transpose().map_err(|code| {
            let nonce = self.nonce("issuer").unwrap_or_default();
            OAuthResponse::error(400, code, "the proof will not do").with("DPoP-Nonce", nonce)
        })?;
        self.require_resource(form)?;
        let kind = field(form, "grant_type");
        let scope = match kind {
            "authorization_code" => {
                let authorization = self.codes.remove(field(form, "code")).unwrap_or_default();
                let is_valid = field(&authorization, "client_id") == client
                    && field(&authorization, "redirect_uri") == field(form, "redirect_uri")
                    && field(&authorization, "code_challenge")
                        == hash(field(form, "code_verifier"));
                let description = "the code, its address or its verifier";
                require(is_valid, "invalid_grant", description)?;
                field(&authorization, "scope").to_owned()
            }
            DEVICE_GRANT => {
                let code = field(form, "device_code");
                require(
                    !self.unconfirmed.contains_key(code),
                    "authorization_pending",
                    code,
                )?;
                let denied = OAuthResponse::error(400, "access_denied", code);
                field(&self.codes.remove(code).ok_or(denied)?, "scope").to_owned()
            }
            "refresh_token" => {
                let token = field(form, "refresh_token");
                let old = self.refresh_tokens.remove(token);
                let old = old.filter(|old| old.client == client && old.key == key);
                let reason = format!("{token} is spent or unknown");
                old.ok_or(OAuthResponse::error(400, "invalid_grant", &reason))?
                    .scope
            }
            _ => {
                let is_allowed = kind == "client_credentials" && is_authenticated;
                require(is_allowed, "unauthorized_client", kind)?;
                field(form, "scope").to_owned()
            }
        };
        Ok(self.issue(Grant { client, scope, key }, kind != "client_credentials"))
    }

    fn issue(&mut self, grant: Grant, is_renewable: bool) -> OAuthResponse {
        let token = self.next_id("access-token");
        let kind = scheme(grant.key.is_some());
        let mut response = json!({"access_token": token, "token_type": kind, "expires_in": 3600, "scope": grant.scope});
        if is_renewable {
            let token = self.next_id("refresh-token");
            response["refresh_token"] = token.clone().into();
            self.refresh_tokens.insert(token, grant.clone());
        }
        self.access_tokens.insert(token, grant);
        for (key, value) in &self.settings.token_answer {
            response[key] = value.clone();
        }
        OAuthResponse::json(200, response)
    }

    pub(super) fn revoke(
        &mut self,
        form: &Form,
        request: &Request,
    ) -> Result<OAuthResponse, OAuthResponse> {
        self.authenticate(form, request)?;
        self.refresh_tokens.remove(field(form, "token"));
        self.access_tokens.remove(field(form, "token"));
        Ok(OAuthResponse::json(200, json!({})))
    }
}
