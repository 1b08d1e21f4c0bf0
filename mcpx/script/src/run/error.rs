//! The reasons why a script is not planned, and why mcpx ends a run.

use std::error::Error;

use bytesize::ByteSize;
use mcpx_config::Timeout;
use mcpx_wire::MAX_MESSAGE_BYTES;

pub(super) const FAILED: u8 = 1;
const USAGE: u8 = 2;
pub const TIMED_OUT: u8 = 124;

pub(super) type Result<T, E = RunError> = std::result::Result<T, E>;
type Cause = Box<dyn Error + Send + Sync>;

/// A request or a setting from which no plan can be made.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// The only case that is a matter of access, and not of wrong input.
    #[error(
        "the daemon does not give scripts the permissions `{wanted}`: script.maxPermissions is `{cap}`"
    )]
    Forbidden { wanted: String, cap: String },
    #[error(transparent)]
    Option(Cause),
    #[error("{key}: {source}")]
    Setting { key: String, source: Cause },
    #[error("{0:?} is not the name of a variable")]
    VariableName(String),
    #[error("script.profiles: `{0}` is built in; pick another name")]
    BuiltInProfile(String),
    #[error("unknown permissions `{name}`; there are {known}")]
    UnknownProfile { name: String, known: String },
    #[error(
        "unknown runtime `{0}`; there are builtin, deno, node and bun, and those that \
         script.runtimes gives a `kind`"
    )]
    UnknownRuntime(String),
    #[error("script.runtimes.tsc must be a path")]
    TscNotPath,
}

impl PlanError {
    /// A function for `map_err`, which names the setting that an error is in.
    pub(super) fn in_setting<E: Into<Cause>>(key: String) -> impl FnOnce(E) -> Self {
        |cause| Self::Setting {
            key,
            source: cause.into(),
        }
    }
}

/// The reason why mcpx, and not the script, ended a run.
#[derive(Debug, thiserror::Error)]
pub(super) enum RunError {
    #[error("cannot {0}: {1}")]
    Cannot(&'static str, #[source] Cause),
    #[error(transparent)]
    Host(Cause),
    #[error(
        "the runtime `{runtime}` cannot enforce the permissions `{profile}`; \
         use `builtin` or `deno`, or the permissions `all`"
    )]
    Unenforced { runtime: String, profile: String },
    #[error("the path of the script's directory is not valid UTF-8; run it from another")]
    DirectoryNotUtf8,
    #[error("cannot find `{1}`; install it, or give its path in script.runtimes.{0}")]
    NoProgram(String, String),
    #[error(
        "the script did not run, since its types cannot be checked (script.typecheck); \
         put {needed} on PATH, or give its path in script.runtimes"
    )]
    NoChecker { needed: &'static str },
    #[error("the script did not run, since the type check failed\n{report}")]
    TypeCheck { report: String },
    #[error("the script timed out after {0} (exec.timeout)")]
    TimedOut(Timeout),
    #[error("the script ran out of memory at the limit of {0} (exec.maxMemory)")]
    OutOfMemory(ByteSize),
    #[error("the script's output passed the limit of {0} (exec.maxOutput)")]
    TooMuchOutput(ByteSize),
    #[error("the script sent over {} at once", ByteSize(MAX_MESSAGE_BYTES as u64))]
    MessageTooLarge,
    #[error("the script or its data nests too deeply")]
    StackOverflow,
    #[error("the script's runtime crashed ({0}) {1}")]
    Crashed(String, String),
}

impl RunError {
    /// A function for `map_err`, which names the action that failed.
    pub(super) fn cannot<E: Into<Cause>>(action: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self::Cannot(action, cause.into())
    }

    pub(super) fn exit_code(&self) -> u8 {
        use RunError::*;
        match self {
            Unenforced { .. } | DirectoryNotUtf8 | NoProgram(..) | NoChecker { .. } => USAGE,
            TimedOut(_) => TIMED_OUT,
            _ => FAILED,
        }
    }
}
