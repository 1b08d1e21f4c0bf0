//! The parts of a project's file that need trust, and how each is shown for review.

use mcpx_wire::value::{items, members, one_or_more};
use serde_json::{Value, json};

use crate::config_file::ConfigFile;
use crate::credentials::{SECRET_AUTH_KEYS, credentials_in, is_credential};
use crate::environment::{Lookup, steers_programs};
use crate::layer::Layer;
use crate::server::{Declared, Server};
use crate::setting::{self, Definition};
use crate::settings::Settings;
use crate::variables::{self, WORKSPACE};
use crate::{ceilings, declared, definitions, digest, env_file};

/// The settings that need no trust: they shape output, timeouts and the project's own records. Any
/// setting that is not listed needs trust, so a new one is safe by default.
const HARMLESS: &[&Definition] = definitions![
    ARTIFACTS_TTL,
    ASK_WAIT,
    CATALOG_BUDGET,
    DAEMON_IDLE_EXIT,
    DAEMON_LEASE_TTL,
    DAEMON_TIMEOUT,
    DIAGNOSE_PREFLIGHT,
    ELICIT_TTL,
    EXEC_INLINE_LIMIT,
    LOG_MAX_AGE,
    LOG_MAX_SIZE,
    LOG_QUERY_LIMIT,
    LOG_QUERY_TIMEOUT,
    PLUGIN_ANNOTATE,
    PLUGIN_DISCOVERY_RETRY,
    PLUGIN_TOOL_TIMING,
    POOL_CALL_TIMEOUT,
    POOL_IDLE_TIMEOUT,
    POOL_START_TIMEOUT,
    PROMPT_TIMEOUT,
    SEARCH_LIMIT,
    STATS_TOP,
    TASKS_AFTER,
    TASKS_TTL
];

/// The limits that a project may lower without trust. Where 0 is allowed, it means no limit.
const LIMITS: &[&Definition] = definitions![
    ARTIFACTS_QUOTA,
    DAEMON_MAX_CALLS,
    EXEC_MAX_AGE,
    EXEC_MAX_MEMORY,
    EXEC_MAX_OUTPUT,
    EXEC_MAX_RUNNING,
    EXEC_TIMEOUT,
    HOOKS_AUTONOMY,
    POOL_MAX,
    PROMPT_AUTONOMY,
    RATE_CALLS,
    RATE_COMPLETIONS,
    SCRIPT_PERMISSIONS,
    TASKS_MAX_SIZE
];

/// One server, setting or script.
pub struct Item {
    /// The item's name in a sentence, such as "server `notes`".
    pub label: String,
    /// What it runs or reaches, a line each, with credentials masked.
    pub details: Vec<String>,
    /// Whether it is left out for lack of trust.
    pub is_pending: bool,
    pub(super) digest: String,
}

impl Item {
    fn new(label: String, content: &Value, details: Vec<String>) -> Self {
        Self {
            digest: digest::sha256(json!([label, content]).to_string().as_bytes()),
            label,
            details,
            is_pending: false,
        }
    }

    pub(crate) fn of_server(server: &Server) -> Self {
        let mut content = server.definition.clone();
        let names = variables_of_files(server);
        if !names.is_empty() {
            content["envFile sets"] = names.into();
        }
        // They decide which calls are made without asking.
        for (key, globs) in [
            ("readOnlyTools", &server.tools.read_only),
            ("destructiveTools", &server.tools.destructive),
        ] {
            if !globs.is_empty() {
                content[key] = json!(globs);
            }
        }
        if server.declared.is_some() {
            content["file"] = server.file.to_string_lossy().into();
        }
        let mut details = vec![command_line(&content)];
        let is_in_line = |key: &str| matches!(key, "command" | "args");
        for (key, value) in members(&content).filter(|(key, _)| !is_in_line(key)) {
            describe(key, value, &mut details);
        }
        details.retain(|line| !line.is_empty());
        let kind = server.declared.map_or("server", Declared::name);
        Self::new(format!("{kind} `{}`", server.name), &content, details)
    }

    /// The item for a setting, unless it needs no trust or is a ceiling, which no project raises.
    pub(super) fn of_setting(setting: &Definition, written: &Value) -> Option<Self> {
        let is_free = setting.is_among(HARMLESS) || ceilings::is_ceiling(setting);
        let label = format!("setting `{}`", setting.key);
        (!is_free && !written.is_null()).then(|| {
            let text = setting::format(written);
            Self::new(label, written, vec![for_review(&text)])
        })
    }

    /// A project's directory of scripts.
    pub(crate) fn of_scripts() -> Self {
        let detail = "They may take the names of yours, and be run by `prompt`.".to_owned();
        Self::new("its scripts".to_owned(), &Value::Null, vec![detail])
    }
}

/// The adapters and APIs in the files that this one names.
pub(super) fn of_declared(layer: &Layer) -> Vec<Item> {
    let read = |kind: Declared| {
        let paths = layer.settings.show(kind.setting()).0;
        let paths: Vec<_> = serde_json::from_value(paths).expect("it is a list of paths");
        declared::read(kind, &paths, &Settings::default(), &Lookup::default())
    };
    let servers = Declared::ALL.into_iter().flat_map(read);
    let defined = servers.filter(|server| !server.definition.is_null());
    defined.map(|server| Item::of_server(&server)).collect()
}

/// Whether the value in `proposed` may allow more than the one in `current`.
pub(super) fn loosens(setting: &Definition, proposed: &Settings, current: &Settings) -> bool {
    let (new, old) = (proposed.show(setting).0, current.show(setting).0);
    let is_lower = match setting.kind.as_limit(&new).zip(setting.kind.as_limit(&old)) {
        Some((new, old)) => new <= old,
        None => new == old || ceilings::is_lower(setting, &new, current),
    };
    !(setting.is_among(LIMITS) && is_lower)
}

/// What its `envFile` sets, if that is in the project. A value counts only if it steers what runs
/// or where it connects, so that a key can be rotated.
fn variables_of_files(server: &Server) -> Vec<String> {
    let base = ConfigFile::beside(server.file.clone()).base;
    let files = one_or_more(&server.definition["envFile"]);
    let project = |name: &str| (name == WORKSPACE).then(|| base.to_string_lossy().into_owned());
    let expand = |file: &Value| variables::expand_with(file.as_str()?, project).ok();
    let paths = files.iter().filter_map(expand).map(|path| base.join(path));
    let inside = paths.filter(|path| path.starts_with(&base));
    let pairs = inside.flat_map(|path| env_file::read(&path).unwrap_or_default());
    let launch =
        ["command", "args", "cwd", "url", "spec", "baseUrl"].map(|key| &server.definition[key]);
    let used = variables::used_by(&json!(launch).to_string(), |_| Some(String::new()));
    let entry = |(name, value): (String, String)| {
        let is_used = used.iter().any(|(own, _)| *own == name) && !is_credential(&name, &value);
        match is_used || steers_programs(&name) {
            true => format!("{name}={value}"),
            false => name,
        }
    };
    let mut names: Vec<_> = pairs.map(entry).collect();
    names.sort();
    names
}

fn command_line(content: &Value) -> String {
    let args = items(&content["args"]);
    let words = content.get("command").into_iter().chain(args);
    let words: Vec<_> = words.map(setting::format).collect();
    let secrets = credentials_in(&words);
    let quote = |word: &String| match without(word, &secrets) {
        masked if masked.contains(char::is_whitespace) => format!("{masked:?}"),
        masked => masked,
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

fn describe(path: &str, value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            for (key, value) in members {
                describe(&format!("{path}.{key}"), value, lines);
            }
        }
        Value::String(text) => {
            let name = path.rsplit('.').next().unwrap_or(path);
            let key_of_auth = path.strip_prefix("auth.").unwrap_or_default();
            let is_secret_key = SECRET_AUTH_KEYS.contains(&key_of_auth);
            let is_secret = (is_credential(name, text) || is_secret_key) && path != "specDigest";
            let is_hidden = is_secret && !text.contains("${") && !steers_programs(name);
            lines.push(match is_hidden {
                true => format!("{path}: ***"),
                false => format!("{path}: {}", for_review(text)),
            });
        }
        other => lines.push(format!("{path}: {other}")),
    }
}

fn for_review(text: &str) -> String {
    without(text, &credentials_in(&[text.to_owned()]))
}

/// Masks secrets in text under review. The file's author chooses what looks like one, so none is
/// hidden that could be code, a path or the name of a variable.
fn without(text: &str, secrets: &[String]) -> String {
    let is_inert = |secret: &&String| {
        !secret.contains([' ', '\n', '/', ';', '|', '&', '(', '{', '`', '<', '>'])
            && !secret.is_empty()
    };
    let inert = secrets.iter().filter(is_inert);
    inert.fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_the_one_that_stored_approvals_hold() {
        let text = r#"{"mcpServers": {"a": {"command": "x", "args": ["y"], "disabled": true}}}"#;
        let layer = Layer::parse(&ConfigFile::beside("/p/.mcpx.json".into()), text).unwrap();
        let stored = "fea50933d296e6242d921539ccf8aceeb3ec348c3ecafba99b7b30008b10fa5a";
        assert_eq!(Item::of_server(&layer.servers[0]).digest, stored);
    }
}
