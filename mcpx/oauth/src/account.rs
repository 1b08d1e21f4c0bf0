//! One server's OAuth tokens: which to send, and what to do when one is refused.

use std::path::Path;
use std::sync::{Arc, Mutex};

use mcpx_config::{Auth, Launch, OAuth, Remote};
use mcpx_http::{TargetError, sensitive};
use mcpx_secrets::Secrets;
use mcpx_wire::{Rule, rule};
use reqwest::header::{AUTHORIZATION, HeaderMap};
use reqwest::{Method, Url};

use crate::challenge::{AuthResponse, Challenge, MAX_SCOPES, Refusal};
use crate::error::{Error, FlowError, LoginError, MAX_MESSAGE_CHARS};
use crate::jwt;
use crate::scopes::union;
use crate::token_store::{Grant, Locked, LoginId, StoredLogin, TokenStore};

/// Sends no request again unless it was refused with a challenge.
pub(crate) const NO_REPLAY: Rule = rule!("oauth.no-replay");
/// Renews a token at most once for one request.
pub(crate) const ONE_RENEWAL: Rule = rule!("oauth.one-renewal");

/// The limit on resending one request: enough for a nonce, a new token and another nonce.
const MAX_RESENDS: usize = 3;

/// One server's OAuth login. Its state is all in its file, which every daemon and command shares.
pub struct Account {
    pub(crate) remote: Remote,
    pub(crate) url: Url,
    pub(crate) config: OAuth,
    pub(crate) store: TokenStore,
    pub(crate) secrets: Secrets,
    pub(crate) issuer_nonce: Mutex<Option<String>>,
    server_nonce: Mutex<Option<String>>,
}

/// The refusals and renewals that one request has been through.
#[derive(Default)]
pub(crate) struct Attempts {
    refusals: usize,
    has_renewed: bool,
}

impl Account {
    /// Opens a server's account. `logins` is the directory of the login files.
    pub fn new(remote: &Remote, logins: &Path) -> Result<Arc<Self>, TargetError> {
        let secrets = Secrets::of(&Launch::Remote(remote.clone()), &[]);
        Self::with_secrets(remote, logins, secrets)
    }

    pub(crate) fn with_secrets(
        remote: &Remote,
        logins: &Path,
        secrets: Secrets,
    ) -> Result<Arc<Self>, TargetError> {
        let config = match &remote.auth {
            Some(Auth::OAuth(config)) => (**config).clone(),
            _ => OAuth::default(),
        };
        Ok(Arc::new(Self {
            url: Url::parse(&remote.url)?,
            store: TokenStore::of(logins, remote, &config),
            remote: remote.clone(),
            config,
            secrets,
            issuer_nonce: Mutex::default(),
            server_nonce: Mutex::default(),
        }))
    }

    /// Whether it gets its tokens by client credentials, with no user.
    pub fn is_machine(&self) -> bool {
        self.config.is_machine
    }

    /// `mcpx auth VERB` for this server, fit to paste.
    pub fn command(&self, verb: &str) -> String {
        let name = &self.remote.name;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
        let lead = if name.starts_with('-') { "-- " } else { "" };
        if name.chars().all(is_plain) {
            format!("mcpx auth {verb} {lead}{name}")
        } else {
            format!("mcpx auth {verb} {lead}'{}'", name.replace('\'', r"'\''"))
        }
    }

    /// Reads the login, and registers its secrets before anything can quote them.
    pub(crate) fn read(&self) -> Result<StoredLogin, LoginError> {
        let unusable = |cause| self.masked(FlowError::UnusableLogin(cause, self.command("logout")));
        let stored = self.store.read().map_err(unusable)?;
        self.register_secrets(&stored);
        Ok(stored)
    }

    pub(crate) fn register_secrets(&self, stored: &StoredLogin) {
        if let Some(grant) = &stored.grant {
            self.secrets.learn("access_token", &grant.access_token);
            if let Some(token) = &grant.refresh_token {
                self.secrets.learn("refresh_token", token);
            }
        }
        if let Some(secret) = stored.client.as_ref().and_then(|own| own.secret.as_ref()) {
            self.secrets.learn("client_secret", secret);
        }
    }

    /// Masks and shortens text that a server had a hand in.
    pub(crate) fn mask(&self, text: &str) -> String {
        format!("{:.MAX_MESSAGE_CHARS$}", self.secrets.mask(text))
    }

    pub(crate) fn masked(&self, cause: impl Into<FlowError>) -> LoginError {
        LoginError {
            cause: Box::new(cause.into()),
            secrets: self.secrets.clone(),
        }
    }

    pub(crate) async fn lock(&self) -> Result<Locked<'_>, LoginError> {
        self.store.lock().await.map_err(|cause| self.masked(cause))
    }

    pub(crate) fn needs(&self, what: &str) -> Error {
        Error::LoginNeeded {
            needed: self.mask(what),
            command: self.command("login"),
        }
    }

    /// The id of the current login, or `None` while nobody is logged in.
    pub fn login(&self) -> Option<LoginId> {
        let grant = self.read().ok()?.grant?;
        (grant.is_alive() && !self.is_machine()).then_some(grant.login)
    }

    /// The grant to send, renewed if it is due. With none, the request goes bare: the server may
    /// take it, or else says what it wants.
    pub(crate) async fn grant(self: &Arc<Self>) -> Result<Option<Grant>, Error> {
        let held = self.read()?.grant;
        let is_due = held.as_ref().is_none_or(Grant::is_due);
        let usable = held.clone().filter(|grant| !grant.has_expired());
        if !(is_due && self.can_renew(held.as_ref())) {
            return Ok(usable);
        }
        match self.renew(held, Vec::new()).await {
            Err(Error::NoToken(_) | Error::Refresh { .. }) if usable.is_some() => Ok(usable),
            renewed => renewed.map(Some),
        }
    }

    pub(crate) fn can_renew(&self, grant: Option<&Grant>) -> bool {
        self.is_machine() || grant.is_some_and(|grant| grant.refresh_token.is_some())
    }

    pub(crate) fn headers(
        &self,
        grant: &Grant,
        method: &Method,
        url: &Url,
    ) -> Result<HeaderMap, Error> {
        let damaged = || self.needs("a new login, since the stored one is damaged");
        let (token, mut headers) = (&*grant.access_token, HeaderMap::new());
        let key = grant.dpop_key.as_ref().filter(|_| grant.is_bound);
        if let Some(key) = key {
            let nonce = self.server_nonce.lock().unwrap().clone();
            let proof = jwt::proof(key, (method, url), nonce, Some(token));
            let proof = proof.as_deref().and_then(sensitive);
            headers.insert("dpop", proof.ok_or_else(damaged)?);
        }
        let scheme = if key.is_some() { "DPoP" } else { "Bearer" };
        let value = sensitive(&format!("{scheme} {token}"));
        headers.insert(AUTHORIZATION, value.ok_or_else(damaged)?);
        Ok(headers)
    }

    /// Whether to send the request again, which went with the grant `sent`.
    pub(crate) async fn should_resend(
        self: &Arc<Self>,
        answer: AuthResponse,
        sent: Option<Grant>,
        attempts: &mut Attempts,
    ) -> Result<bool, Error> {
        if answer.nonce.is_some() {
            *self.server_nonce.lock().unwrap() = answer.nonce;
        }
        let is_oauth = answer.challenge.is_some() || sent.is_some() || self.remote.auth.is_some();
        let Some(refusal) = answer.refusal.filter(|_| is_oauth) else {
            return Ok(false);
        };
        let server = &self.remote.name;
        tracing::debug!(server, ?refusal, "the server refused the credentials");
        attempts.refusals += 1;
        let has_attempts = attempts.refusals <= MAX_RESENDS;
        if refusal == Refusal::Nonce {
            return Ok(has_attempts);
        }
        // With no challenge, the status may be that of something which the call has reached.
        let is_challenged = answer.challenge.is_some();
        let challenge = answer.challenge.unwrap_or_default();
        let lacking = match refusal {
            Refusal::Scope => challenge.scopes.clone(),
            _ => Vec::new(),
        };
        let is_spent = !has_attempts || ONE_RENEWAL.refuses(attempts.has_renewed);
        let cannot_recover = is_spent || !(is_challenged || self.can_renew(sent.as_ref()));
        if !self.is_machine() {
            self.remember(challenge, &lacking).await?;
            match (refusal, &sent) {
                (Refusal::Scope, _) if lacking.is_empty() => return Err(self.needs("more scope")),
                (Refusal::Scope, _) => {
                    return Err(self.needs(&format!("more scope ({})", lacking.join(" "))));
                }
                (_, None) => return Err(self.needs("a login (HTTP 401)")),
                _ if cannot_recover => {
                    return Err(self.needs("a new login, since it refuses its token (HTTP 401)"));
                }
                _ => {}
            }
        } else if cannot_recover {
            return Ok(false);
        }
        attempts.has_renewed = true;
        self.renew(sent, lacking).await?;
        Ok(!NO_REPLAY.refuses(!is_challenged))
    }

    /// Stores a challenge for the next login, and for `auth status`.
    async fn remember(&self, challenge: Challenge, lacking: &[String]) -> Result<(), LoginError> {
        let locked = self.lock().await?;
        let before = self.read()?;
        let mut stored = before.clone();
        stored.challenge = Some(challenge);
        stored.lacking = union([lacking, &before.lacking[..]]);
        stored.lacking.truncate(MAX_SCOPES);
        if stored != before {
            locked.write(&stored).map_err(|cause| self.masked(cause))?;
        }
        Ok(())
    }
}
