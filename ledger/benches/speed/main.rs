//! The ledger's speed, as ratios within one run. See docs/performance.md.

mod bare_lines;
mod changed;
mod peer;
mod suite;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;
use std::{env, process};

use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Measure {
    /// The suite in the ledger's build, against the suite in a plain one
    Recording,
    /// Proving every entry, against one run of the suite
    Proof,
    /// The test runs of three proof shards, against those of one
    Shards,
    /// `run --changed` after one new flag and test in mcpx, against a whole run
    Changed,
    /// A cold, whole run and a verdict, against cargo-gamma. It needs --project
    Gamma,
    /// `check` on bare lines, against `jq -c .`
    Check,
}

#[derive(Parser)]
struct Args {
    /// [default: all but gamma]
    measures: Vec<Measure>,
    /// The workspace to measure [default: this one]
    #[arg(long)]
    project: Option<PathBuf>,
    /// The package whose tests are the suite
    #[arg(long, default_value = "mcpx")]
    package: String,
    /// How many times each side of a ratio runs
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let args = Args::parse();
    let own_workspace = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("..");
    let given = args.project.clone();
    let suite = suite::Suite {
        root: args.project.unwrap_or(own_workspace),
        package: args.package,
        rounds: args.rounds,
    };
    let is_wanted = |measure| args.measures.is_empty() || args.measures.contains(&measure);
    if is_wanted(Measure::Check) {
        bare_lines::measure(args.rounds);
    }
    if is_wanted(Measure::Recording) {
        suite.recording();
    }
    if is_wanted(Measure::Proof) {
        suite.proof();
    }
    if is_wanted(Measure::Shards) {
        suite.shards();
    }
    if is_wanted(Measure::Changed) {
        changed::measure(&suite.root, given.is_some());
    }
    if args.measures.contains(&Measure::Gamma) {
        peer::measure(
            &given.expect("--project names a small program"),
            args.rounds,
        );
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: use `cargo bench`"))
}

fn ledger() -> Command {
    Command::new(variable("CARGO_BIN_EXE_coverage-ledger"))
}

/// A command in `directory`, whose output can be parsed.
fn within(directory: &Path, mut command: Command) -> Command {
    command
        .current_dir(directory)
        .env("CARGO_TERM_COLOR", "never");
    // Build scripts that watch these would be rebuilt each time.
    for (name, _) in env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_")) {
        command.env_remove(name);
    }
    command
}

/// The seconds that it takes too.
fn timed(command: &mut Command, codes: &[i32]) -> (f64, Output) {
    let start = Instant::now();
    let output = output(command, codes);
    (start.elapsed().as_secs_f64(), output)
}

/// The number after the first `label` on standard error.
fn number_after(output: &Output, label: &str) -> f64 {
    let log = String::from_utf8_lossy(&output.stderr);
    let rest = log.split_once(label).map(|(_, rest)| rest.trim_start());
    let number = rest.and_then(|rest| rest.split(['s', ' ']).next()?.parse().ok());
    number.unwrap_or_else(|| panic!("no figure after `{label}` in:\n{log}"))
}

/// Ends the benchmark unless the command exits with one of `codes`.
fn output(command: &mut Command, codes: &[i32]) -> Output {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    if !output
        .status
        .code()
        .is_some_and(|code| codes.contains(&code))
    {
        eprintln!(
            "{}{}{command:?}: {}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
            output.status
        );
        process::exit(1);
    }
    output
}

/// The median of each figure over `rounds`. The sides of a ratio take turns, so that drift hits both.
fn medians<const N: usize>(rounds: usize, mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let mut results: Vec<[f64; N]> = (0..rounds.max(1)).map(|_| round()).collect();
    std::array::from_fn(|index| {
        results.sort_by(|a, b| a[index].total_cmp(&b[index]));
        results[results.len() / 2][index]
    })
}
