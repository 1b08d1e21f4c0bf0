//! The state directory, and each daemon's files in it.

use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{self, Path, PathBuf};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{FlockType, Pid, fcntl_getlk};

use crate::own_variable::{MCPX_STATE_DIR, XDG_CACHE_HOME, XDG_STATE_HOME};
use crate::sources::xdg_directory;
use crate::{Error, Sources, cache_dir};

/// A socket's address holds 104 bytes on macOS, and 108 on Linux.
const MAX_SOCKET_PATH: usize = 100;
const PROCESS_LOCK: &str = "process.lock";

#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

/// The files of the daemon for one set of config files.
#[derive(Clone, Debug)]
pub struct DaemonFiles {
    pub id: String,
    pub socket: PathBuf,
    directory: PathBuf,
}

impl StateDir {
    pub fn locate() -> Result<Self, Error> {
        let path = (MCPX_STATE_DIR.path())
            .or_else(|| xdg_directory(XDG_STATE_HOME, ".local/state"))
            .ok_or_else(|| Error::Invalid("neither MCPX_STATE_DIR nor HOME is set".to_owned()))?;
        let absolute = path::absolute(&path).map_err(Error::io(&path))?;
        Ok(Self(absolute.components().collect()))
    }

    /// This directory and the cache's.
    pub fn private_directories(&self) -> Vec<PathBuf> {
        // A daemon that was started without the variables keeps its files in the usual places.
        let usual = [
            xdg_directory(XDG_STATE_HOME, ".local/state"),
            xdg_directory(XDG_CACHE_HOME, ".cache"),
        ];
        let all = [Some(self.0.clone()), cache_dir()].into_iter().chain(usual);
        all.flatten().collect()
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

    pub fn daemon_for(&self, sources: &Sources) -> Result<DaemonFiles, Error> {
        self.daemon(fingerprint(sources.files.iter().map(|file| &*file.path)))
    }

    /// Every daemon that has ever run from this directory.
    pub fn daemons(&self) -> Result<Vec<DaemonFiles>, Error> {
        let folders = fs::read_dir(self.0.join("daemons")).into_iter().flatten();
        let ids = folders.filter_map(|folder| folder.ok()?.file_name().into_string().ok());
        ids.map(|id| self.daemon(id)).collect()
    }

    fn daemon(&self, id: String) -> Result<DaemonFiles, Error> {
        let directory = self.0.join("daemons").join(&id);
        let mut socket = directory.join("socket");
        if socket.as_os_str().len() > MAX_SOCKET_PATH {
            socket = short_directory()?.join(fingerprint([&*directory]));
        }
        Ok(DaemonFiles {
            id,
            socket,
            directory,
        })
    }
}

impl DaemonFiles {
    /// Where a daemon that a command started writes its messages.
    pub fn log(&self) -> PathBuf {
        self.directory.join("daemon.log")
    }

    /// The file that the daemon keeps locked for as long as it lives.
    pub fn life_lock(&self) -> Result<File, Error> {
        self.open("life.lock")
    }

    /// The file that a command locks while it starts the daemon.
    pub fn start_lock(&self) -> Result<File, Error> {
        self.open("start.lock")
    }

    /// Lets `process` find this one, for as long as the file is open.
    pub fn announce_process(&self) -> Result<File, Error> {
        let file = self.open(PROCESS_LOCK)?;
        let locked = fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive);
        locked.map_err(|cause| Error::io(&self.directory)(cause.into()))?;
        Ok(file)
    }

    /// The daemon's process, even if it does not answer. The kernel names the holder of a lock, so
    /// unlike a number in a file this is never some later process.
    pub fn process(&self) -> Option<Pid> {
        let file = File::open(self.directory.join(PROCESS_LOCK)).ok()?;
        fcntl_getlk(&file, &FlockType::WriteLock.into()).ok()??.pid
    }

    fn open(&self, name: &str) -> Result<File, Error> {
        create_private(&self.directory)?;
        let path = self.directory.join(name);
        File::create(&path).map_err(Error::io(&path))
    }
}

pub(crate) fn create_private(directory: &Path) -> Result<(), Error> {
    let created = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory);
    created.map_err(Error::io(directory))
}

/// Not under `TMPDIR`, which may be long itself and differs between callers.
fn short_directory() -> Result<PathBuf, Error> {
    let user = rustix::process::geteuid().as_raw();
    let directory = PathBuf::from(format!("/tmp/mcpx-{user}"));
    create_private(&directory)?;
    let found = fs::symlink_metadata(&directory).map_err(Error::io(&directory))?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        return Err(Error::Invalid(format!(
            "{} is not private to you; remove it, or set a shorter MCPX_STATE_DIR",
            directory.display()
        )));
    }
    Ok(directory)
}

/// FNV-1a, because every version of mcpx must find the same daemon, and std's hash may change.
fn fingerprint<'a>(paths: impl IntoIterator<Item = &'a Path>) -> String {
    let bytes = |path: &'a Path| path.as_os_str().as_bytes().iter().chain(&[0]);
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let hash = paths
        .into_iter()
        .flat_map(bytes)
        .fold(0xcbf2_9ce4_8422_2325, mix);
    format!("{hash:016x}")
}
