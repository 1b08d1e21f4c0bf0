//! Replaces an access token with no user at hand: by a refresh token, or by client credentials.

use std::sync::Arc;

use crate::account::Account;
use crate::error::{Error, FlowError};
use crate::jwt;
use crate::scopes::union;
use crate::token_client::TokenClient;
use crate::token_store::{Client, Grant, StoredLogin};

impl Account {
    /// Gives the grant that has replaced `stale`, whoever got it. `more` are scopes for a machine
    /// to add.
    pub(crate) async fn renew(
        self: &Arc<Self>,
        stale: Option<Grant>,
        more: Vec<String>,
    ) -> Result<Grant, Error> {
        // A caller that gives up must not take with it the answer to a token that is now spent.
        let account = self.clone();
        let renewal = tokio::spawn(async move { account.renew_locked(stale, &more).await });
        renewal.await.map_err(|cause| self.masked(cause))?
    }

    async fn renew_locked(&self, stale: Option<Grant>, more: &[String]) -> Result<Grant, Error> {
        let locked = self.lock().await?;
        let before = self.read()?;
        let server = &self.remote.name;
        if let Some(newer) = before.grant.as_ref().filter(|grant| !grant.has_expired())
            && before.grant != stale
            && more.iter().all(|scope| before.requested.contains(scope))
        {
            tracing::debug!(server, "another request has renewed the token");
            return Ok(newer.clone());
        }
        let mut stored = before.clone();
        let outcome = if self.is_machine() {
            let outcome = self.client_credentials(&mut stored, more).await;
            outcome.map_err(|cause| self.masked(cause).into())
        } else {
            self.refresh(&mut stored).await
        };
        let error = outcome.as_ref().err().map(ToString::to_string);
        tracing::debug!(server, error, "asked for a new token");
        if let Ok(grant) = &outcome {
            stored.grant = Some(grant.clone());
        }
        if stored != before {
            self.register_secrets(&stored);
            locked.write(&stored).map_err(|cause| self.masked(cause))?;
        }
        outcome
    }

    /// Redeems the refresh token. It goes to the endpoint that issued it, whatever the server names
    /// by now.
    async fn refresh(&self, stored: &mut StoredLogin) -> Result<Grant, Error> {
        let (Some(issuer), Some(client), Some(old)) =
            (&stored.issuer, &stored.client, stored.grant.clone())
        else {
            return Err(self.needs("a login"));
        };
        // One refusal may be the server's own fault, so a token that cannot be replaced is kept.
        let Some(token) = old.refresh_token else {
            return Err(self.needs("a new login, since it refuses its token (HTTP 401)"));
        };
        let token_client = TokenClient::new(self, issuer, client, old.dpop_key);
        let form = vec![
            ("grant_type", "refresh_token".to_owned()),
            ("refresh_token", token.clone()),
        ];
        let error = match token_client.obtain(form, &old.scopes).await {
            Ok(mut new) => {
                new.login = old.login;
                new.refresh_token.get_or_insert(token);
                return Ok(new);
            }
            Err(error) => error,
        };
        match error.code().unwrap_or_default() {
            "invalid_grant" => stored.grant = None,
            // The config's client can be mended there, and its grant is then good again.
            "invalid_client" | "unauthorized_client" if client.redirect_port.is_some() => {
                (stored.grant, stored.client) = (None, None);
            }
            _ => {
                let (source, command) = (self.masked(error), self.command("login"));
                return Err(Error::Refresh { source, command });
            }
        }
        Err(self.needs(&format!("a new login, since {error}")))
    }

    async fn client_credentials(
        &self,
        stored: &mut StoredLogin,
        more: &[String],
    ) -> Result<Grant, FlowError> {
        let mut found = self.discover(stored).await?;
        found.scopes.retain(|scope| scope != "offline_access");
        let scopes = union([&found.scopes[..], &stored.requested[..], more]);
        let document = self.config.client_metadata_url.as_ref();
        let id = self.config.client_id.as_ref().or(document);
        let client = Client {
            id: id.cloned().unwrap_or_default(),
            ..Client::default()
        };
        let dpop_key = found.uses_dpop.then(jwt::new_dpop_key);
        let token_client = TokenClient::new(self, &found.issuer, &client, dpop_key);
        let mut form = vec![("grant_type", "client_credentials".to_owned())];
        form.extend(token_client.wishes(&scopes));
        let grant = token_client.obtain(form, &scopes).await?;
        (stored.issuer, stored.client, stored.requested) =
            (Some(found.issuer), Some(client), scopes);
        Ok(grant)
    }
}
