//! How an instance is set up as it starts. It is also the key of the lists in the schema cache.

use std::path::{Path, PathBuf};

use mcpx_client::{Caller, Era, RootsOwner, capabilities};
use mcpx_oauth::LoginId;
use mcpx_wire::Object;
use serde_json::{Value, json};

/// The things that an instance is told as it starts, which decide whom it can serve.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Setup {
    /// Where it runs, if its scope decides that.
    pub(crate) directory: Option<PathBuf>,
    /// The caller's era, if the server follows it.
    pub(crate) era: Option<Era>,
    /// As JSON, the part of the handshake's capabilities that depends on the caller.
    pub(crate) capabilities: Option<String>,
    /// The login, since what a server offers may depend on it.
    pub(crate) login: Option<LoginId>,
    /// Only in the key of a cached list: the root that its instance was told.
    pub(crate) root: Option<PathBuf>,
}

impl Setup {
    /// The parts that name its files in the schema cache.
    pub(crate) fn cache_key(&self) -> Value {
        let paths = [&self.directory, &self.root];
        let paths = paths.map(|path| path.as_deref().map(Path::to_string_lossy));
        let era = self.era.map(Era::name);
        json!([paths, era, self.capabilities, self.login])
    }

    /// The key for the lists of an instance with these roots. A host's are not cached.
    pub(crate) fn under(&self, owner: &RootsOwner) -> Option<Self> {
        let RootsOwner::Directory(root) = owner else {
            return None;
        };
        let mut setup = self.clone();
        setup.root = Some(root.clone().unwrap_or_default());
        Some(setup)
    }

    /// What the handshake declares, for the caller that this was made for.
    pub(crate) fn declared(&self, caller: &Caller) -> Object {
        match self.era {
            Some(_) => capabilities::followed(caller),
            None => capabilities::shared(caller),
        }
    }
}
