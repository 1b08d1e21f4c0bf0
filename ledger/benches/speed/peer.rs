//! The ledger against cargo-gamma, each from a cold start on a fresh copy of a small program.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::{ledger, medians, number_after, output, timed, within};

/// Without systemd, cargo-gamma cannot cap a mutant's memory.
const GAMMA: [&str; 4] = ["gamma", "run", "--memory=off", "--no-relaunch"];
const JUDGED: [&str; 3] = ["Killed", "Survived", "Timeout"];

pub fn measure(project: &Path, rounds: usize) {
    let [ours, proof, verdicts, theirs, build, mutants] = medians(rounds, || {
        let (ours, run, _) = cold(project, ledger().arg("run"), &[0, 1]);
        let [verdicts, proof] = ["Proving", "Proved in"].map(|label| number_after(&run, label));
        let (theirs, _, copy) = cold(project, Command::new("cargo").args(GAMMA), &[0]);
        // Its time before the first verdict: that of a cold run which judges next to nothing.
        let one_shard = ["--shard-count=1000", "--shard-index=0"];
        let (build, ..) = cold(
            project,
            Command::new("cargo").args(GAMMA).args(one_shard),
            &[0],
        );
        [
            ours,
            proof,
            verdicts,
            theirs,
            build,
            judged_mutants(copy.path()),
        ]
    });
    println!(
        "cold run: {ours:.1} s against cargo-gamma's {theirs:.0} s, {:.1}x",
        theirs / ours
    );
    let (each, theirs) = (proof / verdicts, (theirs - build) / mutants);
    println!(
        "verdict: {each:.3} s for each of {verdicts} against {theirs:.3} s for each of {mutants}, {:.1}x",
        theirs / each
    );
}

/// Runs `command` in a copy of `project` that has no build.
fn cold(project: &Path, command: &Command, codes: &[i32]) -> (f64, Output, TempDir) {
    let copy = tempfile::tempdir().expect("a temporary directory");
    assert!(
        !project.join("target").exists(),
        "{} has a build",
        project.display()
    );
    output(
        Command::new("cp")
            .arg("-R")
            .arg(project.join("."))
            .arg(copy.path()),
        &[0],
    );
    output(
        within(copy.path(), Command::new("cargo")).arg("fetch"),
        &[0],
    );
    let mut run = within(copy.path(), Command::new(command.get_program()));
    run.args(command.get_args());
    let (seconds, output) = timed(&mut run, codes);
    (seconds, output, copy)
}

/// A mutant that does not build, or that no test reaches, costs no run.
fn judged_mutants(copy: &Path) -> f64 {
    let report = fs::read(copy.join("target/cargo-gamma/gamma-report.json")).expect("a report");
    let report: Value = serde_json::from_slice(&report).expect("the report is JSON");
    let files = report["files"]
        .as_object()
        .into_iter()
        .flat_map(|it| it.values());
    let mutants = files.flat_map(|file| file["mutants"].as_array().into_iter().flatten());
    mutants
        .filter(|it| JUDGED.iter().any(|status| it["status"] == *status))
        .count() as f64
}
