//! How a server is started or reached, with its variables expanded.

use std::path::{Path, PathBuf};

use crate::{Adapter, Api, Auth};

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
    /// Of the entry that has the URL, whose login its aliases share.
    pub name: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub auth: Option<Auth>,
    /// `None` tries both.
    pub transport: Option<Transport>,
}

impl Remote {
    /// Its credentials are in `headers`, so a refusal is of those, and calls for no login.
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
