//! This process's record file. Each line is one write, so `kill -9` loses nothing.
//!
//! Errors are swallowed: a message would change the output under test, and a lost record can only
//! make the guard fail.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, process};

use crate::context::variable;
use crate::identity::Identity;
use crate::{Entry, json};

pub(crate) static IDENTITY: LazyLock<Option<Identity>> =
    LazyLock::new(|| Identity::of(&env::current_exe().ok()?).ok());
static FILE: LazyLock<Option<File>> = LazyLock::new(open);
static RECORDED: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);

/// Records an event about an entry, once for each process.
pub(crate) fn record(event: &str, entry: Entry<'_>) {
    if FILE.is_none() {
        return;
    }
    let members = format!("\"event\":\"{event}\",{}", names(entry));
    let mut recorded = RECORDED.lock().unwrap_or_else(PoisonError::into_inner);
    if !recorded.contains(&members) {
        append(&members);
        recorded.insert(members);
    }
}

/// Records an event about the test or the process, each time it happens.
pub(crate) fn mark(fields: &[(&str, &str)]) {
    append(&json::members(fields));
}

/// The JSON members that name an entry.
pub(crate) fn names(entry: Entry<'_>) -> String {
    let mut fields = vec![("kind", entry.kind), ("name", entry.name)];
    fields.extend(entry.facet.map(|facet| ("facet", facet)));
    json::members(&fields)
        + if entry.is_hooked {
            ",\"hooked\":true"
        } else {
            ""
        }
}

pub(crate) fn append(members: &str) {
    append_line(&format!("{{{members}}}\n"));
}

/// Writes a whole line. Once the file is open this allocates nothing, so a signal handler may call it.
pub(crate) fn append_line(line: &str) {
    if let Some(mut file) = FILE.as_ref() {
        let _ = file.write_all(line.as_bytes());
    }
}

/// Opens the file, and says whether this process records at all.
pub(crate) fn is_open() -> bool {
    FILE.is_some()
}

fn open() -> Option<File> {
    let directory = run_directory()?;
    let test = format!(
        "{} {}",
        variable("NEXTEST_BINARY_ID")?,
        variable("NEXTEST_TEST_NAME")?
    );
    let attempt: u32 = variable("NEXTEST_ATTEMPT")
        .and_then(|attempt| attempt.parse().ok())
        .unwrap_or(1);
    let exe = env::current_exe().ok()?;
    let own = IDENTITY.as_ref()?;
    let exe = exe.to_string_lossy();
    let mut fields = vec![
        ("test", &*test),
        ("exe", &*exe),
        ("fingerprint", &*own.fingerprint),
    ];
    fields.extend(own.cargo_bin.as_deref().map(|name| ("cargo-bin", name)));
    let identity = json::members(&fields);

    let pid = process::id();
    let name = format!("{pid}-{}.jsonl", nanos(SystemTime::now()));
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(directory.join(name))
        .ok()?;
    let header = format!("{{\"probe\":1,\"pid\":{pid},\"attempt\":{attempt},{identity}}}\n");
    file.write_all(header.as_bytes()).ok()?;
    Some(file)
}

pub(crate) fn run_directory() -> Option<PathBuf> {
    let records = Path::new(variable("COVERAGE_LEDGER_DIR")?);
    let directory = records.join(format!("run-{}", variable("NEXTEST_RUN_ID")?));
    fs::create_dir_all(&directory).ok()?;
    Some(directory)
}

pub(crate) fn nanos(time: SystemTime) -> u128 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_nanos())
}
