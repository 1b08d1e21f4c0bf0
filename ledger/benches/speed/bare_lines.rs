//! `check` on millions of bare lines. It needs `jq` and GNU `time`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::{ledger, medians, output};

const ENTRIES: u64 = 2000;
const MILLION: u64 = 1_000_000;

pub fn measure(rounds: usize) {
    let directory = tempfile::tempdir().expect("a temporary directory");
    let directory = directory.path();
    let entry = |index| format!("{{\"kind\":\"op\",\"name\":\"GET /v1/route/{index}\"}}\n");
    let registry: String = (0..ENTRIES).map(entry).collect();
    fs::write(directory.join("registry.jsonl"), registry).expect("the registry is written");
    let mut check = ledger();
    check.args("check bare.jsonl --level reached --registry registry.jsonl".split(' '));
    let mut jq = Command::new("jq");
    jq.args(["-c", ".", "bare.jsonl"]);

    for lines_a_test in [20, 1] {
        write_lines(directory, MILLION, lines_a_test);
        let [ours, megabytes, theirs] = medians(rounds, || {
            let [seconds, megabytes] = timed(&check, directory);
            [seconds, megabytes, timed(&jq, directory)[0]]
        });
        write_lines(directory, 10 * MILLION, lines_a_test);
        let [tenfold, tenfold_megabytes] = medians(rounds, || timed(&check, directory));
        println!(
            "check, {lines_a_test} lines a test: a million in {ours:.2} s and {megabytes:.0} MB, \
             {:.2} of jq's {theirs:.2} s; ten million in {:.1}x the time, and {tenfold_megabytes:.0} MB",
            ours / theirs,
            tenfold / ours,
        );
    }
}

fn write_lines(directory: &Path, count: u64, lines_a_test: u64) {
    let file = File::create(directory.join("bare.jsonl")).expect("the file is created");
    let mut out = BufWriter::new(file);
    for line in 0..count {
        // 7919 is prime, so every entry is reached, in a scattered order.
        let (test, entry) = (line / lines_a_test, line * 7919 % ENTRIES);
        let test = format!("suite::e2e module_{}::case_{test}", test % 97);
        writeln!(
            out,
            "{{\"test\":\"{test}\",\"kind\":\"op\",\"name\":\"GET /v1/route/{entry}\"}}"
        )
        .expect("the line is written");
    }
    out.flush().expect("the file is written");
}

/// Seconds, and peak resident megabytes.
fn timed(command: &Command, directory: &Path) -> [f64; 2] {
    let mut time = Command::new("time");
    time.args(["-f", "%M"])
        .arg(command.get_program())
        .args(command.get_args());
    let start = Instant::now();
    let stderr = output(time.current_dir(directory).stdout(Stdio::null()), &[0]).stderr;
    let kibibytes: f64 = String::from_utf8_lossy(&stderr)
        .trim()
        .parse()
        .expect("a size");
    [start.elapsed().as_secs_f64(), kibibytes * 1024.0 / 1e6]
}
