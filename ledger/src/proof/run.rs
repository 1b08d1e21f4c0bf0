//! One replay of a test: what is asked of it, and what it showed.

use std::collections::{BTreeMap, BTreeSet};

use crate::confine::Ending;
use crate::error::Result;
use crate::format::{Failure, Target};

/// Runs tests again. A simulation stands in for it in tests of the protocol.
pub(super) trait Replay: Sync {
    fn run(&self, request: Request<'_>) -> Result<Run>;
    /// Whether a run can leave nothing for a later one to meet.
    fn is_private(&self) -> bool;
}

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) test: &'a str,
    /// `None` for a control.
    pub(super) hollowed: Option<&'a Target>,
    /// The uses of the target that the switch leaves alone, counted from 1.
    pub(super) spared: &'a [usize],
    /// Whether no other replay may be able to disturb it.
    pub(super) is_alone: bool,
    /// Whether it gets a longer time limit.
    pub(super) is_patient: bool,
    /// The worker's number.
    pub(super) slot: usize,
}

pub(super) struct Run {
    pub(super) ending: Ending,
    pub(super) failure: Failure,
    pub(super) fired: bool,
    pub(super) is_unhollowable: bool,
    pub(super) used_stand_in: bool,
    pub(super) ended_in_setup: bool,
    /// How many of the subject's processes panicked or died of a fatal signal.
    pub(super) crashes: usize,
    /// The sentences that the test claimed before it ended.
    pub(super) claimed: BTreeSet<String>,
    /// For each target, whether each of its uses was in a command or request that failed.
    pub(super) uses: BTreeMap<Target, Vec<bool>>,
}

impl Run {
    pub(super) fn passed(&self) -> bool {
        self.ending == Ending::Passed
    }

    pub(super) fn uses_of(&self, target: &Target) -> &[bool] {
        self.uses.get(target).map_or(&[], Vec::as_slice)
    }
}
