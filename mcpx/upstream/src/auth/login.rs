//! Logs a user in by an authorization code, and out again.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use mcpx_api::{AuthState, AuthStatus};
use mcpx_wire::Rule;
use reqwest::Url;
use rmcp::transport::auth::OAuthClientConfig;
use rmcp::transport::{InMemoryStateStore, StateStore};

use super::account::Account;
use super::discovery::explain;
use super::token::Dealing;
use super::vault::{Client, Issuer, Stored};
use super::web::secure;
use super::{jwt, union};

/// Refuses an answer whose `state` is not that of this login.
pub(crate) const STATE: Rule = Rule("oauth.state");
/// Refuses an answer whose `iss` is another issuer's, or is promised and missing.
pub(crate) const RESPONSE_ISSUER: Rule = Rule("oauth.response-issuer");

/// A login that waits for the user.
pub struct Login {
    /// Where the user is to go.
    pub url: String,
    /// Its client was registered for an earlier login.
    pub reuses_client: bool,
    account: Arc<Account>,
    issuer: Issuer,
    client: Client,
    redirect_uri: String,
    scopes: Vec<String>,
    state: String,
    verifier: String,
    promises_issuer: bool,
    uses_dpop: bool,
}

/// Of a whole URL, or of its path and query.
fn parameters(address: &str) -> HashMap<String, String> {
    let base = Url::parse("http://127.0.0.1/").expect("it is a URL");
    let pairs = |url: Url| url.query_pairs().into_owned().collect();
    base.join(address).map(pairs).unwrap_or_default()
}

impl Account {
    /// The one that the config fixes.
    pub fn redirect_port(&self) -> Option<u16> {
        self.config.redirect_port
    }

    /// With this one, the client that was registered before can be used again.
    pub fn registered_port(&self) -> Option<u16> {
        self.read().ok()?.client?.redirect_port
    }

    /// `more` are scopes to ask for beyond the usual.
    pub async fn begin_login(
        self: &Arc<Self>,
        port: u16,
        more: &[String],
    ) -> Result<Login, String> {
        (self.prepare(port, more).await).map_err(|cause| self.shown(&cause))
    }

    async fn prepare(self: &Arc<Self>, port: u16, more: &[String]) -> Result<Login, String> {
        let stored = self.read()?;
        let mut found = self.discover(&stored).await?;
        let endpoint = &found.metadata.authorization_endpoint;
        secure(&self.url, "authorization endpoint", endpoint)?;
        found.check_pkce(self.config.assumes_pkce)?;

        // A step up keeps what was there. Otherwise the config's scopes, if any, are all.
        let is_step_up = !(stored.lacking.is_empty() && more.is_empty());
        let is_same_issuer = (stored.issuer.as_ref()).is_some_and(|it| it.id == found.issuer.id);
        let keeps = is_same_issuer && (is_step_up || self.config.scopes.is_none());
        let kept = if keeps { &stored.requested[..] } else { &[] };
        let scopes = union([kept, &found.scopes[..], &stored.lacking[..], more]);
        let names = Vec::from_iter(scopes.iter().map(String::as_str));

        let redirect_uri = format!("http://127.0.0.1:{port}/callback");
        let client = found.client(self, &stored, (port, &redirect_uri), &names);
        let client = client.await?;
        let (states, manager) = (InMemoryStateStore::new(), &mut found.manager);
        manager.set_state_store(states.clone());
        (manager.configure_client(OAuthClientConfig::new(&client.id, &redirect_uri)))
            .map_err(explain)?;
        let url = (manager.get_authorization_url(&names).await).map_err(explain)?;
        let state = parameters(&url).remove("state").unwrap_or_default();
        let begun = states.load(&state).await.map_err(explain)?;
        Ok(Login {
            verifier: begun.expect("rmcp has just stored it").pkce_verifier,
            promises_issuer: found.promises("authorization_response_iss_parameter_supported"),
            reuses_client: client.redirect_port.is_some()
                && stored.client.as_ref() == Some(&client),
            uses_dpop: found.uses_dpop,
            issuer: found.issuer,
            account: self.clone(),
            url,
            client,
            redirect_uri,
            scopes,
            state,
        })
    }

    /// Gets a new token by client credentials.
    pub async fn log_in_as_machine(self: &Arc<Self>, more: &[String]) -> Result<(), String> {
        let renewed = self.renew(self.read()?.grant, more.to_vec()).await;
        renewed.map(drop).map_err(|error| format!("it {error}"))
    }

    /// Forgets the tokens and the client. Gives the reason if the issuer was not told.
    pub async fn log_out(&self) -> Result<Option<String>, String> {
        let locked = self.vault.lock().await?;
        let stored = self.read().unwrap_or_default();
        locked.remove()?;
        drop(locked);
        let (Some(issuer), Some(client), Some(grant)) =
            (&stored.issuer, &stored.client, &stored.grant)
        else {
            return Ok(None);
        };
        let dealing = Dealing {
            account: self,
            issuer,
            client,
            dpop_key: None,
        };
        let denial = dealing.revoke(grant).await.err();
        Ok(denial.map(|denial| self.shown(&denial.text)))
    }

    /// From the file alone. The caller names the server.
    pub fn status(&self) -> Result<AuthStatus, String> {
        let stored = self.read()?;
        let is_oauth = self.remote.auth.is_some() || stored != Stored::default();
        let state = match &stored.grant {
            Some(grant) if !grant.is_alive() && !self.is_machine() => AuthState::Expired,
            Some(_) if !stored.lacking.is_empty() => AuthState::NeedsScope,
            Some(_) => AuthState::LoggedIn,
            None if is_oauth && !self.is_machine() => AuthState::LoggedOut,
            None if is_oauth => AuthState::Configured,
            None => AuthState::NotAsked,
        };
        let grant = stored.grant.as_ref();
        let end = grant.and_then(|it| i64::try_from(it.expires_ms? / 1000).ok());
        let shown = |scopes: &[String]| Vec::from_iter(scopes.iter().map(|it| self.shown(it)));
        Ok(AuthStatus {
            kind: is_oauth.then(|| "oauth".to_owned()),
            logged_in: matches!(state, AuthState::LoggedIn | AuthState::NeedsScope),
            state,
            issuer: stored.issuer.as_ref().map(|it| self.shown(&it.id)),
            scopes: grant.map(|it| shown(&it.scopes)).unwrap_or_default(),
            missing_scopes: shown(&stored.lacking),
            expires_at: end.and_then(|end| Some(Timestamp::from_second(end).ok()?.to_string())),
            renewable: self.is_machine() || grant.is_some_and(|it| it.refresh_token.is_some()),
            dpop: grant.is_some_and(|it| it.is_bound),
            ..AuthStatus::default()
        })
    }
}

impl Login {
    /// Whether the address that the browser was sent to is the answer to this login.
    pub fn is_answered_by(&self, address: &str) -> bool {
        !STATE.refuses(parameters(address).get("state") != Some(&self.state))
    }

    pub async fn finish(&self, address: &str) -> Result<(), String> {
        (self.redeem(address).await).map_err(|cause| self.account.shown(&cause))
    }

    async fn redeem(&self, address: &str) -> Result<(), String> {
        let (mut answer, issuer) = (parameters(address), &self.issuer);
        if !(answer.contains_key("code") || answer.contains_key("error")) {
            return Err(format!(
                "the answer has no `code`: it must be the whole address that begins with {}",
                self.redirect_uri
            ));
        }
        if !self.is_answered_by(address) {
            return Err(
                "that address is not the answer to this login: its `state` differs".to_owned(),
            );
        }
        // This comes first, since not even an error is believed from another.
        let is_foreign = (answer.get("iss")).map_or(self.promises_issuer, |it| *it != issuer.id);
        if RESPONSE_ISSUER.refuses(is_foreign) {
            return Err(format!(
                "the answer does not name its issuer as {}",
                issuer.id
            ));
        }
        if let Some(error) = answer.get("error") {
            let said = answer.get("error_description").map(|it| format!(": {it}"));
            return Err(format!(
                "{} refused: {error}{}",
                issuer.id,
                said.unwrap_or_default()
            ));
        }
        let form = vec![
            ("grant_type", "authorization_code".to_owned()),
            ("code", answer.remove("code").unwrap_or_default()),
            ("code_verifier", self.verifier.clone()),
            ("redirect_uri", self.redirect_uri.clone()),
        ];
        let mut stored = Stored {
            issuer: Some(issuer.clone()),
            client: Some(self.client.clone()),
            requested: self.scopes.clone(),
            ..Stored::default()
        };
        self.account.conceal(&stored);
        let dealing = Dealing {
            account: &self.account,
            issuer,
            client: &self.client,
            dpop_key: self.uses_dpop.then(jwt::new_dpop_key),
        };
        let grant = dealing.obtain(form, &self.scopes).await;
        stored.grant = Some(grant.map_err(|denial| denial.text)?);
        self.account.vault.lock().await?.write(&stored)
    }
}
