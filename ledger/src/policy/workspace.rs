//! The Cargo workspace, with what its configuration says about the subject.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use cargo_metadata::{Metadata, MetadataCommand, Package, Target};
use wildmatch::WildMatch;

use super::config::{Config, NeverHollow, misnamed_table};
use super::exemptions::{Exemption, read_exemptions};
use super::{findings, sentences};
use crate::error::{AtPath, Error, Result};
use crate::files;
use crate::format::{Registry, kind_of};

/// How advice spells this program, unless the workspace has an alias for it.
pub const DEFAULT_COMMAND: &str = "coverage-ledger";
/// Starts the name of each directory in the ledger's own that lasts for one run.
pub const SCRATCH_PREFIX: &str = "scratch-";
const DEFAULT_EXEMPTIONS: &str = "ledger-exemptions.toml";

/// The kinds that `level` may name, whether or not the subject has entries of them.
const USUAL_KINDS: [&str; 7] = [
    "cli",
    "flag",
    "op",
    "promise",
    "requirement",
    "rule",
    "setting",
];

#[derive(Debug)]
pub struct Workspace {
    pub root: PathBuf,
    pub target_dir: PathBuf,
    pub config: Config,
    /// The directory of the manifest that holds the configuration.
    base: PathBuf,
    binaries: Vec<Binary>,
    /// The ids of the packages that Cargo builds at the root when none is named.
    default_members: Vec<String>,
}

/// A binary target of the workspace.
#[derive(Debug)]
pub struct Binary {
    pub name: String,
    pub package_id: String,
    /// Its `required-features`, as `--features` takes them.
    features: Vec<String>,
}

impl Binary {
    fn new(package: &Package, target: &Target) -> Self {
        let qualified = |feature: &String| match feature.contains('/') {
            true => feature.clone(),
            false => format!("{}/{feature}", package.name),
        };
        Self {
            name: target.name.clone(),
            package_id: package.id.repr.clone(),
            features: target.required_features.iter().map(qualified).collect(),
        }
    }
}

impl Workspace {
    /// The workspace around the current directory. `None` if there is none that Cargo can read.
    pub fn find() -> Result<Option<Self>> {
        let here = env::current_dir().at(".")?;
        if !here.ancestors().any(|dir| dir.join("Cargo.toml").is_file()) {
            return Ok(None);
        }
        let metadata = read_metadata().inspect_err(|error| {
            eprintln!("warning: going on without the workspace and its exemptions: {error}");
        });
        metadata.ok().as_ref().map(Self::from_metadata).transpose()
    }

    pub fn require() -> Result<Self> {
        let metadata = read_metadata().map_err(|error| {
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
        let binaries = packages.iter().flat_map(|package| {
            let targets = package.targets.iter().filter(|target| target.is_bin());
            targets.map(|target| Binary::new(package, target))
        });
        let default_members = metadata.workspace_default_members.iter();
        Ok(Self {
            root,
            target_dir: metadata.target_directory.clone().into(),
            config,
            base,
            binaries: binaries.collect(),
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

    /// The binary under guard.
    pub fn subject(&self) -> Result<&Binary> {
        let found = match (&self.config.subject, &self.binaries[..]) {
            (Some(name), known) => known.iter().find(|binary| binary.name == *name),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        found.ok_or_else(|| {
            let names = Vec::from_iter(self.binaries.iter().map(|binary| &*binary.name));
            Error::Usage(format!(
                "set `subject` under [workspace.metadata.ledger] to one of this workspace's \
                 binaries: {}",
                names.join(", ")
            ))
        })
    }

    /// `cargo-args`, and what more it takes for Cargo to build the subject.
    pub fn build_args(&self) -> Result<Vec<String>> {
        let (subject, given) = (self.subject()?, &self.config.cargo_args);
        let mut args = given.build.clone();
        if !given.names_packages && !self.default_members.contains(&subject.package_id) {
            let packages = self.default_members.iter().chain([&subject.package_id]);
            args.extend(packages.map(|id| format!("--package={id}")));
        }
        args.extend(subject.features.iter().map(|it| format!("--features={it}")));
        Ok(args)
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

    /// Changes whenever a run would record differently for the same binaries.
    pub fn policy(&self) -> Result<String> {
        let Config {
            sweeps,
            never_hollow,
            refusing,
            reporters,
            ..
        } = &self.config;
        let mut written = Registry::default();
        self.add_written(&mut written)?;
        let mut hasher = DefaultHasher::new();
        format!("{sweeps:?} {never_hollow:?} {refusing:?} {reporters:?} {written:?}")
            .hash(&mut hasher);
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
        for pattern in &self.config.refusing {
            let glob = WildMatch::new(pattern);
            let entries = registry.entries.iter_mut();
            let mut named = entries.filter(|(id, _)| glob.matches(id)).peekable();
            if named.peek().is_none() {
                return Err(Error::Usage(format!(
                    "`refusing` names {pattern}, which matches no entry"
                )));
            }
            named.for_each(|(_, declared)| declared.refusing = true);
        }
        let is_known = |kind: &str| {
            USUAL_KINDS.contains(&kind) || registry.entries.keys().any(|id| kind_of(id) == kind)
        };
        match self
            .config
            .level
            .by_kind
            .keys()
            .find(|kind| !is_known(kind))
        {
            Some(kind) => Err(Error::Usage(format!(
                "`level` names `{kind}`, which is neither `default` nor the kind of an entry"
            ))),
            None => Ok(()),
        }
    }
}

/// Asks at the root, where the tests are built, since the default members depend on the directory.
fn read_metadata() -> Result<Metadata, cargo_metadata::Error> {
    let here = MetadataCommand::new().no_deps().exec()?;
    if env::current_dir().is_ok_and(|directory| directory == here.workspace_root) {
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
