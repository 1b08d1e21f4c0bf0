//! Times things by turns, so that a busy machine slows them alike.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mcpx_harness::Run;

const WARM_UP_ROUNDS: usize = 3;

/// Prints the ratio of the medians.
pub fn compare(what: &str, rounds: usize, mut measured: impl FnMut(), mut baseline: impl FnMut()) {
    let [ours, theirs] = medians(rounds, [(1, &mut measured), (1, &mut baseline)]);
    print_ratio(what, ours, theirs);
}

pub fn print_ratio(what: &str, time: Duration, other: Duration) {
    let ratio = time.as_secs_f64() / other.as_secs_f64();
    println!("{what}: {ratio:.2}× ({time:.2?} against {other:.2?})");
}

/// The median time of each piece of work, which runs so many times in a row in each round.
pub fn medians<const COUNT: usize>(
    rounds: usize,
    mut works: [(usize, &mut dyn FnMut()); COUNT],
) -> [Duration; COUNT] {
    let mut times = [const { Vec::new() }; COUNT];
    for round in 0..WARM_UP_ROUNDS + rounds {
        for ((repeats, work), times) in works.iter_mut().zip(&mut times) {
            for _ in 0..*repeats {
                let began = Instant::now();
                work();
                times.extend((round >= WARM_UP_ROUNDS).then(|| began.elapsed()));
            }
        }
    }
    times.map(|mut times| {
        times.sort();
        times[times.len() / 2]
    })
}

/// Runs the command to its end each time, and requires success and this text in its output.
pub fn repeatable(run: Run, expected: &str) -> impl FnMut() {
    let mut command: Command = run.into_command();
    command.stdin(Stdio::null());
    move || {
        let output = command.output().expect("it starts");
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && printed.contains(expected),
            "{output:?}"
        );
    }
}
