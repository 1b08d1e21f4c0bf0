//! Evidence lines with no header, from a harness in any language.

use std::collections::HashMap;
use std::io::{self, Write};

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::Target;
use super::lines::EvidenceLine;

/// Each name is held once, so a line costs four bytes beyond the names that it brings.
#[derive(Debug, Default)]
pub struct BareLines {
    tests: IndexSet<Box<str>, RandomState>,
    /// Indices into `tests`.
    reached: HashMap<Target, Vec<u32>, RandomState>,
    /// Reused for look-ups, to keep allocation out of the loop.
    key: Option<Target>,
}

impl BareLines {
    pub(super) fn read(&mut self, text: &str) -> Result<(), String> {
        let line = EvidenceLine::parse(text)?;
        let known = self.tests.get_index_of(&*line.test);
        let test = known.unwrap_or_else(|| self.tests.insert_full(line.test.into()).0);
        let test = u32::try_from(test).map_err(|_| "too many distinct tests")?;

        let key = self.key.get_or_insert_with(|| Target::new("", None));
        key.entry.clear();
        key.entry.extend([&*line.kind, ":", &*line.name]);
        key.facet = line.facet.map(Into::into);
        match self.reached.get_mut(key) {
            Some(tests) => push_compactly(tests, test),
            None => _ = self.reached.insert(key.clone(), vec![test]),
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) {
        self.reached.values_mut().for_each(drop_repeats);
    }

    pub fn is_empty(&self) -> bool {
        self.reached.is_empty()
    }

    /// Each target with the tests that reach it, in no order.
    pub fn reached(&self) -> impl Iterator<Item = (&Target, impl Iterator<Item = &str>)> {
        let name = |index: &u32| &*self.tests[*index as usize];
        let reached = self.reached.iter();
        reached.map(move |(target, tests)| (target, tests.iter().map(name)))
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = Vec::new();
        for (target, tests) in self.reached() {
            for test in tests {
                lines.push(EvidenceLine::render(test, target, false)?);
            }
        }
        lines.sort_unstable();
        lines.iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}

/// Drops repeats before growing, so that repeated lines take no memory.
fn push_compactly(tests: &mut Vec<u32>, test: u32) {
    if tests.len() == tests.capacity() {
        drop_repeats(tests);
        tests.reserve(tests.len());
    }
    tests.push(test);
}

fn drop_repeats(tests: &mut Vec<u32>) {
    tests.sort();
    tests.dedup();
}
