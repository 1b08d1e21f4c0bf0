//! Reads one entry of `mcpServers`.

use std::cell::OnceCell;
use std::path::Path;

use jsonc_parser::ast::{ObjectProp, Value};
use mcpx_wire::{Rule, rule};
use serde_json::Value as Json;

use crate::choices::Protocol;
use crate::config_file::Owner;
use crate::document::Document;
use crate::expander::Expander;
use crate::fault::{Fault, Result};
use crate::fields::Fields;
use crate::hosts::{self, Switches};
use crate::keys::{Key, Keys, Shape};
use crate::launch::{Auth, Launch, Program, Remote, Transport, check_url};
use crate::options::{self, OPTIONS};
use crate::server::Server;
use crate::variables::Pairs;
use crate::{auth, mask, variables, working_directory};

/// Refuses a key of the `mcpx` block that is written outside it.
pub(crate) const OPTIONS_IN_BLOCK: Rule = rule!("config.options-in-block");

/// The keys of an entry. It needs one of `command`, `url` and `aliasOf`.
#[rustfmt::skip]
pub(crate) const KEYS: Keys = Keys {
    owner: "Server",
    rows: &[
        Key::optional("command", Shape::Text, "The program to run; no shell is involved"),
        Key::optional("args", Shape::Words, "The program's arguments"),
        Key::optional("env", Shape::Pairs, "The program's own variables"),
        Key::optional("envFile", Shape::OneOrMore, "Files of NAME=VALUE lines, from the directory of this file"),
        Key::optional("cwd", Shape::Text, "Where it runs, from the directory of this file"),
        Key::optional("url", Shape::Text, "Where a server over HTTP is"),
        Key::optional("headers", Shape::Pairs, "Sent with each request to the URL"),
        Key::optional("auth", Shape::Credential, "The credentials for the URL"),
        Key::optional("type", Shape::Suggested(&["stdio", "http", "sse"]), "With a URL, the one transport to try").one_of(&["http", "sse"]),
        Key::optional("protocol", Shape::Choice, "Which era of MCP to speak").one_of(Protocol::NAMES).by_default("modern"),
        Key::optional("aliasOf", Shape::Text, "The server of which this is another view"),
        Key::optional("disabled", Shape::Flag, "Never start it"),
        Key::optional("enabled", Shape::Flag, "The opposite of `disabled`"),
        Key::optional("mcpx", Shape::Block(&OPTIONS), "How mcpx runs and offers it"),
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
struct Written {
    command: Option<String>,
    args: Vec<String>,
    env: Pairs,
    env_files: Vec<String>,
    cwd: Option<String>,
    url: Option<String>,
    headers: Pairs,
    auth: Option<Auth>,
    kind: Option<String>,
    alias_of: Option<String>,
}

/// Reads an entry. It gives `None` for one that launches `mcpx serve`, which would have the gateway
/// call itself. `switches` caches what a host has turned off, for all entries of one file.
pub(crate) fn parse(
    document: &Document<'_>,
    entry: &ObjectProp<'_>,
    switches: &OnceCell<Switches>,
) -> Result<Option<Server>> {
    let name = entry.name.as_str();
    if name.trim().is_empty() {
        return Err(document.error(entry, Fault::Incomplete("a name")));
    }
    let as_written = || parse_fields(document, name, &entry.value);
    if !document.file.is_shared_with_hosts() {
        return as_written();
    }
    // An entry of a file that hosts read too means what it would if it were imported.
    for member in document.members(&entry.value, &format!("server `{name}`"))? {
        if !hosts::is_tool_filter(member.name.as_str()) {
            check_place(document, name, member)?;
        }
    }
    let written = document.json(&entry.value, None)?;
    let switches = switches.get_or_init(|| Switches::beside(&document.file.base, document.lookup));
    // A fault is found again in the text as the user sees it, where it has a place.
    let fields = match hosts::in_place(name, &written, document.file, switches) {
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
    let at_entry = |fault: Fault| document.error(entry, fault.without_position());
    let mut server = parse_fields(&translated, name, &root)
        .map_err(|fault| as_written().err().unwrap_or_else(|| at_entry(fault)))?;
    if let Some(Err(fault @ Fault::At(..))) = server.as_mut().map(|server| &mut server.launch) {
        *fault = at_entry(fault.clone());
    }
    Ok(server)
}

/// Refuses a key that belongs in the `mcpx` block. Any other unknown key may be a host's own.
fn check_place(document: &Document<'_>, name: &str, field: &ObjectProp<'_>) -> Result<()> {
    let key = field.name.as_str();
    match MISPLACED_KEYS.iter().find(|(known, _)| *known == key) {
        Some((_, meant)) if OPTIONS_IN_BLOCK.is_enforced() => {
            let what = format!("`{key}` of `{name}`");
            let problem = format!(r#"does nothing here; write "mcpx": {{"{meant}": …}}"#);
            Err(document.error(field, Fault::rejected(what, problem)))
        }
        _ => Ok(()),
    }
}

fn parse_fields(document: &Document<'_>, name: &str, entry: &Value<'_>) -> Result<Option<Server>> {
    let mut fields = Fields::of(document, entry, &format!("server `{name}`"), KEYS)?;
    fields.server = Some(name);
    let mut server = Server::new(name, &document.file.path);
    for field in fields.present() {
        match field.name.as_str() {
            "disabled" => server.disabled = fields.flag("disabled")?,
            "enabled" => server.disabled = !fields.flag("enabled")?,
            _ => check_place(document, name, field)?,
        }
    }
    let mut written = Written {
        command: fields.literal("command")?,
        args: fields.literals("args")?,
        env: literal_pairs(&fields, "env")?,
        env_files: fields.literals("envFile")?,
        cwd: fields.literal("cwd")?,
        url: fields.literal("url")?,
        headers: literal_pairs(&fields, "headers")?,
        auth: None,
        kind: fields.literal("type")?,
        alias_of: fields.literal("aliasOf")?,
    };
    // The first fault that fails this server alone, and not the file.
    let mut problem = None;
    let protocol = fields.literal("protocol")?;
    match protocol.as_deref().map(variables::expand) {
        Some(Ok(word)) => {
            let unknown = || fields.expected("protocol", "modern, legacy or follow");
            server.protocol = Protocol::named(&word).ok_or_else(unknown)?;
        }
        Some(Err(cause)) => problem = Some(Fault::within("`protocol`", cause)),
        None => {}
    }
    for option in OPTIONS.given(fields.members_of("mcpx")?) {
        problem = problem.or(options::read(&mut server, document, option)?);
    }
    let expander = &document.expander;
    for file in &written.env_files {
        let read = expander.read_file(file);
        problem = problem.or(read.err().map(|cause| Fault::within("`envFile`", cause)));
    }
    // Some hosts keep an `auth` of their own shape in the same files, so it fails no file.
    let read_auth = |value| auth::parse(document, value, auth::OF_SERVER);
    match fields.get("auth").map_or(Ok(None), read_auth) {
        Ok(auth) => written.auth = auth,
        Err(cause) => problem = problem.or(Some(cause)),
    }
    let command = [written.command.as_slice(), &written.args].concat();
    server.written = mask::mask_command(&command);
    let url = written.url.as_deref();
    server.written.extend(url.map(mask::mask_address));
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
    let mut is_own = runs_mcpx_serve(&command);
    if let Ok(Launch::Program(Program { path, args, .. })) = &server.launch {
        is_own |= runs_mcpx_serve(&[&[path.display().to_string()], &args[..]].concat());
    }
    Ok((!is_own).then_some(server))
}

fn literal_pairs(fields: &Fields<'_>, key: &str) -> Result<Pairs> {
    let what = format!("each of {}", fields.label(key));
    let pair = |member: &ObjectProp<'_>| {
        let text = fields.document.scalar(&member.value, &what)?;
        Ok((member.name.as_str().to_owned(), text))
    };
    fields.members_of(key)?.iter().map(pair).collect()
}

impl Written {
    /// The server that it is an alias of.
    fn target(&self) -> Result<Option<String>> {
        let Some(name) = &self.alias_of else {
            return Ok(None);
        };
        let has_text = self.command.is_some() || self.url.is_some() || self.cwd.is_some();
        let has_pairs =
            !(self.env.is_empty() && self.env_files.is_empty() && self.headers.is_empty());
        if has_text || has_pairs || !self.args.is_empty() || self.auth.is_some() {
            let problem =
                "takes no `command`, `args`, `env`, `envFile`, `cwd`, `url`, `headers` or `auth`";
            return Err(Fault::rejected("with `aliasOf`, it", problem));
        }
        let target = variables::expand(name).map(Some);
        target.map_err(|cause| Fault::within("`aliasOf`", cause))
    }

    fn variables(&self, expander: &Expander<'_>) -> Pairs {
        let values = self.env.iter().chain(&self.headers).map(|(_, text)| text);
        let texts = self.args.iter().chain(&self.url).chain(values);
        texts.flat_map(|text| expander.used_by(text)).collect()
    }

    fn expand(&self, server: &Server, document: &Document<'_>) -> Result<Launch> {
        let needs_url = "needs a `url`; a program takes credentials in `env`";
        Ok(match (&self.command, &self.url) {
            (Some(_), Some(_)) => return Err(Fault::CommandAndUrl),
            (Some(_), None) if self.auth.is_some() => {
                return Err(Fault::rejected("`auth`", needs_url));
            }
            (None, Some(url)) => Launch::Remote(self.remote(server, url, &document.expander)?),
            (_, None) => Launch::Program(self.program(server, document)?),
        })
    }

    fn remote(&self, server: &Server, url: &str, expander: &Expander<'_>) -> Result<Remote> {
        let url = expand(expander, "url", url)?;
        check_url(&url)?;
        let kind = expand(expander, "type", self.kind.as_deref().unwrap_or("remote"))?;
        let transport = match &*kind.to_ascii_lowercase().replace(['-', '_'], "") {
            "remote" => None,
            "http" | "streamablehttp" => Some(Transport::Streamable),
            "sse" => Some(Transport::Sse),
            _ => return Err(Fault::UnknownTransport(kind)),
        };
        Ok(Remote {
            name: server.name.clone(),
            url,
            auth: self.auth.clone(),
            headers: expand_each(expander, "headers", &self.headers)?,
            transport,
        })
    }

    fn program(&self, server: &Server, document: &Document<'_>) -> Result<Program> {
        let (expander, file) = (&document.expander, document.file);
        let command = self.command.as_deref().filter(|text| !text.is_empty());
        let command = command.ok_or(Fault::NoCommandOrUrl)?;
        let command = expand(expander, "command", command)?;
        let cwd = match &self.cwd {
            Some(cwd) => file.base.join(expand(expander, "cwd", cwd)?),
            None => file.base.clone(),
        };
        let args = self.args.iter().map(|arg| expand(expander, "args", arg));
        let mut program = Program {
            path: match command.contains('/') {
                true => cwd.join(command),
                false => command.into(),
            },
            args: args.collect::<Result<_, _>>()?,
            env: expand_each(expander, "env", &self.env)?,
            cwd,
        };
        if file.owner == Owner::User && self.cwd.is_none() {
            working_directory::anchor(&mut program.args, &file.base);
            let needs_project =
                working_directory::depends_on_directory(&program, &server.definition);
            let project = needs_project.then(|| expander.workspace()).flatten();
            program.cwd = working_directory::choose(project, server)?;
        }
        program.env = expander.program_variables(&server.passed_variables, program.env);
        Ok(program)
    }
}

fn expand(expander: &Expander<'_>, field: &str, text: &str) -> Result<String> {
    let within = |cause| Fault::within(format!("`{field}`"), cause);
    expander.expand(text).map_err(within)
}

fn expand_each(expander: &Expander<'_>, field: &str, pairs: &Pairs) -> Result<Pairs> {
    let pair = |(name, text): &(String, String)| {
        let value = expand(expander, &format!("{field}.{name}"), text)?;
        Ok((name.clone(), value))
    };
    pairs.iter().map(pair).collect()
}

/// Whether a command runs `mcpx serve`, even behind a wrapper such as `env` or `sh -c`.
pub(crate) fn runs_mcpx_serve(command: &[String]) -> bool {
    let is_break = |c: char| c.is_whitespace() || "\"';&|()".contains(c);
    let mut words = command.iter().flat_map(|text| text.split(is_break));
    words.any(|word| Path::new(word).ends_with("mcpx")) && words.any(|word| word == "serve")
}
