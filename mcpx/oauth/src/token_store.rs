//! The private file that holds one server's login, and the lock under which it changes.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use mcpx_config::file::{create_private_dir, write_private};
use mcpx_config::{OAuth, PrivateKey, Remote};
use mcpx_wire::{Object, Rule, blocking, rule, strip_bom, to_json};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::challenge::Challenge;

/// Uses a login only for the URL for which it was made.
pub(crate) const URL_BINDING: Rule = rule!("oauth.url-binding");

const VERSION: u32 = 1;
/// How long to wait for the lock: longer than any holder's requests may take.
const LOCK_WAIT: Duration = Duration::from_secs(120);
const LOCK_POLL: Duration = Duration::from_millis(15);
/// A token is renewed this long before its end, or for the last quarter of a short life.
const EARLY_MS: u64 = 30_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StoredLogin {
    /// The issuer of the client and the grant.
    pub(crate) issuer: Option<Issuer>,
    pub(crate) client: Option<Client>,
    pub(crate) grant: Option<Grant>,
    /// The scopes that the last login asked for.
    pub(crate) requested: Vec<String>,
    /// The last refusal since then. A server may challenge only some requests.
    pub(crate) challenge: Option<Challenge>,
    /// The scopes that calls have been refused for.
    pub(crate) lacking: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Issuer {
    pub(crate) id: String,
    pub(crate) token_endpoint: String,
    pub(crate) revocation_endpoint: Option<String>,
    /// How clients may authenticate.
    pub(crate) methods: Vec<String>,
    /// The server's resource indicator at this issuer.
    pub(crate) resource: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Client {
    pub(crate) id: String,
    /// The redirect port, or 0 for the device flow. This and the rest are only for a client that
    /// mcpx registered. A secret in the config stays there.
    pub(crate) redirect_port: Option<u16>,
    /// The config's `redirectUri` at that time.
    pub(crate) redirect_uri: Option<String>,
    pub(crate) secret: Option<String>,
    pub(crate) secret_expires_ms: Option<u64>,
    pub(crate) method: Option<String>,
    /// The only scopes that it may ask for, if the issuer has said so.
    pub(crate) scopes: Option<Vec<String>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Grant {
    pub(crate) login: LoginId,
    pub(crate) access_token: String,
    pub(crate) refresh_token: Option<String>,
    pub(crate) issued_ms: u64,
    pub(crate) expires_ms: Option<u64>,
    pub(crate) scopes: Vec<String>,
    /// The DPoP key, as PKCS #8 in base64.
    pub(crate) dpop_key: Option<String>,
    /// Whether the access token needs proofs by that key.
    pub(crate) is_bound: bool,
}

impl Grant {
    pub(crate) fn has_expired(&self) -> bool {
        self.expires_ms.is_some_and(|end| end <= now_ms())
    }

    pub(crate) fn is_due(&self) -> bool {
        let early = |end: u64| EARLY_MS.min(end.saturating_sub(self.issued_ms) / 4);
        self.expires_ms
            .is_some_and(|end| end - early(end) <= now_ms())
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.refresh_token.is_some() || !self.has_expired()
    }
}

pub(crate) fn now_ms() -> u64 {
    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since.as_millis() as u64
}

/// Identifies one login. It is random, and kept through renewals.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LoginId(pub(crate) String);

/// Why the login file cannot be used. A parser's own error is left out, since it may quote a token.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("{0} cannot be read ({1})")]
    Read(PathBuf, #[source] io::Error),
    #[error("{0} is from a newer mcpx")]
    Newer(PathBuf),
    #[error("{0} is damaged")]
    Damaged(PathBuf),
    #[error("cannot {0} {1}: {2}")]
    Cannot(&'static str, PathBuf, #[source] io::Error),
}

/// One server's login file, with a copy in memory that is used while the file is unchanged.
pub(crate) struct TokenStore {
    path: PathBuf,
    cached: Mutex<Option<Cached>>,
}

struct Cached {
    stored: StoredLogin,
    stamp: Stamp,
    /// Held open, so that no later file can get the same inode.
    _file: File,
}

/// A file's inode, length and time of change. Each write by mcpx makes a new inode.
type Stamp = (u64, u64, i64, i64);

fn stamp(file: &fs::Metadata) -> Stamp {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

/// The right to change the file, which no other daemon or command has meanwhile.
pub(crate) struct Locked<'a> {
    store: &'a TokenStore,
    _lock: File,
}

impl TokenStore {
    /// The store of one server. Its file's name is a digest of whatever the login is good for,
    /// since a URL may hold a secret.
    pub(crate) fn of(directory: &Path, remote: &Remote, config: &OAuth) -> Self {
        let url = URL_BINDING.is_enforced().then_some(&remote.url);
        let client = (&config.client_id, &config.issuer, config.dpop);
        // Nobody is there to log in again when these change.
        let key = config.private_key.as_ref().map(PrivateKey::identity);
        let credentials = (&config.client_secret, key, &config.scopes);
        let machine = config.is_machine.then_some(credentials);
        let mut identity = to_json(&(&remote.name, url, client, machine)).to_string();
        if config.is_machine && !config.params.is_empty() {
            identity += to_json(&config.params).get();
        }
        let digest = Sha256::digest(identity);
        Self {
            path: directory.join(mcpx_api::hex(&digest[..16]) + ".json"),
            cached: Mutex::default(),
        }
    }

    /// The login as the file has it now. An unchanged file costs one `stat`.
    pub(crate) fn read(&self) -> Result<StoredLogin, StoreError> {
        let current = fs::metadata(&self.path).map(|file| stamp(&file));
        let mut cached = self.cached.lock().unwrap();
        match (current, &*cached) {
            (Ok(stamp), Some(cached)) if stamp == cached.stamp => return Ok(cached.stored.clone()),
            (Err(error), _) if error.kind() == ErrorKind::NotFound => *cached = None,
            _ => *cached = blocking::run(|| self.load())?,
        }
        let stored = cached.as_ref().map(|cached| cached.stored.clone());
        Ok(stored.unwrap_or_default())
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "`blocking::run` takes it off the runtime"
    )]
    fn load(&self) -> Result<Option<Cached>, StoreError> {
        let path = self.path.clone();
        let read = |file: File| Ok((stamp(&file.metadata()?), io::read_to_string(&file)?, file));
        let (stamp, text, _file) = match File::open(&path).and_then(read) {
            Ok(opened) => opened,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(StoreError::Read(path, cause)),
        };
        let text = strip_bom(&text);
        let outline = serde_json::from_str::<Object>(text).ok();
        match outline.and_then(|outline| outline.get::<u32>("version")) {
            Some(newer) if newer > VERSION => Err(StoreError::Newer(path)),
            Some(_) if let Ok(stored) = serde_json::from_str(text) => Ok(Some(Cached {
                stored,
                stamp,
                _file,
            })),
            _ => Err(StoreError::Damaged(path)),
        }
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "it makes one empty file, only when a login changes"
    )]
    pub(crate) async fn lock(&self) -> Result<Locked<'_>, StoreError> {
        let path = self.path.with_extension("lock");
        let failed = |cause| StoreError::Cannot("lock", path.clone(), cause);
        create_private_dir(&path.with_file_name("")).map_err(failed)?;
        let mut options = File::options();
        options.append(true).create(true).mode(0o600);
        let (_lock, began) = (options.open(&path).map_err(failed)?, Instant::now());
        loop {
            match _lock.try_lock() {
                Ok(()) => return Ok(Locked { store: self, _lock }),
                Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_WAIT => {}
                Err(cause) => return Err(failed(cause.into())),
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }
}

impl Locked<'_> {
    pub(crate) fn write(&self, stored: &StoredLogin) -> Result<(), StoreError> {
        let object = Object::open(&to_json(stored)).expect("a struct is an object");
        let text = to_json(&object.with("version", &VERSION));
        let path = &self.store.path;
        let written = blocking::run(|| write_private(path, text.get()));
        written.map_err(|cause| StoreError::Cannot("write", path.clone(), cause))
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "only the CLI logs out, and it serves nobody meanwhile"
    )]
    pub(crate) fn remove(&self) -> Result<(), StoreError> {
        match fs::remove_file(&self.store.path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(StoreError::Cannot("remove", self.store.path.clone(), cause))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store_in(directory: &Path) -> TokenStore {
        let remote = Remote {
            name: "a".to_owned(),
            url: "https://a.example/mcp".to_owned(),
            headers: Vec::new(),
            auth: None,
            transport: None,
        };
        TokenStore::of(directory, &remote, &OAuth::default())
    }

    #[test]
    fn a_login_keeps_the_file_name_that_earlier_releases_gave_it() {
        assert_eq!(
            store_in(Path::new("")).path,
            Path::new("acb2a3a42452f460358b8f3994679094.json")
        );
    }

    #[tokio::test]
    async fn a_login_is_kept_in_memory_until_another_process_changes_it() {
        let directory = tempfile::tempdir().unwrap();
        let (daemon, command) = (store_in(directory.path()), store_in(directory.path()));
        let locked = command.lock().await.unwrap();
        // The scopes are of one length, and the writes may fall in one tick of the clock.
        for scope in ["a", "b", "c"] {
            let login = StoredLogin {
                requested: vec![scope.to_owned()],
                ..StoredLogin::default()
            };
            locked.write(&login).unwrap();
            assert_eq!(daemon.read().unwrap().requested, [scope]);
        }

        daemon
            .cached
            .lock()
            .unwrap()
            .as_mut()
            .unwrap()
            .stored
            .requested = vec!["in memory".to_owned()];
        assert_eq!(daemon.read().unwrap().requested, ["in memory"]);

        locked.remove().unwrap();
        assert!(daemon.read().unwrap() == StoredLogin::default());
    }
}
