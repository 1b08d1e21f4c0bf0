//! `auth token`. It works on the state directory, so no request can create or revoke a token.

use mcpx_config::tokens::{Token, Tokens};
use serde_json::json;

use super::App;
use crate::error::{Error, Result};
use crate::output;
use crate::tree::TokenCommand;

impl App {
    pub(super) fn token(&self, command: TokenCommand) -> Result {
        let tokens = Tokens::of(&self.context.state);
        match command {
            TokenCommand::Create {
                name,
                level,
                tools,
                expires,
            } => {
                let trimmed = |glob: &String| glob.trim().to_owned();
                let tools = tools.map(|globs| globs.iter().map(trimmed).collect());
                // Elsewhere 0 is no limit, but here it may as well be read as "at once".
                if expires.is_some_and(|life| life.duration().is_none()) {
                    return Err(Error::usage(
                        "--expires must be more than 0; leave it out for a token that never expires",
                    ));
                }
                let life = expires.unwrap_or_default();
                let (token, secret) = tokens.create(&name, level, tools, life)?;
                let mut shown = json!(token);
                shown["token"] = secret.clone().into();
                self.show(&shown, |_| {
                    output::note("Keep this token now: it is not shown again.");
                    secret
                })
            }
            TokenCommand::List => {
                let readable = |token: Result<_, _>| token.map_err(output::warn).ok();
                let listed: Vec<_> = tokens.list()?.into_iter().filter_map(readable).collect();
                let if_empty = "No tokens; `mcpx auth token create NAME` makes one.";
                self.list(&listed, if_empty, cells)
            }
            TokenCommand::Revoke { name } => {
                let token = tokens.revoke(&name)?;
                self.show(&token, |token| format!("revoked {}", token.name))
            }
        }
    }
}

fn cells(token: &Token) -> [String; 4] {
    let tools = token.tools.as_ref().map(|globs| globs.join(","));
    let expiry = match &token.expires_at {
        Some(time) if token.has_expired() => format!("expired {time}"),
        Some(time) => format!("expires {time}"),
        None => "never expires".to_owned(),
    };
    let tools = tools.as_deref().unwrap_or("*");
    [&token.name, token.level.name(), tools, &expiry].map(str::to_owned)
}
