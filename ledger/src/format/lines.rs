//! A ledger as JSON Lines: a header, a sorted body, and a trailer that counts the body.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::registry::check_id;
use super::{
    Claim, Confinement, Declared, Finding, Ledger, Miss, Proof, Shard, Target, TestId, TestSource,
    Verdict,
};
use crate::files::parse_line;

pub(super) const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Header {
    ledger: u64,
    profile: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    confinement: Option<Confinement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    date: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    cargo_flags: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    broad: Option<BTreeSet<String>>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    proof_shards: BTreeSet<String>,
}

/// The one line that other harnesses write too. It borrows, since bare files run to millions.
#[derive(Serialize, Deserialize)]
pub(super) struct EvidenceLine<'a> {
    #[serde(borrow)]
    pub(super) test: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) kind: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) name: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) facet: Option<Cow<'a, str>>,
    /// For readers of the file. The guard takes it from the verdict.
    #[serde(skip_deserializing, skip_serializing_if = "std::ops::Not::not")]
    flaky: bool,
}

/// Every other line. None has a `test` field, so evidence is easy to pick out.
#[derive(Serialize, Deserialize)]
#[serde(tag = "record", rename_all = "kebab-case")]
enum Record {
    Entry {
        id: String,
        #[serde(flatten)]
        declared: Declared,
    },
    Finding {
        id: String,
        #[serde(flatten)]
        finding: Finding,
    },
    Test {
        id: TestId,
        #[serde(flatten)]
        source: Option<TestSource>,
    },
    Shard(Shard),
    Share {
        #[serde(flatten)]
        shard: Shard,
        id: TestId,
    },
    Verdict {
        of: TestId,
        verdict: Verdict,
        ms: u64,
    },
    Miss {
        #[serde(flatten)]
        target: Target,
        by: TestId,
        why: Miss,
    },
    Claim {
        #[serde(flatten)]
        claim: Claim,
        by: TestId,
    },
    Gap {
        finding: String,
        by: TestId,
    },
    Proof {
        #[serde(flatten)]
        target: Target,
        by: TestId,
        #[serde(flatten)]
        proof: Proof,
    },
    End {
        lines: usize,
    },
}

impl<'a> EvidenceLine<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        let line: Self = parse_line(text)?;
        check_id(&line.kind, &line.name)?;
        if line.test.is_empty() {
            return Err("`test` must not be empty".into());
        }
        Ok(line)
    }

    pub(super) fn render(test: &str, target: &Target, flaky: bool) -> io::Result<String> {
        let (kind, name) = target.entry.split_once(':').unwrap_or(("", &target.entry));
        Ok(serde_json::to_string(&EvidenceLine {
            test: test.into(),
            kind: kind.into(),
            name: name.into(),
            facet: target.facet.as_deref().map(Cow::from),
            flaky,
        })?)
    }
}

impl Header {
    /// `None` if the line is not a header.
    pub(super) fn parse(text: &str) -> Result<Option<Self>, String> {
        let fields: serde_json::Value = parse_line(text)?;
        match fields.get("ledger") {
            Some(version) if *version == VERSION => parse_line(text).map(Some),
            Some(version) if fields.get("test").is_none() => Err(format!(
                "this ledger has format version {version}, and this coverage-ledger reads version \
                 {VERSION}"
            )),
            _ => Ok(None),
        }
    }
}

/// Builds a ledger from the lines after its header.
pub(super) struct Reader {
    ledger: Ledger,
    lines: usize,
    promised_lines: Option<usize>,
}

impl Reader {
    pub(super) fn new(header: Header) -> Self {
        let ledger = Ledger {
            profile: header.profile,
            revision: header.revision,
            confinement: header.confinement,
            project: header.project,
            date: header.date,
            cargo_flags: header.cargo_flags,
            is_of_changes: header.changed,
            broad: header.broad,
            proof_shards: header.proof_shards,
            ..Ledger::default()
        };
        Self {
            ledger,
            lines: 0,
            promised_lines: None,
        }
    }

    pub(super) fn read(&mut self, text: &str) -> Result<(), String> {
        #[derive(Deserialize)]
        struct Tag {
            record: Option<serde::de::IgnoredAny>,
        }

        let tag: Tag = parse_line(text)?;
        if self.promised_lines.is_some() {
            return Err("a line follows the trailer; join ledgers with `merge`".into());
        }
        if tag.record.is_some() {
            self.add(parse_line(text)?);
        } else {
            let line = EvidenceLine::parse(text)?;
            let entry = format!("{}:{}", line.kind, line.name);
            let result = self.ledger.results.entry(line.test.into()).or_default();
            result
                .evidence
                .insert(Target::new(entry, line.facet.as_deref()));
        }
        self.lines += 1;
        Ok(())
    }

    fn add(&mut self, record: Record) {
        let Ledger {
            registry,
            tests,
            sources,
            shards,
            results,
            ..
        } = &mut self.ledger;
        match record {
            Record::Entry { id, declared } => _ = registry.entries.insert(id, declared),
            Record::Finding { id, finding } => _ = registry.findings.insert(id, finding),
            Record::Test { id, source } => {
                sources.extend(source.map(|source| (id.clone(), source)));
                tests.insert(id);
            }
            Record::Shard(shard) => _ = shards.entry(shard).or_default(),
            Record::Share { shard, id } => _ = shards.entry(shard).or_default().insert(id),
            Record::Verdict { of, verdict, ms } => {
                let result = results.entry(of).or_default();
                result.verdict = result.verdict.max(Some(verdict));
                result.millis = ms;
            }
            Record::Miss { target, by, why } => {
                results.entry(by).or_default().misses.insert((target, why));
            }
            Record::Claim { claim, by } => _ = results.entry(by).or_default().claims.insert(claim),
            Record::Gap { finding, by } => _ = results.entry(by).or_default().gaps.insert(finding),
            Record::Proof { target, by, proof } => {
                results.entry(by).or_default().proofs.insert(target, proof);
            }
            Record::End { lines } => self.promised_lines = Some(lines),
        }
    }

    /// The ledger, and whether the file held all of it.
    pub(super) fn finish(self) -> (Ledger, bool) {
        let is_whole = self.promised_lines.is_some_and(|body| self.lines > body);
        (self.ledger, is_whole)
    }
}

impl Ledger {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let records = self.records().into_iter();
        let mut body = records
            .map(|record| serde_json::to_string(&record))
            .collect::<Result<Vec<String>, _>>()?;
        for (test, result) in &self.results {
            let flaky = result.verdict == Some(Verdict::Flaky);
            for target in &result.evidence {
                body.push(EvidenceLine::render(test, target, flaky)?);
            }
        }
        body.sort_unstable();

        let header = serde_json::to_string(&Header {
            ledger: VERSION,
            profile: self.profile.clone(),
            revision: self.revision.clone(),
            confinement: self.confinement,
            project: self.project.clone(),
            date: self.date.clone(),
            cargo_flags: self.cargo_flags.clone(),
            changed: self.is_of_changes,
            broad: self.broad.clone(),
            proof_shards: self.proof_shards.clone(),
        })?;
        let trailer = serde_json::to_string(&Record::End { lines: body.len() })?;
        let mut lines = [header].into_iter().chain(body).chain([trailer]);
        lines.try_for_each(|line| writeln!(out, "{line}"))
    }

    fn records(&self) -> Vec<Record> {
        let Self {
            registry,
            tests,
            shards,
            results,
            ..
        } = self.clone();
        let mut records = Vec::new();
        let entries = registry.entries.into_iter();
        records.extend(entries.map(|(id, declared)| Record::Entry { id, declared }));
        let findings = registry.findings.into_iter();
        records.extend(findings.map(|(id, finding)| Record::Finding { id, finding }));
        records.extend(tests.into_iter().map(|id| Record::Test {
            source: self.sources.get(&id).cloned(),
            id,
        }));
        for (shard, share) in shards {
            records.extend(share.into_iter().map(|id| Record::Share {
                shard: shard.clone(),
                id,
            }));
            records.push(Record::Shard(shard));
        }
        for (test, result) in results {
            let by = || test.clone();
            records.extend(result.verdict.map(|verdict| Record::Verdict {
                of: by(),
                verdict,
                ms: result.millis,
            }));
            for (target, why) in result.misses {
                let by = by();
                records.push(Record::Miss { target, by, why });
            }
            for claim in result.claims {
                records.push(Record::Claim { claim, by: by() });
            }
            for finding in result.gaps {
                records.push(Record::Gap { finding, by: by() });
            }
            for (target, proof) in result.proofs {
                records.push(Record::Proof {
                    target,
                    by: by(),
                    proof,
                });
            }
        }
        records
    }
}
