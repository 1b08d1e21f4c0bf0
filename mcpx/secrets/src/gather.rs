//! Finds the secrets in a launch: its `env`, `headers`, `auth`, variables, URL and arguments.

use mcpx_config::{Auth, Launch, PrivateKey, credentials_in, is_credential};
use url::Url;

use crate::encoding::{basic, decoded};

/// The length from which a path's segment is a secret. Hosted servers put a key there, and no word
/// in one is this long.
const SHORTEST_KEY_IN_PATH: usize = 20;

/// The names and values of what may be secrets.
#[derive(Default)]
pub(crate) struct Candidates {
    pub(crate) all: Vec<(String, String)>,
    /// Those that are meant as credentials, and are not just any configured value.
    pub(crate) credentials: Vec<(String, String)>,
}

impl Candidates {
    fn add(&mut self, name: &str, value: &str, is_credential: bool) {
        let pair = (name.to_owned(), value.to_owned());
        self.credentials.extend(is_credential.then(|| pair.clone()));
        self.all.push(pair);
    }

    /// Adds the credentials inside some words, both percent-decoded and as written.
    fn add_embedded(&mut self, name: &str, words: &[String]) {
        for part in credentials_in(words) {
            self.add(name, &decoded(&part), true);
            self.add(name, &part, true);
        }
    }
}

pub(crate) fn gather(launch: &Launch, variables: &[(String, String)]) -> Candidates {
    let (own, url, auths) = match launch {
        Launch::Program(program) => (&program.env, None, Vec::new()),
        Launch::Adapter(adapter) => (&adapter.program.env, None, Vec::new()),
        Launch::Api(api) => {
            let auths = api.credentials.iter().map(|(_, auth)| auth);
            let url = api.base_url.as_ref().unwrap_or(&api.spec);
            (&api.headers, Some(url), auths.collect())
        }
        Launch::Remote(remote) => {
            let auths = remote.auth.iter().collect();
            (&remote.headers, Some(&remote.url), auths)
        }
    };
    let mut values = own.clone();
    values.extend(auths.into_iter().flat_map(configured));
    let mut found = Candidates::default();
    for (name, value) in &values {
        let is_meant = name.starts_with("auth.") || is_credential(name, value);
        found.add(name, value, is_meant);
        // A server that quotes a credential leaves out its scheme.
        if let Some((scheme, credential)) = value.split_once(' ')
            && (url.is_some() || ["bearer", "basic"].contains(&&*scheme.to_lowercase()))
        {
            found.add(name, credential, is_meant);
        }
        found.add_embedded(name, std::slice::from_ref(value));
    }
    if let Some(Ok(url)) = url.map(|url| Url::parse(url)) {
        for (part, is_meant) in credentials(&url) {
            found.add("url", &part, is_meant);
        }
    }
    for (name, value) in variables {
        found.add(name, value, is_credential(name, value));
    }
    if let Launch::Adapter(adapter) = launch {
        for tool in &adapter.tools {
            found.add_embedded("args", &tool.args);
        }
    }
    if let Some(program) = launch.program() {
        found.add_embedded("args", &program.args);
        // A whole command line may stand in `command` by mistake.
        found.add_embedded("args", &[program.path.display().to_string()]);
    }
    found
}

/// The secrets in a server's `auth`, by name.
fn configured(auth: &Auth) -> Vec<(String, String)> {
    let (key, values) = match auth {
        Auth::Bearer { token } => ("token", vec![token.clone()]),
        Auth::Header { value, .. } => ("value", vec![value.clone()]),
        // A name with no password is a token.
        Auth::Basic { username, password } if password.is_empty() => {
            ("password", vec![username.clone(), basic(username, "")])
        }
        Auth::Basic { username, password } => {
            let encoded = basic(username, password);
            ("password", vec![password.clone(), encoded])
        }
        Auth::OAuth(oauth) => match &oauth.private_key {
            Some(PrivateKey::Text(pem)) => {
                let lines = pem.lines().filter(|line| !line.starts_with("-----"));
                ("privateKey", lines.map(str::to_owned).collect())
            }
            _ => ("clientSecret", Vec::from_iter(oauth.client_secret.clone())),
        },
    };
    let named = |value| (format!("auth.{key}"), value);
    values.into_iter().map(named).collect()
}

/// Whatever in a server's URL may be what lets its user in, and whether it is meant to.
fn credentials(url: &Url) -> Vec<(String, bool)> {
    let (user, password) = (decoded(url.username()), url.password().map(decoded));
    let secret = password.as_deref().unwrap_or_default();
    let segments = url.path_segments().into_iter().flatten();
    let keys = segments.filter(|segment| segment.len() >= SHORTEST_KEY_IN_PATH);
    let keys = keys.map(|key| (decoded(key), key.contains(|c: char| c.is_ascii_digit())));
    let pairs = url.query_pairs();
    let values = pairs.map(|(name, value)| (value.to_string(), is_credential(&name, &value)));
    let mut parts: Vec<_> = keys.chain(values).collect();
    if !user.is_empty() || !secret.is_empty() {
        // A name with no password is a token.
        parts.extend([basic(&user, secret), password.unwrap_or(user)].map(|part| (part, true)));
    }
    parts
}
