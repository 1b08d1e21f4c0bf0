//! The plan of a run: all that is settled before it starts, from the request and the settings.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use mcpx_api::ExecRequest;
use mcpx_config::{Environment, Settings, Side, Source, Sources, Timeout, setting};
use mcpx_wire::{Json, strip_bom};
use serde_json::{Value, value::to_raw_value};

use super::entries::{ENVIRONMENT, WITHIN_CAP, is_hollow};
use super::error::{PlanError, RunError};
use super::permissions::{Permissions, PrivateResources};
use super::runtime::{Checkers, Kind, Runtime};
use crate::autonomy::withhold_hooks;
use crate::protocol::{Role, Start, Target, Unit};

type Planned<T> = Result<T, PlanError>;

/// The context of a request to run a script: which side runs it, where, and with what settings.
pub struct PlanContext<'a> {
    pub side: Side,
    pub settings: Settings,
    pub sources: &'a Sources,
    pub directory: PathBuf,
    /// The caller's variables, which the script sees as far as its profile allows.
    pub environment: Environment,
    pub private: PrivateResources,
    /// Puts a question to the user, if there is one.
    pub confirm: &'a dyn Fn(&str) -> bool,
}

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
    /// The code that runs around the script, each with its role and its name in errors.
    phases: Vec<(Role, &'static str, String)>,
    pub(super) runtime: Runtime,
    pub(super) permissions: Permissions,
    pub(super) limits: Limits,
    /// Whether the host is to refuse it for a call that is certain to fail.
    pub preflight: bool,
    /// Warnings for the host to show, about the configured phases that are left out.
    pub notices: Vec<String>,
    pub(super) typecheck: Option<Checkers>,
    /// Whether to give the generated files.
    pub keep: bool,
    /// The only namespaces on offer.
    pub namespaces: Option<Vec<String>>,
    pub private: PrivateResources,
    pub environment: Environment,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Timeout,
    /// The most bytes of memory. Zero is no limit, as for `output`.
    pub memory: u64,
    /// The most bytes of stdout, stderr, emits, logs and the result together.
    pub output: u64,
}

impl Plan {
    pub fn new(request: ExecRequest, site: PlanContext<'_>) -> Planned<Self> {
        let ExecRequest { source, options } = request;
        let mut settings = site.settings.on(site.side);
        let typecheck = options.typecheck.map(|is_on| is_on.to_string());
        for (setting, value) in [
            (&setting::EXEC_TIMEOUT.definition, options.timeout),
            (&setting::SCRIPT_PERMISSIONS.definition, options.permissions),
            (&setting::SCRIPT_RUNTIME.definition, options.runtime),
            (&setting::SCRIPT_TYPECHECK.definition, typecheck),
            (&setting::SCRIPT_PREFIX.definition, options.prefix),
            (&setting::SCRIPT_SUFFIX.definition, options.suffix),
        ] {
            if let Some(value) = value {
                settings.unset(setting);
                let set = settings.set(setting, &value.into(), Source::Request);
                set.map_err(|cause| PlanError::Option(cause.into()))?;
            }
        }
        let is_invalid = |name: &&String| name.is_empty() || name.contains(['=', '\0']);
        if let Some(name) = options.env.keys().find(is_invalid) {
            return Err(PlanError::VariableName(name.clone()));
        }
        let runtimes = Value::from(settings.get(setting::SCRIPT_RUNTIMES));
        let permissions = permissions(&settings, site.side, site.sources)?;
        let checks_types = settings.get(setting::SCRIPT_TYPECHECK);
        let notices = withhold_hooks(&mut settings, site.side, site.confirm);
        let configured = |setting| Some(settings.get(setting));
        let phases = [
            (Role::Before, "before", options.before),
            (Role::Prefix, "prefix", configured(setting::SCRIPT_PREFIX)),
            (Role::OnSuccess, "on-success", options.on_success),
            (Role::OnError, "on-error", options.on_error),
            (Role::Suffix, "suffix", configured(setting::SCRIPT_SUFFIX)),
        ];
        let phase = |(role, label, source): (_, _, Option<String>)| {
            Some((role, label, source.filter(|code| !code.trim().is_empty())?))
        };
        let checkers = checks_types.then(|| Checkers::among(&runtimes));
        Ok(Self {
            notices,
            source: crate::unfenced(&source).to_owned(),
            file: options.file.map(PathBuf::from),
            sent: (site.side == Side::Remote).then_some(options.files),
            args: options.args,
            directory: site.directory,
            env: options.env,
            environment: site.environment,
            export: options.export,
            phases: phases.into_iter().filter_map(phase).collect(),
            runtime: Runtime::named(&settings.get(setting::SCRIPT_RUNTIME), &runtimes)?,
            // It would start servers for a script that may not use them.
            preflight: settings.get(setting::DIAGNOSE_PREFLIGHT) && permissions.calls_tools(),
            typecheck: checkers.transpose()?,
            permissions,
            limits: Limits {
                time: settings.get(setting::EXEC_TIMEOUT),
                memory: settings.get(setting::EXEC_MAX_MEMORY),
                output: settings.get(setting::EXEC_MAX_OUTPUT),
            },
            keep: options.keep,
            namespaces: options.ns,
            private: site.private,
        })
    }

    /// The script's name in messages and in the log.
    pub fn label(&self) -> String {
        let file = self.file.as_deref().unwrap_or(Path::new("script"));
        let relative = file.strip_prefix(&self.directory).unwrap_or(file);
        relative.to_string_lossy().into_owned()
    }

    pub(super) fn target(&self) -> Target {
        match self.runtime.kind {
            Kind::Builtin => Target::Builtin,
            Kind::Deno if !self.permissions.is_all() => Target::Confined,
            _ => Target::Free,
        }
    }

    /// The first message to the child.
    pub(super) fn start(&self, target: Target) -> Result<Json, RunError> {
        let mut args = self.args.clone();
        if !args.is_empty() && is_hollow("args") {
            args.clear();
        }
        let start = Start {
            units: self.units(),
            args,
            env: self.variables(),
            directory: self.directory.clone(),
            export: self.export.clone(),
            target,
            wants_code: self.keep || target != Target::Builtin,
            watches_members: coverage_ledger_probe::IS_ACTIVE,
            heap: self.limits.heap().unwrap_or(0),
        };
        // Only a path can fail to be JSON.
        to_raw_value(&start).map_err(|_| RunError::DirectoryNotUtf8)
    }

    /// The script, and then its phases.
    pub(super) fn units(&self) -> Vec<Unit> {
        let unit = |role, label: &str, source: &str| Unit {
            role,
            label: label.to_owned(),
            source: strip_bom(source).to_owned(),
            directory: self.directory.clone(),
        };
        let mut script = unit(Role::Script, "script", &self.source);
        if let Some(file) = &self.file {
            let file = without_dots(&self.directory.join(file));
            script.label = file.to_string_lossy().into_owned();
            script.directory = file.parent().unwrap_or(&self.directory).to_owned();
        }
        let phases = self.phases.iter();
        let phases = phases.map(|(role, label, source)| unit(*role, label, source));
        [script].into_iter().chain(phases).collect()
    }

    fn variables(&self) -> BTreeMap<String, String> {
        let inherited = self.environment.variables().clone().into_iter();
        let allowed =
            inherited.filter(|(name, _)| !ENVIRONMENT.refuses(!self.permissions.sees(name)));
        allowed.chain(self.env.clone()).collect()
    }
}

impl Limits {
    /// The most bytes that an engine may allocate. On Linux, the parent stops it sooner.
    pub(super) fn heap(&self) -> Option<u64> {
        (self.memory > 0).then(|| self.memory.saturating_mul(2))
    }
}

/// The script's permissions. Above the cap, a caller's request is refused and a setting is lowered.
fn permissions(settings: &Settings, side: Side, sources: &Sources) -> Planned<Permissions> {
    let profiles = Value::from(settings.get(setting::SCRIPT_PROFILES));
    // Never the caller's directory, which would let it choose what a profile reads.
    let file = settings.file_of(setting::SCRIPT_PROFILES);
    let base = file.map_or(sources.directory(), |file| &*file.base);
    let named = |name: &str| Permissions::named(name, &profiles, base);
    let wanted = named(&settings.get(setting::SCRIPT_PERMISSIONS))?;
    if side == Side::Local {
        return Ok(wanted);
    }
    let cap = named(&settings.get(setting::SCRIPT_MAX_PERMISSIONS))
        .map_err(PlanError::in_setting("script.maxPermissions".to_owned()))?;
    if !WITHIN_CAP.refuses(!wanted.is_within(&cap)) {
        return Ok(wanted);
    }
    if settings.show(setting::SCRIPT_PERMISSIONS).1 == Source::Request {
        let (wanted, cap) = (wanted.name, cap.name);
        return Err(PlanError::Forbidden { wanted, cap });
    }
    let shared = if cap.is_within(&wanted) {
        cap.name.as_str()
    } else if cap.calls_tools() && wanted.calls_tools() {
        "strict"
    } else {
        "none"
    };
    tracing::debug!(to = shared, "lowered the script's permissions to the cap");
    named(shared)
}

/// An absolute path with no `.` or `..`, whatever is on the disk.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::from("/");
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::ParentDir => _ = plain.pop(),
            _ => {}
        }
    }
    plain
}
