//! The private file that holds one server's login, and the lock under which it changes.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use mcpx_config::{OAuth, PrivateKey, Remote};
use mcpx_wire::{Object, Rule, to_json};
use serde::{Deserialize, Serialize};

use super::challenge::Challenge;
use crate::shelves::digest;

/// Uses a login only for the URL for which it was made.
pub(crate) const URL_BINDING: Rule = Rule("oauth.url-binding");

const VERSION: u32 = 1;
/// Longer than any holder's requests may take.
const LOCK_WAIT: Duration = Duration::from_secs(120);
const LOCK_POLL: Duration = Duration::from_millis(15);
/// A token is renewed this long before its end, or for the last quarter of a short life.
const EARLY_MS: u64 = 30_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Stored {
    /// Whose the client and the grant are.
    pub(super) issuer: Option<Issuer>,
    pub(super) client: Option<Client>,
    pub(super) grant: Option<Grant>,
    /// The scopes that the last login asked for.
    pub(super) requested: Vec<String>,
    /// The last refusal since then. A server may challenge only some requests.
    pub(super) challenge: Option<Challenge>,
    /// The scopes that calls have been refused for.
    pub(super) lacking: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Issuer {
    pub(super) id: String,
    pub(super) token_endpoint: String,
    pub(super) revocation_endpoint: Option<String>,
    /// How clients may authenticate.
    pub(super) methods: Vec<String>,
    /// What it calls the server.
    pub(super) resource: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Client {
    pub(super) id: String,
    /// The rest is only for one that mcpx registered. A secret in the config stays there.
    pub(super) redirect_port: Option<u16>,
    pub(super) secret: Option<String>,
    pub(super) secret_expires_ms: Option<u64>,
    pub(super) method: Option<String>,
    /// The only ones that it may ask for, if the issuer has said so.
    pub(super) scopes: Option<Vec<String>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Grant {
    /// Random, and kept through renewals.
    pub(super) login: String,
    pub(super) access_token: String,
    pub(super) refresh_token: Option<String>,
    pub(super) issued_ms: u64,
    pub(super) expires_ms: Option<u64>,
    pub(super) scopes: Vec<String>,
    /// PKCS #8, in base64.
    pub(super) dpop_key: Option<String>,
    /// Whether the access token needs proofs by that key.
    pub(super) is_bound: bool,
}

impl Grant {
    pub(super) fn has_expired(&self) -> bool {
        self.expires_ms.is_some_and(|end| end <= now_ms())
    }

    pub(super) fn is_due(&self) -> bool {
        let early = |end: u64| EARLY_MS.min(end.saturating_sub(self.issued_ms) / 4);
        (self.expires_ms).is_some_and(|end| end - early(end) <= now_ms())
    }

    pub(super) fn is_alive(&self) -> bool {
        self.refresh_token.is_some() || !self.has_expired()
    }
}

pub(super) fn now_ms() -> u64 {
    let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since.as_millis() as u64
}

pub(super) struct Vault(PathBuf);

/// The right to change the file, which no other daemon or command has meanwhile.
pub(super) struct Locked<'a> {
    vault: &'a Vault,
    _lock: File,
}

impl Vault {
    /// The name is a digest of whatever the login is good for, since a URL may hold a secret.
    pub(super) fn of(directory: &Path, remote: &Remote, config: &OAuth) -> Self {
        let url = URL_BINDING.is_enforced().then_some(&remote.url);
        let client = (&config.client_id, &config.issuer, config.dpop);
        // Nobody is there to log in again when these change.
        let key = config.private_key.as_ref().map(|key| match key {
            PrivateKey::Text(text) => text.clone(),
            PrivateKey::File(path) => path.display().to_string(),
        });
        let machine = (config.is_machine).then_some((&config.client_secret, key, &config.scopes));
        let name = digest(to_json(&(&remote.name, url, client, machine)).get());
        Self(directory.join(name + ".json"))
    }

    /// A parser's own error is left out, since it may quote a token.
    pub(super) fn read(&self) -> Result<Stored, String> {
        let path = self.0.display();
        let text = match fs::read_to_string(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Stored::default()),
            text => text.map_err(|cause| format!("{path} cannot be read ({cause})"))?,
        };
        let text = text.trim_start_matches('\u{feff}');
        let outline = serde_json::from_str::<Object>(text).ok();
        match outline.and_then(|it| it.get::<u32>("version")) {
            Some(newer) if newer > VERSION => Err(format!("{path} is from a newer mcpx")),
            version => (version.and_then(|_| serde_json::from_str(text).ok()))
                .ok_or_else(|| format!("{path} is damaged")),
        }
    }

    pub(super) async fn lock(&self) -> Result<Locked<'_>, String> {
        let path = self.0.with_extension("lock");
        let failed = |cause: io::Error| format!("cannot lock {}: {cause}", path.display());
        let directory = (DirBuilder::new().recursive(true).mode(0o700)).create(self.directory());
        let open = |()| (File::options().append(true).create(true).mode(0o600)).open(&path);
        let (file, began) = (directory.and_then(open).map_err(failed)?, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_WAIT => {}
                Err(cause) => return Err(failed(cause.into())),
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
        Ok(Locked {
            vault: self,
            _lock: file,
        })
    }

    fn directory(&self) -> &Path {
        self.0.parent().expect("it was joined to one")
    }
}

impl Locked<'_> {
    pub(super) fn write(&self, stored: &Stored) -> Result<(), String> {
        let object = Object::open(&to_json(stored)).expect("a struct is an object");
        let text = to_json(&object.with("version", &VERSION));
        let write = || -> io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(self.vault.directory())?;
            draft.write_all(text.get().as_bytes())?;
            // The refresh token that this replaces is spent.
            draft.as_file().sync_all()?;
            draft.persist(&self.vault.0)?;
            Ok(())
        };
        write().map_err(|cause| format!("cannot write {}: {cause}", self.vault.0.display()))
    }

    pub(super) fn remove(&self) -> Result<(), String> {
        match fs::remove_file(&self.vault.0) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(format!("cannot remove {}: {cause}", self.vault.0.display()))
            }
            _ => Ok(()),
        }
    }
}
