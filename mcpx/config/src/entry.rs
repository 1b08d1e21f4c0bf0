//! Reads one entry of `mcpServers`.

use std::path::Path;

use jsonc_parser::ast::{ObjectProp, Value};
use mcpx_wire::Rule;
use serde_json::Value as Json;

use crate::document::Document;
use crate::expander::Expander;
use crate::keys::{Key, Keys};
use crate::launch::{Launch, Program, Remote, Transport};
use crate::server::OPTIONS;
use crate::{Auth, Error, Owner, Protocol, Server, auth, import, shown, user_directory};

/// Refuses a key of the `mcpx` block that is written outside it.
pub(crate) const OPTIONS_IN_BLOCK: Rule = Rule("config.options-in-block");

/// The keys of an entry. It needs one of `command`, `url` and `aliasOf`.
pub(crate) const KEYS: Keys = Keys {
    owner: "Server",
    rows: &[
        Key::optional("command", "The program to run; no shell is involved"),
        Key::optional("args", "The program's arguments"),
        Key::optional("env", "The program's own variables"),
        Key::optional(
            "envFile",
            "Files of NAME=VALUE lines, from the directory of this file",
        ),
        Key::optional("cwd", "Where it runs, from the directory of this file"),
        Key::optional("url", "Where a server over HTTP is"),
        Key::optional("headers", "Sent with each request to the URL"),
        Key::optional("auth", "The credentials for the URL"),
        Key::optional("type", "With a URL, the one transport to try").one_of(&["http", "sse"]),
        Key::optional("protocol", "Which era of MCP to speak")
            .one_of(Protocol::NAMES)
            .by_default("modern"),
        Key::optional("aliasOf", "The server of which this is another view"),
        Key::optional("disabled", "Never start it"),
        Key::optional("enabled", "The opposite of `disabled`"),
        Key::optional("mcpx", "How mcpx runs and offers it"),
    ],
};
/// The keys that say what is launched or connected to.
const LAUNCH_KEYS: [&str; 9] = [
    "aliasOf", "args", "auth", "command", "cwd", "env", "envFile", "headers", "url",
];
/// Keys that would be passed over beside `command`, each with the one of the `mcpx` block that is
/// meant. A filter or a scope that is passed over offers more than was wanted.
pub(crate) const MISPLACED_KEYS: [(&str, &str); 12] = [
    ("allowedTools", "tools"),
    ("disabledTools", "excludeTools"),
    ("disabled_tools", "excludeTools"),
    ("enabled_tools", "tools"),
    ("excludeTools", "excludeTools"),
    ("includeTools", "tools"),
    ("namespace", "namespace"),
    ("passEnv", "passEnv"),
    ("profiles", "profiles"),
    ("scope", "scope"),
    ("sharing", "sharing"),
    ("tools", "tools"),
];

/// The fields of an entry as they are written.
#[derive(Default)]
struct Written {
    command: Option<String>,
    args: Vec<String>,
    env: Vec<(String, String)>,
    env_files: Vec<String>,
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
    match document.file.is_of_hosts() {
        true => parse_as_imported(document, entry),
        false => parse_fields(document, name, &entry.value),
    }
}

/// An entry of a file that hosts read too, which means what it would if it were imported.
fn parse_as_imported<'a>(
    document: &Document<'a>,
    entry: &ObjectProp<'a>,
) -> Result<Option<Server>, Error> {
    let name = entry.name.as_str();
    let members = document.members(&entry.value, &format!("server `{name}`"))?;
    for member in members
        .iter()
        .filter(|it| !import::is_tool_filter(it.name.as_str()))
    {
        check_place(document, name, member)?;
    }
    let written = document.json(&entry.value, None)?;
    let switches = document.switches.get_or_init(|| {
        let (switches, files) = import::Switches::beside(&document.file.base);
        for file in files {
            document.lookup.watched.borrow_mut().add(&file);
        }
        switches
    });
    // A fault is found again in the text as the user sees it, where it has a place.
    let as_written = || parse_fields(document, name, &entry.value);
    let fields = match import::in_place(name, &written, document.file, switches) {
        Ok(fields) => Json::from(fields).to_string(),
        Err(cause) => {
            let fail = |server: Server| Server {
                launch: server.launch.and(Err(cause)),
                alias_of: None,
                ..server
            };
            return Ok(as_written()?.map(fail));
        }
    };
    let translated = Document::new(document.file, &fields, document.lookup);
    let root = translated.root()?.expect("it is an object");
    let parsed = parse_fields(&translated, name, &root);
    let mut server = parsed.map_err(|error| match (as_written(), error) {
        (Err(placed), _) => placed,
        (_, Error::At { cause, .. }) => document.error(entry, cause),
        (_, other) => other,
    })?;
    if let Some(Err(fault)) = server.as_mut().map(|server| &mut server.launch)
        && let Some(placed) = fault.strip_prefix(&document.file.to_string())
        && let Some((_, cause)) = placed.split_once(": ")
    {
        *fault = document.error(entry, cause).to_string();
    }
    Ok(server)
}

fn check_place(document: &Document<'_>, name: &str, field: &ObjectProp<'_>) -> Result<(), Error> {
    let key = field.name.as_str();
    match MISPLACED_KEYS
        .iter()
        .find(|(misplaced, _)| *misplaced == key)
    {
        Some((_, meant)) if OPTIONS_IN_BLOCK.is_enforced() => Err(document.error(
            field,
            format!(r#"`{key}` of `{name}` does nothing here; write "mcpx": {{"{meant}": …}}"#),
        )),
        _ => Ok(()),
    }
}

fn parse_fields<'a>(
    document: &Document<'a>,
    name: &str,
    entry: &Value<'a>,
) -> Result<Option<Server>, Error> {
    let mut server = Server::new(name, &document.file.path);
    let mut written = Written::default();
    let (mut problem, mut credentials) = (None, None);
    for field in KEYS.given(document.members(entry, &format!("server `{name}`"))?) {
        let (key, value) = (field.name.as_str(), &field.value);
        let what = format!("`{key}` of `{name}`");
        match (key, value) {
            (_, Value::NullKeyword(_)) => {}
            // Hosts keep their own fields in the same files.
            _ if KEYS.find(key).is_none() => check_place(document, name, field)?,
            ("command", _) => written.command = Some(document.scalar(value, &what)?),
            ("cwd", _) => written.cwd = Some(document.scalar(value, &what)?),
            ("args", Value::Array(array)) => {
                written.args = texts(document, &array.elements, &what)?
            }
            ("envFile", Value::Array(array)) => {
                written.env_files = texts(document, &array.elements, &what)?;
            }
            ("envFile", _) => written.env_files = vec![document.scalar(value, &what)?],
            ("args", _) => return Err(document.error(value, format!("{what} must be an array"))),
            ("env", _) => written.env = pairs(document, value, &what)?,
            ("url", _) => written.url = Some(document.scalar(value, &what)?),
            ("headers", _) => written.headers = pairs(document, value, &what)?,
            ("type", _) => written.kind = Some(document.scalar(value, &what)?),
            ("protocol", _) => match crate::variables::expand(&document.scalar(value, &what)?) {
                Ok(word) => {
                    let cause = format!("{what} must be modern, legacy or follow");
                    server.protocol =
                        Protocol::named(&word).ok_or_else(|| document.error(value, cause))?;
                }
                Err(cause) => problem = problem.or(Some(format!("`protocol`: {cause}"))),
            },
            ("disabled", Value::BooleanLit(flag)) => server.disabled = flag.value,
            ("enabled", Value::BooleanLit(flag)) => server.disabled = !flag.value,
            ("disabled" | "enabled", _) => {
                return Err(document.error(value, format!("{what} must be true or false")));
            }
            ("aliasOf", _) => written.alias_of = Some(document.scalar(value, &what)?),
            ("auth", _) => credentials = Some(value),
            ("mcpx", _) => {
                for option in OPTIONS.given(document.members(value, &what)?) {
                    problem = problem.or(server.read_option(document, option)?);
                }
            }
            _ => unreachable!("every key of an entry is read"),
        }
    }
    let expander = &document.expander;
    for file in &written.env_files {
        let read = expander.read_file(file);
        problem = problem.or(read.err().map(|cause| format!("`envFile`: {cause}")));
    }
    match credentials.map_or(Ok(None), |value| auth::of_server(document, value)) {
        Ok(auth) => written.auth = auth,
        Err(cause) => problem = problem.or(Some(cause)),
    }
    let command = Vec::from_iter(written.command.iter().chain(&written.args).cloned());
    server.written = shown::mask_command(&command);
    server
        .written
        .extend(written.url.as_deref().map(shown::mask_address));
    server.define(&document.json(entry, None)?, &LAUNCH_KEYS);
    server.variables = written.variables(expander);
    server.has_cwd = written.cwd.is_some();
    match written.target() {
        // It is given a launch once all files are merged.
        Ok(target) if problem.is_none() => server.alias_of = target,
        target => problem = problem.or(target.err()),
    }
    server.launch = problem.map_or_else(|| written.expand(&server, document), Err);
    expander.finish(&mut server);
    let program = match &server.launch {
        Ok(Launch::Program(program)) => Some(program),
        _ => None,
    };
    let expanded = program.into_iter().flat_map(|program| {
        let args = program.args.iter().map(String::as_str);
        program.path.to_str().into_iter().chain(args)
    });
    let is_own = runs_mcpx_serve(expanded) || runs_mcpx_serve(command.iter().map(String::as_str));
    Ok((!is_own).then_some(server))
}

fn texts(document: &Document<'_>, items: &[Value<'_>], what: &str) -> Result<Vec<String>, Error> {
    let what = format!("each of {what}");
    items.iter().map(|it| document.scalar(it, &what)).collect()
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

impl Written {
    /// The server that it is an alias of.
    fn target(&self) -> Result<Option<String>, String> {
        let Some(name) = &self.alias_of else {
            return Ok(None);
        };
        let has_text = [&self.command, &self.url, &self.cwd]
            .iter()
            .any(|it| it.is_some());
        let has_pairs =
            !(self.env.is_empty() && self.env_files.is_empty() && self.headers.is_empty());
        if has_text || has_pairs || !self.args.is_empty() || self.auth.is_some() {
            let fields = "`command`, `args`, `env`, `envFile`, `cwd`, `url`, `headers` or `auth`";
            return Err(format!("with `aliasOf`, it takes no {fields}"));
        }
        let target = crate::variables::expand(name).map(Some);
        target.map_err(|cause| format!("`aliasOf`: {cause}"))
    }

    fn variables(&self, expander: &Expander<'_>) -> Vec<(String, String)> {
        let values = self.env.iter().chain(&self.headers).map(|(_, text)| text);
        let texts = self.args.iter().chain(&self.url).chain(values);
        texts.flat_map(|text| expander.used_by(text)).collect()
    }

    fn expand(&self, server: &Server, document: &Document<'_>) -> Result<Launch, String> {
        match (&self.command, &self.url) {
            (Some(_), Some(_)) => Err("it has both `command` and `url`".to_owned()),
            (None, Some(url)) => self
                .remote(&server.name, url, &document.expander)
                .map(Launch::Remote),
            (Some(_), None) if self.auth.is_some() => {
                Err("`auth` needs a `url`; a program takes credentials in `env`".to_owned())
            }
            (_, None) => self.program(server, document).map(Launch::Program),
        }
    }

    fn remote(&self, name: &str, url: &str, expander: &Expander<'_>) -> Result<Remote, String> {
        let url = expand(expander, "url", url)?;
        check_url(&url)?;
        let kind = expand(expander, "type", self.kind.as_deref().unwrap_or("remote"))?;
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
            headers: expand_each(expander, "headers", &self.headers)?,
            transport,
        })
    }

    fn program(&self, server: &Server, document: &Document<'_>) -> Result<Program, String> {
        let (expander, file) = (&document.expander, document.file);
        let command = self.command.as_deref().filter(|text| !text.is_empty());
        let command = command.ok_or("it has no `command` or `url`")?;
        let command = expand(expander, "command", command)?;
        let cwd = match &self.cwd {
            Some(cwd) => file.base.join(expand(expander, "cwd", cwd)?),
            None => file.base.clone(),
        };
        let args = self.args.iter().map(|arg| expand(expander, "args", arg));
        let mut program = Program {
            path: if command.contains('/') {
                cwd.join(command)
            } else {
                command.into()
            },
            args: args.collect::<Result<_, _>>()?,
            env: expand_each(expander, "env", &self.env)?,
            cwd,
        };
        if file.owner == Owner::User && self.cwd.is_none() {
            user_directory::anchor(&mut program.args, &file.base);
            let needs_project = user_directory::depends_on_directory(&program, &server.definition);
            let project = needs_project.then(|| expander.workspace()).flatten();
            program.cwd = user_directory::choose(project, server)?;
        }
        program.env = expander.program_variables(&server.passed_variables, program.env);
        Ok(program)
    }
}

fn expand(expander: &Expander<'_>, field: &str, text: &str) -> Result<String, String> {
    (expander.expand(text)).map_err(|cause| format!("`{field}`: {cause}"))
}

fn expand_each(
    expander: &Expander<'_>,
    field: &str,
    pairs: &[(String, String)],
) -> Result<Vec<(String, String)>, String> {
    let pair = |(name, text): &(String, String)| {
        Ok((
            name.clone(),
            expand(expander, &format!("{field}.{name}"), text)?,
        ))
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

/// Also behind a wrapper such as `env` or `sh -c`, whose line may have quotes and several commands.
fn runs_mcpx_serve<'a>(command: impl Iterator<Item = &'a str>) -> bool {
    let is_break = |it: char| it.is_whitespace() || "\"';&|()".contains(it);
    let mut words = command.flat_map(|text| text.split(is_break));
    words.any(|word| Path::new(word).ends_with("mcpx")) && words.any(|word| word == "serve")
}
