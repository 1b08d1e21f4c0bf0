//! The environment variables that the workspace's code reads.

use std::env::{self, VarError};
use std::ffi::{OsStr, OsString};
use std::hint::black_box;
use std::panic::Location;
use std::sync::OnceLock;

use super::{entry, subject};
use crate::context::variable;
use crate::{journal, switch, uses};

/// The hollow variable, with the value that it had.
static REMOVED: OnceLock<(&str, OsString)> = OnceLock::new();

#[used]
#[allow(
    unsafe_code,
    reason = "the standard library runs nothing before `main`"
)]
#[cfg_attr(
    target_vendor = "apple",
    unsafe(link_section = "__DATA,__mod_init_func")
)]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = unset_hollow_variable;

/// A library may read the variable too, and no hook sees that. Where some uses are to be spared,
/// only the hooks can tell them apart.
#[allow(unsafe_code, reason = "changing the environment is unsafe")]
extern "C" fn unset_hollow_variable() {
    let name = variable("COVERAGE_LEDGER_HOLLOW").and_then(|id| id.strip_prefix("env:"));
    let spares_none = variable("COVERAGE_LEDGER_SPARE").is_none_or(str::is_empty);
    let Some((name, value)) = name.and_then(|name| Some((name, env::var_os(name)?))) else {
        return;
    };
    let entry = entry("env", name);
    if spares_none && uses::note_process_use(entry) && switch::fire(entry) {
        // SAFETY: before `main` there is no other thread.
        unsafe { env::remove_var(name) };
        let _ = REMOVED.set((name, value));
    }
}

/// The value that the process was given, for a hook that hollows the variable itself.
pub fn given(key: impl AsRef<OsStr>) -> Option<OsString> {
    let removed = REMOVED.get().filter(|(name, _)| key.as_ref() == *name);
    env::var_os(key).or(removed.map(|(_, value)| value.clone()))
}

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
    let value = given(key);
    let Some(name) = key.to_str().filter(|_| subject().is_some()) else {
        return value;
    };
    let entry = entry("env", name);
    if value.is_none() {
        journal::record("default", entry);
    }
    value.filter(|_| !entry.is_dropped())
}
