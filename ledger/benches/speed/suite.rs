//! Recording and proof on a real suite. Builds are left out of every time.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{ledger, medians, number_after, output, within};

/// The two builds take turns this often in a round, so that a slow minute costs both alike.
const SLICES: usize = 8;
const SHARDS: usize = 3;

pub struct Suite {
    pub root: PathBuf,
    pub package: String,
    pub rounds: usize,
}

impl Suite {
    fn cargo(&self, args: &[&str]) -> Command {
        let mut cargo = within(&self.root, Command::new("cargo"));
        cargo.args(args);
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

    fn forget_hints(&self) {
        let _ = fs::remove_file(self.root.join("target/ledger/hints.json"));
    }

    pub fn proof(&self) {
        let run = || {
            let mut run = ledger();
            run.args(["run", "-E", &self.filter()])
                .env("CARGO_TERM_COLOR", "never");
            // A filter that leaves out other packages' tests makes the run incomplete.
            output(run.current_dir(&self.root), &[0, 1, 3])
        };
        let [suite, verdicts, cold, hinted] = medians(self.rounds, || {
            self.forget_hints();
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
    }

    pub fn shards(&self) {
        let directory = tempfile::tempdir().expect("a temporary directory");
        let recorded = directory.path().join("recorded.jsonl");
        let mut run = within(&self.root, ledger());
        run.args(["run", "--level=reached", "-E", &self.filter(), "-o"]);
        output(run.arg(&recorded), &[0, 1, 3]);
        let test_runs = |index: usize, total: usize| {
            self.forget_hints();
            let mut prove = within(&self.root, ledger());
            prove
                .arg("prove")
                .arg(&recorded)
                .arg(format!("--partition=hash:{index}/{total}"));
            prove.arg("-o").arg(directory.path().join("proved.jsonl"));
            number_after(&output(&mut prove, &[0]), "s, with")
        };
        let (alone, shares) = (
            test_runs(1, 1),
            Vec::from_iter((1..=SHARDS).map(|it| test_runs(it, SHARDS))),
        );
        let ratio = shares.iter().sum::<f64>() / alone;
        println!("shards: {shares:?} test runs against {alone} in one, {ratio:.2}x");
    }
}
