//! Maps the fields of one server. No two hosts give one key different meanings, bar `timeout`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use mcpx_wire::value::{items, one_or_more};
use serde_json::{Map, Value};

use super::candidate::Fields;
use super::references::{Origin, Syntax};
use super::shapes;
use super::switches::{ALLOW_LISTS, DENY_LISTS, allow_only, exclude};
use super::text::{escape, is_variable_name};
use crate::auth;
use crate::config_file::Owner;
use crate::fault::{Fault, Result};
use crate::variables::WORKSPACE;

struct Mapper<'a> {
    origin: &'a Origin<'a>,
    entry: &'a Value,
    fields: Fields,
    notes: Vec<String>,
}

/// Translates an entry, and gives notes on what could not be carried over.
pub(crate) fn map(entry: &Value, origin: &Origin<'_>) -> Result<(Fields, Vec<String>)> {
    let mut notes = Vec::new();
    let mut mapper = Mapper {
        origin,
        entry: &shapes::common(entry, origin.syntax, &mut notes)?,
        fields: Fields::new(),
        notes,
    };
    mapper.map_all()?;
    let mut seen = HashSet::new();
    mapper.notes.retain(|note| seen.insert(note.clone()));
    Ok((mapper.fields, mapper.notes))
}

impl<'a> Mapper<'a> {
    fn map_all(&mut self) -> Result<()> {
        let mistyped = || Fault::rejected("it", "is not an object");
        let members = self.entry.as_object().ok_or_else(mistyped)?;
        for (key, value) in members.iter().filter(|(_, value)| !value.is_null()) {
            self.map_field(key, value)?;
        }
        let has = |key| self.fields.contains_key(key);
        match (has("command"), has("url")) {
            (true, true) => return Err(Fault::CommandAndUrl),
            (true, false) => {
                self.drop_unused(&["auth", "headers", "type"], "a program");
                self.place();
                self.pass_to_container();
            }
            (false, true) => self.drop_unused(&["args", "env", "cwd"], "a server with a `url`"),
            (false, false) if has("aliasOf") => {}
            (false, false) => return Err(Fault::NoCommandOrUrl),
        }
        if let Some(Value::Array(files)) = self.fields.remove("envFile") {
            let place = |file: &Value| self.anchored(file.as_str().unwrap_or_default());
            match &files.iter().map(place).collect::<Vec<_>>()[..] {
                [only] => self.set("envFile", &**only),
                several => self.set("envFile", several),
            }
        }
        Ok(())
    }

    fn map_field(&mut self, key: &str, value: &Value) -> Result<()> {
        let is_untyped = value.is_object() && value["type"].is_null();
        let is_opencode = self.origin.syntax == Syntax::Braces;
        match key {
            "command" if value.is_array() => {
                let mut words = self.texts(key, value)?.into_iter();
                let empty = || Fault::rejected("`command`", "is empty");
                let program = words.next().ok_or_else(empty)?;
                self.set(key, program);
                let args = self.fields.remove("args").unwrap_or_default();
                self.set_list("args", words.chain(items(&args).cloned()).collect());
            }
            "command" if self.origin.syntax == Syntax::Dollar && is_command_line(value) => {
                let invalid = |cause| Fault::within("`command`", Fault::syntax(cause));
                let words = shell_words::split(value.as_str().unwrap_or_default());
                self.map_field(key, &words.map_err(invalid)?.into())?;
            }
            "command" | "cwd" | "url" | "serverUrl" | "httpUrl" => {
                let text = self.text(key, value)?;
                self.set(if key.ends_with("Url") { "url" } else { key }, text);
            }
            "args" => self.set_texts(key, value)?,
            // Goose has put these in the URL and the headers.
            "env" if self.origin.syntax == Syntax::Goose && !self.entry["url"].is_null() => {}
            "env" | "environment" => self.pairs(key, value, "env")?,
            "headers" | "http_headers" => self.pairs(key, value, "headers")?,
            "envFile" => self.set_texts(key, &Value::from(one_or_more(value)))?,
            "env_vars" => self.passed_variables(list(key, value)?),
            "env_http_headers" => {
                for (header, variable) in object(key, value)? {
                    let reference = format!("${{{}}}", scalar(key, variable)?);
                    self.put("headers", header, reference);
                }
            }
            "bearer_token_env_var" => {
                let token = format!("Bearer ${{{}}}", scalar(key, value)?);
                self.put("headers", "Authorization", token);
            }
            "bearer_token" => {
                let token = escape(&format!("Bearer {}", scalar(key, value)?));
                self.put("headers", "Authorization", token);
            }
            "type" => self.transport(&scalar(key, value)?)?,
            "enabled" | "disabled" => {
                let mistyped = || Fault::expected(format!("`{key}`"), "true or false");
                if value.as_bool().ok_or_else(mistyped)? == (key == "disabled") {
                    self.set("disabled", true);
                }
            }
            "description" => self.put("mcpx", key, escape(&scalar(key, value)?)),
            "startup_timeout_sec" => self.timeout(key, value, "startTimeout", "s"),
            "startup_timeout_ms" if self.entry["startup_timeout_sec"].is_null() => {
                self.timeout(key, value, "startTimeout", "ms");
            }
            "tool_timeout_sec" => self.timeout(key, value, "callTimeout", "s"),
            "timeout" if is_opencode => self.opencode_timeouts(value),
            "timeout" if let Some(unit) = self.origin.syntax.timeout_unit() => {
                self.timeout(key, value, "callTimeout", unit);
            }
            _ if ALLOW_LISTS.contains(&key) => allow_only(&mut self.fields, &names(key, value)?),
            _ if DENY_LISTS.contains(&key) => exclude(&mut self.fields, &names(key, value)?),
            "oauth" | "auth" if is_untyped => self.oauth(key, value)?,
            // mcpx's own, in a file that it shares with a host.
            "auth" if is_own_auth(value) => self.set(key, value.clone()),
            "protocol" | "aliasOf" => self.set(key, value.clone()),
            "mcpx" => {
                for (option, value) in object(key, value)? {
                    let names = serde_json::from_value::<Vec<String>>(value.clone());
                    let block = self.fields.get(key);
                    let is_set = block.is_some_and(|block| block.get(option).is_some());
                    match (option.as_str(), names) {
                        ("tools", Ok(names)) if is_set => allow_only(&mut self.fields, &names),
                        ("excludeTools", Ok(names)) if is_set => exclude(&mut self.fields, &names),
                        _ => self.put(key, option, value.clone()),
                    }
                }
            }
            _ => self.leave_out(key),
        }
        Ok(())
    }

    /// Notes that a key is left out. The note omits the value, which may be a secret.
    fn leave_out(&mut self, key: &str) {
        let note = format!("`{key}` cannot be mapped, and is left out");
        self.notes.push(note);
    }

    fn drop_unused(&mut self, keys: &[&str], kind: &str) {
        for key in keys {
            if self.fields.remove(*key).is_some() {
                let note = format!("`{key}` means nothing for {kind}, and is left out");
                self.notes.push(note);
            }
        }
    }

    /// Sets `cwd` to the project, in which a host runs a server, where mcpx would not do so.
    fn place(&mut self) {
        let text = |key| self.fields.get(key).and_then(Value::as_str);
        let is_relative = |path: &str| path.contains('/') && !path.starts_with(['/', '$', '~']);
        let needs_project =
            self.origin.project.is_some() || text("command").is_some_and(is_relative);
        let start = text("cwd").or(needs_project.then_some(""));
        match start.map(|start| self.anchored(start)) {
            Some(start) if !start.is_empty() => self.set("cwd", start),
            _ => {}
        }
    }

    /// `docker run -e NAME` takes the value from its own variables, of which a host gives it all.
    fn pass_to_container(&mut self) {
        let entry = Value::from(self.fields.clone());
        let command = Path::new(entry["command"].as_str().unwrap_or_default());
        let pairs = items(&entry["args"]).as_slice().windows(2);
        let named = pairs.filter(|pair| pair[0] == "-e" || pair[0] == "--env");
        let is_bare = |name: &&str| is_variable_name(name) && entry["env"][*name].is_null();
        let names = named.filter_map(|pair| pair[1].as_str().filter(is_bare).map(Value::from));
        let mut passed: Vec<_> = items(&entry["mcpx"]["passEnv"]).cloned().collect();
        let added: Vec<_> = names.filter(|name| !passed.contains(name)).collect();
        if !added.is_empty() && (command.ends_with("docker") || command.ends_with("podman")) {
            passed.extend(added);
            self.put("mcpx", "passEnv", passed);
        }
    }

    /// A path that starts at the host's project, as the target must write it.
    fn anchored(&self, path: &str) -> String {
        let target = self.origin.target;
        let start = match &self.origin.project {
            _ if let Some(rest) = path.strip_prefix("~/") => return format!("${{HOME}}/{rest}"),
            _ if path.starts_with(['/', '$']) => return path.to_owned(),
            None if target.owner == Owner::User => format!("${{{WORKSPACE}}}"),
            _ if self.origin.workspace() == target.base => return path.to_owned(),
            _ => escape(&self.origin.workspace().to_string_lossy()),
        };
        let whole: PathBuf = Path::new(&start).join(path).components().collect();
        whole.to_string_lossy().into_owned()
    }

    fn transport(&mut self, kind: &str) -> Result<()> {
        match &*kind.to_ascii_lowercase().replace(['-', '_'], "") {
            // With `http`, VS Code falls back to the older transport, as mcpx does when told none.
            "stdio" | "local" | "remote" | "http" | "streamablehttp" => {}
            "sse" => self.set("type", "sse"),
            _ => {
                let problem = format!("is `{kind}`, which mcpx does not speak");
                return Err(Fault::rejected("its `type`", problem));
            }
        }
        Ok(())
    }

    /// Maps Codex's `env_vars`: strings, or objects that say where each value comes from.
    fn passed_variables(&mut self, variables: &[Value]) {
        let mut names = Vec::new();
        for variable in variables {
            let name = variable.as_str().or(variable["name"].as_str());
            let is_remote = variable["source"] == "remote";
            match name.unwrap_or_default() {
                name if is_remote => self.leave_out(&format!("env_vars.{name}")),
                name => names.push(escape(name)),
            }
        }
        if !names.is_empty() {
            self.put("mcpx", "passEnv", names);
        }
    }

    /// Maps a host's OAuth block, whose keys each host names in its own way.
    fn oauth(&mut self, block: &str, value: &Value) -> Result<()> {
        let mut auth = Map::new();
        for (name, value) in object(block, value)?.iter().filter(|it| !it.1.is_null()) {
            let (key, is_list) = (format!("{block}.{name}"), value.is_array());
            let (own, value): (&str, Value) = match &*name.to_ascii_lowercase().replace('_', "") {
                "clientid" => ("clientId", self.text(&key, value)?.into()),
                "clientsecret" => ("clientSecret", self.text(&key, value)?.into()),
                "scope" | "scopes" if is_list => ("scopes", self.texts(&key, value)?.into()),
                "scope" | "scopes" => ("scopes", self.text(&key, value)?.into()),
                "callbackport" if value.is_u64() => ("redirectPort", value.clone()),
                _ => {
                    self.leave_out(&key);
                    continue;
                }
            };
            auth.insert(own.to_owned(), value);
        }
        if auth.contains_key("clientId") {
            let note = "its OAuth client must allow the redirect \
                        http://127.0.0.1:PORT/callback, where PORT is `auth.redirectPort`";
            self.notes.push(note.to_owned());
        } else if auth.remove("clientSecret").is_some() {
            self.leave_out(&format!("{block}.clientSecret"));
        }
        if !auth.is_empty() {
            self.put("auth", "type", "oauth");
        }
        for (key, value) in auth {
            self.put("auth", &key, value);
        }
        Ok(())
    }

    fn opencode_timeouts(&mut self, value: &Value) {
        let Some(phases) = value.as_object() else {
            self.timeout("timeout", value, "startTimeout", "ms");
            return self.timeout("timeout", value, "callTimeout", "ms");
        };
        for (phase, value) in phases {
            let key = format!("timeout.{phase}");
            match phase.as_str() {
                "startup" => self.timeout(&key, value, "startTimeout", "ms"),
                "request" | "execution" => self.timeout(&key, value, "callTimeout", "ms"),
                _ => self.leave_out(&key),
            }
        }
    }

    fn timeout(&mut self, key: &str, value: &Value, option: &str, unit: &str) {
        match value.as_f64().filter(|length| *length > 0.0) {
            Some(length) => self.put("mcpx", option, format!("{length}{unit}")),
            None => self.leave_out(key),
        }
    }

    fn pairs(&mut self, key: &str, value: &Value, field: &str) -> Result<()> {
        for (name, value) in object(key, value)? {
            let key = format!("{key}.{name}");
            if value.is_null() && self.origin.syntax == Syntax::Goose {
                self.put(field, name, format!("${{{name}}}"));
            } else if value.is_null() {
                self.leave_out(&key);
            } else if self.fields.get(field).and_then(|it| it.get(name)).is_none() {
                let text = scalar(&key, value)?;
                let text = self
                    .origin
                    .translate(&text, self.own(field), &mut self.notes);
                self.put(field, name, text);
            }
        }
        Ok(())
    }

    fn text(&mut self, key: &str, value: &Value) -> Result<String> {
        let (text, own) = (scalar(key, value)?, self.own(key));
        Ok(self.origin.translate(&text, own, &mut self.notes))
    }

    /// The server's own variables, if they bear on the references under this key.
    fn own(&self, key: &str) -> &'a Value {
        let bears = match self.origin.syntax {
            Syntax::Goose => matches!(key, "url" | "headers"),
            _ => !matches!(key, "env" | "headers"),
        };
        if bears {
            &self.entry["env"]
        } else {
            &Value::Null
        }
    }

    fn texts(&mut self, key: &str, value: &Value) -> Result<Vec<Value>> {
        let text = |item| self.text(key, item).map(Value::from);
        list(key, value)?.iter().map(text).collect()
    }

    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.fields.insert(key.to_owned(), value.into());
    }

    fn set_texts(&mut self, key: &str, value: &Value) -> Result<()> {
        let texts = self.texts(key, value)?;
        self.set_list(key, texts);
        Ok(())
    }

    fn set_list(&mut self, key: &str, items: Vec<Value>) {
        if !items.is_empty() {
            self.set(key, items);
        }
    }

    fn put(&mut self, field: &str, key: &str, value: impl Into<Value>) {
        self.fields.entry(field).or_insert(Value::Null)[key] = value.into();
    }
}

fn is_own_auth(auth: &Value) -> bool {
    let mut types = auth::OF_SERVER.each();
    types.any(|(kind, _)| auth["type"] == kind)
}

/// Cursor writes a program and its arguments as one string, and a path too may hold a space.
fn is_command_line(command: &Value) -> bool {
    let first = command.as_str().and_then(|text| text.split_once(' '));
    first.is_some_and(|(first, _)| !first.contains(['/', '\\', '$']) || Path::new(first).is_file())
}

fn scalar(key: &str, value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(Fault::rejected(format!("`{key}`"), "must hold text")),
    }
}

fn list<'a>(key: &str, value: &'a Value) -> Result<&'a Vec<Value>> {
    let mistyped = || Fault::expected(format!("`{key}`"), "an array");
    value.as_array().ok_or_else(mistyped)
}

fn object<'a>(key: &str, value: &'a Value) -> Result<&'a Map<String, Value>> {
    let mistyped = || Fault::expected(format!("`{key}`"), "an object");
    value.as_object().ok_or_else(mistyped)
}

/// A list of tool names. Gemini CLI may write arguments after a name, which are dropped.
fn names(key: &str, value: &Value) -> Result<Vec<String>> {
    let name = |item| {
        let text = scalar(key, item)?;
        Ok(escape(text.split('(').next().unwrap_or_default()))
    };
    list(key, value)?.iter().map(name).collect()
}
