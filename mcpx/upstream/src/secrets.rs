//! Keeps the values of a server's `env`, `headers` and variables, and the credentials in its URL
//! and arguments, out of messages and the log.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_config::{Launch, Server};
use mcpx_store::{Mask, Store};
use mcpx_wire::{RpcError, to_json};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;

/// Hosted servers put a key in their path, and no word in one is this long.
const SHORTEST_KEY_IN_PATH: usize = 20;
/// How the name of an option ends, if its value is a credential.
const SECRET_OPTIONS: [&str; 4] = ["key", "password", "secret", "token"];
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(Clone)]
pub(crate) struct Secrets {
    mask: Arc<Mask>,
    are_headers: bool,
}

/// Tells the log of these servers' secrets, before any of them can have said a thing.
pub(crate) fn hide(servers: &[Server], store: &Store) {
    for server in servers {
        if let Ok(launch) = &server.launch {
            store.hide(
                &server.namespace,
                &Secrets::of(launch, &server.variables).mask,
            );
        }
    }
}

impl Secrets {
    pub(crate) fn of(launch: &Launch, variables: &[(String, String)]) -> Self {
        let (values, url) = match launch {
            Launch::Program(program) => (&program.env, None),
            Launch::Remote(remote) => (&remote.headers, Some(&remote.url)),
        };
        let mut named = Vec::new();
        for (name, value) in values {
            // A server that quotes a credential leaves out its scheme.
            let credential = value.split_once(' ').filter(|(scheme, _)| {
                url.is_some() || ["bearer", "basic"].contains(&&*scheme.to_lowercase())
            });
            let password = Url::parse(value)
                .ok()
                .and_then(|url| url.password().map(decoded));
            let parts = [
                Some(value.clone()),
                credential.map(|it| it.1.to_owned()),
                password,
            ];
            named.extend(parts.into_iter().flatten().map(|part| (name.clone(), part)));
        }
        let in_url = url
            .and_then(|url| Url::parse(url).ok())
            .map(|url| credentials(&url));
        named.extend(
            in_url
                .into_iter()
                .flatten()
                .map(|part| ("url".to_owned(), part)),
        );
        named.extend_from_slice(variables);
        if let Launch::Program(program) = launch {
            named.extend(in_arguments(&program.args).map(|part| ("args".to_owned(), part)));
        }
        let spelled = named.into_iter().flat_map(|(name, value)| {
            // A short value would be long enough to count once it is escaped.
            let escaped = (value.len() >= Mask::SHORTEST_SECRET).then(|| escaped(&value));
            let spellings = escaped.into_iter().flatten().chain([value]);
            spellings.map(move |spelling| (name.clone(), spelling))
        });
        Self {
            mask: Arc::new(Mask::of(spelled)),
            are_headers: url.is_some(),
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
        self.mask.apply(text)
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// As it is written inside a JSON string, and inside a URL.
fn escaped(value: &str) -> [String; 2] {
    let json = to_json(value);
    let quoted = json.get();
    [
        quoted[1..quoted.len() - 1].to_owned(),
        utf8_percent_encode(value, ESCAPED_IN_URLS).to_string(),
    ]
}

/// As in `--api-key K`, `--token=K`, `Authorization: Bearer K` and `postgres://me:K@db`.
fn in_arguments(args: &[String]) -> impl Iterator<Item = String> {
    let options = args
        .windows(2)
        .filter(|pair| pair[0].starts_with('-') && !pair[1].starts_with('-'));
    let options = options.map(|pair| (&*pair[0], &*pair[1]));
    let pairs = options.chain(args.iter().filter_map(|arg| arg.split_once('=')));
    let is_secret = |name: &str| {
        SECRET_OPTIONS
            .iter()
            .any(|end| name.to_lowercase().ends_with(end))
    };
    let values = pairs
        .filter(move |(name, _)| is_secret(name))
        .map(|it| it.1);
    let tokens = args
        .iter()
        .filter_map(|arg| Some(arg.split_once("Bearer ")?.1));
    let passwords = args
        .iter()
        .filter_map(|arg| Url::parse(arg).ok()?.password().map(decoded));
    values.chain(tokens).map(str::to_owned).chain(passwords)
}

/// Whatever in a server's URL may be what lets its user in.
fn credentials(url: &Url) -> Vec<String> {
    let (user, password) = (decoded(url.username()), url.password().map(decoded));
    let pair = format!("{user}:{}", password.as_deref().unwrap_or_default());
    let segments = url.path_segments().into_iter().flatten();
    let keys = segments.filter(|segment| segment.len() >= SHORTEST_KEY_IN_PATH);
    let values = url.query_pairs().map(|(_, value)| value.into_owned());
    // A name with no password is a token.
    let login = [BASE64_STANDARD.encode(pair), password.unwrap_or(user)];
    keys.map(decoded).chain(values).chain(login).collect()
}
