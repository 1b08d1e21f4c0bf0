//! A built binary under guard.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use nextest_metadata::{BinaryListSummary, RustNonTestBinaryKind};

use super::stamps::stamp;
use crate::error::{AtPath, Error, Result};
use crate::identity::Identity;
use crate::policy::Binary;

pub struct Subject {
    pub name: String,
    pub package_id: String,
    pub is_main: bool,
    /// Where tests find it. A test's `cargo run` may put a build with other features there.
    pub path: PathBuf,
    /// The compiler's own output, which such a build leaves alone.
    pub artifact: PathBuf,
    pub fingerprint: String,
    /// The directories that hold the compiler's outputs.
    deps: BTreeSet<PathBuf>,
}

impl Subject {
    /// `None` for one that the build need not yield, and did not.
    pub(super) fn find(binaries: &BinaryListSummary, wanted: Binary<'_>) -> Result<Option<Self>> {
        let (meta, name) = (&binaries.rust_build_meta, wanted.name());
        let mut built = meta.non_test_binaries.values().flatten();
        let found = match built.find(|b| b.name == name && b.kind == RustNonTestBinaryKind::BIN_EXE)
        {
            Some(found) => found,
            None if !wanted.is_required => return Ok(None),
            None => {
                return Err(Error::Incomplete(format!(
                    "no evidence at all: the test build has no binary `{name}`. Cargo builds it only \
                     for integration tests in its own package, which `cargo-args` must not leave out"
                )));
            }
        };
        let path = meta.target_directory.join(&found.path);
        let path = fs::canonicalize(&path).at(&path)?;
        let tests = binaries.rust_binaries.values();
        let deps = tests.filter_map(|test| Some(test.binary_path.parent()?.into()));
        let mut subject = Self {
            name: name.to_owned(),
            package_id: wanted.package.id.repr.clone(),
            is_main: wanted.is_main,
            fingerprint: Identity::of(&path).at(&path)?.fingerprint,
            artifact: path.clone(),
            path,
            deps: deps.collect(),
        };
        if let Some(artifact) = subject.build_with_stamp(&stamp(&subject.path)) {
            subject.artifact = artifact;
        }
        Ok(Some(subject))
    }

    /// The one of the compiler's builds of the subject that has this stamp.
    fn build_with_stamp(&self, wanted: &str) -> Option<PathBuf> {
        let prefix = self.name.replace('-', "_") + "-";
        let files = self.deps.iter().flat_map(fs::read_dir).flatten().flatten();
        let named = files.filter(|file| file.file_name().to_string_lossy().starts_with(&prefix));
        let mut paths = named.map(|file| file.path());
        paths.find(|path| stamp(path) == wanted)
    }

    pub(super) fn is_at(&self, exe: &Path) -> bool {
        exe == self.path || exe.canonicalize().is_ok_and(|exe| exe == self.path)
    }
}
