//! From a request and the settings to a plan, and from a run to its frames, for both hosts.

use std::path::{Path, PathBuf};

use mcpx_api::{ExecFrame, ExecRequest, ScriptLog};
use mcpx_config::setting;
use mcpx_config::{Environment, Settings, Side, Source, Sources};
use mcpx_wire::Rule;
use serde_json::Value;

use super::typecheck::Checkers;
use super::{Ending, Fence, Limits, Output, Permissions, Phases, Plan, Runtime};
use crate::autonomy::withhold_hooks;

/// Holds a script that the daemon runs to `script.maxPermissions`.
pub(super) const WITHIN_CAP: Rule = Rule("exec.max-permissions");

/// Who is to run a script, and where.
pub struct Site<'a> {
    pub side: Side,
    pub settings: Settings,
    pub sources: &'a Sources,
    pub directory: PathBuf,
    /// Of the caller, whose variables the script sees as far as it may.
    pub environment: Environment,
    pub fence: Fence,
    /// Puts a question to the user, if there is one.
    pub confirm: &'a dyn Fn(&str) -> bool,
}

#[derive(Debug)]
pub enum Refusal {
    Invalid(String),
    /// It asks for more than `script.maxPermissions`.
    Forbidden(String),
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self::Invalid(cause)
    }
}

impl Plan {
    pub fn new(request: ExecRequest, site: Site<'_>) -> Result<Self, Refusal> {
        let ExecRequest { source, options } = request;
        let mut settings = site.settings.on(site.side);
        for (setting, value) in [
            (&setting::EXEC_TIMEOUT.definition, options.timeout),
            (&setting::SCRIPT_PERMISSIONS.definition, options.permissions),
            (&setting::SCRIPT_RUNTIME.definition, options.runtime),
            (
                &setting::SCRIPT_TYPECHECK.definition,
                options.typecheck.map(|it| it.to_string()),
            ),
            (&setting::SCRIPT_PREFIX.definition, options.prefix),
            (&setting::SCRIPT_SUFFIX.definition, options.suffix),
        ] {
            if let Some(value) = value {
                settings.unset(setting);
                settings
                    .set(setting, &value.into(), Source::Request)
                    .map_err(|it| it.to_string())?;
            }
        }
        let is_odd = |name: &&String| name.is_empty() || name.contains(['=', '\0']);
        if let Some(name) = options.env.keys().find(is_odd) {
            return Err(format!("{name:?} is not the name of a variable").into());
        }
        let runtimes = Value::from(settings.get(setting::SCRIPT_RUNTIMES));
        let permissions = permissions(&settings, site.side, site.sources)?;
        let checkers = settings
            .get(setting::SCRIPT_TYPECHECK)
            .then(|| Checkers::among(&runtimes));
        let notices = withhold_hooks(&mut settings, site.side, site.confirm);
        Ok(Self {
            notices,
            source,
            file: options.file.map(PathBuf::from),
            sent: (site.side == Side::Remote).then_some(options.files),
            args: options.args,
            directory: site.directory,
            env: options.env,
            environment: site.environment,
            export: options.export,
            phases: Phases {
                before: Vec::from_iter(options.before),
                prefix: vec![settings.get(setting::SCRIPT_PREFIX)],
                on_success: Vec::from_iter(options.on_success),
                on_error: Vec::from_iter(options.on_error),
                suffix: vec![settings.get(setting::SCRIPT_SUFFIX)],
            },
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
            fence: site.fence,
        })
    }

    /// What messages and the log call the script.
    pub fn label(&self) -> String {
        let file = self.file.as_deref().unwrap_or(Path::new("script"));
        let near = file.strip_prefix(&self.directory).unwrap_or(file);
        near.to_string_lossy().into_owned()
    }
}

/// What a caller asks for above the cap is refused. What only the config says is lowered.
fn permissions(settings: &Settings, side: Side, sources: &Sources) -> Result<Permissions, Refusal> {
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
        .map_err(|cause| format!("script.maxPermissions: {cause}"))?;
    if !WITHIN_CAP.refuses(!wanted.is_within(&cap)) {
        return Ok(wanted);
    }
    if settings.show(setting::SCRIPT_PERMISSIONS).1 == Source::Request {
        return Err(Refusal::Forbidden(format!(
            "the daemon does not give scripts the permissions `{}`: script.maxPermissions is `{}`",
            wanted.name(),
            cap.name()
        )));
    }
    let shared = if cap.is_within(&wanted) {
        cap.name()
    } else if cap.calls_tools() && wanted.calls_tools() {
        "strict"
    } else {
        "none"
    };
    Ok(named(shared)?)
}

impl From<Output> for ExecFrame {
    fn from(output: Output) -> Self {
        match output {
            Output::Stdout(text) => Self::Stdout { text },
            Output::Stderr(text) => Self::Stderr { text },
            Output::Emit(value) => Self::Emit { value },
            Output::Log {
                level,
                message,
                fields,
            } => Self::Log(ScriptLog {
                level: level.to_owned(),
                message,
                fields,
            }),
        }
    }
}

impl From<Ending> for ExecFrame {
    fn from(ending: Ending) -> Self {
        Self::End {
            result: ending.result,
            exit_code: ending.exit_code,
            error: ending.error.map(|error| error.to_string()),
            generated: ending.generated,
        }
    }
}
