//! How a server is started or reached, with its variables expanded.

mod adapter;
mod api;
mod auth;

use std::path::{Path, PathBuf};

pub use self::adapter::{Adapter, AdapterParam, AdapterTool, ParamType};
pub use self::api::Api;
pub use self::auth::{Auth, OAuth, PrivateKey};
use crate::fault::Fault;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Launch {
    Program(Program),
    Remote(Remote),
    Adapter(Box<Adapter>),
    Api(Box<Api>),
}

impl Launch {
    /// What it runs, if anything.
    pub fn program(&self) -> Option<&Program> {
        match self {
            Self::Program(program) => Some(program),
            Self::Adapter(adapter) => Some(&adapter.program),
            _ => None,
        }
    }

    /// Has its program, if any, run in another directory.
    pub fn move_to(&mut self, directory: &Path) {
        match self {
            Self::Program(program) => program.cwd = directory.to_owned(),
            Self::Adapter(adapter) => adapter.program.cwd = directory.to_owned(),
            _ => {}
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    /// The name of the entry that has the URL, whose login its aliases share.
    pub name: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub auth: Option<Auth>,
    /// The only transport to try, or `None` to try both.
    pub transport: Option<Transport>,
}

impl Remote {
    /// Whether the credentials are in `headers`, so that a refusal calls for no login.
    pub fn is_authorized_by_headers(&self) -> bool {
        let mut names = self.headers.iter().map(|(name, _)| name);
        self.auth.is_none() && names.any(|name| name.eq_ignore_ascii_case("authorization"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Streamable,
    Sse,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub path: PathBuf,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
}

/// Checks that a server's URL has a scheme that mcpx speaks.
pub(crate) fn check_url(url: &str) -> Result<(), Fault> {
    let url = url.to_ascii_lowercase();
    if !url.starts_with("http://") && !url.starts_with("https://") {
        let problem = "must begin with http:// or https://";
        return Err(Fault::rejected("`url`", problem));
    }
    Ok(())
}
