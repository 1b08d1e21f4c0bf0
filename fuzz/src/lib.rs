//! Feeds a parser mutations of good samples, inside an ordinary test.
//!
//! A test tries a few hundred seeded inputs. Under `fuzz/run` it goes on for a time, builds on the
//! inputs that reach new branches, and also looks for work that grows faster than its input.
//!
//! This crate is internal and offers no stable Rust API.

mod campaign;
mod coverage;
mod mutate;
mod random;
mod stretch;

use std::env;
use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use self::campaign::Campaign;
use self::random::Random;

const QUICK_INPUTS: usize = 300;

/// `check` must not panic, whatever it is given.
pub fn bytes(samples: &[&str], check: impl Fn(&[u8])) {
    run(samples, &check);
}

/// As [`bytes`], for the inputs that are UTF-8.
pub fn text(samples: &[&str], check: impl Fn(&str)) {
    run(samples, &|input| str::from_utf8(input).map_or((), &check));
}

/// As [`bytes`], for the inputs that are JSON.
pub fn json(samples: &[&str], check: impl Fn(&Value)) {
    assert!(samples.iter().all(|it| parse(it.as_bytes()).is_some()));
    run(samples, &|input| parse(input).iter().for_each(&check));
}

/// Has a property test try the same cases on every run.
pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        ..Config::default()
    }
}

fn parse(input: &[u8]) -> Option<Value> {
    serde_json::from_slice(input).ok()
}

fn run(samples: &[&str], check: &dyn Fn(&[u8])) {
    let number = |name| Some(env::var(name).ok()?.parse().expect("a whole number"));
    let mut random = Random(number("FUZZ_SEED").unwrap_or(1));
    let samples = Vec::from_iter(samples.iter().map(|it| it.as_bytes().to_vec()));
    if let Some(seconds) = number("FUZZ_SECONDS") {
        return Campaign::new(samples, random, check).run(Duration::from_secs(seconds));
    }
    let mutants = (0..QUICK_INPUTS).map(|_| mutate::mutant(&samples, &mut random));
    for input in samples.iter().cloned().chain(mutants) {
        let passes = campaign::passes(check, &input);
        assert!(passes, "on {:?}", String::from_utf8_lossy(&input));
    }
}
