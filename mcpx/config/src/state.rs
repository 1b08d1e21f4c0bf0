//! The state directory, and what it holds.

use std::path::{self, Path, PathBuf};

use crate::directories::{cache_dir, xdg_directory};
use crate::error::Error;
use crate::fault::Fault;
use crate::file::IoError;
use crate::own_variable::{MCPX_STATE_DIR, XDG_CACHE_HOME, XDG_STATE_HOME};

#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

impl StateDir {
    pub fn at(path: &Path) -> Self {
        Self(path.components().collect())
    }
    pub fn locate() -> Result<Self, Error> {
        Ok(Self::find()?)
    }

    /// As `locate`, with an error that a server can keep.
    pub(crate) fn find() -> Result<Self, Fault> {
        let usual = || xdg_directory(XDG_STATE_HOME, ".local/state");
        let path = MCPX_STATE_DIR.path().or_else(usual);
        let path = path.ok_or(Fault::NoHome("MCPX_STATE_DIR"))?;
        let absolute = path::absolute(&path).map_err(IoError::at(&path))?;
        Ok(Self::at(&absolute))
    }

    /// This directory and the cache's.
    pub fn private_directories(&self) -> Vec<PathBuf> {
        // A daemon that was started without the variables keeps its files in the usual places.
        let state = xdg_directory(XDG_STATE_HOME, ".local/state");
        let cache = xdg_directory(XDG_CACHE_HOME, ".cache");
        let all = [Some(self.0.clone()), cache_dir(), state, cache];
        all.into_iter().flatten().collect()
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("mcpx.db")
    }

    /// The directory in which each server's era of MCP is remembered.
    pub fn eras(&self) -> PathBuf {
        self.0.join("eras")
    }

    /// The directory of the tokens that servers have issued.
    pub fn logins(&self) -> PathBuf {
        self.0.join("logins")
    }

    /// The directory that records what the user trusts.
    pub fn trust(&self) -> PathBuf {
        self.0.join("trust")
    }

    /// The directory that records what `host add` has changed in hosts' files.
    pub(crate) fn hosts(&self) -> PathBuf {
        self.0.join("hosts")
    }

    /// Holds a directory for each of the user's servers that has no other to run in.
    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    pub fn token(&self) -> PathBuf {
        self.0.join("token")
    }

    /// The directory of the tokens that the owner has made.
    pub fn tokens(&self) -> PathBuf {
        self.0.join("tokens")
    }

    /// The directory that holds a folder for each daemon.
    pub(crate) fn daemon_folders(&self) -> PathBuf {
        self.0.join("daemons")
    }
}
