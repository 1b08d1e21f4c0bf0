//! Tells the subject's executable from others, wherever a test has put it.
//!
//! `coverage-ledger` shares this module, so that recording and the switch agree.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// How much of each end of a file is hashed. The ends hold the build id and the symbols' names.
const SAMPLE_BYTES: u64 = 4096;
const FNV_OFFSET: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

/// What is known of an executable, apart from its path.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The file's size, and a hash of its two ends. A link or a copy has the same one.
    pub fingerprint: String,
    /// The file's name, if it lies where Cargo puts binaries. A test's `cargo run` may build the
    /// subject again with other features, which changes its fingerprint.
    pub cargo_bin: Option<String>,
}

impl Identity {
    /// Reads the identity of the executable at `path`.
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut sample = Vec::new();
        for start in [0, size.saturating_sub(SAMPLE_BYTES)] {
            file.seek(SeekFrom::Start(start))?;
            file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        }
        let hash = sample.iter().fold(FNV_OFFSET, |hash, byte| {
            (hash ^ u64::from(*byte)).wrapping_mul(FNV_PRIME)
        });
        let is_from_cargo = path.with_file_name(".cargo-lock").exists();
        let name = path.file_name().filter(|_| is_from_cargo);
        Ok(Self {
            fingerprint: format!("{size}-{hash:016x}"),
            cargo_bin: name.map(|name| name.to_string_lossy().into_owned()),
        })
    }

    /// Whether this is the subject, which has this fingerprint and is this binary target.
    #[must_use]
    pub fn is_subject(&self, fingerprint: &str, name: &str) -> bool {
        self.fingerprint == fingerprint || self.cargo_bin.as_deref() == Some(name)
    }
}
