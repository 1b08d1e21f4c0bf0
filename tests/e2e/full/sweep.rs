//! Tests that are too slow for the proof to re-run.

use crate::load::storm::{self, Size};

#[test]
fn each_of_100_000_calls_by_200_callers_gets_its_own_answer_while_servers_are_killed() {
    storm::run(Size {
        callers: 200,
        stretches: 10,
        calls_a_stretch: 10_000,
        calls_a_kill: 1000,
    });
}
