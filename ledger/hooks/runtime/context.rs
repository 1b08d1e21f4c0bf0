//! The variables through which nextest and the ledger speak to this process.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::{env, fs, process};

const PLAN: &str = "COVERAGE_LEDGER_PLAN";
const TEST_NAME: &str = "NEXTEST_TEST_NAME";
/// Ends the search where process ids are reused in a circle.
const MOST_ANCESTORS: usize = 64;

type Variables = HashMap<String, String>;

/// Read once, since the program may change its environment.
static VARIABLES: LazyLock<Variables> = LazyLock::new(|| {
    let own = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    of_a_test(own).or_else(inherited).unwrap_or_default()
});

pub(crate) fn variable(name: &str) -> Option<&'static str> {
    VARIABLES.get(name).map(String::as_str)
}

/// `None` unless these are the variables of a test that the ledger runs.
fn of_a_test(all: impl Iterator<Item = (String, String)>) -> Option<Variables> {
    let is_ours = |name: &str| name.starts_with("NEXTEST_") || name.starts_with("COVERAGE_LEDGER_");
    let ours: Variables = all.filter(|(name, _)| is_ours(name)).collect();
    (ours.contains_key(PLAN) && ours.contains_key(TEST_NAME)).then_some(ours)
}

/// For a child whose environment was cleared: those of its nearest ancestor that has them. A daemon
/// has lost its parent, so the leader of its process group is asked too.
fn inherited() -> Option<Variables> {
    let mut pid = process::id();
    for _ in 0..MOST_ANCESTORS {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let mut ids = stat.rsplit_once(')')?.1.split_whitespace().skip(1);
        let (parent, leader): (u32, u32) = (ids.next()?.parse().ok()?, ids.next()?.parse().ok()?);
        if let Some(found) = of_process(parent).or_else(|| of_process(leader)) {
            return Some(found);
        }
        pid = parent;
    }
    None
}

fn of_process(pid: u32) -> Option<Variables> {
    let bytes = fs::read(format!("/proc/{pid}/environ")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let pairs = text.split('\0').filter_map(|pair| pair.split_once('='));
    of_a_test(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())))
}
