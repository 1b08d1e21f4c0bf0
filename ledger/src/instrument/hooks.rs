//! The directory that holds the hooks' sources and the compiler's wrapper.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use cargo_metadata::semver::{Version, VersionReq};
use include_dir::{Dir, File, include_dir};
use tempfile::TempDir;

use super::libraries::{LIBRARIES, Library};
use super::patch::write_aged;
use crate::error::{AtPath, Error, Result};
use crate::policy::Workspace;
use crate::process;

static SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/hooks");

/// Under this name, the ledger's executable is the compiler's wrapper.
pub(super) const WRAPPER: &str = "coverage-ledger-rustc";
/// Each hooked crate depends on its value, so that Cargo compiles it again when the hooks change.
pub(super) const VERSION_VARIABLE: &str = "COVERAGE_LEDGER_HOOKS";
/// The user's own wrapper, such as sccache.
pub(super) const INNER_VARIABLE: &str = "COVERAGE_LEDGER_WRAPPER";
/// The libraries that need no hook, since `kinds` leaves out their entries.
pub(super) const UNNEEDED_VARIABLE: &str = "COVERAGE_LEDGER_UNNEEDED";
/// A file in which the wrapper says why it could not hook a library.
pub(super) const FAULT_VARIABLE: &str = "COVERAGE_LEDGER_FAULT";

/// How to make Cargo build with the hooks.
pub struct Hooks {
    pub variables: Vec<(&'static str, OsString)>,
    fault: PathBuf,
}

impl Hooks {
    /// `scratch` is a directory of this run's own.
    pub fn prepare(workspace: &Workspace, scratch: &Path) -> Result<Self> {
        let is_needed = |library: &Library| library.kinds.iter().any(|it| workspace.guards(it));
        for library in LIBRARIES.iter().filter(|it| is_needed(it)) {
            refuse_other_versions(workspace, library)?;
        }
        let config = cargo_config2::Config::load_with_cwd(&workspace.root);
        let config = config.map_err(|error| Error::Usage(format!("Cargo's config: {error}")))?;
        let mut rustc = process::command(config.build.rustc.unwrap_or("rustc".into()));
        let compiler = rustc.arg("-vV").current_dir(&workspace.root).output();

        let unneeded = LIBRARIES.iter().filter(|it| !is_needed(it));
        let unneeded = Vec::from_iter(unneeded.map(|it| it.package)).join(" ");
        let mut hasher = DefaultHasher::new();
        let sources = Vec::from_iter(files(&SOURCES).into_iter().map(File::contents));
        (sources, &LIBRARIES, env!("CARGO_PKG_VERSION")).hash(&mut hasher);
        compiler.at("rustc")?.stdout.hash(&mut hasher);
        let version = format!("{:016x}", hasher.finish());

        let target = workspace.build_dir();
        let directory = target.join("hooks").join(&version);
        install(&directory).at(&directory)?;
        let inner = config
            .build
            .rustc_wrapper
            .filter(|it| !it.ends_with(WRAPPER));
        let fault = scratch.join("fault");
        let mut variables = vec![
            ("RUSTC_WRAPPER", directory.join(WRAPPER).into()),
            ("CARGO_TARGET_DIR", target.clone().into()),
            (VERSION_VARIABLE, version.into()),
            (INNER_VARIABLE, inner.unwrap_or_default().into()),
            (UNNEEDED_VARIABLE, unneeded.into()),
            (FAULT_VARIABLE, fault.clone().into()),
        ];
        // Set for no need, it would have a build script's own `cargo` wait on this build's lock.
        variables
            .extend((config.build.build_dir).map(|_| ("CARGO_BUILD_BUILD_DIR", target.into())));
        // Debug information is much of a build's time, and a panic knows its line without it.
        if !chooses_debug_information(workspace)? {
            variables.push(("CARGO_PROFILE_DEV_DEBUG", "false".into()));
        }
        Ok(Self { variables, fault })
    }

    /// The true cause of a failed build.
    pub fn explain(&self, error: Error) -> Error {
        fs::read_to_string(&self.fault).map_or(error, Error::Usage)
    }
}

fn chooses_debug_information(workspace: &Workspace) -> Result<bool> {
    let manifest = crate::files::read_text(&workspace.root.join("Cargo.toml"))?;
    let manifest: toml::Table = manifest.parse().unwrap_or_default();
    let in_manifest = || manifest.get("profile")?.get("dev")?.get("debug");
    Ok(
        in_manifest().is_some()
            || env::vars_os().any(|(name, _)| name == "CARGO_PROFILE_DEV_DEBUG"),
    )
}

/// The wrapper leaves another version alone, since some dependency may use it for its own ends.
fn refuse_other_versions(workspace: &Workspace, library: &Library) -> Result<()> {
    let siblings = LIBRARIES.iter().filter(|it| it.facade == library.facade);
    let hooked = Vec::from_iter(siblings.filter_map(|it| VersionReq::parse(it.versions).ok()));
    for (package, wanted) in workspace.requirements_on(library.facade)? {
        // Where two ranges meet, the start of one of them lies in both.
        let bounds = hooked.iter().chain([wanted]).flat_map(|it| &it.comparators);
        let mut starts =
            bounds.map(|it| Version::new(it.major, it.minor.unwrap_or(0), it.patch.unwrap_or(0)));
        if !starts.any(|start| wanted.matches(&start) && hooked.iter().any(|it| it.matches(&start)))
        {
            let (versions, cause) = (wanted.to_string(), format!("{package} depends on it"));
            return Err(Error::Usage(
                library.refusal(versions.trim_start_matches('^'), &cause),
            ));
        }
    }
    Ok(())
}

impl Library {
    pub(super) fn refusal(&self, version: &str, cause: &str) -> String {
        format!(
            "the ledger cannot hook {} {version}: {cause}. It works with {}. Change the version, or \
             leave these out of `kinds`: {}",
            self.facade,
            self.supported,
            self.kinds.join(", ")
        )
    }
}

fn files(directory: &Dir<'static>) -> Vec<&'static File<'static>> {
    let entries = directory.entries().iter();
    let nested = entries.map(|it| it.as_dir().map_or(Vec::from_iter(it.as_file()), files));
    nested.flatten().collect()
}

/// Writes a file or directory of the hooks' sources to `to`. With `from` empty, that is all of them.
pub(super) fn write_sources(from: &str, to: &Path) -> std::io::Result<()> {
    for file in files(&SOURCES) {
        if let Ok(rest) = file.path().strip_prefix(from) {
            let path = PathBuf::from_iter(to.components().chain(rest.components()));
            write_aged(&path, file.contents())?;
        }
    }
    Ok(())
}

/// Checkouts may share a target directory, so each step is one rename.
fn install(directory: &Path) -> std::io::Result<()> {
    let parent = directory.parent().unwrap_or(directory);
    fs::create_dir_all(parent)?;
    let draft = TempDir::new_in(parent)?;
    if !directory.exists() {
        for other in fs::read_dir(parent)?.flatten() {
            let is_draft = other.file_name().to_string_lossy().starts_with('.');
            if !is_draft && other.path() != directory {
                let _ = fs::remove_dir_all(other.path());
            }
        }
        write_sources("", &draft.path().join("sources"))?;
        let _ = fs::rename(draft.path().join("sources"), directory);
    }
    // A copy, since a replay's view need not hold the place where the ledger is installed.
    let (own, wrapper) = (env::current_exe()?, directory.join(WRAPPER));
    let stamp = |path: &Path| {
        path.metadata()
            .map(|it| (it.len(), it.mtime(), it.mtime_nsec()))
    };
    if stamp(&wrapper).ok() != Some(stamp(&own)?) {
        let copy = draft.path().join(WRAPPER);
        if fs::hard_link(&own, &copy).is_err() {
            fs::copy(&own, &copy)?;
            fs::File::open(&copy)?.set_modified(own.metadata()?.modified()?)?;
        }
        fs::rename(copy, wrapper)?;
    }
    Ok(())
}
