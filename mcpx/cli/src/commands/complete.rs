//! `completion SHELL -- WORDS`: the servers, tools or arguments that may end a command line.
//!
//! It reads the trusted config and the schema cache, and starts neither a daemon nor a server.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, Command};
use mcpx_api::ops;
use mcpx_config::{Profiles, Server, Settings, setting};
use mcpx_script::reference::Resolver;
use mcpx_wire::Object;
use serde_json::Value;

use super::tool_filter;
use crate::context::Context;
use crate::error::Result;
use crate::identity::Identity;
use crate::schema::{Parameter, Schema};
use crate::tree::{self, CallerFlags};

/// How long a key press waits for the daemon.
const DAEMON_WAIT: Duration = Duration::from_millis(300);

/// The words before the one that is being typed.
#[derive(Default)]
struct Line<'a> {
    /// The names of the command, such as `task` and `start`.
    path: Vec<String>,
    positionals: Vec<&'a str>,
    /// The long name of each flag, with its value.
    flags: Vec<(String, &'a str)>,
    /// The long name of a flag whose value is being typed.
    open_flag: Option<String>,
}

enum Wanted<'a> {
    /// Any server, even one that is disabled.
    Configured,
    Namespace,
    NamespaceOrTool,
    Tool,
    ArgumentOf(&'a str),
}

/// What the last of `words` may become. A config that cannot be read offers nothing.
pub(super) fn candidates(words: &[String], given: Settings) -> Vec<String> {
    let Some((current, before)) = words.split_last() else {
        return Vec::new();
    };
    let line = Line::read(before);
    let wanted = line.wanted().filter(|_| !current.starts_with('-'));
    let found = wanted.and_then(|wanted| find(&line, &wanted, current, given).ok());
    // Servers choose these names, and bash puts one on the command line as it is.
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-./:=+,".contains(letter);
    let mut found = found.unwrap_or_default();
    found.retain(|word| word.starts_with(current) && word.chars().all(is_plain));
    found
}

impl<'a> Line<'a> {
    fn read(words: &'a [String]) -> Self {
        let mut root = tree::command(|name| words.iter().any(|word| word == name));
        root.build();
        let (mut line, mut command) = (Self::default(), &root);
        for word in words {
            if let Some(flag) = line.open_flag.take() {
                line.flags.push((flag, word));
            } else if word.starts_with('-') && word != "-" {
                line.read_flag(command, word);
            } else if let Some(inner) = command.find_subcommand(word) {
                line.path.push(inner.get_name().to_owned());
                command = inner;
            } else {
                line.positionals.push(word);
            }
        }
        line
    }

    fn read_flag(&mut self, command: &Command, word: &'a str) {
        let (spelled, value) = word.split_once('=').unzip();
        let name = spelled.unwrap_or(word).trim_start_matches('-');
        let is_meant = |flag: &&Arg| {
            let mut aliases = flag.get_all_aliases().into_iter().flatten();
            flag.get_long() == Some(name)
                || aliases.any(|alias| alias == name)
                || flag
                    .get_short()
                    .is_some_and(|short| name.chars().eq([short]))
        };
        // One that the command lacks is the flag of a setting, which takes a value.
        let flag = command.get_arguments().find(is_meant);
        let takes_value = flag.is_none_or(|flag| flag.get_action().takes_values());
        let name = flag.and_then(Arg::get_long).unwrap_or(name).to_owned();
        match value {
            None if takes_value => self.open_flag = Some(name),
            value => self.flags.push((name, value.unwrap_or_default())),
        }
    }

    fn values(&self, flag: &str) -> impl Iterator<Item = &'a str> {
        let given = self.flags.iter().filter(move |(name, _)| name == flag);
        given.map(|(_, value)| *value)
    }

    fn wanted(&self) -> Option<Wanted<'a>> {
        let path: Vec<_> = self.path.iter().map(String::as_str).collect();
        let is_call = matches!(
            path[..],
            ["call"] | ["task", "start"] | ["ask", "begin"] | ["adapter" | "api", "call"]
        );
        match (self.open_flag.as_deref(), self.positionals.first()) {
            (Some("server" | "ns"), _) => Some(Wanted::Namespace),
            (Some("tool"), _) => Some(Wanted::Tool),
            (Some(_), _) => None,
            (None, None) if is_call => Some(Wanted::Tool),
            (None, Some(tool)) => is_call.then_some(Wanted::ArgumentOf(tool)),
            (None, None) => match path[..] {
                ["types" | "history"] => Some(Wanted::NamespaceOrTool),
                ["ls" | "prompts" | "resources" | "refresh" | "restart"]
                | ["auth", "login" | "logout" | "status"] => Some(Wanted::Namespace),
                ["servers", "show" | "enable" | "disable" | "remove"] => Some(Wanted::Configured),
                _ => None,
            },
        }
    }

    fn caller(&self) -> CallerFlags {
        let profiles = self.values("profile").flat_map(|list| list.split(','));
        CallerFlags {
            session: None,
            profile: profiles.map(str::to_owned).collect(),
            skip_default: self.values("skip-default").next().is_some(),
            all_profiles: self.values("all-profiles").next().is_some(),
        }
    }
}

fn find(
    line: &Line<'_>,
    wanted: &Wanted<'_>,
    current: &str,
    given: Settings,
) -> Result<Vec<String>> {
    let (config, caller) = (
        line.values("config").last().map(PathBuf::from),
        line.caller(),
    );
    let context = Context::new(config.as_deref(), Identity::new(&caller), given)?;
    let servers = context.sources.load()?.servers;
    let profiles = Profiles {
        names: caller.profile,
        skip_default: caller.skip_default,
        all: caller.all_profiles,
    };
    let is_usable = |server: &&Server| !server.disabled && profiles.select(server);
    let usable = || servers.iter().filter(is_usable);
    let namespaces = |end: &str| {
        let names = usable().map(|server| server.namespace.clone() + end);
        names.collect()
    };
    // Each tool of the namespace that a word begins with, under its full name.
    let tools_at = |word: &str| {
        let namespace = word.split('.').next().unwrap_or_default().to_owned();
        let server = usable().find(|server| server.namespace == namespace);
        let tools = server.map(|server| tools_of(server, &servers, &context));
        let named = move |tool: Object| Some((format!("{namespace}.{}", tool.text("name")?), tool));
        tools.into_iter().flatten().filter_map(named)
    };
    Ok(match wanted {
        Wanted::Configured => servers.iter().map(|server| server.name.clone()).collect(),
        Wanted::Tool | Wanted::NamespaceOrTool if current.contains('.') => {
            tools_at(current).map(|(name, _)| name).collect()
        }
        Wanted::Tool => namespaces("."),
        Wanted::Namespace | Wanted::NamespaceOrTool => namespaces(""),
        Wanted::ArgumentOf(target) => {
            let tool = tools_at(target).find(|(name, _)| name == target);
            let schema = tool.and_then(|(_, tool)| tool.get("inputSchema"));
            arguments(&schema.unwrap_or_default(), &line.positionals, current)
        }
    })
}

fn tools_of(server: &Server, all: &[Server], context: &Context) -> Vec<Object> {
    if server.declared.is_some() {
        return declared_tools(server, context).unwrap_or_default();
    }
    // An alias's tools may be cached as its target's.
    let is_target = |other: &&Server| server.shares_with.as_ref() == Some(&other.name);
    let mut owners = all.iter().filter(is_target).chain([server]);
    let mut tools = owners
        .find_map(mcpx_upstream::cached_tools)
        .unwrap_or_default();
    tools.retain(|tool| server.tools.allow(&tool.text("name").unwrap_or_default()));
    tools
}

/// The tools of an adapter or an API, which are never cached. A daemon lists them with no process.
fn declared_tools(server: &Server, context: &Context) -> Option<Vec<Object>> {
    let client = context.try_connect().ok()??;
    let filter = tool_filter(Some(server.name.clone()), None);
    let client = client.with_timeout(DAEMON_WAIT).quiet();
    Some(client.send::<ops::ListTools>(&filter).ok()?.tools)
}

/// Each `KEY=` that may still be given or, after its `=`, the key with each of its choices.
fn arguments(root: &Value, earlier: &[&str], current: &str) -> Vec<String> {
    let resolver = Resolver::new(root);
    let words = |Parameter { key, schema, .. }: Parameter<'_>| {
        let (start, items) = (format!("{key}="), schema.items());
        if !current.contains('=') {
            let is_spent = items.is_none() && earlier.iter().any(|word| word.starts_with(&start));
            return if is_spent { Vec::new() } else { vec![start] };
        }
        let schema = items.unwrap_or(schema);
        let mut values: Vec<_> = schema.choices().into_iter().map(setting::format).collect();
        if values.is_empty() && schema.types().contains(&"boolean") {
            values = vec![true.to_string(), false.to_string()];
        }
        values.iter().map(|value| start.clone() + value).collect()
    };
    let parameters = Schema::root(&resolver).parameters();
    parameters.into_iter().flat_map(words).collect()
}
