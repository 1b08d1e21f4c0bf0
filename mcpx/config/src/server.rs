//! One entry of `mcpServers`.

use std::path::{Path, PathBuf};

use jsonc_parser::ast::{ObjectProp, Value};
use wildmatch::WildMatch;

use crate::declared::Declared;
use crate::document::Document;
use crate::launch::{Launch, Program, Remote, Transport};
use crate::setting::Kind;
use crate::{Auth, Error, Limit, Pooling, ToolGlobs, auth, shown, variables};

#[derive(Clone, Debug)]
pub struct Server {
    pub name: String,
    pub namespace: String,
    pub description: Option<String>,
    pub disabled: bool,
    pub file: PathBuf,
    pub declared: Option<Declared>,
    /// The command and its arguments, or the URL, before variables are expanded, so safe to show.
    pub written: Vec<String>,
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
    pub call_timeout: Option<Limit>,
    pub start_timeout: Option<Limit>,
    pub idle_timeout: Option<Limit>,
    pub pooling: Pooling,
    pub tools: ToolGlobs,
    pub profiles: Vec<String>,
    /// Whether a caller that names no profile sees it.
    pub is_default: bool,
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

/// The fields of an entry as they are written.
#[derive(Default)]
struct Written {
    command: Option<String>,
    args: Vec<String>,
    env: Vec<(String, String)>,
    cwd: Option<String>,
    url: Option<String>,
    headers: Vec<(String, String)>,
    auth: Option<Auth>,
    kind: Option<String>,
    alias_of: Option<String>,
}

/// `None` for an entry that launches `mcpx serve`, which would have the gateway call itself.
pub(crate) fn parse<'a>(
    document: &Document<'a>,
    entry: &ObjectProp<'a>,
) -> Result<Option<Server>, Error> {
    let name = entry.name.as_str();
    if name.trim().is_empty() {
        return Err(document.error(entry, "a server needs a name"));
    }
    let mut server = Server::new(name, &document.file.path);
    let mut written = Written::default();
    let mut problem = None;
    for field in document.members(&entry.value, &format!("server `{name}`"))? {
        let (key, value) = (field.name.as_str(), &field.value);
        let what = format!("`{key}` of `{name}`");
        match (key, value) {
            (_, Value::NullKeyword(_)) => {}
            ("command", _) => written.command = Some(document.scalar(value, &what)?),
            ("cwd", _) => written.cwd = Some(document.scalar(value, &what)?),
            ("args", Value::Array(array)) => {
                for item in &array.elements {
                    written
                        .args
                        .push(document.scalar(item, &format!("each of {what}"))?);
                }
            }
            ("args", _) => return Err(document.error(value, format!("{what} must be an array"))),
            ("env", _) => written.env = pairs(document, value, &what)?,
            ("url", _) => written.url = Some(document.scalar(value, &what)?),
            ("headers", _) => written.headers = pairs(document, value, &what)?,
            ("type", _) => written.kind = Some(document.scalar(value, &what)?),
            ("protocol", _) => {
                server.protocol = match &*document.scalar(value, &what)? {
                    "modern" => Protocol::Modern,
                    "legacy" => Protocol::Legacy,
                    "follow" => Protocol::Follow,
                    _ => {
                        let cause = format!("{what} must be modern, legacy or follow");
                        return Err(document.error(value, cause));
                    }
                };
            }
            ("disabled", Value::BooleanLit(flag)) => server.disabled = flag.value,
            ("enabled", Value::BooleanLit(flag)) => server.disabled = !flag.value,
            ("disabled" | "enabled", _) => {
                return Err(document.error(value, format!("{what} must be true or false")));
            }
            ("aliasOf", _) => written.alias_of = Some(document.scalar(value, &what)?),
            ("auth", _) => match auth::parse(document, value) {
                Ok(auth) => written.auth = Some(auth),
                Err(cause) => problem = Some(cause),
            },
            ("mcpx", _) => {
                for option in document.members(value, &what)? {
                    problem = problem.or(server.read_option(document, option)?);
                }
            }
            // Hosts keep their own fields in the same files.
            _ => {}
        }
    }
    server.written = written
        .command
        .iter()
        .chain(&written.args)
        .cloned()
        .chain(written.url.as_deref().map(shown::mask_url))
        .collect();
    server.variables = written.variables();
    server.has_cwd = written.cwd.is_some();
    match written.target() {
        // It is given a launch once all files are merged.
        Ok(target) if problem.is_none() => server.alias_of = target,
        target => problem = problem.or(target.err()),
    }
    server.launch = problem.map_or_else(|| written.expand(name, &document.file.base), Err);
    let program = match &server.launch {
        Ok(Launch::Program(program)) => Some(program),
        _ => None,
    };
    let expanded = program.into_iter().flat_map(|program| {
        let args = program.args.iter().map(String::as_str);
        program.path.to_str().into_iter().chain(args)
    });
    let is_own =
        runs_mcpx_serve(expanded) || runs_mcpx_serve(server.written.iter().map(String::as_str));
    Ok((!is_own).then_some(server))
}

fn pairs(
    document: &Document<'_>,
    object: &Value<'_>,
    what: &str,
) -> Result<Vec<(String, String)>, Error> {
    let mut pairs = Vec::new();
    for member in document.members(object, what)? {
        let text = document.scalar(&member.value, &format!("each of {what}"))?;
        pairs.push((member.name.as_str().to_owned(), text));
    }
    Ok(pairs)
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
        }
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
        if matches!(key, "tools" | "excludeTools" | "profiles") {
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
            "default" => self.is_default = Kind::Switch.parse(&text?).map_err(invalid)? == true,
            _ => return Err(document.error(option, format!("unknown key {what}"))),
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
            let text = match expand(&format!("mcpx.{key}"), &written) {
                Ok(text) => text,
                Err(cause) => return Ok(Some(cause)),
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
            _ => self.profiles = texts,
        }
        Ok(None)
    }
}

impl Written {
    /// The server that it is an alias of.
    fn target(&self) -> Result<Option<String>, String> {
        let Some(name) = &self.alias_of else {
            return Ok(None);
        };
        let has_text = [&self.command, &self.url, &self.cwd]
            .iter()
            .any(|it| it.is_some());
        let has_pairs = !(self.env.is_empty() && self.headers.is_empty());
        if has_text || has_pairs || !self.args.is_empty() || self.auth.is_some() {
            let fields = "`command`, `args`, `env`, `cwd`, `url`, `headers` or `auth`";
            return Err(format!("with `aliasOf`, it takes no {fields}"));
        }
        expand("aliasOf", name).map(Some)
    }

    fn variables(&self) -> Vec<(String, String)> {
        let values = self.env.iter().chain(&self.headers).map(|(_, text)| text);
        let texts = self.args.iter().chain(&self.url).chain(values);
        texts.flat_map(|text| variables::used_by(text)).collect()
    }

    fn expand(&self, name: &str, base: &Path) -> Result<Launch, String> {
        match (&self.command, &self.url) {
            (Some(_), Some(_)) => Err("it has both `command` and `url`".to_owned()),
            (None, Some(url)) => self.remote(name, url).map(Launch::Remote),
            (Some(_), None) if self.auth.is_some() => {
                Err("`auth` needs a `url`; a program takes credentials in `env`".to_owned())
            }
            (_, None) => self.program(base).map(Launch::Program),
        }
    }

    fn remote(&self, name: &str, url: &str) -> Result<Remote, String> {
        let url = expand("url", url)?;
        check_url(&url)?;
        let kind = self.kind.as_deref().unwrap_or("remote");
        let transport = match &*kind.to_ascii_lowercase().replace(['-', '_'], "") {
            "remote" => None,
            "http" | "streamablehttp" => Some(Transport::Streamable),
            "sse" => Some(Transport::Sse),
            _ => return Err(format!("with a `url`, `type` is http or sse, not `{kind}`")),
        };
        Ok(Remote {
            name: name.to_owned(),
            url,
            auth: self.auth.clone(),
            headers: expand_each("headers", &self.headers)?,
            transport,
        })
    }

    fn program(&self, base: &Path) -> Result<Program, String> {
        let command = self.command.as_deref().filter(|text| !text.is_empty());
        let command = expand("command", command.ok_or("it has no `command` or `url`")?)?;
        let cwd = match &self.cwd {
            Some(cwd) => base.join(expand("cwd", cwd)?),
            None => base.to_owned(),
        };
        let args = self.args.iter().map(|arg| expand("args", arg));
        Ok(Program {
            path: if command.contains('/') {
                cwd.join(command)
            } else {
                command.into()
            },
            args: args.collect::<Result<_, _>>()?,
            env: expand_each("env", &self.env)?,
            cwd,
        })
    }
}

fn expand(field: &str, text: &str) -> Result<String, String> {
    variables::expand(text).map_err(|cause| format!("`{field}`: {cause}"))
}

fn expand_each(field: &str, pairs: &[(String, String)]) -> Result<Vec<(String, String)>, String> {
    let pair = |(name, text): &(String, String)| {
        Ok((name.clone(), expand(&format!("{field}.{name}"), text)?))
    };
    pairs.iter().map(pair).collect()
}

pub(crate) fn check_url(url: &str) -> Result<(), String> {
    let scheme = url.split_once("://").map(|(it, _)| it.to_ascii_lowercase());
    match scheme.as_deref() {
        Some("http" | "https") => Ok(()),
        _ => Err("`url` must begin with http:// or https://".to_owned()),
    }
}

/// Also behind a wrapper such as `env` or `sh -c`.
fn runs_mcpx_serve<'a>(command: impl Iterator<Item = &'a str>) -> bool {
    let mut words = command.flat_map(str::split_whitespace);
    words.any(|word| Path::new(word).ends_with("mcpx")) && words.any(|word| word == "serve")
}

/// The nearest thing to `name` that is an identifier in a script.
fn namespace_for(name: &str) -> String {
    let namespace = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    match namespace.chars().next() {
        None | Some('0'..='9') => format!("_{namespace}"),
        Some(_) => namespace,
    }
}
