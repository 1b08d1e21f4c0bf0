//! Remembers whether a server has a handshake, so that it need not be probed at each start.

#![expect(
    clippy::disallowed_methods,
    reason = "one file of a few bytes, read at a start and seldom written"
)]

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mcpx_config::{Auth, Launch, Program, Transport};
use mcpx_wire::{Object, to_json};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const VERSION: u32 = 1;
/// How long an era is remembered. A legacy server that gains the modern era still answers a
/// handshake, so only time reveals it.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Era {
    Legacy,
    Modern,
}

impl Era {
    pub fn of(revision: mcpx_wire::Revision) -> Self {
        if revision.is_modern() {
            Self::Modern
        } else {
            Self::Legacy
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Legacy => "legacy",
            Self::Modern => "modern",
        }
    }
}

/// The file that records one server's era. Its name is a digest, since a launch may hold secrets.
pub(crate) struct EraFile(PathBuf);

impl EraFile {
    pub(crate) fn of(directory: &Path, launch: &Launch) -> Self {
        let digest = Sha256::digest(launch_key(launch).to_string());
        Self(directory.join(mcpx_api::hex(&digest) + ".json"))
    }

    /// The recorded era. A file that is old, torn or of another version only costs a probe.
    pub(crate) fn read(&self) -> Option<Era> {
        let stored: Object = serde_json::from_slice(&fs::read(&self.0).ok()?).ok()?;
        let is_usable = stored.get("version") == Some(VERSION) && !has_expired(&self.0);
        let is_stored = |era: &Era| is_usable && stored.get("era") == Some(era.name());
        [Era::Legacy, Era::Modern].into_iter().find(is_stored)
    }

    pub(crate) fn remember(&self, era: Era) -> io::Result<()> {
        if self.read() == Some(era) {
            return Ok(());
        }
        let directory = self.0.parent().expect("it was joined to one");
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(directory)?;
        // Each change to a launch, such as a new token, leaves a file that is never read again.
        let files = fs::read_dir(directory)?.flatten().map(|file| file.path());
        for expired in files.filter(|file| has_expired(file)) {
            let _ = fs::remove_file(expired);
        }
        let stored = Object::new().with("version", &VERSION);
        fs::write(&self.0, to_json(&stored.with("era", era.name())).get())
    }

    pub(crate) fn forget(&self) {
        let _ = fs::remove_file(&self.0);
    }
}

fn has_expired(file: &Path) -> bool {
    let written = fs::metadata(file).and_then(|file| file.modified());
    written.is_ok_and(|written| written.elapsed().is_ok_and(|age| age >= KEPT_FOR))
}

/// The parts of a launch that decide which server it reaches, and as whom. Cache keys hash this.
pub fn launch_key(launch: &Launch) -> Value {
    let of_program =
        |Program {
             path,
             args,
             env,
             cwd,
         }: &Program| json!([path.to_string_lossy(), args, env, cwd.to_string_lossy()]);
    match launch {
        Launch::Program(program) => json!({ "program": of_program(program) }),
        Launch::Adapter(adapter) => json!({ "adapter": of_program(&adapter.program) }),
        Launch::Api(api) => json!({ "api": api.spec }),
        Launch::Remote(remote) => {
            let auth = remote.auth.as_ref().map(|auth| match auth {
                Auth::OAuth(oauth) => {
                    let client = (&oauth.client_id, &oauth.client_metadata_url);
                    json!([client, oauth.issuer, oauth.scopes, oauth.is_machine])
                }
                fixed => json!(mcpx_oauth::fixed_header(fixed)),
            });
            let is_sse = remote.transport == Some(Transport::Sse);
            json!({ "remote": [remote.name, remote.url, remote.headers, is_sse, auth] })
        }
    }
}
