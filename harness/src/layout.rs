//! The paths of the gateway's programs and files, as far as the harness depends on them.

use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The value of `daemon.port` that lets the system choose, so that tests never race for a port.
pub const ANY_PORT: u16 = 0;

/// The user's config file, under `XDG_CONFIG_HOME`.
pub(crate) const USER_CONFIG: &str = "mcpx/config.json";

/// The `mcpx` binary under test.
pub fn mcpx_path() -> PathBuf {
    binary("mcpx")
}

/// The `fakemcp` binary.
pub fn fakemcp_path() -> PathBuf {
    binary("fakemcp")
}

/// The path of a built program. It is read at run time, since archived tests may run elsewhere.
fn binary(name: &str) -> PathBuf {
    let variable = format!("CARGO_BIN_EXE_{name}");
    env::var_os(&variable)
        .unwrap_or_else(|| panic!("{variable} is not set: run this with `cargo nextest run`"))
        .into()
}

/// The socket on which a daemon is listening. A long state path puts it elsewhere.
pub(crate) fn live_socket(state: &Path) -> Option<PathBuf> {
    files(state).into_iter().find(|path| {
        fs::metadata(path).is_ok_and(|file| file.file_type().is_socket())
            && UnixStream::connect(path).is_ok()
    })
}

/// The bearer token of the daemon's owner.
pub(crate) fn owner_token(state: &Path) -> Option<String> {
    let token = fs::read_to_string(files_ending(state, "token").first()?).ok()?;
    Some(token.trim().to_owned())
}

pub(crate) fn files_ending(directory: &Path, suffix: &str) -> Vec<PathBuf> {
    let mut found = files(directory);
    found.retain(|path| path.to_string_lossy().ends_with(suffix));
    found.sort();
    found
}

fn files(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries
        .flat_map(|entry| match entry.file_type() {
            Ok(kind) if kind.is_dir() => files(&entry.path()),
            _ => vec![entry.path()],
        })
        .collect()
}
