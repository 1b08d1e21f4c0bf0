//! Which config files govern a directory.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use mcpx_api::Place;
use serde_json::{Map, Value};
use tracing::debug;

use crate::config::{Config, Contents};
use crate::config_file::{ConfigFile, Owner, PROJECT_FILE, PROJECT_FILES};
use crate::directories::user_directory;
use crate::document::{Document, SERVERS_KEY};
use crate::environment::{Environment, Lookup};
use crate::error::Error;
use crate::fault::Fault;
use crate::layer::Layer;
use crate::own_variable::MCPX_CONFIG;
use crate::server::Server;
use crate::settings::Settings;
use crate::trust::{self, Approvals};
use crate::{ceilings, mask, setting};

#[derive(Clone, Debug)]
pub struct Sources {
    /// The files in use, the nearest to the directory first.
    pub files: Vec<ConfigFile>,
    /// Whether the user named the one file.
    pub is_named: bool,
    /// The files above the directory that are skipped, since another user owns them.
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
            debug!(files = ?sources.paths(), "found config files, nearest first");
            for file in &sources.foreign {
                debug!(%file, "skipped a config file that another user owns");
            }
            return Ok(sources);
        };
        sources.named(&path)
    }

    /// The file that the user has named, in place of those of the directory.
    pub fn named(self, path: &Path) -> Result<Self, Error> {
        let resolved = fs::canonicalize(path).or_else(|_| path::absolute(path));
        let mut file = ConfigFile::beside(resolved.map_err(Error::io(path))?);
        let is_users =
            |user: &ConfigFile| user.path.canonicalize().is_ok_and(|own| own == file.path);
        let is_own = self.user.as_ref().is_some_and(is_users);
        file.owner = if is_own { Owner::User } else { Owner::Named };
        debug!(%file, owner = file.owner.name(), "using only the named config file");
        Ok(self.only(file))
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
            let is_foreign = |file: &ConfigFile| {
                let is_above = file.owner == Owner::Project && file.base != self.directory;
                is_above && ceilings::is_foreign(&file.path)
            };
            let above = self.directory.ancestors();
            let paths = above.flat_map(|folder| PROJECT_FILES.map(|name| folder.join(name)));
            let of_projects = paths.filter(|path| path.is_file()).map(ConfigFile::beside);
            let existing = of_projects.chain(self.user.clone().filter(|file| file.path.is_file()));
            (self.foreign, self.files) = existing.partition(is_foreign);
        }
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(ConfigFile::to_string).collect()
    }

    pub fn read(&self) -> Result<Vec<Contents>, Error> {
        let read = |file: &ConfigFile| {
            let text = file.read()?;
            let approvals = match file.owner {
                Owner::Project => trust::TrustStore::read_approvals(&file.path)?,
                _ => Approvals::of(file),
            };
            Ok(Contents { text, approvals })
        };
        self.files.iter().map(read).collect()
    }

    /// Fails at the first fault in any file, trusted or not.
    pub fn check(&self) -> Result<(), Error> {
        let mut files = self.files.iter();
        files.try_for_each(|file| Layer::read(file).map(drop))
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
    pub(crate) fn readable(&self) -> impl DoubleEndedIterator<Item = (&ConfigFile, Layer)> {
        self.files.iter().filter_map(|file| {
            let skip =
                |_: &Error| debug!(%file, "skipped a config file that cannot be read or parsed");
            Some((file, Layer::read(file).inspect_err(skip).ok()?))
        })
    }

    /// The settings for a command, which must carry on while a file is broken.
    pub fn settings(&self) -> Settings {
        self.review().0
    }

    /// The settings for a command, and what each project's file asks for, nearest first.
    pub fn review(&self) -> (Settings, Vec<trust::Review>) {
        let (mut merged, mut reviews) = (Config::default(), Vec::new());
        for (file, layer) in self.readable().rev() {
            reviews.extend(merged.overlay(file, layer, &Approvals::of(file)));
        }
        reviews.reverse();
        (merged.settings, reviews)
    }

    /// The merged config with its secrets masked and its variables unexpanded, and its warnings.
    pub fn masked(&self) -> Result<(Map<String, Value>, Vec<String>), Error> {
        let contents = self.read()?;
        let config = self.merge(&contents)?;
        let (mut masked, mut servers) = (Map::new(), Map::new());
        for (file, contents) in self.files.iter().zip(&contents) {
            let written = Document::new(file, &contents.text, &Lookup::default()).to_json()?;
            let is_own = |server: &&Server| server.file == file.path;
            for server in config.servers.iter().filter(is_own) {
                let entry = &written[SERVERS_KEY][&server.name];
                servers.insert(server.name.clone(), mask::mask_server(entry));
            }
            let is_from_here =
                |it: &&&setting::Definition| config.settings.file_of(it) == Some(file);
            for setting in setting::ALL.iter().filter(is_from_here) {
                let (group, name) = setting.group_and_name();
                let value = written.get(setting.key).unwrap_or(&written[group][name]);
                masked.entry(group).or_insert(Value::Null)[name] = mask::mask_setting(value);
            }
        }
        masked.insert(SERVERS_KEY.to_owned(), servers.into());
        Ok((masked, config.warnings))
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
            return Ok(self.user.clone().ok_or(Fault::NoHome("XDG_CONFIG_HOME"))?);
        }
        let suits = |file: &&ConfigFile| {
            let is_users = Some(*file) == self.user.as_ref();
            !file.is_shared_with_hosts() && (place.is_none() || !is_users)
        };
        let nearest = self.files.iter().find(suits).cloned();
        Ok(nearest.unwrap_or_else(|| self.here()))
    }
}
