//! A fuzzer that feeds a parser mutations of good samples, inside an ordinary test.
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
use self::mutate::parse;
use self::random::Random;

const QUICK_INPUTS: usize = 300;

/// Calls `check` with the samples and with mutations of them. It must not panic on any input.
pub fn bytes(samples: &[&str], check: impl Fn(&[u8])) {
    run(samples, &check);
}

/// Fuzzes like [`bytes`], with only the inputs that are UTF-8.
pub fn text(samples: &[&str], check: impl Fn(&str)) {
    run(samples, &|input| str::from_utf8(input).map_or((), &check));
}

/// Fuzzes like [`bytes`], with only the inputs that are JSON.
pub fn json(samples: &[&str], check: impl Fn(&Value)) {
    assert!(samples.iter().all(|text| parse(text.as_bytes()).is_some()));
    run(samples, &|input| parse(input).iter().for_each(&check));
}

/// A proptest config that tries the same cases on every run.
pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        ..Config::default()
    }
}

fn run(samples: &[&str], check: &dyn Fn(&[u8])) {
    let number = |name| Some(env::var(name).ok()?.parse().expect("a whole number"));
    let mut random = Random(number("FUZZ_SEED").unwrap_or(1));
    let samples: Vec<Vec<u8>> = samples.iter().map(|&sample| sample.into()).collect();
    if let Some(seconds) = number("FUZZ_SECONDS") {
        return Campaign::new(samples, random, check).run(Duration::from_secs(seconds));
    }
    let mutations = (0..QUICK_INPUTS).map(|_| mutate::mutate(&samples, &mut random));
    for input in samples.iter().cloned().chain(mutations) {
        let passes = campaign::passes(check, &input);
        assert!(passes, "on {:?}", String::from_utf8_lossy(&input));
    }
}
