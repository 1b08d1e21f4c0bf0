//! A caller's variables and location, and which of them a config depends on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use mcpx_wire::{Rule, rule};
use wildmatch::WildMatch;

use crate::config_file::ConfigFile;
use crate::location::Location;
use crate::watched::Watched;

/// Keeps from a program the caller's variables that are neither basic nor named by its entry.
pub(crate) const BASE_ONLY: Rule = rule!("env.base-only");

/// What every program gets: what it needs to run, and nothing that is a credential by purpose.
#[rustfmt::skip]
const BASE: &[&str] = &[
    // Paths and the user.
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TMP", "TEMP", "XDG_*",
    "MCPX_STATE_DIR", "MCPX_CACHE_DIR",
    // Locale.
    "LANG", "LANGUAGE", "LC_*", "TZ", "__CF_USER_TEXT_ENCODING",
    // Proxies.
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "http_proxy", "https_proxy", "all_proxy", "no_proxy",
    // Certificates.
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",
    // The display.
    "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY",
];

/// Variables that make a program load other code, or find it elsewhere.
#[rustfmt::skip]
const STEERING: &[&str] = &[
    "*ASKPASS", "BASH_*", "BUN_*", "CARGO_*", "CLASSPATH", "COREPACK_*", "DENO_*", "DOCKER_*", "DOTNET_*", "DYLD_*",
    "EDITOR", "ENV", "GCONV_PATH", "GEM_*", "GIT_*", "GOFLAGS", "GOPROXY", "*JAVA_*OPTIONS", "JAVA_HOME", "LD_*",
    "NODE_OPTIONS", "NODE_PATH", "NODE_TLS_*", "NPM_CONFIG_*", "OPENSSL_*", "PAGER", "PERL*", "PHP*", "PIP_*", "PS4",
    "PYTHONHOME", "PYTHONPATH", "PYTHONSTARTUP", "PYTHONUSERBASE", "PYTHONWARNINGS", "RUBY*", "SHELLOPTS", "UV_*",
    "VIRTUAL_ENV", "ZDOTDIR",
];

/// Whether the variable decides what code runs, or through whom it connects.
pub(crate) fn steers_programs(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let harmless = ["LANG", "LC_", "TZ", "TERM", "USER"];
    let is_harmless = harmless.iter().any(|prefix| name.starts_with(prefix));
    !is_harmless && (matches_any(STEERING, &name) || matches_any(BASE, &name))
}

fn matches_any(globs: &[&str], name: &str) -> bool {
    globs.iter().any(|glob| WildMatch::new(glob).matches(name))
}

/// This process's variables, read once since each command goes through them twice.
pub(crate) static RAW: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| env::vars_os().collect());

static OWN: LazyLock<Arc<Variables>> = LazyLock::new(|| {
    let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
    Arc::new(own_variables().map(owned).collect())
});

/// Those of this process's variables that are text.
pub fn own_variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    RAW.iter()
        .filter_map(|(name, value)| name.to_str().zip(value.to_str()))
}

pub type Variables = BTreeMap<String, String>;

/// What a server's entry is read against. It has no `Debug`, since it holds secrets.
#[derive(Clone, Default)]
pub struct Environment {
    /// The caller's variables, or `None` if it sent none and so has this process's.
    pub brought: Option<Arc<Variables>>,
    pub location: Option<Arc<Location>>,
}

impl Environment {
    /// This process's variables, in that directory.
    pub fn at(directory: &Path) -> Self {
        Self {
            brought: None,
            location: Some(Location::of(directory).into()),
        }
    }

    pub fn variables(&self) -> &Variables {
        self.brought.as_ref().unwrap_or_else(|| &OWN)
    }

    /// The variables that a program gets without naming them.
    pub fn base(&self) -> Vec<(String, String)> {
        let is_passed = |(name, _): &(String, _)| !BASE_ONLY.refuses(!matches_any(BASE, name));
        let variables = self.variables().clone().into_iter();
        variables.filter(is_passed).collect()
    }

    fn matching(&self, glob: &str) -> Vec<(String, String)> {
        let glob = WildMatch::new(glob);
        let variables = self.variables().iter();
        let found = variables.filter(|(name, _)| glob.matches(name));
        let owned = |(name, value): (&String, &String)| (name.clone(), value.clone());
        found.map(owned).collect()
    }

    fn worktree(&self) -> Option<(PathBuf, bool)> {
        let location = self.location.as_ref()?;
        Some((location.worktree.clone(), location.is_in_git))
    }
}

/// All that one reading of a config asked of its environment, with the answers.
#[derive(Clone, Default)]
pub struct Usage {
    names: BTreeMap<String, Option<String>>,
    globs: BTreeMap<String, Vec<(String, String)>>,
    worktree: Option<Option<(PathBuf, bool)>>,
}

impl Usage {
    /// Whether that reading would come out the same in `other`.
    pub fn holds_in(&self, other: &Environment) -> bool {
        let variables = other.variables();
        let (mut names, mut globs) = (self.names.iter(), self.globs.iter());
        names.all(|(name, value)| variables.get(name) == value.as_ref())
            && globs.all(|(glob, found)| other.matching(glob) == *found)
            && self.worktree.iter().all(|own| other.worktree() == *own)
    }
}

/// Answers from an environment while a config is read, and notes what it was asked.
#[derive(Default)]
pub(crate) struct Lookup {
    environment: Environment,
    /// The project of a caller that says nothing of where it is.
    usual_project: Option<PathBuf>,
    pub(crate) usage: RefCell<Usage>,
    pub(crate) watched: RefCell<Watched>,
}

impl Lookup {
    pub(crate) fn new(environment: &Environment, files: &[ConfigFile]) -> Self {
        let project = files.iter().find(|file| file.is_in_project());
        Self {
            environment: environment.clone(),
            usual_project: project.map(|file| file.base.clone()),
            ..Self::default()
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let value = self.environment.variables().get(name).cloned();
        let names = &mut self.usage.borrow_mut().names;
        names.insert(name.to_owned(), value.clone());
        value
    }

    pub(crate) fn matching(&self, glob: &str) -> Vec<(String, String)> {
        let found = self.environment.matching(glob);
        let globs = &mut self.usage.borrow_mut().globs;
        globs.insert(glob.to_owned(), found.clone());
        found
    }

    /// The caller's project. A project's own file means that project, or a checkout inside it.
    pub(crate) fn workspace(&self, file: &ConfigFile) -> Option<PathBuf> {
        let worktree = self.environment.worktree();
        self.usage.borrow_mut().worktree = Some(worktree.clone());
        match worktree {
            Some((top, true)) if top.starts_with(&file.base) => Some(top),
            _ if file.is_in_project() => Some(file.base.clone()),
            Some((top, _)) => Some(top),
            None => self.usual_project.clone(),
        }
    }

    /// Has the config read again when this file changes, and gives the file's stamp.
    pub(crate) fn watch(&self, path: &Path) -> Option<u64> {
        self.watched.borrow_mut().add(path)
    }
}
