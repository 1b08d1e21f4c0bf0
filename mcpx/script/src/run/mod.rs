//! Runs one script in a child process. The command line and the daemon are both [`Host`]s of this.
//!
//! A request becomes a [`Plan`]. The `runner` starts a `process` for it, the `supervisor` reads its
//! messages within the limits, and `requests` answers them through `files`, `fetch` or the host.
//! Every decision of the sandbox is made here, in the parent, which trusts nothing that the child
//! sends.

mod calls;
mod ending;
mod entries;
mod error;
mod excerpt;
mod external;
mod fetch;
mod files;
mod host;
mod memory;
mod pauses;
mod permissions;
mod plan;
mod process;
mod requests;
mod runner;
mod runtime;
mod source_maps;
mod supervisor;
mod thrown;
mod typecheck;

pub use self::ending::Ending;
pub use self::entries::declarations;
pub use self::error::{PlanError, TIMED_OUT};
pub use self::external::private_directory;
pub use self::host::{Artifact, Host, Output};
pub use self::pauses::Pauses;
pub use self::permissions::PrivateResources;
pub use self::plan::{Plan, PlanContext};
pub use self::runner::{Engine, imported_files, run};
