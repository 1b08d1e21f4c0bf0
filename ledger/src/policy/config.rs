//! The Cargo workspace, and its `[workspace.metadata.ledger]` or `[package.metadata.ledger]`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{env, fs};

use cargo_metadata::{Metadata, MetadataCommand};
use nextest_filtering::ParsedExpr;
use serde::Deserialize;

use super::exemptions::{Exemption, read_exemptions};
use super::{findings, sentences};
use crate::error::{AtPath, Error, Result};
use crate::format::Registry;

/// How advice spells this program, unless the workspace has an alias for it.
pub const DEFAULT_COMMAND: &str = "coverage-ledger";
const DEFAULT_EXEMPTIONS: &str = "ledger-exemptions.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    subject: Option<String>,
    exemptions: Option<PathBuf>,
    findings: Option<PathBuf>,
    /// Files, or directories of files, that hold promises and requirements.
    sentences: Vec<PathBuf>,
    pub sweeps: Option<String>,
    never_hollow: Vec<NeverHollow>,
    /// Programs other than the subject whose records give credit.
    pub reporters: Vec<String>,
    /// Added to nextest's build, such as `--all-features`.
    pub cargo_args: Vec<String>,
    /// The seconds that a hollow run gets on top of a multiple of the test's normal time.
    pub hollow_timeout: Option<f64>,
    command: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct NeverHollow {
    entry: String,
    reason: String,
}

#[derive(Debug)]
pub struct Workspace {
    pub root: PathBuf,
    pub config: Config,
    /// The directory of the manifest that holds the configuration.
    base: PathBuf,
    binaries: Vec<String>,
}

impl Workspace {
    /// The workspace around the current directory. `None` if there is none that Cargo can read.
    pub fn find() -> Result<Option<Self>> {
        let here = env::current_dir().at(".")?;
        if !here.ancestors().any(|dir| dir.join("Cargo.toml").is_file()) {
            return Ok(None);
        }
        let metadata = MetadataCommand::new().no_deps().exec();
        let metadata = metadata.inspect_err(|error| {
            eprintln!("warning: going on without the workspace and its exemptions: {error}");
        });
        metadata.ok().as_ref().map(Self::from_metadata).transpose()
    }

    pub fn require() -> Result<Self> {
        let metadata = MetadataCommand::new().no_deps().exec().map_err(|error| {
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
        let tables: Vec<_> = tables.filter(|(_, table)| !table.is_null()).collect();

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
        let targets = packages.iter().flat_map(|package| &package.targets);
        let binaries = targets.filter(|target| target.is_bin());
        Ok(Self {
            root,
            config,
            base,
            binaries: binaries.map(|target| target.name.clone()).collect(),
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

    /// The name of the binary under guard.
    pub fn subject(&self) -> Result<&str> {
        match (&self.config.subject, &self.binaries[..]) {
            (Some(name), known) if known.contains(name) => Ok(name),
            (None, [only]) => Ok(only),
            (_, known) => Err(Error::Usage(format!(
                "set `subject` under [workspace.metadata.ledger] to one of this workspace's \
                 binaries: {}",
                known.join(", ")
            ))),
        }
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

    /// Changes whenever a run would record differently for the same binaries.
    pub fn policy(&self) -> Result<String> {
        let Config {
            sweeps,
            never_hollow,
            reporters,
            ..
        } = &self.config;
        let mut written = Registry::default();
        self.add_written(&mut written)?;
        let mut hasher = DefaultHasher::new();
        format!("{sweeps:?} {never_hollow:?} {reporters:?} {written:?}").hash(&mut hasher);
        Ok(format!("{:x}", hasher.finish()))
    }

    fn add_written(&self, registry: &mut Registry) -> Result<()> {
        for path in &self.config.sentences {
            sentences::add_sentences(&self.base.join(path), registry)?;
        }
        let mut path = self.config.findings.iter();
        path.try_for_each(|path| findings::add_findings(&self.base.join(path), registry))
    }

    /// Adds to the subject's own entries what the configuration says.
    pub fn complete(&self, registry: &mut Registry) -> Result<()> {
        self.add_written(registry)?;
        for NeverHollow { entry, reason } in &self.config.never_hollow {
            // After a typo the real entry would be hollowed, so this cannot wait for the guard.
            let declared = registry.entries.get_mut(entry).ok_or_else(|| {
                Error::Usage(format!(
                    "`never-hollow` names {entry}, which is not in the registry"
                ))
            })?;
            declared.never_hollow = Some(reason.trim().to_owned());
        }
        Ok(())
    }
}

impl Config {
    fn parse(table: &serde_json::Value) -> Result<Self, String> {
        let config = Self::deserialize(table).map_err(|error| error.to_string())?;
        if let Some(sweeps) = &config.sweeps
            && let Err(errors) = ParsedExpr::parse(sweeps)
        {
            let cause = errors.first().map(ToString::to_string).unwrap_or_default();
            return Err(format!(
                "the `sweeps` filter `{sweeps}` does not parse: {cause}"
            ));
        }
        let mut listed = config.never_hollow.iter();
        if let Some(row) = listed.find(|row| row.reason.trim().is_empty()) {
            return Err(format!("`never-hollow` gives no reason for {}", row.entry));
        }
        if config
            .hollow_timeout
            .is_some_and(|seconds| !(0.1..=3600.0).contains(&seconds))
        {
            return Err("`hollow-timeout` must be from 0.1 to 3600 seconds".into());
        }
        Ok(config)
    }
}
