//! The ledger against cargo-gamma, each from a cold start on a fresh copy of a small program.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::{ledger, medians, number_after, output, timed, within};

/// Without systemd, cargo-gamma cannot cap a mutant's memory.
const GAMMA: [&str; 4] = ["gamma", "run", "--memory=off", "--no-relaunch"];
/// The mutants that tests ran on. One that does not build has no verdict.
const TRIED: [&str; 3] = ["Killed", "Survived", "Timeout"];
const UNREACHED: [&str; 1] = ["NoCoverage"];

/// One tool's run.
struct Run {
    seconds: f64,
    /// The part of that time in which it switched things off.
    trying: f64,
    tried: f64,
    /// With those that no test reaches.
    verdicts: f64,
}

pub fn measure(project: &Path, rounds: usize) {
    let [whole, tried, any] = medians(rounds, || {
        let [ours, theirs] = [run_ledger(project), run_gamma(project)];
        for (
            name,
            Run {
                seconds,
                trying,
                tried,
                verdicts,
            },
        ) in [("ledger", &ours), ("cargo-gamma", &theirs)]
        {
            println!(
                "{name}: {seconds:.1} s, of which {trying:.2} s tried {tried} of {verdicts} verdicts"
            );
        }
        let ratio = |of: fn(&Run) -> f64| of(&theirs) / of(&ours);
        [
            ratio(|it| it.seconds),
            ratio(|it| it.trying / it.tried),
            ratio(|it| it.trying / it.verdicts),
        ]
    });
    println!(
        "cold run {whole:.1}x; a verdict that takes test runs {tried:.1}x; any verdict {any:.1}x"
    );
}

fn run_ledger(project: &Path) -> Run {
    let (seconds, run, _) = cold(project, ledger().arg("run"), &[0, 1]);
    let report = String::from_utf8_lossy(&run.stdout);
    let totals = report.lines().rfind(|line| line.starts_with("all "));
    let entries = totals.and_then(|line| line.rsplit(' ').next()?.parse().ok());
    Run {
        seconds,
        trying: number_after(&run, "Proved in"),
        tried: number_after(&run, "Proving"),
        verdicts: entries.expect("the report has totals"),
    }
}

fn run_gamma(project: &Path) -> Run {
    let (seconds, _, copy) = cold(project, Command::new("cargo").args(GAMMA), &[0]);
    // Its time before the first verdict is that of a cold run which judges next to nothing.
    let one_shard = ["--shard-count=1000", "--shard-index=0"];
    let (build, ..) = cold(
        project,
        Command::new("cargo").args(GAMMA).args(one_shard),
        &[0],
    );
    let tried = mutants(copy.path(), &TRIED);
    Run {
        seconds,
        trying: seconds - build,
        tried,
        verdicts: tried + mutants(copy.path(), &UNREACHED),
    }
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

fn mutants(copy: &Path, statuses: &[&str]) -> f64 {
    let report = fs::read(copy.join("target/cargo-gamma/gamma-report.json")).expect("a report");
    let report: Value = serde_json::from_slice(&report).expect("the report is JSON");
    let files = report["files"]
        .as_object()
        .into_iter()
        .flat_map(|it| it.values());
    let mutants = files.flat_map(|file| file["mutants"].as_array().into_iter().flatten());
    mutants
        .filter(|it| statuses.iter().any(|status| it["status"] == *status))
        .count() as f64
}
