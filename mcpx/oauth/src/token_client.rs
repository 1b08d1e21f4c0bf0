//! Asks an authorization server for tokens, and gives them back.

use mcpx_http::sensitive;
use mcpx_secrets::{basic, encodings, escape};
use mcpx_store::Mask;
use mcpx_wire::{Rule, rule};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use serde_json::Value;

use crate::account::Account;
use crate::challenge::{self, NONCE_WANTED};
use crate::endpoint::{self, Answer, require_secure};
use crate::error::FlowError;
use crate::jwt::{self, Key};
use crate::scopes::words;
use crate::token_store::{Client, Grant, Issuer, LoginId, now_ms};

/// Refuses a token that is bound to no key while `auth.dpop` is true.
pub(crate) const DPOP_REQUIRED: Rule = rule!("oauth.dpop-required");

const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const BY_HEADER: &str = "client_secret_basic";
const BY_FORM: &str = "client_secret_post";
const SECRET_FIELDS: [&str; 5] = [
    "client_assertion",
    "code",
    "code_verifier",
    "device_code",
    "token",
];

pub(crate) type Form<'a> = Vec<(&'a str, String)>;

/// A client of one issuer's token and revocation endpoints.
pub(crate) struct TokenClient<'a> {
    account: &'a Account,
    issuer: &'a Issuer,
    client: &'a Client,
    dpop_key: Option<String>,
}

impl<'a> TokenClient<'a> {
    pub(crate) fn new(
        account: &'a Account,
        issuer: &'a Issuer,
        client: &'a Client,
        dpop_key: Option<String>,
    ) -> Self {
        Self {
            account,
            issuer,
            client,
            dpop_key,
        }
    }

    /// The parameter that names the server, unless the config leaves it out.
    pub(crate) fn resource(&self) -> Option<(&'static str, String)> {
        let is_sent = !self.account.config.omits_resource;
        is_sent.then(|| ("resource", self.issuer.resource.clone()))
    }

    /// The parameters with which a client asks for a new grant: the scopes, and the config's own.
    pub(crate) fn wishes(&self, scopes: &[String]) -> Form<'a> {
        let params = self.account.config.params.iter();
        let mut form: Form<'a> = params
            .map(|(name, value)| (&**name, value.clone()))
            .collect();
        form.extend((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
        form
    }

    /// Asks for a token. `scopes` are what the grant has if the answer names none.
    pub(crate) async fn obtain(
        &self,
        mut form: Form<'_>,
        scopes: &[String],
    ) -> Result<Grant, FlowError> {
        form.extend(self.resource());
        let (url, issued_ms) = (&self.issuer.token_endpoint, now_ms());
        let json = match self.post(url, &form).await {
            Err(error) if error.code() == Some(NONCE_WANTED) => self.post(url, &form).await,
            outcome => outcome,
        }?;
        let text = |key: &str| Some(json[key].as_str()?.to_owned()).filter(|text| !text.is_empty());
        let gave = |what: &str| FlowError::Answer(format!("{} gave {what}", self.issuer.id));
        let access_token = text("access_token").filter(|token| sensitive(token).is_some());
        let access_token = access_token.ok_or_else(|| gave("no usable access token"))?;
        let is_bound = text("token_type").is_some_and(|kind| kind.eq_ignore_ascii_case("dpop"));
        if DPOP_REQUIRED.refuses(self.account.config.dpop == Some(true) && !is_bound) {
            return Err(gave("a token that is bound to no key, despite `auth.dpop`"));
        }
        let seconds = json["expires_in"].as_f64();
        let seconds = seconds.or_else(|| text("expires_in")?.parse().ok());
        // Some issuers say 0 of a token that has no end.
        let seconds = seconds.filter(|seconds| *seconds > 0.0);
        let life_ms = seconds.map(|seconds| (seconds * 1000.0) as u64);
        let granted = text("scope").as_deref().map(words);
        Ok(Grant {
            login: LoginId(jwt::random_id()),
            access_token,
            refresh_token: text("refresh_token"),
            issued_ms,
            expires_ms: life_ms.map(|life| issued_ms.saturating_add(life)),
            scopes: granted.unwrap_or_else(|| scopes.to_vec()),
            dpop_key: self.dpop_key.clone(),
            is_bound,
        })
    }

    /// Revokes a grant's tokens, if the issuer has an endpoint for that.
    pub(crate) async fn revoke(&self, grant: &Grant) -> Result<(), FlowError> {
        let Some(endpoint) = &self.issuer.revocation_endpoint else {
            return Ok(());
        };
        let form = |token: &String| vec![("token", token.clone())];
        let first = grant.refresh_token.as_ref().unwrap_or(&grant.access_token);
        self.post(endpoint, &form(first)).await?;
        // Some issuers end it with the refresh token, some cannot end it, and the rest must be asked.
        if grant.refresh_token.is_some() {
            let _ = self.post(endpoint, &form(&grant.access_token)).await;
        }
        Ok(())
    }

    pub(crate) async fn post(&self, endpoint: &str, form: &Form<'_>) -> Result<Value, FlowError> {
        let url = require_secure(&self.account.url, "OAuth endpoint", endpoint)?;
        let (mut form, mut headers) = (form.clone(), self.headers(&url));
        let pair = self.authenticate(&mut form)?;
        if let Some(pair) = &pair {
            headers.extend(sensitive(&format!("Basic {pair}")).map(|value| (AUTHORIZATION, value)));
        }
        let field = |(name, value): &(&str, String)| format!("{}={}", escape(name), escape(value));
        let fields: Vec<_> = form.iter().map(field).collect();
        let answer = endpoint::fetch(Method::POST, &url, headers, fields.join("&").into()).await?;
        if let Some(nonce) = challenge::nonce(answer.headers()) {
            *self.account.issuer_nonce.lock().unwrap() = Some(nonce);
        }
        form.retain(|(name, _)| SECRET_FIELDS.contains(name));
        form.extend(pair.map(|pair| ("client_secret", pair)));
        let mask = Mask::of(form.iter().flat_map(|(name, value)| encodings(name, value)));
        self.read(&answer, &mask)
    }

    /// Reads an endpoint's answer. `request_secrets` has the secrets that only this request held.
    fn read(&self, answer: &Answer, request_secrets: &Mask) -> Result<Value, FlowError> {
        let json: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let (status, code) = (answer.status(), json["error"].as_str().unwrap_or_default());
        if status.is_success() && code.is_empty() {
            return Ok(json);
        }
        let mut detail = String::new();
        for said in ["error", "error_description"].map(|key| json[key].as_str()) {
            detail.extend(said.map(|said| format!(": {said}")));
        }
        Err(FlowError::Denied {
            issuer: self.issuer.id.clone(),
            status,
            code: code.to_owned(),
            detail: request_secrets.apply(&detail),
        })
    }

    fn headers(&self, url: &Url) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let form = HeaderValue::from_static("application/x-www-form-urlencoded");
        headers.insert(CONTENT_TYPE, form);
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let nonce = self.account.issuer_nonce.lock().unwrap().clone();
        let prove = |key: &String| sensitive(&jwt::proof(key, (&Method::POST, url), nonce, None)?);
        if let Some(proof) = self.dpop_key.as_ref().and_then(prove) {
            headers.insert("dpop", proof);
        }
        headers
    }

    /// Says who the client is in the form, or else gives the credentials for a `Basic` header.
    fn authenticate(&self, form: &mut Form<'_>) -> Result<Option<String>, FlowError> {
        let (config, client) = (&self.account.config, self.client);
        let offers = |method: &&str| self.issuer.methods.iter().any(|offered| offered == method);
        let offered = [BY_HEADER, BY_FORM].into_iter().find(offers);
        let unused = (client.secret.is_some() && offers(&"none")).then_some("none");
        let usual = offered.or(unused).unwrap_or(BY_HEADER);
        let method = client.method.as_deref().unwrap_or(usual);
        let secret = config.client_secret.as_ref().or(client.secret.as_ref());
        let is_configured = client.redirect_port.is_none();
        let key = config.private_key.as_ref().filter(|_| is_configured);
        match (key, secret) {
            (Some(key), _) => {
                let key_id = config.key_id.as_deref();
                let assertion = Key::load(key)?.assertion(key_id, &client.id, &self.issuer.id);
                form.push(("client_assertion_type", ASSERTION_TYPE.to_owned()));
                form.push(("client_assertion", assertion));
            }
            (None, Some(secret)) if method == BY_HEADER => {
                return Ok(Some(basic(&escape(&client.id), &escape(secret))));
            }
            (None, Some(secret)) if method == BY_FORM => {
                form.push(("client_secret", secret.clone()));
            }
            _ => {}
        }
        form.push(("client_id", client.id.clone()));
        Ok(None)
    }
}
