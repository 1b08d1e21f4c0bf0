//! Keeps one login's instances and lists from whoever comes after it.

use std::sync::Arc;

use mcpx_client::List;
use mcpx_oauth::{Authorizer, LoginId};

use super::Pool;
use crate::notice::Notice;
use crate::variant::Variant;

impl Pool {
    /// The current login. Another process may have changed it, so it is checked at each use.
    pub(crate) fn follow_login(&self, variant: &Arc<Variant>) -> Option<LoginId> {
        let Some(Ok(Authorizer::OAuth(account))) = &variant.authorizer else {
            return None;
        };
        let mut known = variant.login.lock().unwrap();
        let login = account.login();
        let before = known.replace(login.clone());
        if before.is_some_and(|before| before != login) {
            let server = &self.namespace;
            tracing::debug!(server, "the login changed, so its instances drain");
            self.change(|state| state.drain(|member| Arc::ptr_eq(&member.variant, variant)));
            self.forget_of(variant);
            for list in [List::Tools, List::Prompts, List::Resources] {
                let server = server.clone();
                self.shared.announce(Notice::ListChanged { server, list });
            }
        }
        login
    }
}
