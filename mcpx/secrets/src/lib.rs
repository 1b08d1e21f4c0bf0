//! The secrets of one server, gathered into `mcpx_store::Mask`s, and which mask each kind of
//! message gets. The log is told of each secret too.
//!
//! Internal to `mcpx`: this crate offers no stable API.

mod encoding;
mod gather;
mod pem;
mod unknown;

use std::collections::VecDeque;
use std::sync::{Arc, RwLock};

use mcpx_config::{Launch, Server, is_credential};
use mcpx_store::{Mask, Store};
use mcpx_wire::{Object, RpcError, to_json};
use serde_json::Value;

use crate::gather::gather;

pub use crate::encoding::{ESCAPED_IN_URLS, basic, encodings, escape, escape_json};
pub use crate::pem::KeyMask;
pub use crate::unknown::mask_arguments;

/// The length from which a credential is masked everywhere. A shorter one, such as the password
/// `postgres`, may also be a word that a server needs. It is masked only as a word of its own, and
/// only in prose.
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
/// The limit on masked tokens. Each renewal brings new ones, so the oldest are let go.
const MAX_ISSUED: usize = 64;

/// A shared handle on one server's masks, which grow as tokens are issued.
#[derive(Clone, Default)]
pub struct Secrets {
    masks: Arc<RwLock<Masks>>,
    are_headers: bool,
    /// The log, and the server's namespace there.
    log: Option<(Store, String)>,
}

#[derive(Default)]
struct Masks {
    all: Mask,
    /// The secrets that can be nothing but a credential.
    certain: Mask,
    /// The credentials that are too short for that.
    words: Mask,
    /// The names and values of issued tokens, the longest unused first.
    issued: VecDeque<(&'static str, String)>,
}

/// Tells the log of these servers' secrets, before any of them can have said a thing.
pub fn hide(servers: &[Server], store: &Store) {
    for server in servers {
        if let Ok(launch) = &server.launch {
            let secrets = Secrets::of(launch, &server.variables);
            store.hide(&server.namespace, &secrets.masks.read().unwrap().all);
        }
    }
}

/// Tells the log of each credential among a call's arguments that its failure quotes. `name` is
/// that of the member that holds the value.
pub fn hide_quoted(name: &str, argument: &Value, failure: &str, store: &Store) {
    let hide = |name: &str, inner: &Value| hide_quoted(name, inner, failure, store);
    let value = match argument {
        Value::Object(members) => {
            return members.iter().for_each(|(name, member)| hide(name, member));
        }
        Value::Array(items) => return items.iter().for_each(|item| hide(name, item)),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Bool(_) | Value::Null => return,
    };
    if !value.is_empty() && is_credential(name, &value) {
        for (_, encoded) in encodings(name, &value) {
            if failure.contains(&encoded) {
                store.hide_argument(name, encoded);
            }
        }
    }
}

/// Each line of a value that has several, such as a private key. Stderr is masked line by line.
fn lines_of((name, value): &(String, String)) -> impl Iterator<Item = (String, String)> {
    let lines = value.lines().filter(|_| value.contains('\n'));
    lines.map(|line| (name.clone(), line.trim().to_owned()))
}

impl Secrets {
    pub fn of(launch: &Launch, variables: &[(String, String)]) -> Self {
        let found = gather(launch, variables);
        let is_certain = |(_, value): &(String, String)| value.len() >= SHORTEST_CERTAIN;
        let (certain, short): (Vec<_>, Vec<_>) =
            found.credentials.into_iter().partition(is_certain);
        let encoded = |(name, value): &(String, String)| encodings(name, value);
        let words = Mask::of_words(short);
        let mut all = Mask::of(found.all.iter().flat_map(encoded));
        all.add(&words);
        all.add(&Mask::of(found.all.iter().flat_map(lines_of)));
        let masks = Masks {
            all,
            certain: Mask::of(certain.iter().flat_map(encoded)),
            words,
            issued: VecDeque::new(),
        };
        Self {
            masks: Arc::new(RwLock::new(masks)),
            are_headers: launch.program().is_none(),
            log: None,
        }
    }

    /// Attaches a log, which is told of each secret that is learned later.
    pub fn with_log(self, store: &Store, namespace: &str) -> Self {
        let log = Some((store.clone(), namespace.to_owned()));
        Self { log, ..self }
    }

    /// Adds a secret that an authorization server has issued.
    pub fn learn(&self, name: &'static str, value: &str) {
        self.add_issued(name, value, true);
    }

    /// Adds a cookie. It may be a plain value that a listing or a result has too, such as a time
    /// zone, so it is masked only in messages and the log.
    pub fn learn_cookie(&self, value: &str) {
        self.add_issued("Cookie", value, false);
    }

    fn add_issued(&self, name: &'static str, value: &str, is_certain: bool) {
        let mask_of = |name, value: &str| Mask::of(encodings(name, value));
        let masks = &mut *self.masks.write().unwrap();
        let place = masks.issued.iter().position(|issued| issued.1 == value);
        if let Some(known) = place.and_then(|place| masks.issued.remove(place)) {
            // A token may have come as a cookie first.
            if is_certain && known.0 != name {
                masks.certain.add(&mask_of(known.0, value));
            }
            return masks.issued.push_back(known);
        }
        masks.issued.push_back((name, value.to_owned()));
        let is_full = masks.issued.len() > MAX_ISSUED;
        let oldest = is_full.then(|| masks.issued.pop_front()).flatten();
        let old = oldest.map_or_else(Mask::default, |(name, value)| mask_of(name, &value));
        let new = mask_of(name, value);
        masks.all.remove(&old);
        masks.all.add(&new);
        masks.certain.remove(&old);
        if is_certain {
            masks.certain.add(&new);
        }
        if let Some((store, namespace)) = &self.log {
            store.stop_hiding(namespace, &old);
            store.hide(namespace, &new);
        }
    }

    /// Masks a server's error. A program's errors lose only credentials, since its `env` mostly
    /// holds paths that they rightly name.
    pub fn mask_error(&self, error: RpcError) -> RpcError {
        let masks = self.masks.read().unwrap();
        let mask = match self.are_headers {
            true => &masks.all,
            false => &masks.certain,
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

    /// Masks a tool's own report of a failure. Any other result is the caller's data, and stays
    /// whole.
    pub fn mask_failure(&self, result: Object) -> Object {
        match result.get("isError") {
            Some(true) => self.mask_listed(result, "isError"),
            _ => result,
        }
    }

    /// Masks the credentials in an object. The member `kept` stays as it is, since the server must
    /// know it again.
    pub fn mask_listed(&self, object: Object, kept: &str) -> Object {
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

    pub fn mask(&self, text: &str) -> String {
        self.masks.read().unwrap().all.apply(text)
    }

    /// Masks a line that the server has printed, which may also hold credentials from elsewhere.
    pub fn mask_output(&self, line: &str, keys: &mut KeyMask) -> String {
        unknown::mask_text(&self.mask(line), keys)
    }

    /// As `mask_output`, for a stretch of many lines.
    pub fn mask_excerpt(&self, text: &str) -> String {
        let text = self.mask(text);
        let mut keys = KeyMask::for_tail(&text);
        let lines = text
            .split('\n')
            .map(|line| unknown::mask_text(line, &mut keys));
        let lines: Vec<_> = lines.collect();
        lines.join("\n")
    }
}
