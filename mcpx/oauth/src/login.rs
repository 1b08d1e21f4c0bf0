//! Logs a user in by an authorization code or the device flow, and out again.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use mcpx_api::{AuthState, AuthStatus};
use mcpx_wire::{Rule, rule};
use reqwest::Url;
use rmcp::transport::auth::OAuthClientConfig;
use rmcp::transport::{InMemoryStateStore, StateStore};

use crate::account::Account;
use crate::device::DeviceLogin;
use crate::endpoint::require_secure;
use crate::error::{FlowError, LoginError};
use crate::jwt;
use crate::pending::PendingLogin;
use crate::redirect::{self, Redirect};
use crate::scopes::union;
use crate::token_client::TokenClient;
use crate::token_store::StoredLogin;

/// Refuses an answer whose `state` is not that of this login.
pub(crate) const STATE: Rule = rule!("oauth.state");
/// Refuses an answer whose `iss` is another issuer's, or is promised and missing.
pub(crate) const RESPONSE_ISSUER: Rule = rule!("oauth.response-issuer");

/// A login that has begun, and waits for the user.
pub enum Flow {
    Browser(Login),
    Device(DeviceLogin),
}

/// A login that waits for the browser to come back.
pub struct Login {
    /// Where the user is to go.
    pub url: String,
    /// Whether its client was registered for an earlier login.
    pub reuses_client: bool,
    /// Whether its client is the config's, whose registration may not fit the request.
    pub has_own_client: bool,
    /// Whether the browser is sent back to this machine. If not, only a paste can end the login.
    pub returns_here: bool,
    pending: PendingLogin,
    redirect_uri: String,
    state: String,
    verifier: String,
    expects_issuer: bool,
}

/// The query parameters of a whole URL, or of its path and query.
fn parameters(address: &str) -> HashMap<String, String> {
    let base = Url::parse("http://127.0.0.1/").expect("it is a URL");
    let pairs = |url: Url| url.query_pairs().into_owned().collect();
    base.join(address).map(pairs).unwrap_or_default()
}

impl Account {
    /// The redirect port that the config fixes.
    pub fn redirect_port(&self) -> Option<u16> {
        let of_uri = || redirect::local(&self.config)?.port();
        self.config.redirect_port.or_else(of_uri)
    }

    /// The redirect port of the client that was registered before, with which it can be used again.
    pub fn registered_port(&self) -> Option<u16> {
        self.read().ok()?.client?.redirect_port
    }

    /// Begins a login that comes back to `port`. With no port, or at an issuer that has no other,
    /// it is by the device flow. `more` are scopes to ask for beyond the usual.
    pub async fn begin_login(
        self: &Arc<Self>,
        port: Option<u16>,
        more: &[String],
    ) -> Result<Flow, LoginError> {
        let login = self.prepare(self.read()?, port, more).await;
        login.map_err(|cause| self.masked(cause))
    }

    async fn prepare(
        self: &Arc<Self>,
        stored: StoredLogin,
        port: Option<u16>,
        more: &[String],
    ) -> Result<Flow, FlowError> {
        let mut found = self.discover(&stored).await?;
        let endpoint = &found.metadata.authorization_endpoint;
        let device_endpoint = found.device_endpoint().map(str::to_owned);
        let port = port.filter(|_| !endpoint.is_empty() || device_endpoint.is_none());
        let redirect = port.map(|port| Redirect::new(&self.config, port));
        if redirect.is_some() {
            require_secure(&self.url, "authorization endpoint", endpoint)?;
            found.check_pkce(self.config.assumes_pkce)?;
        } else if device_endpoint.is_none() {
            return Err(FlowError::NoDeviceFlow(found.issuer.id));
        }

        // A step up keeps what was there. Otherwise the config's scopes, if any, are all.
        let is_step_up = !(stored.lacking.is_empty() && more.is_empty());
        let is_same_issuer = matches!(&stored.issuer, Some(old) if old.id == found.issuer.id);
        let keeps = is_same_issuer && (is_step_up || self.config.scopes.is_none());
        let kept = if keeps { &stored.requested[..] } else { &[] };
        let scopes = union([kept, &found.scopes[..], &stored.lacking[..], more]);
        let names: Vec<_> = scopes.iter().map(String::as_str).collect();

        let pending = PendingLogin {
            client: found
                .client(self, &stored, redirect.as_ref(), &names)
                .await?,
            account: self.clone(),
            issuer: found.issuer.clone(),
            scopes: scopes.clone(),
            dpop_key: found.uses_dpop.then(jwt::new_dpop_key),
        };
        let Some(Redirect { uri, .. }) = redirect else {
            let endpoint = device_endpoint.expect("it was checked above");
            return Ok(Flow::Device(DeviceLogin::begin(pending, &endpoint).await?));
        };
        let client = &pending.client;
        let (states, manager) = (InMemoryStateStore::new(), &mut found.manager);
        manager.set_state_store(states.clone());
        manager.configure_client(OAuthClientConfig::new(&client.id, &uri))?;
        let url = manager.get_authorization_url(&names).await?;
        let state = parameters(&url).remove("state").unwrap_or_default();
        let begun = states.load(&state).await?;
        Ok(Flow::Browser(Login {
            url: self.with_own_parameters(&url),
            verifier: begun.expect("rmcp has just stored it").pkce_verifier,
            expects_issuer: found.supports("authorization_response_iss_parameter_supported"),
            reuses_client: client.redirect_port.is_some() && stored.client.as_ref() == Some(client),
            has_own_client: self.config.client_id.is_some(),
            returns_here: self.config.redirect_uri.is_none()
                || redirect::local(&self.config).is_some(),
            redirect_uri: uri,
            pending,
            state,
        }))
    }

    /// The authorization request with the config's parameters, and less any that it leaves out.
    fn with_own_parameters(&self, request: &str) -> String {
        let mut url = Url::parse(request).expect("rmcp has made it from a URL");
        let mut pairs: Vec<_> = url.query_pairs().into_owned().collect();
        pairs.retain(|(name, _)| !(self.config.omits_resource && name == "resource"));
        pairs.extend(self.config.params.iter().cloned());
        url.query_pairs_mut().clear().extend_pairs(pairs);
        url.into()
    }

    /// Gets a new token by client credentials.
    pub async fn log_in_as_machine(self: &Arc<Self>, more: &[String]) -> Result<(), LoginError> {
        let renewed = self.renew(self.read()?.grant, more.to_vec()).await;
        renewed.map(drop).map_err(|cause| self.masked(cause))
    }

    /// Forgets the tokens and the client. Gives the error if the issuer was not told.
    pub async fn log_out(&self) -> Result<Option<LoginError>, LoginError> {
        let locked = self.lock().await?;
        let stored = self.read().unwrap_or_default();
        locked.remove().map_err(|cause| self.masked(cause))?;
        drop(locked);
        let (Some(issuer), Some(client), Some(grant)) =
            (&stored.issuer, &stored.client, &stored.grant)
        else {
            return Ok(None);
        };
        let token_client = TokenClient::new(self, issuer, client, None);
        let error = token_client.revoke(grant).await.err();
        Ok(error.map(|error| self.masked(error)))
    }

    /// The login's status, from the file alone. The caller names the server.
    pub fn status(&self) -> Result<AuthStatus, LoginError> {
        let stored = self.read()?;
        let is_oauth = self.remote.auth.is_some() || stored != StoredLogin::default();
        let state = match &stored.grant {
            Some(grant) if !grant.is_alive() && !self.is_machine() => AuthState::Expired,
            Some(_) if !stored.lacking.is_empty() => AuthState::NeedsScope,
            Some(_) => AuthState::LoggedIn,
            None if is_oauth && !self.is_machine() => AuthState::LoggedOut,
            None if is_oauth => AuthState::Configured,
            None => AuthState::NotAsked,
        };
        let grant = stored.grant.as_ref();
        let end = grant.and_then(|grant| i64::try_from(grant.expires_ms? / 1000).ok());
        let mask = |scopes: &[String]| scopes.iter().map(|scope| self.mask(scope)).collect();
        Ok(AuthStatus {
            kind: is_oauth.then(|| "oauth".to_owned()),
            logged_in: matches!(state, AuthState::LoggedIn | AuthState::NeedsScope),
            state,
            issuer: stored.issuer.as_ref().map(|issuer| self.mask(&issuer.id)),
            scopes: grant.map(|grant| mask(&grant.scopes)).unwrap_or_default(),
            missing_scopes: mask(&stored.lacking),
            expires_at: end.and_then(|end| Some(Timestamp::from_second(end).ok()?.to_string())),
            renewable: self.can_renew(grant),
            dpop: grant.is_some_and(|grant| grant.is_bound),
            ..AuthStatus::default()
        })
    }
}

impl Login {
    /// Whether the address that the browser was sent to is the answer to this login.
    pub fn is_answered_by(&self, address: &str) -> bool {
        !STATE.refuses(parameters(address).get("state") != Some(&self.state))
    }

    pub async fn finish(&self, address: &str) -> Result<(), LoginError> {
        let redeemed = self.redeem(address).await;
        redeemed.map_err(|cause| self.pending.account.masked(cause))
    }

    async fn redeem(&self, address: &str) -> Result<(), FlowError> {
        let (mut answer, issuer) = (parameters(address), &self.pending.issuer);
        let (id, refuse) = (&issuer.id, |cause| Err(FlowError::Answer(cause)));
        if !(answer.contains_key("code") || answer.contains_key("error")) {
            let start = &self.redirect_uri;
            return refuse(format!(
                "the answer has no `code`: it must be the whole address that begins with {start}"
            ));
        }
        if !self.is_answered_by(address) {
            return refuse(
                "that address is not the answer to this login: its `state` differs".into(),
            );
        }
        // This comes first, since not even an error is believed from another.
        let named = answer.get("iss");
        let is_foreign = named.map_or(self.expects_issuer, |named| *named != issuer.id);
        if RESPONSE_ISSUER.refuses(is_foreign) {
            return refuse(format!("the answer does not name its issuer as {id}"));
        }
        if let Some(error) = answer.get("error") {
            let detail = match answer.get("error_description") {
                Some(text) => format!("{error}: {text}"),
                None => error.clone(),
            };
            let issuer = id.clone();
            return Err(FlowError::Refused { issuer, detail });
        }
        let form = vec![
            ("grant_type", "authorization_code".to_owned()),
            ("code", answer.remove("code").unwrap_or_default()),
            ("code_verifier", self.verifier.clone()),
            ("redirect_uri", self.redirect_uri.clone()),
        ];
        self.pending.redeem(form).await
    }
}
