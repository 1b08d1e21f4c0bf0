//! A caller that has shown a token, for as long as that token holds.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mcpx_api::ErrorCode;
use mcpx_config::tokens::{self, Token, Tokens};
use mcpx_wire::{Rule, rule};
use wildmatch::WildMatch;

use crate::failure::{Failure, Result};

/// Refuses a token that has been revoked.
const REVOCATION: Rule = rule!("auth.revocation");
/// Refuses a token that has expired.
const EXPIRY: Rule = rule!("auth.expiry");

/// How often waiting work checks its token. Each call and each message checks it too.
const VALIDITY_POLL: Duration = Duration::from_millis(100);

pub(crate) struct Bearer {
    pub(super) token: Token,
    file: PathBuf,
    globs: Vec<Glob>,
}

struct Glob {
    namespace: WildMatch,
    tool: WildMatch,
    /// `tool`, for names as they follow a dot in a script.
    script_name: WildMatch,
    is_whole: bool,
}

fn is_replaced_in_scripts(character: char) -> bool {
    !character.is_ascii_alphanumeric() && !"$*?".contains(character)
}

pub(super) fn unauthorized(cause: impl ToString) -> Failure {
    Failure::new(ErrorCode::Unauthorized, cause)
}

impl Bearer {
    pub(super) fn of(secret: &str, tokens: &Tokens) -> Result<Self> {
        let file = tokens.file_of(secret);
        let token = tokens::read(&file).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => unauthorized("the token is unknown, or has been revoked"),
            _ => unauthorized(format!("the token's file cannot be read: {cause}")),
        })?;
        let written = token.tools.clone().unwrap_or_else(|| vec!["*".to_owned()]);
        let parts = written.iter().filter_map(|glob| tokens::split_glob(glob));
        let globs = parts.map(|(namespace, tool)| Glob {
            namespace: WildMatch::new(namespace),
            tool: WildMatch::new(tool),
            script_name: WildMatch::new(&tool.replace(is_replaced_in_scripts, "_")),
            is_whole: tool == "*",
        });
        let globs = globs.collect();
        let bearer = Self { token, file, globs };
        bearer.check().map(|()| bearer)
    }

    pub(crate) fn id(&self) -> &str {
        &self.token.id
    }

    pub(crate) fn has_all_tools(&self) -> bool {
        self.token.tools.is_none()
    }

    /// Fails once the token has been revoked, or has expired.
    pub(crate) fn check(&self) -> Result<()> {
        let name = &self.token.name;
        if REVOCATION.refuses(!self.file.exists()) {
            return Err(unauthorized(format!("the token `{name}` has been revoked")));
        }
        if EXPIRY.refuses(self.token.has_expired()) {
            let time = self.token.expires_at.as_deref().unwrap_or_default();
            let cause = format!("the token `{name}` expired at {time}");
            return Err(unauthorized(cause));
        }
        Ok(())
    }

    fn globs_of(&self, namespace: &str) -> impl Iterator<Item = &Glob> {
        let globs = self.globs.iter();
        globs.filter(move |glob| glob.namespace.matches(namespace))
    }

    pub(super) fn has_part_of(&self, namespace: &str) -> bool {
        self.globs_of(namespace).next().is_some()
    }

    pub(super) fn has_all_of(&self, namespace: &str) -> bool {
        self.globs_of(namespace).any(|glob| glob.is_whole)
    }

    pub(super) fn has_tool(&self, namespace: &str, tool: &str) -> bool {
        self.globs_of(namespace).any(|glob| glob.tool.matches(tool))
    }

    pub(super) fn has_script_name(&self, namespace: &str, script_name: &str) -> bool {
        self.globs_of(namespace)
            .any(|glob| glob.tool.matches(script_name) || glob.script_name.matches(script_name))
    }
}

/// Waits until a token is revoked or expires, and returns why. For the owner it never returns.
pub(crate) async fn until_invalid(bearer: Option<Arc<Bearer>>) -> Failure {
    let Some(bearer) = bearer else {
        return std::future::pending().await;
    };
    loop {
        tokio::time::sleep(VALIDITY_POLL).await;
        if let Err(lapse) = bearer.check() {
            return lapse;
        }
    }
}
