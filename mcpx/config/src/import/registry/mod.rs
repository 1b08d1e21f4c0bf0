//! Turns a registry's `server.json` into an entry. Whoever published it wrote all of its text.

mod inputs;
mod runner_line;

use mcpx_wire::value::{items, text};
use serde_json::{Value, json};

use self::inputs::{Inputs, with_placeholders};
use crate::config_file::ConfigFile;
use crate::hosts::text::escape;
use crate::hosts::{Candidate, Fields, SkipReason};
use crate::launch::check_url;
use crate::variables::is_made_of;

/// Last parts of a name that say nothing about the server.
const GENERIC_NAMES: [&str; 3] = ["mcp", "server", "mcp-server"];

/// The programs that run containers.
const ENGINES: &[&str] = &["docker", "podman"];

/// How one kind of package is run.
struct Runner {
    /// The usual one first.
    programs: &'static [&'static str],
    /// The arguments that lead each command line.
    usual: &'static [&'static str],
    /// The domain that the program uses unasked, and the option that names another.
    source: (&'static str, &'static str),
}

impl Runner {
    fn of(kind: &str) -> Option<Self> {
        let (programs, usual, source): (&[_], &[_], _) = match kind {
            "npm" => (&["npx"], &["-y"], ("npmjs.org", "--registry")),
            "pypi" => (&["uvx"], &[], ("pypi.org", "--default-index")),
            "oci" => (ENGINES, &["run", "-i", "--rm"], ("docker.io", "")),
            "nuget" => (&["dnx"], &["--yes"], ("nuget.org", "--source")),
            _ => return None,
        };
        Some(Self {
            programs,
            usual,
            source,
        })
    }
}

/// A server's short name: `notes` for `io.example/notes`, and `example` for `io.example/mcp`.
pub fn local_name(server: &Value) -> &str {
    let whole = text(&server["name"]);
    match whole.rsplit_once('/') {
        Some((owner, last)) if GENERIC_NAMES.contains(&last) => {
            owner.rsplit('.').next().unwrap_or(owner)
        }
        Some((_, last)) => last,
        None => whole,
    }
}

/// Each way to run the server, packages first, with its kind: that of the package, or `remote`.
pub fn ways<'a>(server: &'a Value, name: &str, target: &ConfigFile) -> Vec<(&'a str, Candidate)> {
    let packages =
        items(&server["packages"]).map(|package| (text(&package["registryType"]), package));
    let mut remotes = Vec::from_iter(items(&server["remotes"]).map(|remote| ("remote", remote)));
    remotes.sort_by_key(|(_, remote)| remote["type"] == "sse");
    let convert = |(kind, way): (&'a str, &Value)| {
        let mut inputs = Inputs {
            server: name.to_owned(),
            ..Inputs::default()
        };
        let entry = match kind {
            "remote" => remote(way, &mut inputs),
            _ => package(kind, way, &mut inputs),
        };
        let fields = entry.map(|entry| complete(entry, text(&server["description"])));
        let candidate = Candidate::new(name, fields, inputs.notes);
        (kind, candidate.checked(target))
    };
    packages.chain(remotes).map(convert).collect()
}

fn complete(mut entry: Value, description: &str) -> Fields {
    if !description.is_empty() {
        entry["mcpx"]["description"] = escape(description).into();
    }
    let mut fields: Fields = serde_json::from_value(entry).unwrap_or_default();
    fields.retain(|_, value| *value != json!({}));
    fields
}

fn remote(remote: &Value, inputs: &mut Inputs) -> Result<Value, SkipReason> {
    let kind = match text(&remote["type"]) {
        "streamable-http" => "http",
        "sse" => "sse",
        other => return Err(SkipReason::UnknownTransport(other.to_owned())),
    };
    let template = text(&remote["url"]);
    let described = with_placeholders(remote, template, false);
    let url = inputs.fill(template, &described["variables"]);
    if !url.starts_with("${") {
        check_url(&url)?;
    }
    let headers = inputs.headers(&remote["headers"]);
    Ok(json!({ "type": kind, "url": url, "headers": headers }))
}

fn package(kind: &str, package: &Value, inputs: &mut Inputs) -> Result<Value, SkipReason> {
    let runner = Runner::of(kind).ok_or(SkipReason::UnknownPackageKind)?;
    if !["", "stdio"].contains(&text(&package["transport"]["type"])) {
        return Err(SkipReason::ServesHttp);
    }
    let hint = text(&package["runtimeHint"]);
    let hinted = runner.programs.iter().find(|program| **program == hint);
    let own = inputs.arguments(&package["runtimeArguments"], true);
    if hinted.is_none() && !hint.is_empty() && !own.is_empty() {
        return Err(SkipReason::UnknownRunner(hint.to_owned()));
    }
    let (env, variables) = inputs.environment(&package["environmentVariables"])?;

    let usual = runner.usual;
    let mut args: Vec<_> = usual.iter().map(|word| (*word).to_owned()).collect();
    let own = own.into_iter().filter(|word| !usual.contains(&&**word));
    let line = runner_line::split(kind, text(&package["identifier"]), own)?;
    args.extend(line.options);
    let mut target = pinned(kind, package)?;
    let url = text(&package["registryBaseUrl"]);
    match other_source(&runner, url)? {
        Some(host) if kind == "oci" && !target.starts_with(host) => {
            target = format!("{}/{target}", word("registry", host)?);
        }
        Some(_) if kind != "oci" => args.extend([runner.source.1.to_owned(), escape(url)]),
        _ => {}
    }
    if kind == "oci" {
        args.extend(variables.into_iter().flat_map(|it| ["-e".to_owned(), it]));
    }
    match line.program {
        Some((option, program)) => args.extend([option, target, program]),
        None => args.push(target),
    }
    let mut rest = line.rest;
    rest.extend(inputs.arguments(&package["packageArguments"], false));
    if kind == "nuget" && !rest.is_empty() {
        args.push("--".to_owned());
    }
    args.extend(rest);
    let command = hinted.unwrap_or(&runner.programs[0]);
    let mut entry = json!({ "command": command, "args": args, "env": env });
    if !inputs.optional.is_empty() {
        entry["mcpx"]["passEnv"] = inputs.optional.clone().into();
    }
    Ok(entry)
}

/// The package at its version, as its runner spells that.
fn pinned(kind: &str, package: &Value) -> Result<String, SkipReason> {
    let name = word("identifier", text(&package["identifier"]))?;
    let version = text(&package["version"]);
    let has_tag = name.rsplit('/').next().is_some_and(|it| it.contains(':'));
    if version.is_empty() || (kind == "oci" && has_tag) {
        return Ok(name.to_owned());
    }
    let separator = if kind == "oci" { ':' } else { '@' };
    Ok(format!("{name}{separator}{}", word("version", version)?))
}

/// The host of a package's source, unless it is the runner's own.
fn other_source<'a>(runner: &Runner, url: &'a str) -> Result<Option<&'a str>, SkipReason> {
    if url.is_empty() {
        return Ok(None);
    }
    check_url(url).map_err(|_| SkipReason::InvalidRegistryUrl)?;
    let host = url.split('/').nth(2).unwrap_or_default();
    let subdomain = host.strip_suffix(runner.source.0);
    let is_usual = subdomain.is_some_and(|it| it.is_empty() || it.ends_with('.'));
    Ok((!is_usual).then_some(host))
}

/// Text that a runner can only take for a name: no option, no path and no reference.
fn word<'a>(what: &'static str, text: &'a str) -> Result<&'a str, SkipReason> {
    let starts_well = text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '@');
    if starts_well && is_made_of(text, "@/._-+:![],") {
        return Ok(text);
    }
    let text = text.to_owned();
    Err(SkipReason::InvalidName { text, what })
}
