//! Runs one script in a child process. The command line and the daemon are both [`Host`]s of this.
//!
//! Every decision of the sandbox is made here, in the parent, which trusts nothing that the child
//! sends.

mod artifacts;
mod conversation;
mod ending;
mod entries;
mod fetch;
mod files;
mod holding;
mod host;
mod pauses;
mod permissions;
mod plan;
mod process;
mod request;
mod requests;
mod runtime;
mod sent;
mod typecheck;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::future::pending;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use mcpx_wire::Object;
use tokio::time::{Instant, sleep_until};

pub use self::ending::{Ending, Place, ScriptError, TIMED_OUT};
use self::ending::{FAILED, Module, Stop, USAGE};
pub use self::entries::declarations;
use self::entries::{RUNTIME_ENFORCES, TIME_LIMIT};
pub use self::host::{Artifact, Host, Output};
pub use self::pauses::Pauses;
pub use self::permissions::{Fence, Permissions};
pub use self::plan::{Limits, Phases, Plan};
pub use self::request::{Refusal, Site};
pub use self::runtime::{Runtime, private_directory};
pub use self::sent::imported_files;
use crate::protocol::Target;

/// The child of a run. The sooner it starts, the more of its start-up runs beside the parent's work.
pub struct Engine(Result<process::Process, Stop>);

impl Engine {
    /// Needs a Tokio runtime.
    pub fn start() -> Self {
        Self(process::Process::engine())
    }
}

/// Dropping the future kills the child, and drops the host's pending calls.
pub async fn run(engine: Engine, plan: &Plan, host: &impl Host) -> Ending {
    let run = Run::new(plan, host);
    let needs_files = !plan.runtime.is_builtin();
    let directory = match needs_files.then(runtime::private_directory).transpose() {
        Ok(directory) => directory,
        Err(cause) => return Stop::cannot("make a directory for the script")(cause).into(),
    };
    let ended = tokio::select! {
        biased;
        ended = run.see_through(engine, directory.as_ref().map(|it| it.path())) => ended,
        stop = run.out_of_time() => Err(stop),
    };
    let mut ending = ended.map_or_else(Ending::from, |end| run.ending(&end));
    ending.generated = plan.keep.then(|| run.generated());
    ending
}

struct Run<'a, H> {
    plan: &'a Plan,
    host: &'a H,
    /// The child's last `module` message for each index.
    modules: Mutex<HashMap<usize, Module>>,
    tool_names: Mutex<HashMap<String, Vec<String>>>,
    /// The tools whose text, beside their structured content, has been logged.
    wordy_tools: Mutex<HashSet<String>>,
    /// The code that was read from the disk, by its real paths.
    imported: Mutex<BTreeMap<String, String>>,
    /// Bytes of output so far.
    printed: AtomicU64,
    /// Bytes that this process holds on the child's behalf.
    held: AtomicU64,
}

impl<'a, H: Host> Run<'a, H> {
    fn new(plan: &'a Plan, host: &'a H) -> Self {
        Self {
            plan,
            host,
            modules: Mutex::default(),
            tool_names: Mutex::default(),
            wordy_tools: Mutex::default(),
            printed: AtomicU64::default(),
            held: AtomicU64::default(),
            imported: Mutex::default(),
        }
    }

    /// Gives the child's last message.
    async fn see_through(&self, engine: Engine, directory: Option<&Path>) -> Result<Object, Stop> {
        let plan = self.plan;
        let target = plan.runtime.target(&plan.permissions);
        if RUNTIME_ENFORCES.refuses(!plan.runtime.enforces(&plan.permissions)) {
            let (runtime, profile) = (plan.runtime.name(), plan.permissions.name());
            return Err(Stop::new(
                USAGE,
                format!(
                    "the runtime `{runtime}` cannot enforce the permissions `{profile}`; \
                     use `builtin` or `deno`, or the permissions `all`"
                ),
            ));
        }
        let start = plan.start(target)?;
        (self.host.prepare().await).map_err(|cause| Stop::new(FAILED, cause))?;
        if let Some(checkers) = &plan.typecheck {
            self.check_types(checkers).await?;
        }
        let end = self.converse(engine.0?, &start).await?;
        match directory {
            Some(directory) if target != Target::Builtin && end.raw("error").is_none() => {
                self.write_modules(directory)?;
                let command = plan.runtime.command(plan, directory)?;
                self.converse(process::Process::other(command, directory)?, &start)
                    .await
            }
            _ => Ok(end),
        }
    }

    async fn out_of_time(&self) -> Stop {
        let (limit, began) = (self.plan.limits.time, Instant::now());
        let Some(allowed) = limit.duration() else {
            return pending().await;
        };
        loop {
            let paused = self.host.paused();
            sleep_until(began + allowed + paused).await;
            if self.host.paused() == paused {
                break;
            }
        }
        if !TIME_LIMIT.is_enforced() {
            return pending().await;
        }
        let message = format!("the script timed out after {limit} (exec.timeout)");
        Stop::new(TIMED_OUT, message)
    }
}
