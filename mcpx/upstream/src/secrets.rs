//! Keeps the values of a server's `env` and `headers` out of messages and the log.

use std::sync::Arc;

use mcpx_config::Launch;

/// A shorter value, such as `1` or `debug`, would match all over a message.
const SHORTEST_SECRET: usize = 6;

/// Names and their values.
#[derive(Clone)]
pub(crate) struct Secrets(Arc<[(String, String)]>);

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
        Self(secrets.into())
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (name, value)| {
            text.replace(value, &format!("${{{name}}}"))
        })
    }
}
