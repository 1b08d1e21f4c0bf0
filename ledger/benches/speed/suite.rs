//! Recording and proof on a real suite. Builds are left out of every time but a mutant's.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;

use crate::{ledger, medians, output};

/// The two builds take turns this often in a round, so that a slow minute costs both alike.
const SLICES: usize = 8;
const SAMPLED_MUTANTS: usize = 12;

pub struct Suite {
    pub root: PathBuf,
    pub package: String,
    pub rounds: usize,
}

impl Suite {
    fn cargo(&self, args: &[&str]) -> Command {
        let mut cargo = Command::new("cargo");
        cargo
            .args(args)
            .current_dir(&self.root)
            .env("CARGO_TERM_COLOR", "never");
        // Build scripts that watch these would be rebuilt each time.
        for (name, _) in env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_")) {
            cargo.env_remove(name);
        }
        cargo
    }

    fn filter(&self) -> String {
        format!("package(={})", self.package)
    }

    pub fn recording(&self) {
        let seconds = |slice: usize, mut run: Command| {
            run.args([
                "-E",
                &self.filter(),
                &format!("--partition=count:{slice}/{SLICES}"),
            ]);
            run.current_dir(&self.root).env("CARGO_TERM_COLOR", "never");
            number_after(&output(&mut run, &[0]), "Summary [")
        };
        let recorded = || {
            let mut run = ledger();
            run.args(["run", "--level=reached"]);
            run
        };
        let [with, without] = medians(self.rounds, || {
            (1..=SLICES).fold([0.0; 2], |[with, without], slice| {
                let with = with + seconds(slice, recorded());
                [
                    with,
                    without + seconds(slice, self.cargo(&["nextest", "run"])),
                ]
            })
        });
        let share = 100.0 * (with - without) / with;
        println!("recording: {with:.2} s with the hooks and {without:.2} s without, {share:.1}%");
    }

    /// Gives the seconds that a verdict takes with no hints.
    pub fn proof(&self) -> f64 {
        let run = || {
            let mut run = ledger();
            run.args(["run", "-E", &self.filter()])
                .env("CARGO_TERM_COLOR", "never");
            // A filter that leaves out other packages' tests makes the run incomplete.
            output(run.current_dir(&self.root), &[0, 1, 3])
        };
        let [suite, verdicts, cold, hinted] = medians(self.rounds, || {
            let _ = fs::remove_file(self.root.join("target/ledger/hints.json"));
            let cold = run();
            let [suite, verdicts, cold] =
                ["Summary [", "Proving", "Proved in"].map(|label| number_after(&cold, label));
            [suite, verdicts, cold, number_after(&run(), "Proved in")]
        });
        println!(
            "proof: {verdicts} verdicts in {cold:.2} s, {:.1}x the suite's {suite:.2} s; with hints \
             {hinted:.2} s, {:.1}x",
            cold / suite,
            hinted / suite,
        );
        cold / verdicts
    }

    pub fn mutants(&self, sources: &str, seconds_a_verdict: f64) {
        let mutants = || self.cargo(&["mutants", "--workspace", "--file", sources]);
        let listed = output(mutants().arg("--list"), &[0]).stdout;
        let count = String::from_utf8_lossy(&listed).lines().count();
        let results = tempfile::tempdir().expect("a temporary directory");
        let mut sample = mutants();
        sample.arg(format!("--shard=0/{}", count.div_ceil(SAMPLED_MUTANTS)));
        sample.args([
            "--sharding=round-robin",
            "--test-tool=nextest",
            "--timeout=60",
        ]);
        sample
            .args(["--test-package", &self.package, "--output"])
            .arg(results.path());
        output(sample.args(["--", "--fail-fast"]), &[0, 2, 3]);

        let outcomes = fs::read(results.path().join("mutants.out/outcomes.json"));
        let outcomes: Value = serde_json::from_slice(&outcomes.expect("outcomes")).expect("JSON");
        // A mutant that does not build gives no verdict, and the first may build from cold.
        let all = outcomes["outcomes"].as_array().into_iter().flatten();
        let viable = all.filter(|o| o["scenario"] != "Baseline" && o["summary"] != "Unviable");
        let mut seconds: Vec<f64> = viable.map(seconds_of_mutant).collect();
        seconds.sort_by(f64::total_cmp);
        let median = seconds[seconds.len() / 2];
        println!(
            "mutants: {median:.1} s a mutant (median of {}, out of {count}) against \
             {seconds_a_verdict:.3} s a verdict, {:.0}x",
            seconds.len(),
            median / seconds_a_verdict,
        );
    }
}

fn seconds_of_mutant(outcome: &Value) -> f64 {
    let phases = outcome["phase_results"].as_array().into_iter().flatten();
    phases.filter_map(|phase| phase["duration"].as_f64()).sum()
}

fn number_after(output: &Output, label: &str) -> f64 {
    let log = String::from_utf8_lossy(&output.stderr);
    let rest = log.split_once(label).map(|(_, rest)| rest.trim_start());
    let number = rest.and_then(|rest| rest.split(['s', ' ']).next()?.parse().ok());
    number.unwrap_or_else(|| panic!("no figure after `{label}` in:\n{log}"))
}
