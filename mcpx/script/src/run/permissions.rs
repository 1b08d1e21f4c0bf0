//! A script's permissions: its profile, and what is closed to every profile below `all`.

use std::fs;
use std::path::{Path, PathBuf};

use mcpx_config::own_variable::home_dir;
use mcpx_config::{Sources, StateDir};
use mcpx_wire::value::members;
use serde::Deserialize;
use serde_json::Value;
use url::Url;
use wildmatch::WildMatch;

use super::error::PlanError;
use super::thrown::Thrown;

const BUILT_IN: [&str; 6] = ["none", "strict", "read", "net", "readnet", "all"];

#[derive(Clone, Debug)]
pub struct Permissions {
    pub(super) name: String,
    grants: Grants,
}

/// A profile of `script.profiles`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Grants {
    tools: bool,
    read: Vec<PathBuf>,
    /// `HOST` or `HOST:PORT`, where `*` stands for any text, as it does in `variables`.
    hosts: Vec<String>,
    variables: Vec<String>,
}

/// The files and ports of mcpx itself, which no profile below `all` reaches.
#[derive(Clone, Debug)]
pub struct PrivateResources {
    /// The state directory whose daemons' ports are closed.
    pub state: StateDir,
    /// Files and directories.
    pub paths: Vec<PathBuf>,
    /// Further ports, such as that of a daemon elsewhere.
    pub ports: Vec<u16>,
}

impl PrivateResources {
    pub fn new(state: &StateDir, sources: &Sources) -> Self {
        let configs = sources.files.iter().map(|file| file.path.clone());
        let own = configs.chain(state.private_directories());
        Self {
            state: state.clone(),
            paths: own.chain(mcpx_config::secrets_directory()).collect(),
            ports: Vec::new(),
        }
    }
}

impl Default for Grants {
    fn default() -> Self {
        Self {
            tools: true,
            read: Vec::new(),
            hosts: Vec::new(),
            variables: Vec::new(),
        }
    }
}

impl Permissions {
    /// A built-in profile, or one of `profiles`, whose relative paths start at `base`.
    pub fn named(name: &str, profiles: &Value, base: &Path) -> Result<Self, PlanError> {
        let mut grants = Grants::default();
        match profiles.get(name) {
            Some(_) if BUILT_IN.contains(&name) => {
                return Err(PlanError::BuiltInProfile(name.to_owned()));
            }
            Some(own) => {
                let invalid = PlanError::in_setting(format!("script.profiles.{name}"));
                grants = Grants::deserialize(own).map_err(invalid)?;
                grants.read = grants.read.iter().map(|path| resolve(path, base)).collect();
            }
            None if BUILT_IN.contains(&name) => {
                grants.tools = name != "none";
                if matches!(name, "read" | "readnet" | "all") {
                    grants.read.push("/".into());
                }
                if matches!(name, "net" | "readnet" | "all") {
                    grants.hosts.push("*".into());
                }
            }
            None => {
                let own = members(profiles).map(|(name, _)| name.as_str());
                let known: Vec<_> = BUILT_IN.into_iter().chain(own).collect();
                let (name, known) = (name.to_owned(), known.join(", "));
                return Err(PlanError::UnknownProfile { name, known });
            }
        }
        let name = name.to_owned();
        Ok(Self { name, grants })
    }

    /// Whether `cap` allows all that this does.
    pub fn is_within(&self, cap: &Self) -> bool {
        let own = &self.grants;
        let is_covered = !self.is_all()
            && (cap.grants.tools || !own.tools)
            && own.read.iter().all(|path| cap.reads(path))
            && own.hosts.iter().all(|host| cap.has_host(host))
            && own.variables.iter().all(|name| cap.sees(name));
        cap.is_all() || is_covered
    }

    pub fn is_all(&self) -> bool {
        self.name == "all"
    }

    pub fn calls_tools(&self) -> bool {
        self.grants.tools
    }

    /// Whether the script may read a path, which must have no link or `..` in it.
    pub(super) fn reads(&self, path: &Path) -> bool {
        self.grants.read.iter().any(|root| path.starts_with(root))
    }

    pub(super) fn reaches(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or(0);
        self.has_host(&format!("{host}:{port}"))
    }

    fn has_host(&self, address: &str) -> bool {
        self.grants.hosts.iter().any(|pattern| {
            let matches = |pattern: &str| WildMatch::new_case_insensitive(pattern).matches(address);
            matches(pattern) || matches(&format!("{pattern}:*"))
        })
    }

    pub(super) fn sees(&self, variable: &str) -> bool {
        let matches = |pattern: &String| WildMatch::new(pattern).matches(variable);
        self.is_all() || self.grants.variables.iter().any(matches)
    }

    /// The error for an action that needs the profile `needed`.
    pub(super) fn deny(&self, action: &str, needed: &str) -> Thrown {
        let name = &self.name;
        let cause =
            format!("the permissions `{name}` do not allow {action}; that needs `{needed}`");
        Thrown::denied(cause)
    }
}

fn resolve(path: &Path, base: &Path) -> PathBuf {
    let path = match (path.strip_prefix("~"), home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    };
    fs::canonicalize(&path).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn named(name: &str) -> Permissions {
        let profiles = json!({
            "docs": { "read": ["/nowhere/docs"] },
            "api": { "hosts": ["*.example.com", "localhost:8080"] },
            "keyed": { "variables": ["KEY_*"] },
        });
        Permissions::named(name, &profiles, Path::new("/")).unwrap()
    }

    #[test]
    fn a_profile_is_within_those_that_allow_all_that_it_does() {
        let caps = |name| {
            let is_within = |cap: &&str| named(name).is_within(&named(cap));
            Vec::from_iter(BUILT_IN.into_iter().filter(is_within)).join(" ")
        };
        assert_eq!(caps("none"), "none strict read net readnet all");
        assert_eq!(caps("strict"), "strict read net readnet all");
        assert_eq!(caps("docs"), "read readnet all");
        assert_eq!(caps("api"), "net readnet all");
        assert_eq!(caps("readnet"), "readnet all");
        assert_eq!(caps("keyed"), "all");
        assert_eq!(caps("all"), "all");
        assert!(!named("read").is_within(&named("docs")));
        assert!(!named("net").is_within(&named("api")));
    }

    #[test]
    fn a_host_matches_whole() {
        let reaches = |url| named("api").reaches(&Url::parse(url).unwrap());
        assert!(reaches("https://API.example.com/x") && reaches("http://localhost:8080"));
        assert!(!reaches("https://a.example.com.evil.test") && !reaches("http://localhost:80"));
        assert!(!reaches("https://a.example.com@evil.test") && !reaches("https://example.com"));
    }
}
