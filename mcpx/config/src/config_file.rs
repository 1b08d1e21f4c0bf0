//! One config file: where it is, and who answers for it.

use std::fs;
use std::path::PathBuf;

use mcpx_wire::{Rule, named_enum, rule};

use crate::file::{self, IoError};

/// Refuses a config file that is too large.
pub(crate) const SIZE_LIMIT: Rule = rule!("config.size-limit");

const MAX_FILE_BYTES: usize = 16 << 20;
pub(crate) const PROJECT_FILE: &str = ".mcpx.json";
/// The file that other hosts own. mcpx reads it, and adds nothing to it.
const HOSTS_FILE: &str = ".mcp.json";
pub(crate) const PROJECT_FILES: [&str; 3] = [PROJECT_FILE, ".mcpx/config.json", HOSTS_FILE];

#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{}", path.display())]
pub struct ConfigFile {
    pub path: PathBuf,
    /// Where its servers run, and what their relative paths start from.
    pub base: PathBuf,
    pub owner: Owner,
}

named_enum! {
    /// Who answers for a config file. A project's may have come with someone else's repository.
    Owner {
        User = "user",
        Project = "project",
        /// `--config` or `MCPX_CONFIG` named it, and it is not the user's own.
        Named = "named",
    }
}

impl ConfigFile {
    pub(crate) fn beside(path: PathBuf) -> Self {
        let folder = path.parent().unwrap_or(&path);
        let project = folder.parent().filter(|_| folder.ends_with(".mcpx"));
        let base = project.unwrap_or(folder).to_owned();
        let owner = Owner::Project;
        Self { path, base, owner }
    }

    /// Whether hosts read it too.
    pub(crate) fn is_shared_with_hosts(&self) -> bool {
        self.path.ends_with(HOSTS_FILE)
    }

    /// Whether it lies in a project, where it may be committed.
    pub(crate) fn is_in_project(&self) -> bool {
        match self.owner {
            Owner::Named => PROJECT_FILES.iter().any(|name| self.path.ends_with(name)),
            owner => owner == Owner::Project,
        }
    }

    /// The file's text, with any byte-order mark, so that an edit can keep it.
    pub(crate) fn read(&self) -> Result<String, IoError> {
        let refuses = |is_over| SIZE_LIMIT.refuses(is_over);
        fs::File::open(&self.path)
            .and_then(|opened| file::read_verbatim(opened, MAX_FILE_BYTES, refuses))
            .map_err(IoError::at(&self.path))
    }
}
