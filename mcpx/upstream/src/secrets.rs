//! Keeps the values of a server's `env` and `headers` out of messages and the log.

use std::sync::Arc;

use mcpx_config::Launch;
use mcpx_wire::{RpcError, to_json};

/// A shorter value, such as `1` or `debug`, would match all over a message.
const SHORTEST_SECRET: usize = 6;

#[derive(Clone)]
pub(crate) struct Secrets {
    by_name: Arc<[(String, String)]>,
    are_headers: bool,
}

impl Secrets {
    pub(crate) fn of(launch: &Launch) -> Self {
        let mut secrets = match launch {
            Launch::Program(program) => program.env.clone(),
            Launch::Remote(remote) => {
                // A server that quotes a credential leaves out its scheme.
                let credentials = remote.headers.iter().filter_map(|(name, value)| {
                    Some((name.clone(), value.split_once(' ')?.1.to_owned()))
                });
                remote.headers.iter().cloned().chain(credentials).collect()
            }
        };
        secrets.retain(|(_, value)| value.len() >= SHORTEST_SECRET);
        Self {
            by_name: secrets.into(),
            are_headers: matches!(launch, Launch::Remote(_)),
        }
    }

    /// A program's errors stay whole, since its `env` mostly holds paths that they rightly name.
    pub(crate) fn mask_error(&self, error: RpcError) -> RpcError {
        if !self.are_headers {
            return error;
        }
        match serde_json::from_str(&self.mask(to_json(&error).get())) {
            Ok(masked) => RpcError::from_object(masked),
            Err(_) => RpcError::new(RpcError::INTERNAL, self.mask(&error.to_string())),
        }
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.by_name
            .iter()
            .fold(text.to_owned(), |text, (name, value)| {
                text.replace(value, &format!("${{{name}}}"))
            })
    }
}
