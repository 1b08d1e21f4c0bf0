//! Keeps one login's instances and lists from whoever comes after it.

use super::Pool;
use crate::auth::Authorizer;
use crate::{List, Notice};

impl Pool {
    /// Who is logged in now. Another process may have changed that, so it is read at each use.
    pub(crate) fn follow_login(&self) -> Option<String> {
        let Some(Ok(authorizer @ Authorizer::OAuth(_))) = &self.authorizer else {
            return None;
        };
        let mut known = self.login.lock().unwrap();
        let login = authorizer.login();
        let before = known.replace(login.clone());
        if before.is_some_and(|before| before != login) {
            self.change(|state| (state.members.iter_mut()).for_each(|it| it.is_draining = true));
            self.forget();
            for list in [List::Tools, List::Prompts, List::Resources] {
                let server = self.namespace.clone();
                self.shared.announce(&Notice::ListChanged { server, list });
            }
        }
        login
    }
}
