//! Property tests of the reader, the writer and the merge.

use std::collections::BTreeSet;
use std::fs;

use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::error::{Exit, Result};

const SHARDS: usize = 3;

fn text() -> impl Strategy<Value = String> {
    "[a-c\"\\\\ é\n<:]{1,4}"
}

fn target() -> impl Strategy<Value = Target> {
    let facet = proptest::option::of(text());
    (text(), facet).prop_map(|(name, facet)| Target::new(format!("op:{name}"), facet.as_deref()))
}

fn proof() -> impl Strategy<Value = Proof> {
    let notices = [
        Notice::Timeout,
        Notice::StandIn,
        Notice::Refusal,
        Notice::Failure,
    ];
    let others = [
        Outcome::Passed,
        Outcome::Capped,
        Outcome::Crashed,
        Outcome::Flaky,
    ];
    let outcome = prop::sample::select([notices.map(Outcome::Noticed), others].concat());
    let failure = (proptest::option::of(text()), any::<Option<u32>>(), text());
    let failure = failure.prop_map(|(file, line, message)| Failure {
        file,
        line,
        source: line.map(|_| message.clone()),
        message,
    });
    (
        outcome,
        proptest::option::of(failure),
        btree_set(text(), 0..2),
    )
        .prop_map(|(outcome, failure, before)| Proof {
            outcome,
            failure,
            before,
        })
}

prop_compose! {
    fn result()(
        verdict in prop_oneof![Just(Verdict::Passed), Just(Verdict::Flaky), Just(Verdict::Failed)],
        millis in 0..500u64,
        evidence in btree_set(target(), 0..3),
        misses in btree_set((target(), Just(Miss::Refused)), 0..2),
        claims in btree_set((text(), text()).prop_map(|(entry, site)| Claim { entry, site }), 0..2),
        gaps in btree_set(text(), 0..2),
        proofs in btree_map(target(), proof(), 0..3),
    ) -> TestResult {
        TestResult { verdict: Some(verdict), millis, evidence, misses, claims, gaps, proofs }
    }
}

prop_compose! {
    /// Three ledgers of one run, each some of its shards. They may overlap, with other times and proofs.
    fn ledgers()(
        results in btree_map(text(), (result(), 0..SHARDS), 0..6),
        picks in vec((btree_set(0..SHARDS, 1..SHARDS), 0..9u64, any::<bool>()), 3),
    ) -> Vec<Ledger> {
        let part = |(shards, delay, has_proofs): (BTreeSet<usize>, u64, bool)| {
            let mut ledger = Ledger { tests: results.keys().cloned().collect(), ..Ledger::default() };
            ledger.registry.entries.insert("op:a".into(), Declared::default());
            ledger.date = has_proofs.then(|| format!("2027-01-0{delay}"));
            ledger.proof_shards.extend(has_proofs.then(|| format!("hash:{delay}/9")));
            for test in results.keys().filter(|_| delay > 2) {
                let location = Location { file: test.clone(), line: delay as u32 };
                ledger.sources.insert(test.clone(), TestSource { location, digest: "d".into() });
            }
            let modes = [Confinement::Namespaces, Confinement::Landlock];
            ledger.confinement = has_proofs.then_some(modes[delay as usize % 2]);
            for index in shards {
                let partition = Some(format!("hash:{}/{SHARDS}", index + 1));
                let share = ledger.shards.entry(Shard { partition, filter: None }).or_default();
                for (test, (result, _)) in results.iter().filter(|(_, (_, at))| *at == index) {
                    let mut result = result.clone();
                    result.millis += delay;
                    result.proofs.retain(|_, _| has_proofs);
                    for failure in result.proofs.values_mut().flat_map(|proof| &mut proof.failure) {
                        failure.message += &delay.to_string();
                    }
                    share.insert(test.clone());
                    ledger.results.insert(test.clone(), result);
                }
            }
            ledger
        };
        picks.into_iter().map(part).collect()
    }
}

fn bytes(ledger: &Ledger) -> Vec<u8> {
    let mut bytes = Vec::new();
    ledger.write(&mut bytes).unwrap();
    bytes
}

fn load_bytes(files: &[&[u8]]) -> Result<Loaded> {
    let directory = tempfile::tempdir().unwrap();
    let paths = Vec::from_iter((0..files.len()).map(|n| directory.path().join(n.to_string())));
    for (path, bytes) in paths.iter().zip(files) {
        fs::write(path, bytes).unwrap();
    }
    load(&paths)
}

fn merge(files: &[&[u8]]) -> Vec<u8> {
    let mut merged = Vec::new();
    let loaded = load_bytes(files).unwrap().sound().unwrap();
    loaded.evidence.write(&mut merged).unwrap();
    merged
}

fn assert_merge_laws(a: &[u8], b: &[u8], c: &[u8]) {
    assert_eq!(merge(&[a, b]), merge(&[b, a]));
    assert_eq!(merge(&[&merge(&[a, b]), c]), merge(&[a, &merge(&[b, c])]));
    assert_eq!(merge(&[a, a]), merge(&[a]));
    assert_eq!(merge(&[a, b, c]), merge(&[&merge(&[a, b, c]), b]));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_ledger_reads_back_as_written(ledgers in ledgers()) {
        let loaded = load_bytes(&[&bytes(&ledgers[0])]).unwrap().sound().unwrap();
        prop_assert_eq!(loaded.recorded().unwrap(), &ledgers[0]);
    }

    #[test]
    fn merging_is_commutative_associative_and_idempotent(ledgers in ledgers()) {
        assert_merge_laws(&bytes(&ledgers[0]), &bytes(&ledgers[1]), &bytes(&ledgers[2]));
    }

    #[test]
    fn merging_bare_lines_follows_the_same_laws(files in vec(vec((text(), text()), 1..40), 3)) {
        let line = |(test, name): &(String, String)| {
            format!("{}\n", serde_json::json!({ "test": test, "kind": "op", "name": name }))
        };
        let texts: Vec<String> = files.iter().map(|rows| rows.iter().map(line).collect()).collect();
        assert_merge_laws(texts[0].as_bytes(), texts[1].as_bytes(), texts[2].as_bytes());
        let distinct = BTreeSet::from_iter(&files[0]).len();
        let merged = String::from_utf8(merge(&[texts[0].as_bytes()])).unwrap();
        prop_assert_eq!(merged.lines().count(), distinct);
    }

    #[test]
    fn no_prefix_of_a_ledger_passes_for_whole(ledgers in ledgers(), cut: prop::sample::Index) {
        let bytes = bytes(&ledgers[0]);
        let prefix = &bytes[..cut.index(bytes.len() - 1)];
        let error = load_bytes(&[prefix]).and_then(Loaded::sound).unwrap_err();
        prop_assert!(matches!(error.exit(), Exit::Usage | Exit::Incomplete));
    }
}
