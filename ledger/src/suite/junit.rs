//! Verdicts, from nextest's JUnit report: a test cannot know its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use quick_junit::{Report, TestCaseStatus, XmlString};

use crate::error::{Error, Result};
use crate::files;
use crate::format::{TestId, Verdict};

pub struct Verdicts {
    pub run_id: String,
    /// Cancelled tests are absent.
    pub tests: BTreeMap<TestId, Finished>,
}

pub struct Finished {
    pub verdict: Verdict,
    pub millis: u64,
    /// The attempt that passed, counted from 1.
    pub passing_attempt: Option<usize>,
}

impl Verdicts {
    /// The verdicts, under the names that `listed` has. XML cannot hold every character of a name.
    pub fn by_listed_name<'a>(
        &'a self,
        listed: &'a BTreeSet<TestId>,
    ) -> BTreeMap<&'a str, &'a Finished> {
        let absent = listed.iter().filter(|test| !self.tests.contains_key(*test));
        let by_xml_name: BTreeMap<String, &str> = absent
            .map(|test| (XmlString::new(test).into_string(), &**test))
            .collect();
        let name = |test: &'a String| by_xml_name.get(test).copied().unwrap_or(test);
        self.tests
            .iter()
            .map(|(test, finished)| (name(test), finished))
            .collect()
    }
}

pub fn read_verdicts(path: &Path) -> Result<Verdicts> {
    let report = Report::deserialize_from_str(&files::read_text(path)?)
        .map_err(|error| Error::Usage(format!("{}: {error}", path.display())))?;
    let mut tests = BTreeMap::new();
    for suite in &report.test_suites {
        for case in &suite.test_cases {
            let (verdict, passing_attempt) = match &case.status {
                TestCaseStatus::NonSuccess { .. } => (Verdict::Failed, None),
                TestCaseStatus::Skipped { .. } => continue,
                _ if suite.name.starts_with("@setup-script:") => continue,
                TestCaseStatus::Success { flaky_runs } => match flaky_runs.len() {
                    0 => (Verdict::Passed, Some(1)),
                    failures => (Verdict::Flaky, Some(failures + 1)),
                },
            };
            let millis = case.time.unwrap_or_default().as_millis();
            let finished = Finished {
                verdict,
                millis: u64::try_from(millis).unwrap_or(u64::MAX),
                passing_attempt,
            };
            tests.insert(format!("{} {}", &*suite.name, &*case.name), finished);
        }
    }
    let run_id = report.uuid.map(|id| id.to_string()).unwrap_or_default();
    Ok(Verdicts { run_id, tests })
}
