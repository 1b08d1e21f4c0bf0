//! The ledger file: its data, and how it is read, written and merged. Nothing here judges it.

mod bare;
mod lines;
mod load;
mod merge;
mod model;
mod partition;
mod proof;
mod registry;

pub use bare::BareLines;
pub use load::{Evidence, Loaded, load};
pub use model::{Claim, Ledger, Miss, Shard, Target, TestId, TestResult, TestSource, Verdict};
pub use partition::Partition;
pub use proof::{Confinement, Failure, Notice, Outcome, Proof};
pub use registry::{
    Declared, Finding, FindingState, Holds, Location, Registry, Sentence, add_entries, kind_of,
    read_entries, summary,
};

#[cfg(test)]
mod properties;
