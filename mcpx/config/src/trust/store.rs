//! Where approvals are kept.
//!
//! Each trusted file has a folder, named by the digest of its path. That holds the path in `path`,
//! and an empty file named by each approved digest, so concurrent approvals need no lock.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::{Approvals, Item, Review};
use crate::digest;
use crate::error::Error;
use crate::file::{create_private, write_with};
use crate::state::StateDir;

const PATH_FILE: &str = "path";
/// Leads the name of a digest that the user was asked about, and refused.
const DECLINED: &str = "declined-";

pub struct TrustStore(PathBuf);

impl TrustStore {
    pub fn locate() -> Result<Self, Error> {
        Ok(Self::of(&StateDir::locate()?))
    }

    pub fn of(state: &StateDir) -> Self {
        Self(state.trust())
    }

    /// The approvals of one file. If they cannot be read, nothing is trusted.
    pub(crate) fn approvals_of(file: &Path) -> Approvals {
        Self::read_approvals(file).unwrap_or(Approvals::Only(BTreeSet::new()))
    }

    /// As `approvals_of`, but it fails if they cannot be read. The daemon keeps what it reads, and
    /// would otherwise go on distrusting a project after a passing fault.
    pub(crate) fn read_approvals(file: &Path) -> Result<Approvals, Error> {
        let Ok(store) = Self::locate() else {
            return Ok(Approvals::Only(BTreeSet::new()));
        };
        let folder = store.folder(file);
        let names = read_names(&folder).map_err(Error::io(&folder))?;
        Ok(Approvals::Only(names))
    }

    pub fn approve(&self, file: &Path, items: &[Item]) -> Result<(), Error> {
        self.mark(file, items.iter().map(|item| item.digest.clone()))
    }

    /// Notes that the user said no to what is pending, so as not to ask about it again.
    pub fn decline(&self, review: &Review) -> Result<(), Error> {
        self.mark(&review.path, review.pending().map(declined))
    }

    pub fn is_declined(&self, review: &Review) -> bool {
        let names = names_in(&self.folder(&review.path));
        review.pending().all(|item| names.contains(&declined(item)))
    }

    /// Every file of which something is approved, in order.
    pub fn files(&self) -> Vec<PathBuf> {
        let folders = names_in(&self.0).into_iter().map(|name| self.0.join(name));
        let approved =
            folders.filter(|folder| names_in(folder).iter().any(|name| is_approval(name)));
        let paths = approved.filter_map(|folder| fs::read(folder.join(PATH_FILE)).ok());
        let mut files: Vec<_> = paths.map(OsString::from_vec).map(PathBuf::from).collect();
        files.sort();
        files
    }

    pub fn revoke(&self, file: &Path) -> Result<(), Error> {
        let folder = self.folder(file);
        fs::remove_dir_all(&folder).map_err(Error::io(&folder))
    }

    fn mark(&self, file: &Path, names: impl Iterator<Item = String>) -> Result<(), Error> {
        let folder = self.folder(file);
        let mut names = names.peekable();
        if names.peek().is_none() {
            return Ok(());
        }
        create_private(&folder)?;
        let path = file.as_os_str().as_bytes();
        write_with(&folder.join(PATH_FILE), path, None).map_err(Error::io(&folder))?;
        names.try_for_each(|name| fs::write(folder.join(name), b"").map_err(Error::io(&folder)))
    }

    /// The folder of one file's approvals, which changes whenever they do.
    pub fn folder(&self, file: &Path) -> PathBuf {
        self.0.join(digest::sha256(file.as_os_str().as_bytes()))
    }
}

/// Whether a file is named by a bare digest, unlike `path`, a refusal or an unfinished write.
pub(super) fn is_approval(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn declined(item: &Item) -> String {
    format!("{DECLINED}{}", item.digest)
}

fn names_in(folder: &Path) -> BTreeSet<String> {
    read_names(folder).unwrap_or_default()
}

fn read_names(folder: &Path) -> io::Result<BTreeSet<String>> {
    let is_absent = |error: &io::Error| matches!(error.kind(), NotFound | NotADirectory);
    let entries = match fs::read_dir(folder) {
        Err(error) if is_absent(&error) => return Ok(BTreeSet::new()),
        entries => entries?,
    };
    let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
    entries.map(|entry| entry.map(name)).collect()
}
