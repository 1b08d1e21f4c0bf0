//! All that is settled about a run before it starts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use mcpx_config::{Environment, Timeout};
use mcpx_wire::{Json, to_json};

use super::ending::{Stop, USAGE};
use super::entries::{ENVIRONMENT, is_hollow};
use super::files::clean;
use super::sent::without_dots;
use super::typecheck::Checkers;
use super::{Fence, Permissions, Runtime};
use crate::protocol::{Role, Start, Target, Unit};

#[derive(Clone)]
pub struct Plan {
    pub source: String,
    /// The real path of `source`: its name in errors, and where its imports start.
    pub file: Option<PathBuf>,
    /// The files that came with it, if the daemon runs it. Any other needs the permission to read.
    pub sent: Option<BTreeMap<String, String>>,
    pub args: Vec<String>,
    /// The script's working directory. It is absolute.
    pub directory: PathBuf,
    /// Variables that the script sees under any profile.
    pub env: BTreeMap<String, String>,
    /// The export to call, in place of the default one.
    pub export: Option<String>,
    pub phases: Phases,
    pub runtime: Runtime,
    pub permissions: Permissions,
    pub limits: Limits,
    /// Whether the host is to refuse it for a call that is certain to fail.
    pub preflight: bool,
    /// For the host to pass on: which configured phases are left out.
    pub notices: Vec<String>,
    pub typecheck: Option<Checkers>,
    /// Whether to give the generated files.
    pub keep: bool,
    /// The only namespaces on offer.
    pub namespaces: Option<Vec<String>>,
    pub fence: Fence,
    pub environment: Environment,
}

/// Snippets that run around the script, each list in its order.
#[derive(Clone, Debug, Default)]
pub struct Phases {
    pub before: Vec<String>,
    pub prefix: Vec<String>,
    pub on_success: Vec<String>,
    pub on_error: Vec<String>,
    pub suffix: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Timeout,
    /// In bytes, as is `output`. Zero is no limit.
    pub memory: u64,
    /// Of stdout, stderr, emits, logs and the result together.
    pub output: u64,
}

impl Plan {
    /// The child's first line.
    pub(super) fn start(&self, target: Target) -> Result<Json, Stop> {
        let has_args = !self.args.is_empty() && !is_hollow("args");
        let start = Start {
            units: self.units(),
            args: if has_args {
                self.args.clone()
            } else {
                Vec::new()
            },
            env: self.variables(),
            directory: self.directory.clone(),
            export: self.export.clone(),
            target,
            wants_code: self.keep || target != Target::Builtin,
            watches_members: coverage_ledger_probe::IS_ACTIVE,
            heap: self.limits.heap().unwrap_or(0),
        };
        let mut directories = start.units.iter().map(|unit| &unit.directory);
        if self.directory.to_str().is_none() || directories.any(|it| it.to_str().is_none()) {
            return Err(Stop::new(
                USAGE,
                "the script's directory is not named in UTF-8",
            ));
        }
        Ok(to_json(&start))
    }

    /// The script first.
    pub(super) fn units(&self) -> Vec<Unit> {
        let unit = |role, label: &str, source: &str| Unit {
            role,
            label: label.to_owned(),
            source: clean(source).to_owned(),
            directory: self.directory.clone(),
        };
        let mut script = unit(Role::Script, "script", &self.source);
        if let Some(file) = &self.file {
            let file = without_dots(&self.directory.join(file));
            script.label = file.to_string_lossy().into_owned();
            script.directory = file.parent().unwrap_or(&self.directory).to_owned();
        }
        let phases = [
            (Role::Before, "before", &self.phases.before),
            (Role::Prefix, "prefix", &self.phases.prefix),
            (Role::OnSuccess, "on-success", &self.phases.on_success),
            (Role::OnError, "on-error", &self.phases.on_error),
            (Role::Suffix, "suffix", &self.phases.suffix),
        ];
        let mut units = vec![script];
        for (role, label, sources) in phases {
            let sources = sources.iter().filter(|source| !source.trim().is_empty());
            units.extend(sources.map(|source| unit(role, label, source)));
        }
        units
    }

    fn variables(&self) -> BTreeMap<String, String> {
        let inherited = self.environment.variables().clone().into_iter();
        let allowed =
            inherited.filter(|(name, _)| !ENVIRONMENT.refuses(!self.permissions.sees(name)));
        allowed.chain(self.env.clone()).collect()
    }
}

impl Limits {
    /// What an engine may hand out. The parent stops it sooner, where it can measure it.
    pub(super) fn heap(&self) -> Option<u64> {
        (self.memory > 0).then(|| self.memory.saturating_mul(2))
    }
}
