use super::{junit, read_records};
use crate::format::read_entries;
use crate::fuzz::files;

#[test]
fn any_junit_report_is_read_or_refused() {
    let sample = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="run" tests="2" failures="1" errors="0" uuid="6f1a2b3c-0000-4000-8000-000000000000" time="0.5">
<testsuite name="a::b" tests="2" disabled="0" errors="0" failures="1">
<testcase name="t&amp;" classname="a::b" timestamp="2030-01-31T12:00:00.000+00:00" time="0.25"><flakyFailure type="x" time="1">f</flakyFailure></testcase>
<testcase name="u" time="1"><failure type="x">f</failure><system-out>o</system-out></testcase>
</testsuite>
</testsuites>"#;
    files(&[sample], |path| drop(junit::read_verdicts(path)));
}

#[test]
fn any_registry_or_record_file_is_read_or_refused() {
    let samples = [
        "{\"kind\":\"op\",\"name\":\"a\",\"facets\":[\"f\"],\"never-hollow\":\"why\"}\n",
        "{\"probe\":1,\"test\":\"t\",\"attempt\":1,\"pid\":2}\n{\"event\":\"exercised\",\"kind\":\"op\",\"name\":\"a\"}\n{\"event\":\"claim\",\"id\":\"p\",\"site\":\"s\"}\n",
    ];
    files(&samples, |path| {
        let _ = (read_entries(path), read_records(path.parent().unwrap()));
    });
}
