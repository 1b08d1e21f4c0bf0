//! Times two things by turns, so that a busy machine slows both alike.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mcpx_harness::Run;

const WARM_UP_ROUNDS: usize = 3;

/// Prints the ratio of the medians.
pub fn compare(what: &str, rounds: usize, mut measured: impl FnMut(), mut baseline: impl FnMut()) {
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..WARM_UP_ROUNDS + rounds {
        ours.push(time(&mut measured));
        theirs.push(time(&mut baseline));
    }
    let (ours, theirs) = (median(ours), median(theirs));
    let ratio = ours.as_secs_f64() / theirs.as_secs_f64();
    println!("{what}: {ratio:.2}× ({ours:.2?} against {theirs:.2?})");
}

/// Runs the command to its end each time, and requires success.
pub fn repeatable(run: Run) -> impl FnMut() {
    let mut command: Command = run.into_command();
    command.stdin(Stdio::null());
    move || {
        let output = command.output().expect("it starts");
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && !output.stdout.is_empty(),
            "{said}"
        );
    }
}

fn time(work: &mut impl FnMut()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    let times = &mut times[WARM_UP_ROUNDS..];
    times.sort();
    times[times.len() / 2]
}
