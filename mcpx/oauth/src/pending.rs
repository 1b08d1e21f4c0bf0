//! What a user's login has settled before the user is asked, whichever flow then asks.

use std::sync::Arc;

use crate::account::Account;
use crate::error::FlowError;
use crate::token_client::{Form, TokenClient};
use crate::token_store::{Client, Issuer, StoredLogin};

pub(crate) struct PendingLogin {
    pub(crate) account: Arc<Account>,
    pub(crate) issuer: Issuer,
    pub(crate) client: Client,
    pub(crate) scopes: Vec<String>,
    pub(crate) dpop_key: Option<String>,
}

impl PendingLogin {
    /// The login as it is stored, less its grant.
    fn stored(&self) -> StoredLogin {
        StoredLogin {
            issuer: Some(self.issuer.clone()),
            client: Some(self.client.clone()),
            requested: self.scopes.clone(),
            ..StoredLogin::default()
        }
    }

    /// A client of the issuer. Its secret is masked from here on.
    pub(crate) fn token_client(&self) -> TokenClient<'_> {
        self.account.register_secrets(&self.stored());
        let dpop_key = self.dpop_key.clone();
        TokenClient::new(&self.account, &self.issuer, &self.client, dpop_key)
    }

    /// Exchanges the proof of the user's consent for tokens, and stores them.
    pub(crate) async fn redeem(&self, form: Form<'_>) -> Result<(), FlowError> {
        let stored = StoredLogin {
            grant: Some(self.token_client().obtain(form, &self.scopes).await?),
            ..self.stored()
        };
        Ok(self.account.store.lock().await?.write(&stored)?)
    }
}
