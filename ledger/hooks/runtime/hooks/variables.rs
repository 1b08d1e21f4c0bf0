//! The environment variables that the workspace's code reads.

use std::env::{self, VarError};
use std::ffi::{OsStr, OsString};
use std::hint::black_box;
use std::panic::Location;

use super::{entry, subject};
use crate::journal;

/// In place of [`env::var_os`].
#[track_caller]
pub fn var_os<K: AsRef<OsStr>>(key: K) -> Option<OsString> {
    // The ledger takes a file's name in the binary as the sign that its reads were compiled in.
    black_box(Location::caller());
    read(key.as_ref())
}

/// In place of [`env::var`].
#[track_caller]
pub fn var<K: AsRef<OsStr>>(key: K) -> Result<String, VarError> {
    let value = var_os(key).ok_or(VarError::NotPresent)?;
    value.into_string().map_err(VarError::NotUnicode)
}

fn read(key: &OsStr) -> Option<OsString> {
    let value = env::var_os(key);
    let Some(name) = key.to_str().filter(|_| subject().is_some()) else {
        return value;
    };
    let entry = entry("env", name);
    if value.is_none() {
        journal::record("default", entry);
    }
    value.filter(|_| !entry.is_dropped())
}
