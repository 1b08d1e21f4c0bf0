//! Which config files govern a directory.

use std::io::{self, Read};
use std::path::{self, Path, PathBuf};
use std::{env, fmt, fs};

use mcpx_wire::Rule;

use crate::own_variable::{MCPX_CONFIG, OwnVariable, XDG_CONFIG_HOME, home_dir};
use crate::trust::{self, Approvals, TrustStore};
use crate::{Config, Environment, Error, Settings, ceilings, document};

/// Refuses a config file that is too large.
pub(crate) const SIZE_LIMIT: Rule = Rule("config.size-limit");

const MAX_FILE_BYTES: usize = 16 << 20;
const PROJECT_FILE: &str = ".mcpx.json";
/// Hosts own this one: mcpx reads it, and adds nothing to it.
const HOSTS_FILE: &str = ".mcp.json";
const PROJECT_FILES: [&str; 3] = [PROJECT_FILE, ".mcpx/config.json", HOSTS_FILE];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// Where its servers run, and what their relative paths start from.
    pub base: PathBuf,
    pub owner: Owner,
}

/// Who answers for a config file. A project's may have come with someone else's repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User,
    Project,
    /// `--config` or `MCPX_CONFIG` named it, and it is not the user's own.
    Named,
}

impl Owner {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Project => "project",
            Self::Named => "named",
        }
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
    pub(crate) fn is_of_hosts(&self) -> bool {
        self.path.ends_with(HOSTS_FILE)
    }

    /// Whether it lies in a project, where it may be committed.
    pub(crate) fn is_of_project(&self) -> bool {
        match self.owner {
            Owner::Named => PROJECT_FILES.iter().any(|name| self.path.ends_with(name)),
            owner => owner == Owner::Project,
        }
    }

    /// What the user has trusted of it.
    pub(crate) fn approvals(&self) -> Approvals {
        match self.owner {
            Owner::Project => TrustStore::approvals_of(&self.path),
            Owner::User | Owner::Named => Approvals::All,
        }
    }

    pub(crate) fn read(&self) -> Result<String, Error> {
        let read = || {
            // Most files then take one read.
            let mut bytes = Vec::with_capacity(8 << 10);
            (fs::File::open(&self.path)?.take(MAX_FILE_BYTES as u64 + 1))
                .read_to_end(&mut bytes)?;
            if SIZE_LIMIT.refuses(bytes.len() > MAX_FILE_BYTES) {
                let limit = MAX_FILE_BYTES >> 20;
                let cause = format!("it is larger than the limit of {limit} MiB");
                return Err(io::Error::other(cause));
            }
            String::from_utf8(bytes).map_err(|_| io::Error::other("it is not valid UTF-8"))
        };
        read().map_err(Error::io(&self.path))
    }
}

/// A config file as it was read. The config may change whenever this does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    pub text: String,
    pub(crate) approvals: Approvals,
}

impl fmt::Display for ConfigFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(out)
    }
}

/// Where an edit is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    User,
    Project,
}

#[derive(Clone, Debug)]
pub struct Sources {
    /// Nearest first.
    pub files: Vec<ConfigFile>,
    /// Whether the user named the one file.
    pub is_named: bool,
    /// Those above the directory that are not used, since they are another user's.
    pub foreign: Vec<ConfigFile>,
    directory: PathBuf,
    user: Option<ConfigFile>,
}

impl Sources {
    /// The file that `named` or `MCPX_CONFIG` names, or else those of the current directory.
    pub fn discover(named: Option<&Path>) -> Result<Self, Error> {
        let directory = env::current_dir().map_err(Error::io(Path::new(".")))?;
        let named = named.map(Path::to_owned).or_else(|| MCPX_CONFIG.path());
        let sources = Self::at(directory);
        let Some(path) = named else {
            return Ok(sources);
        };
        let resolved = fs::canonicalize(&path).or_else(|_| path::absolute(&path));
        let mut file = ConfigFile::beside(resolved.map_err(Error::io(&path))?);
        let users = sources
            .user
            .as_ref()
            .map(|user| fs::canonicalize(&user.path));
        file.owner = match users {
            Some(Ok(users)) if users == file.path => Owner::User,
            _ => Owner::Named,
        };
        Ok(sources.only(file))
    }

    /// The files that govern a directory, when none is named.
    pub fn at(directory: PathBuf) -> Self {
        let user = user_directory().map(|folder| ConfigFile {
            owner: Owner::User,
            ..ConfigFile::beside(folder.join("config.json"))
        });
        let mut sources = Self {
            files: Vec::new(),
            is_named: false,
            foreign: Vec::new(),
            directory,
            user,
        };
        sources.rediscover();
        sources
    }

    pub(crate) fn only(self, file: ConfigFile) -> Self {
        Self {
            files: vec![file],
            is_named: true,
            foreign: Vec::new(),
            ..self
        }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Takes in a file that an edit has created.
    pub fn rediscover(&mut self) {
        if !self.is_named {
            let is_foreign = |it: &ConfigFile| {
                it.owner == Owner::Project
                    && it.base != self.directory
                    && ceilings::is_foreign(&it.path)
            };
            (self.foreign, self.files) = (self.directory.ancestors())
                .flat_map(|folder| PROJECT_FILES.map(|name| ConfigFile::beside(folder.join(name))))
                .chain(self.user.clone())
                .filter(|file| file.path.is_file())
                .partition(is_foreign);
        }
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(ConfigFile::to_string).collect()
    }

    pub fn read(&self) -> Result<Vec<Contents>, Error> {
        let read = |file: &ConfigFile| {
            let (text, approvals) = (file.read()?, file.approvals());
            Ok(Contents { text, approvals })
        };
        self.files.iter().map(read).collect()
    }

    /// Fails at the first fault in any file, trusted or not.
    pub fn check(&self) -> Result<(), Error> {
        (self.files.iter()).try_for_each(|file| document::parse(file, &file.read()?).map(drop))
    }

    /// The config for this process, as a caller in this directory.
    pub fn load(&self) -> Result<Config, Error> {
        self.merge(&self.read()?)
    }

    pub(crate) fn merge(&self, contents: &[Contents]) -> Result<Config, Error> {
        let environment = Environment::at(&self.directory);
        Config::parse(&self.files, contents, &Settings::default(), &environment)
    }

    /// What each file says, nearest first, passing over those that are broken.
    pub(crate) fn readable(&self) -> impl DoubleEndedIterator<Item = (&ConfigFile, Config)> {
        let parse = |file| document::parse(file, &ConfigFile::read(file)?);
        (self.files.iter()).filter_map(move |file| Some((file, parse(file).ok()?)))
    }

    /// The settings for a command, which must carry on while a file is broken.
    pub fn settings(&self) -> Settings {
        self.review().0
    }

    /// Those settings, and what each project's file asks for, nearest first.
    pub fn review(&self) -> (Settings, Vec<trust::Review>) {
        let (mut merged, mut reviews) = (Config::default(), Vec::new());
        for (file, layer) in self.readable().rev() {
            reviews.extend(merged.lay(file, layer, &file.approvals()));
        }
        reviews.reverse();
        (merged.settings, reviews)
    }

    /// The file that `init` creates.
    pub fn here(&self) -> ConfigFile {
        if self.is_named {
            return self.files[0].clone();
        }
        ConfigFile::beside(self.directory.join(PROJECT_FILE))
    }

    /// The file for an edit, which need not exist yet. With no `place`, the nearest of mcpx's own.
    pub fn target(&self, place: Option<Place>) -> Result<ConfigFile, Error> {
        if self.is_named {
            return Ok(self.here());
        }
        if place == Some(Place::User) {
            let homeless = || Error::Invalid("neither XDG_CONFIG_HOME nor HOME is set".to_owned());
            return self.user.clone().ok_or_else(homeless);
        }
        let suits = |file: &&ConfigFile| {
            let is_users = Some(*file) == self.user.as_ref();
            !file.is_of_hosts() && (place.is_none() || !is_users)
        };
        let nearest = self.files.iter().find(suits).cloned();
        Ok(nearest.unwrap_or_else(|| self.here()))
    }
}

/// The folder of the user's own config.
pub(crate) fn user_directory() -> Option<PathBuf> {
    xdg_directory(XDG_CONFIG_HOME, ".config")
}

/// Where an import keeps the secrets that it leaves out of a project's file.
pub fn secrets_directory() -> Option<PathBuf> {
    Some(user_directory()?.join("env"))
}

pub(crate) fn is_in_user_directory(path: &Path) -> bool {
    user_directory().is_some_and(|own| path.starts_with(own))
}

/// Another program's folder in an XDG base directory.
pub fn xdg_directory_of(program: &str, variable: OwnVariable, under_home: &str) -> Option<PathBuf> {
    Some(xdg_directory(variable, under_home)?.with_file_name(program))
}

/// mcpx's folder in an XDG base directory.
pub(crate) fn xdg_directory(variable: OwnVariable, under_home: &str) -> Option<PathBuf> {
    let base = (variable.path()).or_else(|| Some(home_dir()?.join(under_home)))?;
    Some(base.join("mcpx"))
}
