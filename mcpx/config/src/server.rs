//! A configured server, and the options of its `mcpx` block.

use std::path::{Path, PathBuf};

use jsonc_parser::ast::{ObjectProp, Value};
use wildmatch::WildMatch;

use crate::declared::Declared;
use crate::document::Document;
use crate::keys::{Key, Keys};
use crate::pooling::Sharing;
use crate::setting::Kind;
use crate::{Error, Launch, PoolScope, Pooling, Timeout, ToolGlobs, variables};

/// The keys of the `mcpx` block, which adapters and APIs have too. Every `sharing` and `scope` is a
/// choice, since without one a setting decides.
pub(crate) const OPTIONS: Keys = Keys {
    owner: "Server.mcpx",
    rows: &[
        Key::optional("namespace", "Its name in commands and scripts"),
        Key::optional("description", "What it is for"),
        Key::optional("sharing", "Whether an instance takes several calls at once")
            .one_of(Sharing::NAMES),
        Key::optional("scope", "Which callers share an instance").one_of(PoolScope::NAMES),
        Key::optional("max", "The most instances that run at once"),
        Key::optional("min", "How many instances stay running"),
        Key::optional("callTimeout", "In place of pool.callTimeout"),
        Key::optional("startTimeout", "In place of pool.startTimeout"),
        Key::optional("idleTimeout", "In place of pool.idleTimeout"),
        Key::optional("tools", "Globs of the only tools to offer"),
        Key::optional("excludeTools", "Globs of tools to hide"),
        Key::optional(
            "passEnv",
            "Globs of the caller's variables that the program gets",
        ),
        Key::optional("roots", "Whether it may ask for its callers' roots"),
        Key::optional("profiles", "The profiles that it belongs to"),
        Key::optional("default", "Whether it is offered with no profile"),
    ],
};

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
    pub launch: Result<Launch, String>,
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

/// Which era of MCP is spoken to a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// The newest that it has.
    Modern,
    Legacy,
    /// Each caller's own.
    Follow,
}

impl Protocol {
    const ALL: [Self; 3] = [Self::Modern, Self::Legacy, Self::Follow];
    /// In the order of the variants.
    pub(crate) const NAMES: &[&str] = &["modern", "legacy", "follow"];

    pub(crate) fn named(name: &str) -> Option<Self> {
        (Self::ALL.into_iter()).find(|it| Self::NAMES[*it as usize] == name)
    }
}

impl Server {
    /// With every default, and no launch yet.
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
            launch: Err(String::new()),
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

    /// Reads a member of the `mcpx` block, and gives the reason if it makes the server unusable.
    pub(crate) fn read_option(
        &mut self,
        document: &Document<'_>,
        option: &ObjectProp<'_>,
    ) -> Result<Option<String>, Error> {
        let (key, value) = (option.name.as_str(), &option.value);
        let what = format!("`mcpx.{key}` of `{}`", self.name);
        let invalid = |cause: String| document.error(value, format!("{what}: {cause}"));
        if OPTIONS.find(key).is_none() {
            return Err(document.error(option, format!("unknown key {what}")));
        }
        if matches!(key, "tools" | "excludeTools" | "profiles" | "passEnv") {
            return self.read_list(document, option, &what);
        }
        let written = document.scalar(value, &what);
        let text = match written.as_deref().map(variables::expand) {
            Ok(Err(cause)) => return Ok(Some(format!("`mcpx.{key}`: {cause}"))),
            Ok(Ok(expanded)) => Ok(expanded),
            Err(_) => written,
        };
        let limit = |text: String| text.parse().map(Some).map_err(invalid);
        match key {
            "namespace" => {
                self.namespace = text?;
                if self.namespace != namespace_for(&self.namespace) {
                    return Err(invalid(format!(
                        "`{}` is not a namespace: use letters, digits and _, and no digit first",
                        self.namespace
                    )));
                }
            }
            "description" => self.description = Some(text?),
            "callTimeout" => self.call_timeout = limit(text?)?,
            "startTimeout" => self.start_timeout = limit(text?)?,
            "idleTimeout" => self.idle_timeout = limit(text?)?,
            "sharing" | "scope" | "max" | "min" => {
                self.pooling.set(key, &text?).map_err(invalid)?
            }
            "roots" => self.has_roots = Kind::Switch.parse(&text?).map_err(invalid)? == true,
            "default" => self.is_default = Kind::Switch.parse(&text?).map_err(invalid)? == true,
            _ => unreachable!("every key of the block is read"),
        }
        Ok(None)
    }

    /// As `read_option`, for one that holds an array of strings.
    fn read_list(
        &mut self,
        document: &Document<'_>,
        option: &ObjectProp<'_>,
        what: &str,
    ) -> Result<Option<String>, Error> {
        let (key, value) = (option.name.as_str(), &option.value);
        let Value::Array(array) = value else {
            return Err(document.error(value, format!("{what} must be an array")));
        };
        let mut texts = Vec::new();
        for item in &array.elements {
            let written = document.scalar(item, &format!("each of {what}"))?;
            let text = match variables::expand(&written) {
                Ok(text) => text,
                Err(cause) => return Ok(Some(format!("`mcpx.{key}`: {cause}"))),
            };
            if key == "profiles" && (text.is_empty() || text.contains([',', ' '])) {
                let cause = format!("{what}: `{text}` is not a name with no comma or space");
                return Err(document.error(item, cause));
            }
            texts.push(text);
        }
        let globs = || texts.iter().map(|text| WildMatch::new(text)).collect();
        match key {
            "tools" => self.tools.included = Some(globs()),
            "excludeTools" => self.tools.excluded = globs(),
            "passEnv" => self.passed_variables = texts,
            _ => self.profiles = texts,
        }
        Ok(None)
    }
}

/// The nearest thing to `name` that is an identifier in a script.
fn namespace_for(name: &str) -> String {
    let namespace = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    match namespace.chars().next() {
        None | Some('0'..='9') => format!("_{namespace}"),
        Some(_) => namespace,
    }
}
