//! A configured server, and which callers see it and its tools.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use mcpx_wire::{Effect, Rule, named_enum, rule};
use wildmatch::WildMatch;

use crate::choices::Protocol;
use crate::fault::Fault;
use crate::launch::Launch;
use crate::pooling::Pooling;
use crate::setting::{self, Setting};
use crate::timeout::Timeout;

#[derive(Clone, Debug)]
pub struct Server {
    pub name: String,
    pub namespace: String,
    pub description: Option<String>,
    pub disabled: bool,
    pub file: PathBuf,
    pub declared: Option<Declared>,
    /// The command and its arguments, or the URL, unexpanded and with secrets masked.
    pub written: Vec<String>,
    /// The keys of its entry that launch or connect, as they are written. Trust is for these.
    pub definition: serde_json::Value,
    /// Whether its launch takes a variable or a directory from its caller.
    pub depends_on_caller: bool,
    /// The variable for lack of which it has no launch.
    pub missing_variable: Option<String>,
    /// Globs of the caller's variables that its program gets.
    pub(crate) passed_variables: Vec<String>,
    /// How to start it, or why this server alone cannot be used.
    pub launch: Result<Launch, Fault>,
    /// The variables in its `args`, `env`, `url` and `headers`, whose values may be secrets.
    pub variables: Vec<(String, String)>,
    /// Whether the entry says where it runs, which a scope then leaves alone.
    pub has_cwd: bool,
    pub alias_of: Option<String>,
    /// The name of the server whose instances this alias uses.
    pub shares_with: Option<String>,
    pub protocol: Protocol,
    pub call_timeout: Option<Timeout>,
    pub start_timeout: Option<Timeout>,
    pub idle_timeout: Option<Timeout>,
    pub pooling: Pooling,
    pub tools: ToolGlobs,
    pub profiles: Vec<String>,
    /// Whether a caller that names no profile sees it.
    pub is_default: bool,
    /// Whether it may ask for its callers' roots.
    pub has_roots: bool,
}

impl Server {
    /// A server with every default, and no launch yet.
    pub(crate) fn new(name: &str, file: &Path) -> Self {
        Self {
            name: name.to_owned(),
            namespace: namespace_for(name),
            description: None,
            disabled: false,
            file: file.to_owned(),
            declared: None,
            written: Vec::new(),
            definition: serde_json::Value::Null,
            depends_on_caller: false,
            missing_variable: None,
            passed_variables: Vec::new(),
            launch: Err(Fault::NoCommandOrUrl),
            variables: Vec::new(),
            has_cwd: false,
            alias_of: None,
            shares_with: None,
            protocol: Protocol::Modern,
            call_timeout: None,
            start_timeout: None,
            idle_timeout: None,
            pooling: Pooling::default(),
            tools: ToolGlobs::default(),
            profiles: Vec::new(),
            is_default: true,
            has_roots: true,
        }
    }

    /// Takes these keys of its entry for its definition.
    pub(crate) fn define(&mut self, entry: &serde_json::Value, keys: &[&str]) {
        let members = keys.iter().map(|key| (*key, &entry[*key]));
        let members = members.chain([("passEnv", &entry["mcpx"]["passEnv"])]);
        let given = members.filter(|(_, value)| !value.is_null());
        self.definition = given.map(|(key, value)| (key, value.clone())).collect();
    }
}

named_enum! {
    /// What a server is made from, if it is no MCP server.
    Declared {
        Adapter = "adapter",
        Api = "api",
    }
}

impl Declared {
    /// The setting that lists the files of this kind.
    pub fn setting(self) -> &'static Setting<Vec<PathBuf>> {
        match self {
            Self::Adapter => setting::PATHS_ADAPTERS,
            Self::Api => setting::PATHS_APIS,
        }
    }
}

/// A server's `tools`, `excludeTools`, `readOnlyTools` and `destructiveTools`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolGlobs {
    pub(crate) included: Option<Vec<WildMatch>>,
    pub(crate) excluded: Vec<WildMatch>,
    pub(crate) read_only: Vec<String>,
    pub(crate) destructive: Vec<String>,
}

impl ToolGlobs {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A tool's effect, given the one that its server states.
    pub fn effect(&self, tool: &str, stated: Effect) -> Effect {
        // The last glob that matches decides, and one that begins with `!` says no.
        let verdict = |globs: &[String]| {
            globs.iter().rev().find_map(|glob| {
                let negated = glob.strip_prefix('!');
                let is_match = WildMatch::new(negated.unwrap_or(glob)).matches(tool);
                is_match.then_some(negated.is_none())
            })
        };
        match (verdict(&self.read_only), verdict(&self.destructive), stated) {
            (_, Some(true), _) => Effect::Destructive,
            (Some(true), _, _) | (None, _, Effect::ReadOnly) => Effect::ReadOnly,
            (_, None, Effect::Destructive) => Effect::Destructive,
            _ => Effect::Writes,
        }
    }

    /// These globs for an alias, whose marks come after those of its target.
    pub(crate) fn over(&self, target: &Self) -> Self {
        Self {
            read_only: [&target.read_only[..], &self.read_only].concat(),
            destructive: [&target.destructive[..], &self.destructive].concat(),
            ..self.clone()
        }
    }

    pub fn allow(&self, tool: &str) -> bool {
        let is_among = |globs: &[WildMatch]| globs.iter().any(|glob| glob.matches(tool));
        self.included.as_deref().is_none_or(is_among) && !is_among(&self.excluded)
    }
}

/// The servers that a caller has asked for.
#[derive(Clone, Debug, Default)]
pub struct Profiles {
    pub names: Vec<String>,
    pub skip_default: bool,
    pub all: bool,
}

impl Profiles {
    pub fn select(&self, server: &Server) -> bool {
        self.all
            || (server.is_default && !self.skip_default)
            || self.names.iter().any(|name| server.profiles.contains(name))
    }
}

/// The name with `_` for all but its ASCII letters and digits.
pub(crate) fn underscored(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// The nearest thing to `name` that is an identifier in a script.
pub(crate) fn namespace_for(name: &str) -> String {
    let namespace = underscored(name);
    match namespace.chars().next() {
        None | Some('0'..='9') => format!("_{namespace}"),
        Some(_) => namespace,
    }
}

/// Refuses a profile that no server has.
pub(crate) const KNOWN_PROFILE: Rule = rule!("profiles.known");

#[derive(Debug, thiserror::Error)]
pub enum UnknownProfile {
    #[error("unknown profile `{0}`; no server has `mcpx.profiles`")]
    NoneDefined(String),
    #[error("unknown profile `{name}`; the config has {}", known.join(", "))]
    NotAmong { name: String, known: Vec<String> },
}

/// Fails if none of the servers has one of these profiles.
pub fn check_profiles<'a>(
    names: &[String],
    servers: impl Iterator<Item = &'a Server> + Clone,
) -> Result<(), UnknownProfile> {
    let known = || servers.clone().flat_map(|server| &server.profiles);
    let is_unknown = |name: &&String| KNOWN_PROFILE.refuses(known().all(|other| other != *name));
    let Some(name) = names.iter().find(is_unknown).cloned() else {
        return Ok(());
    };
    let known: BTreeSet<_> = known().cloned().collect();
    if known.is_empty() {
        return Err(UnknownProfile::NoneDefined(name));
    }
    let known = known.into_iter().collect();
    Err(UnknownProfile::NotAmong { name, known })
}
