//! What can be wrong with a config. A fault either fails its whole file, or is kept as the reason
//! why one server cannot be used.

use std::path::PathBuf;

use crate::file::IoError;
use crate::kind::ValueError;
use crate::setting::SettingError;
use crate::variables::VariableError;

/// A mistake in a config, or in a request to change one. None quotes a value that may be a secret.
///
/// `what` names a key as a message does, such as "`args` of `notes`".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("{}:{}:{}: {source}", file.display(), position.0, position.1)]
    At {
        file: PathBuf,
        position: (usize, usize),
        source: Box<Fault>,
    },
    #[error("{what}: {source}")]
    In { what: String, source: Box<Fault> },
    #[error(transparent)]
    Io(#[from] IoError),
    #[error(transparent)]
    Variable(#[from] VariableError),
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Alias(#[from] AliasError),
    /// The complaint of a parser of JSON, TOML or shell words.
    #[error("{message}")]
    Syntax { message: String },
    #[error("{what} must be {expected}")]
    Expected {
        what: String,
        expected: &'static str,
    },
    /// A value of the right type that breaks a rule of its key.
    #[error("{what} {problem}")]
    Rejected { what: String, problem: &'static str },
    /// As `Rejected`, for a value that is safe to quote.
    #[error("{what} {verb} `{value}`, {problem}")]
    RejectedValue {
        what: String,
        verb: &'static str,
        value: String,
        problem: &'static str,
    },
    #[error("{what} has no value: {source}")]
    NoValue { what: String, source: VariableError },
    #[error("`{name}` appears twice in {what}")]
    Duplicate { name: String, what: String },
    #[error("unknown key `{key}`; the keys here are {known}")]
    UnknownKey { key: String, known: String },
    #[error("unknown key {what}")]
    UnknownOption { what: String },
    #[error("`auth.{key}` is unknown: the type {kind} takes {known}")]
    UnknownAuthKey {
        key: String,
        kind: String,
        known: String,
    },
    #[error("unknown setting `{0}` is ignored")]
    UnknownSetting(String),
    #[error(r#"{what} does nothing here; write "mcpx": {{"{meant}": …}}"#)]
    Misplaced { what: String, meant: &'static str },
    #[error("a server needs {0}")]
    Incomplete(&'static str),
    #[error("it has no `command` or `url`")]
    NoCommandOrUrl,
    #[error("it has both `command` and `url`")]
    CommandAndUrl,
    #[error("with a `url`, `type` is http or sse, not `{0}`")]
    UnknownTransport(String),
    #[error("`min` is {min}, above `max`, {max}")]
    MinAboveMax { min: u32, max: u32 },
    #[error("its namespace `{namespace}` belongs to `{owner}`; set `mcpx.namespace`")]
    NamespaceTaken { namespace: String, owner: String },
    #[error("`cwd` is {}, which is no directory", .0.display())]
    NoSuchDirectory(PathBuf),
    #[error("`enum` must hold values of type {0}")]
    MistypedChoices(&'static str),
    #[error("there is no file {}", .0.display())]
    NoEnvFile(PathBuf),
    #[error("{}: line {line} is not NAME=VALUE", file.display())]
    EnvLine { file: PathBuf, line: usize },
    #[error("there is no directory for scripts; set paths.scripts")]
    NoScriptDirectory,
    #[error("neither {0} nor HOME is set")]
    NoHome(&'static str),
}

/// Why an entry with `aliasOf` cannot be used. A string is the name of its target.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum AliasError {
    #[error("`aliasOf` leads in a circle")]
    Circle,
    #[error("`aliasOf` leads in a circle, or through more than {limit} aliases")]
    TooLong { limit: usize },
    #[error("`aliasOf` names `{0}`, and there is no such server")]
    NoSuchServer(String),
    #[error("`aliasOf` names `{0}`, which is disabled")]
    Disabled(String),
    #[error(
        "with `aliasOf`, it takes no `command`, `args`, `env`, `envFile`, `cwd`, `url`, `headers` or `auth`"
    )]
    OwnLaunch,
    #[error("it runs as `{0}` does, so set `passEnv` and `roots` there")]
    OwnEnvironment(String),
    #[error("it speaks as `{0}` does, so set `protocol` there")]
    OwnProtocol(String),
    #[error("it uses the instances of `{0}`, so set `max`, `min` and `idleTimeout` there")]
    OwnPool(String),
}

impl Fault {
    pub(crate) fn expected(what: impl Into<String>, expected: &'static str) -> Self {
        let what = what.into();
        Self::Expected { what, expected }
    }

    pub(crate) fn rejected(what: impl Into<String>, problem: &'static str) -> Self {
        let what = what.into();
        Self::Rejected { what, problem }
    }

    pub(crate) fn rejected_value(
        what: &str,
        verb: &'static str,
        value: &str,
        problem: &'static str,
    ) -> Self {
        Self::RejectedValue {
            what: what.to_owned(),
            verb,
            value: value.to_owned(),
            problem,
        }
    }

    pub(crate) fn syntax(cause: impl ToString) -> Self {
        let message = cause.to_string();
        Self::Syntax { message }
    }

    /// Prefixes a cause with the key, variable or file that it is about.
    pub(crate) fn within(what: impl ToString, cause: impl Into<Self>) -> Self {
        let (what, source) = (what.to_string(), Box::new(cause.into()));
        Self::In { what, source }
    }

    /// Drops the position, for a fault in text that mcpx generated and the user never sees.
    pub(crate) fn without_position(self) -> Self {
        match self {
            Self::At { source, .. } => *source,
            other => other,
        }
    }
}
