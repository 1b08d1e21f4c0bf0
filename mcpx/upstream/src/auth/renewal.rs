//! Replaces an access token with no user at hand: by a refresh token, or by client credentials.

use std::sync::Arc;

use super::account::Account;
use super::token::Dealing;
use super::vault::{Client, Grant, Stored};
use super::{jwt, union};
use crate::Error;

impl Account {
    /// Gives the grant that has replaced `stale`, whoever got it. `more` are scopes for a machine
    /// to add.
    pub(super) async fn renew(
        self: &Arc<Self>,
        stale: Option<Grant>,
        more: Vec<String>,
    ) -> Result<Grant, Error> {
        // A caller that gives up must not take with it the answer to a token that is now spent.
        let account = self.clone();
        let renewal = tokio::spawn(async move { account.renew_in_turn(stale, &more).await });
        (renewal.await).unwrap_or_else(|cause| Err(Error::Token(cause.to_string())))
    }

    async fn renew_in_turn(&self, stale: Option<Grant>, more: &[String]) -> Result<Grant, Error> {
        let locked = self.vault.lock().await.map_err(Error::Token)?;
        let before = self.read().map_err(Error::Token)?;
        if let Some(newer) = before.grant.as_ref().filter(|it| !it.has_expired())
            && before.grant != stale
            && more.iter().all(|it| before.requested.contains(it))
        {
            return Ok(newer.clone());
        }
        let mut stored = before.clone();
        let outcome = if self.is_machine() {
            let outcome = self.act_for_itself(&mut stored, more).await;
            outcome.map_err(|cause| Error::Token(self.shown(&cause)))
        } else {
            self.refresh(&mut stored).await
        };
        if let Ok(grant) = &outcome {
            stored.grant = Some(grant.clone());
        }
        if stored != before {
            self.conceal(&stored);
            locked.write(&stored).map_err(Error::Token)?;
        }
        outcome
    }

    /// The token goes to the endpoint that issued it, whatever the server names by now.
    async fn refresh(&self, stored: &mut Stored) -> Result<Grant, Error> {
        let (Some(issuer), Some(client), Some(old)) =
            (&stored.issuer, &stored.client, stored.grant.clone())
        else {
            return Err(self.needs("a login"));
        };
        // One refusal may be the server's own fault, so a token that cannot be replaced is kept.
        let Some(token) = old.refresh_token else {
            return Err(self.needs("a new login, since it refuses its token (HTTP 401)"));
        };
        let dealing = Dealing {
            account: self,
            issuer,
            client,
            dpop_key: old.dpop_key,
        };
        let form = vec![
            ("grant_type", "refresh_token".to_owned()),
            ("refresh_token", token.clone()),
        ];
        let denial = match dealing.obtain(form, &old.scopes).await {
            Ok(new) => {
                return Ok(Grant {
                    login: old.login,
                    refresh_token: new.refresh_token.clone().or(Some(token)),
                    ..new
                });
            }
            Err(denial) => denial,
        };
        match &*denial.code {
            "invalid_grant" => stored.grant = None,
            // The config's client can be mended there, and its grant is then good again.
            "invalid_client" | "unauthorized_client" if client.redirect_port.is_some() => {
                (stored.grant, stored.client) = (None, None);
            }
            _ => {
                let (cause, command) = (self.shown(&denial.text), self.command("login"));
                return Err(Error::Token(format!(
                    "{cause}; if that lasts, run `{command}`"
                )));
            }
        }
        Err(self.needs(&format!("a new login, since {}", denial.text)))
    }

    async fn act_for_itself(&self, stored: &mut Stored, more: &[String]) -> Result<Grant, String> {
        let mut found = self.discover(stored).await?;
        found.scopes.retain(|scope| scope != "offline_access");
        let scopes = union([&found.scopes[..], &stored.requested[..], more]);
        let id = (self.config.client_id.as_ref()).or(self.config.client_metadata_url.as_ref());
        let client = Client {
            id: id.cloned().unwrap_or_default(),
            ..Client::default()
        };
        let dealing = Dealing {
            account: self,
            issuer: &found.issuer,
            client: &client,
            dpop_key: found.uses_dpop.then(jwt::new_dpop_key),
        };
        let mut form = vec![("grant_type", "client_credentials".to_owned())];
        form.extend((!scopes.is_empty()).then(|| ("scope", scopes.join(" "))));
        let grant = (dealing.obtain(form, &scopes).await).map_err(|denial| denial.text)?;
        (stored.issuer, stored.client, stored.requested) =
            (Some(found.issuer), Some(client), scopes);
        Ok(grant)
    }
}
