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
    /// A fault at a line and a column of a file.
    #[error("{file}:{1}:{2}: {3}", file = .0.display())]
    At(PathBuf, usize, usize, #[source] Box<Fault>),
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
    /// The complaint of a parser of JSON, TOML or shell words.
    #[error("{0}")]
    Syntax(String),
    /// A key or a value that breaks a rule.
    #[error("{what} {problem}")]
    Rejected { what: String, problem: String },
    #[error("{what} has no value: {source}")]
    NoValue { what: String, source: VariableError },
    #[error("unknown key `{key}`; the keys here are {known}")]
    UnknownKey { key: String, known: String },
    #[error("unknown key {what}")]
    UnknownOption { what: String },

    #[error("a server needs {0}")]
    Incomplete(&'static str),
    #[error("it has no `command` or `url`")]
    NoCommandOrUrl,
    #[error("it has both `command` and `url`")]
    CommandAndUrl,
    #[error("with a `url`, `type` is http or sse, not `{0}`")]
    UnknownTransport(String),
    #[error("there is no file {}", .0.display())]
    NoEnvFile(PathBuf),

    #[error("there is no directory for scripts; set paths.scripts")]
    NoScriptDirectory,
    #[error("neither {0} nor HOME is set")]
    NoHome(&'static str),
}

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    pub(crate) fn expected(what: impl Into<String>, expected: &str) -> Self {
        Self::rejected(what, format!("must be {expected}"))
    }

    pub(crate) fn rejected(what: impl Into<String>, problem: impl Into<String>) -> Self {
        let (what, problem) = (what.into(), problem.into());
        Self::Rejected { what, problem }
    }

    pub(crate) fn syntax(cause: impl ToString) -> Self {
        Self::Syntax(cause.to_string())
    }

    /// Prefixes a cause with the key, variable or file that it is about.
    pub(crate) fn within(what: impl ToString, cause: impl Into<Self>) -> Self {
        let (what, source) = (what.to_string(), Box::new(cause.into()));
        Self::In { what, source }
    }

    /// Drops the position, for a fault in text that mcpx generated and the user never sees.
    pub(crate) fn without_position(self) -> Self {
        match self {
            Self::At(.., source) => *source,
            other => other,
        }
    }
}
