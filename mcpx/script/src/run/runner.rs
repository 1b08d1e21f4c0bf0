//! The steps of a run, from the checks before it to its ending, within its time limit.

use std::collections::BTreeMap;
use std::future::pending;
use std::path::Path;

use mcpx_wire::Object;
use tokio::time::{Instant, sleep_until};

use super::ending::Ending;
use super::entries::{RUNTIME_ENFORCES, TIME_LIMIT};
use super::error::RunError;
use super::excerpt::excerpt;
use super::host::Host;
use super::plan::Plan;
use super::process::Process;
use super::supervisor::Supervisor;
use super::{external, typecheck};
use crate::protocol::{Place, Target};

/// The child of a run. Started early, it warms up while the parent does its own work.
pub struct Engine(Result<Process, RunError>);

impl Engine {
    /// Starts the process, which needs a Tokio runtime.
    pub fn start() -> Self {
        Self(Process::engine())
    }
}

/// Runs a script. Dropping the future kills the child, and drops the host's pending calls.
pub async fn run(engine: Engine, plan: &Plan, host: &impl Host) -> Ending {
    let (runtime, permissions) = (&*plan.runtime.name, &*plan.permissions.name);
    tracing::debug!(runtime, permissions, limits = ?plan.limits, "running a script");
    let supervisor = Supervisor::new(plan, host);
    let needs_files = plan.target() != Target::Builtin;
    let temporary = match needs_files.then(external::private_directory).transpose() {
        Ok(temporary) => temporary,
        Err(cause) => return RunError::cannot("make a directory for the script")(cause).into(),
    };
    let directory = temporary.as_ref().map(AsRef::as_ref);
    let ended = tokio::select! {
        biased;
        ended = steps(engine, plan, host, &supervisor, directory) => ended,
        error = time_limit(plan, host) => Err(error),
    };
    let (maps, by_mcpx) = (&supervisor.source_maps, ended.is_err());
    let handler = &supervisor.handler;
    let quote = |places: &[Place]| excerpt(places, plan, &handler.imported.lock().unwrap());
    let mut ending = ended.map_or_else(Ending::from, |end| Ending::new(&end, maps, quote));
    if ending.exit_code != 0 {
        ending.details.extend(handler.calls.report());
    }
    ending.generated = plan.keep.then(|| maps.generated());
    tracing::debug!(exit_code = ending.exit_code, by_mcpx, "the script ended");
    ending
}

/// The code that a script and its phases import, by its real paths. None of it is run.
///
/// It is sent with a script to the daemon, which opens no file for a caller that may not read.
pub async fn imported_files(plan: &Plan, host: &impl Host) -> BTreeMap<String, String> {
    let may_import = |source: &str| source.contains("import") || source.contains("export");
    let supervisor = Supervisor::new(plan, host);
    let target = match plan.target() {
        Target::Builtin => Target::Confined,
        other => other,
    };
    // The run itself reports whatever goes wrong here.
    if plan.units().iter().any(|unit| may_import(&unit.source))
        && let (Ok(start), Ok(engine)) = (plan.start(target), Process::engine())
    {
        tokio::select! {
            _ = supervisor.run(engine, &start) => {}
            _ = time_limit(plan, host) => {}
        }
    }
    supervisor.handler.imported.into_inner().unwrap()
}

/// Checks the script, runs it, and gives the child's last message. Given a `directory`, the engine
/// only transpiles, and another runtime runs the code from there.
async fn steps<H: Host>(
    engine: Engine,
    plan: &Plan,
    host: &H,
    supervisor: &Supervisor<'_, H>,
    directory: Option<&Path>,
) -> Result<Object, RunError> {
    // Node's permissions leave the network open, and Bun has none.
    if RUNTIME_ENFORCES.refuses(plan.target() == Target::Free && !plan.permissions.is_all()) {
        let (runtime, profile) = (plan.runtime.name.clone(), plan.permissions.name.clone());
        return Err(RunError::Unenforced { runtime, profile });
    }
    let start = plan.start(plan.target())?;
    let prepared = host.prepare().await;
    prepared.map_err(|cause| RunError::Host(cause.into()))?;
    if let Some(checkers) = &plan.typecheck {
        typecheck::check(plan, host, checkers).await?;
    }
    let end = supervisor.run(engine.0?, &start).await?;
    let Some(directory) = directory.filter(|_| end.raw("error").is_none()) else {
        return Ok(end);
    };
    let command = external::command(plan, &supervisor.source_maps.generated(), directory)?;
    let process = Process::external(command, directory)?;
    supervisor.run(process, &start).await
}

/// Waits until the script's time is up, not counting its pauses. Without a limit it never returns.
async fn time_limit(plan: &Plan, host: &impl Host) -> RunError {
    let began = Instant::now();
    let Some(allowed) = plan.limits.time.duration() else {
        return pending().await;
    };
    loop {
        let paused = host.paused();
        sleep_until(began + allowed + paused).await;
        if host.paused() == paused {
            break;
        }
    }
    if !TIME_LIMIT.is_enforced() {
        return pending().await;
    }
    RunError::TimedOut(plan.limits.time)
}
