//! The Cargo workspace, with its configuration.

use std::path::{Path, PathBuf};
use std::{env, fs};

use cargo_metadata::{Metadata, MetadataCommand, Package};

use super::config::{Config, misnamed_table};
use super::exemptions::{Exemption, read_exemptions};
use crate::error::{AtPath, Error, Result};
use crate::files;

/// How advice spells this program, unless the workspace has an alias for it.
pub const DEFAULT_COMMAND: &str = "cargo ledger";
/// Starts the name of each directory in the ledger's own that lasts for one run.
pub const SCRATCH_PREFIX: &str = "scratch-";
const DEFAULT_EXEMPTIONS: &str = "ledger-exemptions.toml";

#[derive(Debug)]
pub struct Workspace {
    pub root: PathBuf,
    pub target_dir: PathBuf,
    pub config: Config,
    /// Cargo's options, as the command line gave them.
    pub cargo_flags: Vec<String>,
    /// The directory of the manifest that holds the configuration.
    pub(super) base: PathBuf,
    pub(super) packages: Vec<Package>,
    /// The ids of the packages that Cargo builds at the root when none is named.
    pub(super) default_members: Vec<String>,
}

impl Workspace {
    /// The workspace of `manifest`, or else that around the current directory. `None` if there is
    /// none that Cargo can read.
    pub fn find(manifest: Option<&Path>) -> Result<Option<Self>> {
        if manifest.is_some() {
            return Self::require(manifest).map(Some);
        }
        let here = env::current_dir().at(".")?;
        if !here.ancestors().any(|dir| dir.join("Cargo.toml").is_file()) {
            return Ok(None);
        }
        let metadata = read_metadata(None).inspect_err(|error| {
            eprintln!("warning: going on without the workspace and its exemptions: {error}");
        });
        metadata.ok().as_ref().map(Self::from_metadata).transpose()
    }

    pub fn require(manifest: Option<&Path>) -> Result<Self> {
        let metadata = read_metadata(manifest).map_err(|error| {
            Error::Usage(format!("this command needs a Cargo workspace: {error}"))
        })?;
        Self::from_metadata(&metadata)
    }

    fn from_metadata(metadata: &Metadata) -> Result<Self> {
        let root = PathBuf::from(&metadata.workspace_root);
        let packages = metadata.workspace_packages();
        let of_packages = packages.iter().map(|package| {
            let manifest = PathBuf::from(&package.manifest_path);
            (manifest, &package.metadata["ledger"])
        });
        let of_workspace = (
            root.join("Cargo.toml"),
            &metadata.workspace_metadata["ledger"],
        );
        let tables = [of_workspace].into_iter().chain(of_packages);
        let mut tables: Vec<(PathBuf, &serde_json::Value)> = tables.collect();
        for (manifest, _) in &tables {
            refuse_misnamed_table(manifest)?;
        }
        tables.retain(|(_, table)| !table.is_null());

        let (config, base) = match &tables[..] {
            [] => (Config::default(), root.clone()),
            [(manifest, table)] => {
                let config = Config::parse(table).map_err(|cause| {
                    Error::Usage(format!("{}: metadata.ledger: {cause}", manifest.display()))
                })?;
                (config, manifest.with_file_name(""))
            }
            [(first, _), (second, _), ..] => {
                let (first, second) = (first.display(), second.display());
                return Err(Error::Usage(format!(
                    "the ledger is configured twice, in {first} and {second}: keep one table"
                )));
            }
        };
        tracing::debug!(
            ?root,
            is_configured = !tables.is_empty(),
            "found the workspace"
        );
        let own_target = config.cargo_args.target_dir.as_ref();
        let own_target = own_target.map(|path| root.join(path));
        let default_members = metadata.workspace_default_members.iter();
        Ok(Self {
            root,
            target_dir: own_target.unwrap_or(metadata.target_directory.clone().into()),
            config,
            base,
            cargo_flags: Vec::new(),
            packages: packages.into_iter().cloned().collect(),
            default_members: default_members.map(|id| id.repr.clone()).collect(),
        })
    }

    /// Beside nextest's own store, which ignores `CARGO_TARGET_DIR` too.
    pub fn ledger_dir(&self) -> PathBuf {
        self.root.join("target/ledger")
    }

    pub fn default_ledger(&self) -> PathBuf {
        self.ledger_dir().join("ledger.jsonl")
    }

    pub fn command(&self) -> &str {
        self.config.command.as_deref().unwrap_or(DEFAULT_COMMAND)
    }

    /// A package's directory, and the root file of its target with this name and kind.
    pub fn crate_root(
        &self,
        package_id: &str,
        (name, kind): (&str, &str),
    ) -> Option<(&Path, &Path)> {
        let package = self.packages.iter().find(|it| it.id.repr == package_id)?;
        let mut named = package.targets.iter().filter(|it| it.name == name);
        let of_kind = named
            .clone()
            .find(|it| it.kind.iter().any(|it| it.to_string() == kind));
        let target = of_kind.or_else(|| named.next())?;
        let directory = package.manifest_path.parent()?;
        Some((directory.as_std_path(), target.src_path.as_std_path()))
    }

    /// Where the ledger's own build goes.
    pub fn build_dir(&self) -> PathBuf {
        self.target_dir.join("ledger-build")
    }

    /// Takes in Cargo's options from a command line.
    pub fn with_cargo_flags(mut self, flags: Vec<String>) -> Result<Self> {
        let given = flags.clone().try_into().map_err(Error::Usage)?;
        self.config.cargo_args.overlay(given);
        self.cargo_flags = flags;
        Ok(self)
    }

    /// The paths of `confine.write`, each of which must exist.
    pub fn write_paths(&self) -> Result<Vec<PathBuf>> {
        let resolve = |path: &PathBuf| {
            self.base.join(path).canonicalize().map_err(|error| {
                Error::Usage(format!("`confine.write` names {}: {error}", path.display()))
            })
        };
        self.config.confine.write.iter().map(resolve).collect()
    }

    pub fn exemptions_path(&self) -> PathBuf {
        let configured = self.config.exemptions.clone();
        self.base
            .join(configured.unwrap_or(DEFAULT_EXEMPTIONS.into()))
    }

    /// Without the file there are none, which can only make the guard stricter.
    pub fn exemptions(&self) -> Result<Vec<Exemption>> {
        let path = self.exemptions_path();
        if !fs::exists(&path).at(&path)? {
            return Ok(Vec::new());
        }
        let mut exemptions = read_exemptions(&path)?;
        for exemption in &mut exemptions {
            exemption.place.path = path.strip_prefix(&self.root).unwrap_or(&path).to_owned();
        }
        Ok(exemptions)
    }
}

/// Asks at the root, where the tests are built, since the default members depend on the directory.
fn read_metadata(manifest: Option<&Path>) -> Result<Metadata, cargo_metadata::Error> {
    let mut command = MetadataCommand::new();
    if let Some(manifest) = manifest {
        command.manifest_path(manifest);
    }
    let here = command.no_deps().exec()?;
    if manifest.is_none() && env::current_dir().is_ok_and(|it| it == here.workspace_root) {
        return Ok(here);
    }
    let mut at_root = MetadataCommand::new();
    at_root.no_deps().current_dir(&here.workspace_root).exec()
}

fn refuse_misnamed_table(manifest: &Path) -> Result<()> {
    // Cargo has read it already, and is the judge of its syntax.
    let table = files::read_text(manifest)?.parse().unwrap_or_default();
    match misnamed_table(&table) {
        Some(name) => Err(Error::Usage(format!(
            "{}: the ledger does not read [{name}]: name the table [package.metadata.ledger] or \
             [workspace.metadata.ledger]",
            manifest.display()
        ))),
        None => Ok(()),
    }
}
