//! The ledger's side of confinement: chooses a mode, and builds the command that starts a supervisor.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;

use super::spec::Spec;
use super::{Ending, supervisor};
use crate::error::{AtPath, Error, Result};
use crate::format::Confinement;
use crate::policy::{Network, SCRATCH_PREFIX, Workspace};
use crate::process;

/// The modes of this system, the strongest first.
const MODES: &[Confinement] = if cfg!(target_os = "linux") {
    &[Confinement::Namespaces, Confinement::Landlock]
} else {
    &[Confinement::SandboxExec]
};
const TRIAL_LIMIT: Duration = Duration::from_secs(60);

/// What makes a snapshot tool accept or rewrite its expected output.
const SNAPSHOT_VARIABLES: [&str; 17] = [
    "BLESS",
    "EXPECTORATE",
    "GOLDIE_UPDATE",
    "INSTA_FORCE_PASS",
    "INSTA_FORCE_UPDATE",
    "INSTA_FORCE_UPDATE_SNAPSHOTS",
    "K9_UPDATE_SNAPSHOTS",
    "MACROTEST",
    "REGENERATE_GOLDENFILES",
    "REWRITE",
    "RUSTC_BLESS",
    "SNAPSHOTS",
    "TRYBUILD",
    "TRYCMD",
    "UPDATE_EXPECT",
    "UPDATE_GOLDENFILES",
    "UPDATE_SNAPSHOTS",
];

/// A mode of confinement that works on this machine, with the workspace's settings for it.
pub struct Sandbox(Spec);

/// One run of a command in a sandbox. Its directory lasts as long as it does.
pub struct Supervised {
    /// Starts the supervisor. Its environment and directory become the command's.
    pub command: Command,
    /// Where the probe's records come out.
    pub records: PathBuf,
    _directory: TempDir,
    /// Tells another command that the directory is no leftover.
    _in_use: File,
}

impl Sandbox {
    /// The strongest mode that works here, or with `unconfined` none.
    pub fn choose(workspace: &Workspace, unconfined: bool) -> Result<Self> {
        if unconfined {
            return Ok(Self::unconfined(workspace));
        }
        let (sandbox, refusals) = Self::strongest(workspace)?;
        if let Some(sandbox) = sandbox {
            let mode = sandbox.mode();
            for refusal in refusals {
                eprintln!("note: confining with {mode}, in place of {refusal}");
            }
            return Ok(sandbox);
        }
        Err(Error::Usage(format!(
            "this machine cannot confine a hollow run, so none was started\n{}\nA hollowed program \
             may delete files or reach the network. On a machine that you can throw away, pass \
             --unconfined",
            refusals.join("\n")
        )))
    }

    /// The strongest mode that works here, or else none. For a command that hollows nothing.
    pub fn best(workspace: &Workspace) -> Result<Self> {
        let (sandbox, _) = Self::strongest(workspace)?;
        Ok(sandbox.unwrap_or_else(|| Self::unconfined(workspace)))
    }

    /// The first mode that works, if any does, and why each one before it does not.
    fn strongest(workspace: &Workspace) -> Result<(Option<Self>, Vec<String>)> {
        let mut sandbox = Self::unconfined(workspace);
        sandbox.0.write = workspace.write_paths()?;
        let mut refusals = Vec::new();
        for mode in MODES {
            sandbox.0.mode = *mode;
            let refusal = sandbox.refusal(workspace)?;
            tracing::debug!(%mode, ?refusal, "tried a confinement");
            match refusal {
                Some(cause) => refusals.push(format!("{mode}: {cause}")),
                None => return Ok((Some(sandbox), refusals)),
            }
        }
        Ok((None, refusals))
    }

    /// Caps a command and ends what it leaves running, and no more.
    fn unconfined(workspace: &Workspace) -> Self {
        let settings = &workspace.config.confine;
        Self(Spec {
            mode: Confinement::Unconfined,
            has_host_network: settings.network == Network::Host,
            write: Vec::new(),
            project: vec![workspace.root.clone(), workspace.target_dir.clone()],
            target_tmp: workspace.build_dir().join("tmp"),
            max_memory: settings.memory.as_u64(),
            max_processes: settings.processes,
            directory: workspace.ledger_dir(),
            time_limit: None,
        })
    }

    /// Why this mode cannot run a command that sees the workspace, if it cannot.
    fn refusal(&self, workspace: &Workspace) -> Result<Option<String>> {
        let argv = ["/bin/sh", "-c", "cd \"$0\" && exec ls Cargo.toml"].map(OsStr::new);
        let argv = argv.into_iter().chain([workspace.root.as_os_str()]);
        let mut trial = self.supervise(argv, [], Some(TRIAL_LIMIT))?;
        let command = trial.command.stdout(Stdio::null());
        let (status, output) = process::run_tied(command, io::read_to_string)?;
        let cause = output.and_then(Result::ok).unwrap_or_default();
        Ok((Ending::of_supervisor(status) != Ending::Passed).then(|| cause.trim().to_owned()))
    }

    /// Where a supervised command finds the directory of its records.
    pub fn records_inside(&self, run: &Supervised) -> PathBuf {
        #[cfg(target_os = "linux")]
        if self.mode() == Confinement::Namespaces {
            return super::linux::RECORDS.into();
        }
        run.records.clone()
    }

    pub fn mode(&self) -> Confinement {
        self.0.mode
    }

    /// Whether two runs at once share nothing, so that neither can make the other fail.
    pub fn is_private(&self) -> bool {
        let spec = &self.0;
        spec.mode == Confinement::Namespaces && !spec.has_host_network && spec.write.is_empty()
    }

    /// Prepares one run of `argv`, with these variables added to our own.
    pub fn supervise<'a>(
        &self,
        argv: impl IntoIterator<Item = &'a OsStr>,
        variables: impl IntoIterator<Item = (&'a OsStr, &'a OsStr)>,
        time_limit: Option<Duration>,
    ) -> Result<Supervised> {
        let parent: &Path = &self.0.directory;
        fs::create_dir_all(parent).at(parent)?;
        let directory = TempDir::with_prefix_in(SCRATCH_PREFIX, parent).at(parent)?;
        let in_use = File::open(&directory).at(parent)?;
        let _ = in_use.try_lock();
        let spec = Spec {
            directory: directory.path().to_owned(),
            time_limit,
            ..self.0.clone()
        };
        let records = spec.records();
        fs::create_dir(&records).at(&records)?;

        let mut command = process::command(process::own_exe()?);
        let spec = serde_json::to_string(&spec).at(parent)?;
        command.arg0("coverage-ledger");
        command.args([supervisor::SUBCOMMAND, &spec]).args(argv);
        command.envs(variables).env("INSTA_UPDATE", "no");
        for name in SNAPSHOT_VARIABLES {
            command.env_remove(name);
        }
        Ok(Supervised {
            command,
            records,
            _directory: directory,
            _in_use: in_use,
        })
    }
}
