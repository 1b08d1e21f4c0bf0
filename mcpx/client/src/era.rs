//! Remembers whether a server has a handshake, so that it need not be probed at each start.

use std::io;
use std::path::{Path, PathBuf};

use mcpx_config::{Auth, Launch, PrivateKey, Program, Transport};
use mcpx_wire::{Object, to_json};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::cache_file;

const VERSION: u32 = 1;

mcpx_wire::named_enum! {
    /// Whether a revision has a handshake (legacy) or not (modern).
    #[derive(Hash)]
    Era {
        Legacy = "legacy",
        Modern = "modern",
    }
}

impl Era {
    pub fn of(revision: mcpx_wire::Revision) -> Self {
        match revision.is_modern() {
            true => Self::Modern,
            false => Self::Legacy,
        }
    }
}

/// The file that records one server's era. Its name is a digest, since a launch may hold secrets.
/// A legacy server that gains the modern era still answers a handshake, so only expiry reveals it.
pub(crate) struct EraFile {
    path: PathBuf,
    /// Whether the server had been moved to its era, for the sake of its questions, when this start
    /// began.
    pub(crate) was_switched: bool,
}

/// The record in a file. One that is old, torn or of another version only costs a probe.
fn stored(path: &Path) -> Option<Object> {
    let stored: Object = serde_json::from_str(&cache_file::read(path)?).ok()?;
    (stored.get("version") == Some(VERSION)).then_some(stored)
}

impl EraFile {
    pub(crate) fn of(directory: &Path, launch: &Launch) -> Self {
        let digest = Sha256::digest(launch_key(launch).to_string());
        let path = directory.join(mcpx_api::hex(&digest) + ".json");
        let was_switched = stored(&path).and_then(|stored| stored.get("switched")) == Some(true);
        Self { path, was_switched }
    }

    pub(crate) fn read(&self) -> Option<Era> {
        Era::named(stored(&self.path)?.get("era")?)
    }

    pub(crate) fn remember(&self, era: Era) -> io::Result<()> {
        if self.read() == Some(era) {
            return Ok(());
        }
        self.write(era, self.was_switched)
    }

    pub(crate) fn write(&self, era: Era, is_switched: bool) -> io::Result<()> {
        // Each change to a launch, such as a new token, leaves a file that is never read again.
        cache_file::prune(&self.path.with_file_name(""));
        let mut stored = Object::new()
            .with("version", &VERSION)
            .with("era", era.name());
        if is_switched {
            stored.set("switched", &true);
        }
        cache_file::write(&self.path, to_json(&stored).get())
    }

    pub(crate) fn forget(&self) {
        cache_file::remove(&self.path);
    }
}

/// The parts of a launch that decide which server it reaches, and as whom. Cache keys hash this.
pub fn launch_key(launch: &Launch) -> Value {
    let of_program = |program: &Program| {
        let [path, cwd] = [&program.path, &program.cwd].map(|path| path.to_string_lossy());
        json!([path, program.args, program.env, cwd])
    };
    match launch {
        Launch::Program(program) => json!({ "program": of_program(program) }),
        Launch::Adapter(adapter) => json!({ "adapter": of_program(&adapter.program) }),
        Launch::Api(api) => json!({ "api": api.spec }),
        Launch::Remote(remote) => {
            let auth = remote.auth.as_ref().map(|auth| match auth {
                Auth::OAuth(oauth) => {
                    let client = (&oauth.client_id, &oauth.client_metadata_url);
                    let key = oauth.private_key.as_ref().map(PrivateKey::identity);
                    let proof = (&oauth.client_secret, key);
                    let key = json!([client, proof, oauth.issuer, oauth.scopes, oauth.is_machine]);
                    match oauth.params.is_empty() {
                        true => key,
                        false => json!([key, oauth.params]),
                    }
                }
                fixed => json!(mcpx_oauth::fixed_header(fixed)),
            });
            let is_sse = remote.transport == Some(Transport::Sse);
            json!({ "remote": [remote.name, remote.url, remote.headers, is_sse, auth] })
        }
    }
}

#[cfg(test)]
mod tests {
    use mcpx_config::{Auth, Launch, OAuth, PrivateKey, Remote};

    use super::launch_key;

    #[test]
    fn clients_with_other_credentials_share_no_cache() {
        let key_of = |secret: Option<&str>, key: Option<&str>| {
            let oauth = OAuth {
                client_id: Some("client".to_owned()),
                client_secret: secret.map(str::to_owned),
                private_key: key.map(|text| PrivateKey::Text(text.to_owned())),
                is_machine: true,
                ..OAuth::default()
            };
            launch_key(&Launch::Remote(Remote {
                name: "notes".to_owned(),
                url: "http://127.0.0.1/mcp".to_owned(),
                headers: Vec::new(),
                auth: Some(Auth::OAuth(oauth.into())),
                transport: None,
            }))
        };
        assert_eq!(key_of(Some("right"), None), key_of(Some("right"), None));
        assert_ne!(key_of(Some("right"), None), key_of(Some("wrong"), None));
        assert_ne!(key_of(None, Some("right")), key_of(None, Some("wrong")));
    }
}
