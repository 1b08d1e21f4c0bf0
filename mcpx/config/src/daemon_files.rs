//! Each daemon's socket, locks and log. The paths of its config files decide which are its own.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{FlockType, Pid, fcntl_getlk};

use crate::error::Error;
use crate::fault::Fault;
use crate::file::create_private;
use crate::sources::Sources;
use crate::state::StateDir;

/// The longest path of a socket. An address holds 104 bytes on macOS, and 108 on Linux.
const MAX_SOCKET_PATH: usize = 100;
const PROCESS_LOCK: &str = "process.lock";

/// The files of the daemon for one set of config files.
#[derive(Clone, Debug)]
pub struct DaemonFiles {
    pub id: String,
    pub socket: PathBuf,
    directory: PathBuf,
}

impl StateDir {
    pub fn daemon_for(&self, sources: &Sources) -> Result<DaemonFiles, Error> {
        let id = fingerprint(sources.files.iter().map(|file| &*file.path));
        tracing::debug!(state = ?self, %id, "chose the daemon by the paths of its config files");
        self.daemon(id)
    }

    /// Every daemon that has ever run from this directory.
    pub fn daemons(&self) -> Result<Vec<DaemonFiles>, Error> {
        let folders = fs::read_dir(self.daemon_folders()).into_iter().flatten();
        let ids = folders.filter_map(|folder| folder.ok()?.file_name().into_string().ok());
        ids.map(|id| self.daemon(id)).collect()
    }

    fn daemon(&self, id: String) -> Result<DaemonFiles, Error> {
        let directory = self.daemon_folders().join(&id);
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

/// A directory for sockets with a short path. `TMPDIR` may be long, and differs between callers.
fn short_directory() -> Result<PathBuf, Error> {
    let user = rustix::process::geteuid().as_raw();
    let directory = PathBuf::from(format!("/tmp/mcpx-{user}"));
    create_private(&directory)?;
    let found = fs::symlink_metadata(&directory).map_err(Error::io(&directory))?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        let problem = "is not private to you; remove it, or set a shorter MCPX_STATE_DIR";
        return Err(Fault::rejected(directory.to_string_lossy(), problem).into());
    }
    Ok(directory)
}

/// The FNV-1a hash of paths. Every version must find the same daemon, and std's hash may change.
fn fingerprint<'a>(paths: impl IntoIterator<Item = &'a Path>) -> String {
    let bytes = |path: &'a Path| path.as_os_str().as_bytes().iter().chain(&[0]);
    let mix = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let all = paths.into_iter().flat_map(bytes);
    format!("{:016x}", all.fold(0xcbf2_9ce4_8422_2325, mix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_daemons_id_is_the_one_that_released_builds_compute() {
        let paths = ["/p/.mcpx.json", "/home/u/.config/mcpx/config.json"].map(Path::new);
        assert_eq!(fingerprint(paths), "096e2a7af05746e4");
        assert_eq!(fingerprint([]), "cbf29ce484222325");
    }
}
