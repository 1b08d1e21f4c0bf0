//! Keeps the values of a server's `env`, `headers`, `auth` and variables, the credentials in its
//! URL and arguments, and the tokens that it is sent out of messages and the log.

use std::collections::VecDeque;
use std::sync::{Arc, RwLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use mcpx_config::{Auth, Launch, PrivateKey, Server, credentials_in, is_credential};
use mcpx_store::{Mask, Store};
use mcpx_wire::{Object, RpcError, to_json};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use reqwest::Url;
use serde_json::Value;

use crate::auth::basic;

/// Hosted servers put a key in their path, and no word in one is this long.
const SHORTEST_KEY_IN_PATH: usize = 20;
/// A shorter credential, such as the password `postgres`, may also be a word that a server needs.
/// It is masked only as a word of its own, and only in prose.
const SHORTEST_CERTAIN: usize = 12;
/// The members of a listing or a failure whose text no program acts on.
const PROSE_KEYS: [&str; 7] = [
    "description",
    "error",
    "instructions",
    "message",
    "stderr",
    "text",
    "title",
];
/// Each renewal brings new tokens, so the oldest are let go.
const MAX_ISSUED: usize = 64;
pub(crate) const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    masks: Arc<RwLock<Masks>>,
    are_headers: bool,
    /// The log, and the server's namespace there.
    log: Option<(Store, String)>,
}

#[derive(Default)]
struct Masks {
    all: Mask,
    /// Those that can be nothing but a credential.
    certain: Mask,
    /// The credentials that are too short for that.
    words: Mask,
    /// Names and values, the longest unused first.
    issued: VecDeque<(&'static str, String)>,
}

/// Tells the log of these servers' secrets, before any of them can have said a thing.
pub(crate) fn hide(servers: &[Server], store: &Store) {
    for server in servers {
        if let Ok(launch) = &server.launch {
            store.hide(
                &server.namespace,
                &Secrets::of(launch, &server.variables)
                    .masks
                    .read()
                    .unwrap()
                    .all,
            );
        }
    }
}

/// Tells the log of each credential among a call's arguments that its failure quotes. `name` is
/// that of the member that holds the value.
pub fn hide_quoted(name: &str, argument: &Value, failure: &str, store: &Store) {
    let hide = |name: &str, inner: &Value| hide_quoted(name, inner, failure, store);
    let value = match argument {
        Value::Object(members) => return members.iter().for_each(|(name, it)| hide(name, it)),
        Value::Array(items) => return items.iter().for_each(|it| hide(name, it)),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Bool(_) | Value::Null => return,
    };
    if !value.is_empty() && is_credential(name, &value) {
        for (_, spelling) in spellings(name, &value) {
            if failure.contains(&spelling) {
                store.hide_argument(name, spelling);
            }
        }
    }
}

impl Secrets {
    pub(crate) fn of(launch: &Launch, variables: &[(String, String)]) -> Self {
        let (values, url, auth) = match launch {
            Launch::Program(program) => (&program.env, None, Vec::new()),
            Launch::Adapter(adapter) => (&adapter.program.env, None, Vec::new()),
            Launch::Api(api) => {
                let auth = api.credentials.iter().map(|(_, auth)| auth).collect();
                (
                    &api.headers,
                    api.base_url.as_ref().or(Some(&api.spec)),
                    auth,
                )
            }
            Launch::Remote(remote) => (
                &remote.headers,
                Some(&remote.url),
                Vec::from_iter(&remote.auth),
            ),
        };
        // Each name and value, and whether it is meant as a credential.
        let mut named = Vec::new();
        for (name, value) in values
            .iter()
            .chain(&Vec::from_iter(auth.into_iter().flat_map(configured)))
        {
            // A server that quotes a credential leaves out its scheme.
            let credential = value.split_once(' ').filter(|(scheme, _)| {
                url.is_some() || ["bearer", "basic"].contains(&&*scheme.to_lowercase())
            });
            let is_meant = name.starts_with("auth.") || is_credential(name, value);
            let parts = [Some(&**value), credential.map(|it| it.1)]
                .into_iter()
                .flatten();
            named.extend(parts.map(|part| (name.clone(), part.to_owned(), is_meant)));
            let inside = credentials_in(std::slice::from_ref(value)).into_iter();
            let spelt = inside.flat_map(|part| [decoded(&part), part]);
            named.extend(spelt.map(|part| (name.clone(), part, true)));
        }
        let in_url = url.and_then(|url| Url::parse(url).ok());
        let in_url = in_url.iter().flat_map(credentials);
        named.extend(in_url.map(|(part, is_meant)| ("url".to_owned(), part, is_meant)));
        named.extend(
            variables
                .iter()
                .map(|(name, value)| (name.clone(), value.clone(), is_credential(name, value))),
        );
        let lines: Vec<&Vec<String>> = match launch {
            Launch::Program(program) => vec![&program.args],
            Launch::Adapter(adapter) => {
                let of_tools = adapter.tools.iter().map(|tool| &tool.args);
                of_tools.chain([&adapter.program.args]).collect()
            }
            Launch::Api(_) | Launch::Remote(_) => Vec::new(),
        };
        // A whole command line may stand in `command` by mistake.
        let command = launch
            .program()
            .map(|it| it.path.to_string_lossy().into_owned());
        let command = Vec::from_iter(command);
        for args in lines.into_iter().chain([&command]) {
            let parts = credentials_in(args).into_iter();
            let spelt = parts.flat_map(|part| [decoded(&part), part]);
            named.extend(spelt.map(|part| ("args".to_owned(), part, true)));
        }
        let (certain, short): (Vec<_>, Vec<_>) =
            (named.iter().filter(|it| it.2)).partition(|it| it.1.len() >= SHORTEST_CERTAIN);
        let words = Mask::of_words(short.iter().map(|it| (it.0.clone(), it.1.clone())));
        let mut all = Mask::of(named.iter().flat_map(|it| spellings(&it.0, &it.1)));
        all.add(&words);
        let masks = Masks {
            all,
            certain: Mask::of(certain.iter().flat_map(|it| spellings(&it.0, &it.1))),
            words,
            issued: VecDeque::new(),
        };
        Self {
            masks: Arc::new(RwLock::new(masks)),
            are_headers: url.is_some(),
            log: None,
        }
    }

    /// Whatever it learns later is kept out of this log too.
    pub(crate) fn kept_from(self, store: &Store, namespace: &str) -> Self {
        Self {
            log: Some((store.clone(), namespace.to_owned())),
            ..self
        }
    }

    /// Adds one that an authorization server has issued.
    pub(crate) fn learn(&self, name: &'static str, value: &str) {
        let masks = &mut *self.masks.write().unwrap();
        let place = masks.issued.iter().position(|it| it.1 == value);
        if let Some(known) = place.and_then(|place| masks.issued.remove(place)) {
            return masks.issued.push_back(known);
        }
        masks.issued.push_back((name, value.to_owned()));
        let is_full = masks.issued.len() > MAX_ISSUED;
        let oldest = is_full.then(|| masks.issued.pop_front()).flatten();
        let old = Mask::of(oldest.iter().flat_map(|it| spellings(it.0, &it.1)));
        let new = Mask::of(spellings(name, value));
        for mask in [&mut masks.all, &mut masks.certain] {
            mask.remove(&old);
            mask.add(&new);
        }
        if let Some((store, namespace)) = &self.log {
            store.stop_hiding(namespace, &old);
            store.hide(namespace, &new);
        }
    }

    /// A program's errors lose only credentials, since its `env` mostly holds paths that they
    /// rightly name.
    pub(crate) fn mask_error(&self, error: RpcError) -> RpcError {
        let masks = self.masks.read().unwrap();
        let mask = if self.are_headers {
            &masks.all
        } else {
            &masks.certain
        };
        if mask.is_empty() && masks.words.is_empty() {
            return error;
        }
        let mut text = to_json(&error).get().to_owned();
        mask.apply_to_strings(&mut text, |_| true);
        masks.words.apply_to_strings(&mut text, |_| true);
        match serde_json::from_str(&text) {
            Ok(masked) => RpcError::from_object(masked),
            Err(_) => RpcError::new(RpcError::INTERNAL, masks.all.apply(&error.to_string())),
        }
    }

    /// A tool's own report of a failure. Any other result is the caller's data, and stays whole.
    pub(crate) fn mask_failure(&self, result: Object) -> Object {
        match result.get("isError") {
            Some(true) => self.mask_listed(result, "isError"),
            _ => result,
        }
    }

    /// The member `kept` stays as it is, since the server must know it again.
    pub(crate) fn mask_listed(&self, object: Object, kept: &str) -> Object {
        let Masks { certain, words, .. } = &*self.masks.read().unwrap();
        if certain.is_empty() && words.is_empty() {
            return object;
        }
        let mut text = to_json(&object).get().to_owned();
        certain.apply_to_json(&mut text);
        words.apply_to_strings(&mut text, |key| PROSE_KEYS.contains(&key));
        match (serde_json::from_str::<Object>(&text), object.raw(kept)) {
            (Ok(masked), Some(own)) => masked.with(kept, own),
            (Ok(masked), None) => masked,
            (Err(_), _) => object.clone(),
        }
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.masks.read().unwrap().all.apply(text)
    }
}

/// The secrets in a server's `auth`, by name.
fn configured(auth: &Auth) -> Vec<(String, String)> {
    let (key, values) = match auth {
        Auth::Bearer { token } => ("token", vec![token.clone()]),
        Auth::Header { value, .. } => ("value", vec![value.clone()]),
        Auth::Basic { username, password } => {
            // A name with no password is a token.
            let secret = if password.is_empty() {
                username
            } else {
                password
            };
            ("password", vec![secret.clone(), basic(username, password)])
        }
        Auth::OAuth(oauth) => match &oauth.private_key {
            Some(PrivateKey::Text(pem)) => {
                let lines = pem.lines().filter(|line| !line.starts_with("-----"));
                ("privateKey", lines.map(str::to_owned).collect())
            }
            _ => ("clientSecret", Vec::from_iter(oauth.client_secret.clone())),
        },
    };
    let named = values
        .into_iter()
        .map(|value| (format!("auth.{key}"), value));
    named.collect()
}

/// As it stands in a URL or a form.
pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_URLS).to_string()
}

/// Each way in which a server may quote a value, with its name.
pub(crate) fn spellings(name: &str, value: &str) -> Vec<(String, String)> {
    // A short value would be long enough to count once it is escaped.
    let escaped = (value.len() >= Mask::SHORTEST_SECRET).then(|| escaped(value));
    let all = escaped.into_iter().flatten().chain([value.to_owned()]);
    all.map(|spelling| (name.to_owned(), spelling)).collect()
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// As it is written inside a JSON string, and inside a URL.
fn escaped(value: &str) -> [String; 2] {
    let json = to_json(value);
    let quoted = json.get();
    [quoted[1..quoted.len() - 1].to_owned(), escape(value)]
}

/// Whatever in a server's URL may be what lets its user in, and whether it is meant to.
fn credentials(url: &Url) -> Vec<(String, bool)> {
    let (user, password) = (decoded(url.username()), url.password().map(decoded));
    let pair = format!("{user}:{}", password.as_deref().unwrap_or_default());
    let segments = url.path_segments().into_iter().flatten();
    let keys = segments.filter(|segment| segment.len() >= SHORTEST_KEY_IN_PATH);
    let keys = keys.map(|key| (decoded(key), key.contains(|it: char| it.is_ascii_digit())));
    let values =
        (url.query_pairs()).map(|(name, value)| (value.to_string(), is_credential(&name, &value)));
    // A name with no password is a token.
    let login = (pair != ":").then(|| [BASE64_STANDARD.encode(pair), password.unwrap_or(user)]);
    let login = login.into_iter().flatten();
    (keys.chain(values).chain(login.map(|part| (part, true)))).collect()
}
